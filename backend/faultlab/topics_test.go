package faultlab

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/rpcenv"
)

func TestEveryEventOfTheDriverCanBeATrigger(t *testing.T) {
	backend, _ := filepath.Glob("../*.go")
	scheduler, _ := filepath.Glob("../../dagscheduler/*.go")
	events := 0
	for _, path := range slices.Concat(backend, scheduler) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		for _, declaration := range file.Decls {
			group, ok := declaration.(*ast.GenDecl)
			if !ok || !strings.HasPrefix(group.Doc.Text(), "The events that") {
				continue
			}
			for _, spec := range group.Specs {
				name := file.Name.Name + "." + spec.(*ast.TypeSpec).Name.Name
				if events++; !slices.ContainsFunc(inDriver, func(t reflect.Type) bool { return t.String() == name }) {
					t.Errorf("add %s to inDriver", name)
				}
			}
		}
	}
	if events < 10 {
		t.Fatalf("found only %d events", events)
	}
}

func TestEveryMessageOfAnApplicationHasARoute(t *testing.T) {
	ofTheCommand := typesOf(standalone.RequestMasterState{}, standalone.MasterState{}, standalone.KillApplication{}, standalone.KillApplicationResponse{},
		standalone.RequestSubmitDriver{}, standalone.SubmitDriverResponse{})
	for _, message := range rpcenv.Registered() {
		if _, known := topics().routes[message]; known == slices.Contains(ofTheCommand, message) {
			t.Errorf("%s has a route: %v; without one, real processes refuse it as a trigger", message, known)
		}
	}
}
