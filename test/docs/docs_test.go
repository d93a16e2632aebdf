// Package docs_test holds the documentation to the code.
package docs_test

import (
	"fmt"
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const root = "../.."

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(root, pattern))
	if err != nil {
		t.Fatal(err)
	}
	return paths
}

// goBlock also matches a block that is indented, as in a list.
var goBlock = regexp.MustCompile("(?ms)^ *```go\n(.*?)^ *```$")

func TestEveryProgramInTheDocsBuilds(t *testing.T) {
	programs := 0
	for _, page := range slices.Concat(glob(t, "README.md"), glob(t, "docs/*.md")) {
		text := read(t, page)
		for _, at := range goBlock.FindAllStringSubmatchIndex(text, -1) {
			source := text[at[2]:at[3]]
			if !strings.HasPrefix(strings.TrimSpace(source), "package main\n") {
				continue
			}
			programs++
			place := fmt.Sprintf("%s:%d", filepath.Base(page), 1+strings.Count(text[:at[2]], "\n"))
			t.Run(place, func(t *testing.T) {
				t.Parallel()
				// The directive has the compiler name the page's own lines.
				build(t, "//line "+place+"\n"+source)
			})
		}
	}
	if programs == 0 {
		t.Fatal("no page has a program")
	}
}

func build(t *testing.T, source string) {
	path := filepath.Join(t.TempDir(), "main.go")
	if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	// Imports resolve in the module of the working directory, wherever the file is.
	cmd := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s", "-o", os.DevNull, path)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

// operations returns the exported functions of package rdd, and the methods of
// RDD, Job and Context. Other types' methods are shown with what makes the type.
func operations(t *testing.T) []*doc.Func {
	t.Helper()
	fset := token.NewFileSet()
	var files []*ast.File
	for _, path := range glob(t, "rdd/*.go") {
		file, err := parser.ParseFile(fset, path, nil, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	pkg, err := doc.NewFromFiles(fset, files, "rdd")
	if err != nil {
		t.Fatal(err)
	}
	all := pkg.Funcs
	for _, typ := range pkg.Types {
		all = append(all, typ.Funcs...)
		if slices.Contains([]string{"RDD", "Job", "Context"}, typ.Name) {
			all = append(all, typ.Methods...)
		}
	}
	// Its argument is of an internal type, so users cannot call it.
	all = slices.DeleteFunc(all, func(f *doc.Func) bool { return f.Name == "Probe" })
	if !slices.ContainsFunc(all, func(f *doc.Func) bool { return f.Name == "Collect" }) {
		t.Fatalf("Collect is not among the %d operations that were found", len(all))
	}
	return all
}

func TestEveryOperationIsInTheGuideOrTheSparkTable(t *testing.T) {
	text := read(t, root+"/docs/guide.md") + read(t, root+"/docs/spark.md")
	for _, op := range operations(t) {
		if !regexp.MustCompile("`(\\w+\\.)?" + op.Name + "[`(]").MatchString(text) {
			t.Errorf("neither docs/guide.md nor docs/spark.md names `%s`", op.Name)
		}
	}
}

func TestEveryOperationHasAnExampleThatRuns(t *testing.T) {
	// Init and Main take over the process. The rest appear in the examples of others.
	exempt := []string{"Init", "Main", "Master", "AppName", "Set", "KV"}
	for _, op := range operations(t) {
		runs := slices.ContainsFunc(op.Examples, func(e *doc.Example) bool { return e.Output != "" })
		if !runs && !slices.Contains(exempt, op.Name) {
			t.Errorf("%s has no Example with an Output comment", strings.TrimSpace(op.Recv+" "+op.Name))
		}
	}
}
