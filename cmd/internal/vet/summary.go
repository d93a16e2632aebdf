package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"reflect"

	"golang.org/x/tools/go/analysis"
)

var analyzer = &analysis.Analyzer{
	Name: "vonk", Doc: "summarize what definitions, tasks and the functions they call do",
	Run: summarize, ResultType: reflect.TypeFor[*summary](),
}

// key names a unit: by its declared function, by the variable that holds it, or
// by its literal. With returned, it names the functions which that one returns.
type key struct {
	object   types.Object
	literal  ast.Node
	returned bool
}

// unit is what one function does, with the literals that it runs in place.
type unit struct {
	hazards       []hazard
	calls         []call
	tasks         []key
	locals        []*types.Var
	reads, writes []access
	// branch is its first rdd.Init, Main or Run, and parse its flag.Parse.
	branch, parse token.Pos
}

// hazard is wrong in a definition's body, and fine in a task.
type hazard struct {
	pos     token.Pos
	message string
}

type call struct {
	pos token.Pos
	to  key
	// shipped says that an argument is a path from Context.File.
	shipped bool
}

// access has no variable if it reads the command line through package flag.
type access struct {
	pos      token.Pos
	variable *types.Var
}

type definition struct {
	name string
	body key
}

type summary struct {
	units       map[key]*unit
	definitions []definition
	// starts are main, init functions and variable initializers.
	starts []key
	flags  []*types.Var
	// misplaced are the calls of Define inside functions.
	misplaced []hazard
}

func (s *summary) unit(k key) *unit {
	if s.units[k] == nil {
		s.units[k] = &unit{}
	}
	return s.units[k]
}

func summarize(pass *analysis.Pass) (any, error) {
	s := &summary{units: map[key]*unit{}}
	for _, file := range pass.Files {
		for _, decl := range file.Decls {
			w := walker{summary: s, info: pass.TypesInfo, decl: decl, at: key{literal: decl}, atStart: true}
			starts := true
			if f, ok := decl.(*ast.FuncDecl); ok {
				w.at = key{object: w.info.Defs[f.Name]}
				w.atStart = f.Recv == nil && f.Name.Name == "init"
				starts = w.atStart || f.Recv == nil && f.Name.Name == "main"
			}
			if starts {
				s.starts = append(s.starts, w.at)
			}
			w.walk(decl)
		}
	}
	return s, nil
}

func isGlobal(v *types.Var) bool { return v.Pkg() != nil && v.Parent() == v.Pkg().Scope() }
