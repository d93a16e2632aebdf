package vet

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/types"
	"slices"
	"strings"
)

// call records a call in u, and reports whether the walk should descend into the call.
func (w walker) call(u *unit, c *ast.CallExpr) bool {
	switch f := w.object(c.Fun).(type) {
	case *types.Builtin:
		if oneOf(f.Name(), "delete clear copy") {
			w.write(c.Args[0])
		}
	case *types.Func:
		switch {
		case f.Pkg() == nil:
		case f.Pkg().Path() == rddPath:
			w.engineCall(u, c, f)
			return false
		case takesRDD(f): // the user's own transformation
			w.transformation(u, c)
			return false
		case f.FullName() == "(*sync.Once).Do": // each process sets up its own copy
			w.once = true
			w.walk(c.Args[0])
			return false
		default:
			w.otherCall(u, c, f)
		}
	}
	return true
}

func (w walker) engineCall(u *unit, c *ast.CallExpr, f *types.Func) {
	switch strings.TrimPrefix(f.FullName(), rddPath+".") {
	case "Define":
		name := types.ExprString(c.Args[0])
		if constant := w.info.Types[c.Args[0]].Value; constant != nil {
			name = constant.ExactString()
		}
		for _, body := range w.value(c.Args[len(c.Args)-1]) {
			w.definitions = append(w.definitions, definition{name, body})
		}
		if !w.atStart {
			w.misplaced = append(w.misplaced, hazard{c.Pos(), "definition " + name +
				" is made inside a function, which executors may never run: call rdd.Define at package level"})
		}
	case "OnDriver":
		w.value(c.Args[len(c.Args)-1])
	case "Init", "Main", "Run":
		u.initCall = cmp.Or(u.initCall, c.Pos())
		for _, arg := range c.Args {
			w.bind(w.at, arg)
		}
	default:
		if s := f.Signature(); s.Recv() != nil && s.Params().Len() > 0 && s.Params().At(0).Type().String() == "context.Context" {
			w.hazard(c, "runs the action "+f.Name()+", which executors cannot repeat: return the RDD or Job, and run it in the caller")
		}
		w.transformation(u, c)
	}
}

func (w walker) transformation(u *unit, c *ast.CallExpr) {
	w.walk(c.Fun)
	for _, arg := range c.Args {
		held := w.value(arg)
		u.tasks = append(u.tasks, held...)
	}
}

func takesRDD(f *types.Func) bool {
	for param := range f.Signature().Params().Variables() {
		if strings.HasPrefix(types.Unalias(param.Type()).String(), rddPath+".RDD[") {
			return true
		}
	}
	return false
}

func (w walker) otherCall(u *unit, c *ast.CallExpr, f *types.Func) {
	name := f.Name()
	switch {
	case isFlagPackage(f) && name == "Parse":
		u.parse = c.Pos()
	case isFlagPackage(f) && oneOf(name, "Arg Args NArg NFlag Lookup"):
		u.reads = append(u.reads, access{pos: c.Pos()})
	case isFlagPackage(f) && strings.Contains(name, "Var"):
		if v := w.root(c.Args[0]); v != nil {
			w.flags = append(w.flags, v)
		}
	case oneOf(name, "Unmarshal Decode") && len(c.Args) > 0:
		if address, ok := c.Args[len(c.Args)-1].(*ast.UnaryExpr); ok {
			w.write(address)
		}
	case oneOf(f.FullName(), "maps.Keys maps.Values maps.All"):
		w.mapSequence(c)
	}
	what := outsideInput(f)
	if what == "" || what == files && slices.ContainsFunc(c.Args, func(arg ast.Expr) bool { return w.fromContextFile(arg, map[*types.Var]bool{}) }) {
		return
	}
	fix := "move it into rdd.OnDriver"
	if what == files {
		fix += ", or take the path from sc.File"
	}
	w.hazard(c, fmt.Sprintf("reads %s (%s.%s), so executors may see something else than the driver: %s", what, f.Pkg().Name(), name, fix))
}

func (w walker) hazard(at ast.Node, message string) {
	u := w.unit(w.at)
	u.hazards = append(u.hazards, hazard{at.Pos(), message})
}

func isFlagPackage(object types.Object) bool {
	f, ok := object.(*types.Func)
	return ok && f.Signature().Recv() == nil && oneOf(f.Pkg().Path(), "flag github.com/spf13/pflag")
}

func oneOf(word, words string) bool { return slices.Contains(strings.Fields(words), word) }
