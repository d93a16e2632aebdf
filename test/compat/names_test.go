package compat_test

import (
	"fmt"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// publicNames names each type under internal that the exported API reaches. No program can write
// such a type's path, so the record leaves the path out, and the type is free to move.
//
// A type is named after its alias. Without an alias, it is named after the route to it: T.F is the
// type in the field F of T, whether embedded or not, and T.M.in1 and T.M.out0 are the types in the
// second parameter and the first result of the method M.
//
// Several aliases or routes may lead to one type. A name that is already recorded wins, so that
// adding to the API never renames a type.
func publicNames(public []*types.Package, recorded []string) map[*types.TypeName]string {
	isRecorded := func(name string) bool {
		return slices.ContainsFunc(recorded, func(fact string) bool { return strings.HasPrefix(fact, name+" type") })
	}
	var objects []types.Object
	for _, p := range public {
		objects = append(objects, exported(p)...)
	}
	names := map[*types.TypeName]string{}
	for _, accept := range []func(string) bool{isRecorded, func(string) bool { return true }} {
		n := namer{names: names, accept: accept, walked: map[*types.TypeName]bool{}}
		for _, object := range objects {
			_, isType := object.(*types.TypeName)
			if named, ok := types.Unalias(object.Type()).(*types.Named); ok && isType {
				n.name(named.Obj(), nameOf(object))
			}
		}
		for _, object := range objects {
			n.walk(object.Type(), nameOf(object))
		}
	}
	return names
}

func exported(p *types.Package) (objects []types.Object) {
	for _, name := range p.Scope().Names() {
		if token.IsExported(name) {
			objects = append(objects, p.Scope().Lookup(name))
		}
	}
	return objects
}

// namer gives each internal type the first acceptable route that leads to it.
type namer struct {
	names  map[*types.TypeName]string
	accept func(route string) bool
	walked map[*types.TypeName]bool
}

// name is empty for a type of another module, and for an internal type that has no name yet.
func (n *namer) name(object *types.TypeName, route string) string {
	switch {
	case !inModule(object):
		return ""
	case !isInternal(object.Pkg()):
		return nameOf(object)
	case n.names[object] == "" && n.accept(route):
		n.names[object] = route
	}
	return n.names[object]
}

func (n *namer) walk(typ types.Type, route string) {
	switch t := types.Unalias(typ).(type) {
	case *types.Named:
		if name := n.name(t.Obj(), route); name != "" && !n.walked[t.Obj()] {
			n.walked[t.Obj()] = true
			n.walkDeclaration(t.Origin(), name)
		}
		for i := range t.TypeArgs().Len() {
			n.walk(t.TypeArgs().At(i), fmt.Sprint(route, ".arg", i))
		}
	case *types.Map:
		n.walk(t.Key(), route+".key")
		n.walk(t.Elem(), route)
	case interface{ Elem() types.Type }:
		n.walk(t.Elem(), route)
	case *types.Signature:
		n.walkConstraints(t.TypeParams(), route)
		for i := range t.Params().Len() {
			n.walk(t.Params().At(i).Type(), fmt.Sprint(route, ".in", i))
		}
		for i := range t.Results().Len() {
			n.walk(t.Results().At(i).Type(), fmt.Sprint(route, ".out", i))
		}
	case *types.Struct:
		for field := range t.Fields() {
			if inner, isStruct := field.Type().Underlying().(*types.Struct); field.Exported() {
				n.walk(field.Type(), route+"."+field.Name())
			} else if field.Embedded() && isStruct {
				n.walk(inner, route)
			}
		}
	case *types.Interface:
		n.walkMethods(t, route)
	}
}

func (n *namer) walkDeclaration(t *types.Named, name string) {
	n.walkConstraints(t.TypeParams(), name)
	if types.IsInterface(t) {
		n.walkMethods(t, name)
		return
	}
	if _, isStruct := t.Underlying().(*types.Struct); isStruct {
		n.walk(t.Underlying(), name)
	} else {
		n.walk(t.Underlying(), name+".underlying")
	}
	n.walkMethods(types.NewPointer(t), name)
}

func (n *namer) walkMethods(t types.Type, route string) {
	for method := range types.NewMethodSet(t).Methods() {
		if method.Obj().Exported() {
			n.walk(method.Type(), route+"."+method.Obj().Name())
		}
	}
}

func (n *namer) walkConstraints(parameters *types.TypeParamList, route string) {
	for p := range parameters.TypeParams() {
		n.walk(p.Constraint(), fmt.Sprint(route, ".constraint", p.Index()))
	}
}
