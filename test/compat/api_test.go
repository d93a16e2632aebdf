package compat_test

import (
	"cmp"
	"fmt"
	"go/types"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

const module = "github.com/vonk/vonk/"

func TestTheExportedAPIOnlyGrows(t *testing.T) {
	loaded := must(packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes, Dir: "../.."}, "./..."))
	if packages.PrintErrors(loaded) > 0 {
		t.Fatal("the module does not compile")
	}
	var public []*types.Package
	for _, p := range loaded {
		if p.Name != "main" && !isInternal(p.Types) && !strings.HasPrefix(p.PkgPath, module+"test") {
			public = append(public, p.Types)
		}
	}
	slices.SortFunc(public, func(a, b *types.Package) int { return cmp.Compare(a.Path(), b.Path()) })
	api := surface{seen: map[*types.TypeName]bool{}, names: publicNames(public, lines(must(os.ReadFile("testdata/api.txt"))))}
	for _, p := range public {
		api.addPackage(p)
	}
	holdTo(t, "api.txt", api.facts)
}

func isInternal(p *types.Package) bool {
	return slices.Contains(strings.Split(p.Path(), "/"), "internal")
}

func inModule(object types.Object) bool {
	return object.Pkg() != nil && strings.HasPrefix(object.Pkg().Path(), module)
}

// surface gathers what a program can see. That includes the fields and methods of an
// internal type, if an exported name leads to it.
type surface struct {
	facts []string
	seen  map[*types.TypeName]bool
	names map[*types.TypeName]string // of the internal types
}

func (s *surface) add(object types.Object, fact ...string) {
	s.facts = append(s.facts, s.publicName(object)+" "+strings.Join(fact, " "))
}

func (s *surface) publicName(object types.Object) string {
	typeName, _ := object.(*types.TypeName)
	return cmp.Or(s.names[typeName], nameOf(object))
}

func nameOf(object types.Object) string {
	if object.Pkg() == nil {
		return object.Name()
	}
	return strings.TrimPrefix(object.Pkg().Path(), module) + "." + object.Name()
}

func (s *surface) addPackage(p *types.Package) {
	s.facts = append(s.facts, strings.TrimPrefix(p.Path(), module)+" package")
	for _, object := range exported(p) {
		switch object := object.(type) {
		case *types.TypeName:
			// An alias that gives an internal type its name is recorded by the facts of that type.
			if spelled := s.spell(object.Type()); object.IsAlias() && spelled != s.spellAlias(object) {
				s.add(object, "=", spelled)
			}
		case *types.Const:
			s.add(object, "const", s.spell(object.Type()))
			if _, enumerates := object.Type().(*types.Named); enumerates && !strings.HasPrefix(object.Name(), "Default") {
				s.add(object, "is", object.Val().ExactString())
			}
		case *types.Var:
			s.add(object, "var", s.spell(object.Type()))
		default:
			s.add(object, s.spell(object.Type()))
		}
	}
}

// spellAlias writes the alias itself, and not the type that it stands for.
func (s *surface) spellAlias(object *types.TypeName) string {
	parameters := slices.Collect(object.Type().(*types.Alias).TypeParams().TypeParams())
	return nameOf(object) + list("[", parameters, func(p *types.TypeParam) string { return s.spell(p) }, "]")
}

