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

// key identifies a unit by its declared function, by the variable that holds the function, or
// by its literal. If returned is set, the key stands for the functions which that function
// returns.
type key struct {
	object   types.Object
	literal  ast.Node
	returned bool
}

// unit summarizes what one function does, including the function literals that it runs in place.
type unit struct {
	hazards       []hazard
	calls         []call
	tasks         []key
	locals        []*types.Var
	reads, writes []access
	// initCall is the position of the unit's first call of rdd.Init, Main or Run. parse is the
	// position of its flag.Parse.
	initCall, parse token.Pos
}

// hazard is an operation that is wrong in a definition's body, but fine in a task.
type hazard struct {
	pos     token.Pos
	message string
}

type call struct {
	pos token.Pos
	to  key
	// withContextFile says that an argument is a path from Context.File.
	withContextFile bool
}

// access is a read or a write of a variable. The variable is nil for a read of the command
// line through package flag.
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
