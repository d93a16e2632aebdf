package vet

import (
	"errors"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/packages"
)

// load type-checks the user's own packages from source, and imports all other packages from
// the build cache. packages.Load would have to list the packages twice to do that.
func load(fset *token.FileSet, dir string, env, patterns []string) ([]*analysis.Pass, error) {
	roots, err := packages.Load(&packages.Config{Dir: dir, Env: env, Mode: packages.NeedName | packages.NeedCompiledGoFiles |
		packages.NeedImports | packages.NeedDeps | packages.NeedExportFile | packages.NeedModule}, patterns...)
	if err != nil {
		return nil, err
	}
	if len(roots) == 0 {
		return nil, fmt.Errorf("no Go package matches %s", strings.Join(patterns, " "))
	}
	exports := map[string]string{}
	known := imports{checked: map[string]*types.Package{}, compiled: importer.ForCompiler(fset, "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(exports[path])
	})}
	var passes []*analysis.Pass
	var problems []error
	for pkg := range packages.Postorder(roots) {
		exports[pkg.PkgPath] = pkg.ExportFile
		for _, problem := range pkg.Errors {
			problems = append(problems, errors.New(strings.TrimPrefix(problem.Error(), "-: ")))
		}
		if len(problems) > 0 || !isOwn(pkg) {
			continue
		}
		pass, err := typeCheck(fset, pkg, known)
		if err != nil {
			return nil, err
		}
		known.checked[pkg.PkgPath] = pass.Pkg
		passes = append(passes, pass)
	}
	return passes, errors.Join(problems...)
}

func isOwn(pkg *packages.Package) bool {
	if rest, ok := strings.CutPrefix(pkg.PkgPath, enginePath); ok && !strings.HasPrefix(rest, "cmd/") && !strings.HasPrefix(rest, "test/") {
		return false
	}
	m := pkg.Module
	return pkg.PkgPath == "command-line-arguments" || m != nil && (m.Main || m.Replace != nil && m.Replace.Version == "")
}

type imports struct {
	checked  map[string]*types.Package
	compiled types.Importer
}

func (i imports) Import(path string) (*types.Package, error) {
	if pkg := i.checked[path]; pkg != nil {
		return pkg, nil
	}
	return i.compiled.Import(path)
}

func typeCheck(fset *token.FileSet, pkg *packages.Package, known imports) (_ *analysis.Pass, err error) {
	pass := &analysis.Pass{Analyzer: analyzer, Fset: fset, TypesInfo: &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
	}}
	for _, name := range pkg.CompiledGoFiles {
		file, err := parser.ParseFile(fset, name, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		pass.Files = append(pass.Files, file)
	}
	pass.Pkg, err = (&types.Config{Importer: known}).Check(pkg.PkgPath, fset, pass.Files, pass.TypesInfo)
	return pass, err
}