func (s *surface) addType(object *types.TypeName) {
	if s.seen[object] || !inModule(object) {
		return
	}
	s.seen[object] = true
	named := object.Type().(*types.Named)
	head := "type" + s.typeParameters(named.TypeParams())
	switch shape := named.Underlying().(type) {
	case *types.Struct:
		if s.add(object, head, "struct"); types.Comparable(named) {
			s.add(object, "is comparable")
		}
		s.addFields(object, shape)
	case *types.Interface:
		if isSealed(shape) {
			s.add(object, head, "sealed interface")
		} else { // a further method would break those who implement it
			s.add(object, head, s.spell(shape))
		}
	default:
		s.add(object, head, s.spell(shape))
	}
	// A method of the value is also one of the pointer, but not the other way round.
	ofValue := types.NewMethodSet(named)
	for method := range ofValue.Methods() {
		if method.Obj().Exported() {
			s.add(object, "method", method.Obj().Name(), s.spell(method.Type()))
		}
	}
	for method := range types.NewMethodSet(types.NewPointer(named)).Methods() {
		if m := method.Obj(); m.Exported() && ofValue.Lookup(m.Pkg(), m.Name()) == nil {
			s.add(object, "*method", m.Name(), s.spell(method.Type()))
		}
	}
}

func (s *surface) addFields(object *types.TypeName, shape *types.Struct) {
	for field := range shape.Fields() {
		switch inner, isStruct := field.Type().Underlying().(*types.Struct); {
		case field.Exported() && field.Embedded():
			s.add(object, "embeds", s.spellEmbedded(field))
		case field.Exported():
			s.add(object, "field", field.Name(), s.spell(field.Type()))
		case field.Embedded() && isStruct:
			s.addFields(object, inner)
		}
	}
}

// spellEmbedded adds the field's name, which programs can write, where the type's name does not show it.
func (s *surface) spellEmbedded(field *types.Var) string {
	spelled := s.spell(field.Type())
	if name, _, _ := strings.Cut(spelled, "["); !strings.HasSuffix("."+name, "."+field.Name()) {
		return spelled + " as " + field.Name()
	}
	return spelled
}

func isSealed(shape *types.Interface) bool {
	return slices.ContainsFunc(slices.Collect(shape.Methods()), func(m *types.Func) bool { return !m.Exported() })
}

// spell writes a type without the names of parameters, which no caller depends on.
func (s *surface) spell(typ types.Type) string {
	switch t := types.Unalias(typ).(type) {
	case *types.Named:
		s.addType(t.Obj())
		return s.publicName(t.Obj()) + list("[", slices.Collect(t.TypeArgs().Types()), s.spell, "]")
	case *types.TypeParam:
		return fmt.Sprint("$", t.Index())
	case *types.Pointer:
		return "*" + s.spell(t.Elem())
	case *types.Slice:
		return "[]" + s.spell(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), s.spell(t.Elem()))
	case *types.Map:
		return "map[" + s.spell(t.Key()) + "]" + s.spell(t.Elem())
	case *types.Chan:
		return []string{types.SendRecv: "chan ", types.SendOnly: "chan<- ", types.RecvOnly: "<-chan "}[t.Dir()] + s.spell(t.Elem())
	case *types.Signature:
		return s.signature(t)
	case *types.Interface:
		if t.IsMethodSet() {
			return cmp.Or(list("interface{", slices.Collect(t.Methods()), func(m *types.Func) string { return m.Name() + " " + s.spell(m.Type()) }, "}"), "any")
		}
	}
	return types.Unalias(typ).String()
}

func (s *surface) signature(t *types.Signature) string {
	typeOf, end := func(v *types.Var) string { return s.spell(v.Type()) }, ")"
	if t.Variadic() {
		end = "...)"
	}
	return "func" + s.typeParameters(t.TypeParams()) + cmp.Or(list("(", slices.Collect(t.Params().Variables()), typeOf, end), "()") +
		list(" (", slices.Collect(t.Results().Variables()), typeOf, ")")
}

func (s *surface) typeParameters(all *types.TypeParamList) string {
	return list("[", slices.Collect(all.TypeParams()), func(p *types.TypeParam) string { return s.spell(p.Constraint()) }, "]")
}

// list is empty if there are no items.
func list[T any](open string, items []T, spell func(T) string, end string) string {
	var words []string
	for _, item := range items {
		words = append(words, spell(item))
	}
	if len(words) == 0 {
		return ""
	}
	return open + strings.Join(words, ", ") + end
}
