// Package docs_test holds the documentation to the code.
package docs_test

import (
	"cmp"
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"os"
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

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	link, heading := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`), regexp.MustCompile(`(?m)^#+ (.*)`)
	anchorOf := func(title string) string {
		return strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(title), ""), " ", "-")
	}
	links := 0
	for _, page := range slices.Concat(glob(t, "*.md"), glob(t, "docs/*.md")) {
		for _, to := range link.FindAllStringSubmatch(goBlock.ReplaceAllString(read(t, page), ""), -1) {
			links++
			target := filepath.Join(filepath.Dir(page), cmp.Or(to[1], filepath.Base(page)))
			isAnchor := func(h []string) bool { return anchorOf(h[1]) == to[2] }
			if _, err := os.Stat(target); err != nil || to[2] != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(read(t, target), -1), isAnchor) {
				t.Errorf("%s has the broken link %s", page, to[0])
			}
		}
	}
	if links == 0 {
		t.Fatal("no page has a link")
	}
}
