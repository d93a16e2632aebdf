// Package vet finds code that would see one thing on the driver and another on an executor.
//
// An analysis pass summarizes what each function does, and the summaries are then linked. The
// facts of package analysis would not work: they flow only from a package to its importers,
// but often main assigns a variable that a library's definition reads.
package vet

import (
	"cmp"
	"fmt"
	"go/token"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
)

const (
	enginePath = "github.com/vonk/vonk/"
	rddPath    = enginePath + "rdd"
	directive  = "//vonk:ignore"
)

// Finding is one thing to fix.
type Finding struct {
	Position token.Position
	Message  string
}

func (f Finding) String() string { return fmt.Sprintf("%s: %s", f.Position, f.Message) }

// Check vets the packages that the patterns match in dir, and the user's own packages that
// they import. The go command runs with env, or with this process's environment if env is nil.
func Check(dir string, env []string, patterns ...string) (findings []Finding, err error) {
	defer func() {
		if p := recover(); p != nil { // a bug here must not stop a submit
			findings, err = nil, fmt.Errorf("internal error: %v", p)
		}
	}()
	fset := token.NewFileSet()
	passes, err := load(fset, dir, env, patterns)
	if err != nil {
		return nil, err
	}
	var summaries []*summary
	ignored := map[line]bool{}
	for _, pass := range passes {
		result, err := pass.Analyzer.Run(pass)
		if err != nil {
			return nil, err
		}
		summaries = append(summaries, result.(*summary))
		addIgnored(ignored, pass)
	}
	for pos, message := range link(fset, summaries) {
		if at := fset.Position(pos); !ignored[line{at.Filename, at.Line}] {
			findings = append(findings, Finding{at, message})
		}
	}
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Position.Filename, b.Position.Filename), cmp.Compare(a.Position.Offset, b.Position.Offset))
	})
	return findings, nil
}

type line struct {
	file   string
	number int
}

func addIgnored(ignored map[line]bool, pass *analysis.Pass) {
	for _, file := range pass.Files {
		for _, group := range file.Comments {
			for _, comment := range group.List {
				if strings.Fields(comment.Text)[0] == directive {
					at := pass.Fset.Position(comment.Pos())
					ignored[line{at.Filename, at.Line}] = true
				}
			}
		}
	}
}
