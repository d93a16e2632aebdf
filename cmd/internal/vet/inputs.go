package vet

import (
	"go/ast"
	"go/types"
	"strings"
)

const files = "files"

// outsideInput describes the input that f reads, if that input differs between processes.
// Otherwise it returns "".
func outsideInput(f *types.Func) string {
	pkg, name := f.Pkg().Path(), f.FullName()
	switch {
	case f.Signature().Recv() != nil:
		return ""
	case oneOf(name, "time.Now time.Since time.Until"):
		return "the clock"
	case oneOf(pkg, "math/rand math/rand/v2") && !strings.HasPrefix(f.Name(), "New") && f.Name() != "Seed",
		pkg == "crypto/rand", name == "hash/maphash.MakeSeed":
		return "random numbers"
	case oneOf(name, "os.Getenv os.LookupEnv os.Environ os.ExpandEnv os.UserHomeDir os.TempDir"):
		return "the environment"
	case name == "os.Hostname":
		return "the host name"
	case oneOf(name, "os.Getpid os.Getppid"):
		return "the process id"
	case oneOf(name, "os.Getwd path/filepath.Abs"):
		return "the working folder"
	case oneOf(name, "runtime.NumCPU runtime.GOMAXPROCS"):
		return "the number of CPUs"
	case pkg == "os" && oneOf(f.Name(), "ReadFile Open OpenFile OpenRoot ReadDir Stat Lstat Readlink DirFS"),
		pkg == "path/filepath" && oneOf(f.Name(), "Glob Walk WalkDir EvalSymlinks"),
		pkg == "io/ioutil" && oneOf(f.Name(), "ReadFile ReadDir"):
		return files
	}
	return ""
}

// fromContextFile reports whether e is derived from the result of Context.File.
func (w walker) fromContextFile(e ast.Expr, seen map[*types.Var]bool) bool {
	return contains(e, func(id *ast.Ident) bool {
		if f, ok := w.info.Uses[id].(*types.Func); ok {
			return f.FullName() == "(*"+rddPath+".Context).File"
		}
		v, ok := w.info.Uses[id].(*types.Var)
		if !ok || seen[v] {
			return false
		}
		seen[v] = true
		return contains(w.decl, func(a *ast.AssignStmt) bool { return w.object(a.Lhs[0]) == v && w.fromContextFile(a.Rhs[0], seen) })
	})
}

// passesContextFile reports whether the function id is called with a path from Context.File.
// Such a helper may open files.
func (w walker) passesContextFile(id *ast.Ident) bool {
	return contains(w.decl, func(c *ast.CallExpr) bool {
		if id.Pos() < c.Fun.Pos() || id.End() != c.Fun.End() {
			return false
		}
		for _, arg := range c.Args {
			if w.info.TypeOf(arg) == types.Typ[types.String] && w.fromContextFile(arg, map[*types.Var]bool{}) {
				return true
			}
		}
		return false
	})
}

func contains[N ast.Node](root ast.Node, match func(N) bool) bool {
	for node := range ast.Preorder(root) {
		if n, ok := node.(N); ok && match(n) {
			return true
		}
	}
	return false
}
