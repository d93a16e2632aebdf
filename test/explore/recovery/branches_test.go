package recovery_test

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var profile = flag.String("branches", "", "list the branches of recovery that this coverage profile has not reached")

// recoveryFile says which code of a file is recovery.
type recoveryFile struct {
	File string
	// Only lists the functions that are recovery, and Except those that are not. With neither, all are.
	Only, Except []string
	// Unreachable says why no seed reaches a branch. The key is a function, for all its branches, or a
	// function, a colon, and a piece of the branch's text from the start of its first line.
	Unreachable map[string]string
}

// function is a function's place in its file.
type function struct {
	name        string
	first, last int
}

func functionsOf(t *testing.T, source string) (all []function) {
	files := token.NewFileSet()
	parsed, err := parser.ParseFile(files, "", source, parser.SkipObjectResolution)
	check(t, err)
	for _, declaration := range parsed.Decls {
		if f, ok := declaration.(*ast.FuncDecl); ok {
			all = append(all, function{f.Name.Name, files.Position(f.Pos()).Line, files.Position(f.End()).Line})
		}
	}
	return all
}

func TestTheListOfRecoveryMatchesTheSource(t *testing.T) {
	for _, r := range load[recoveryFile](t, "branches.yaml") {
		source := readSource(t, r.File)
		functions, lines := functionsOf(t, source), strings.Split(source, "\n")
		for _, key := range slices.Concat(r.Only, r.Except, slices.Collect(maps.Keys(r.Unreachable))) {
			if !slices.ContainsFunc(functions, func(f function) bool { return names(key, f.name, strings.Join(lines[f.first-1:f.last], "\n")) }) {
				t.Errorf("%s no longer has %q", r.File, key)
			}
		}
	}
}

// names reports whether a key of Unreachable means that text of that function.
func names(key, function, text string) bool {
	name, piece, _ := strings.Cut(key, ": ")
	return name == function && strings.Contains(text, piece)
}

// block is a run of statements without a branch, as Go's coverage counts them.
type block struct{ firstLine, firstColumn, lastLine, lastColumn int }

// readProfile returns whether each block was reached, by file.
func readProfile(t *testing.T) map[string]map[block]bool {
	text, err := os.ReadFile(*profile)
	check(t, err)
	reached := map[string]map[block]bool{}
	for line := range strings.Lines(string(text)) {
		file, numbers, _ := strings.Cut(strings.TrimPrefix(line, "github.com/vonk/vonk/"), ":")
		var b block
		var statements, count int
		if _, err := fmt.Sscanf(numbers, "%d.%d,%d.%d %d %d", &b.firstLine, &b.firstColumn, &b.lastLine, &b.lastColumn, &statements, &count); err != nil || statements == 0 {
			continue
		}
		if reached[file] == nil {
			reached[file] = map[block]bool{}
		}
		reached[file][b] = reached[file][b] || count > 0
	}
	return reached
}

// passesErrorOn matches a block that only returns an error as it is, which decides nothing.
var passesErrorOn = regexp.MustCompile(`^[^\n]*err != nil[^\n]*\n\s*return ([\w{}]+, )*err\s*}?$`)

func TestListTheBranchesThatNoSeedReached(t *testing.T) {
	if *profile == "" {
		t.Skip("make explore runs this")
	}
	blocks := readProfile(t)
	var reached, explained, missed int
	for _, r := range load[recoveryFile](t, "branches.yaml") {
		source := readSource(t, r.File)
		functions, lines := functionsOf(t, source), strings.Split(source, "\n")
		if len(blocks[r.File]) == 0 {
			t.Errorf("the profile does not cover %s", r.File)
		}
		for _, b := range slices.SortedFunc(maps.Keys(blocks[r.File]), func(a, b block) int { return a.firstLine - b.firstLine }) {
			i := slices.IndexFunc(functions, func(f function) bool { return f.first <= b.firstLine && b.firstLine <= f.last })
			text := strings.Join(lines[b.firstLine-1:b.lastLine], "\n")
			if i < 0 || !r.includes(functions[i].name) || passesErrorOn.MatchString(text) {
				continue
			}
			branch := fmt.Sprintf("%s:%d %s: %s", r.File, b.firstLine, functions[i].name, strings.TrimSpace(lines[b.firstLine-1]))
			switch why := r.whyUnreachable(functions[i].name, text); {
			case blocks[r.File][b]:
				reached++
			case why != "":
				explained++
				fmt.Printf("%s\n\t%s\n", branch, why)
			default:
				missed++
				fmt.Printf("%s\n\tMISSED: it takes more seeds, or a better draw\n", branch)
			}
		}
	}
	fmt.Printf("Of %d branches of recovery, the seeds reached %d, cannot reach %d, and missed %d.\n", reached+explained+missed, reached, explained, missed)
}

func (r recoveryFile) includes(function string) bool {
	return !slices.Contains(r.Except, function) && (r.Only == nil || slices.Contains(r.Only, function))
}

func (r recoveryFile) whyUnreachable(function, text string) string {
	for _, key := range slices.Sorted(maps.Keys(r.Unreachable)) {
		if names(key, function, text) {
			return r.Unreachable[key]
		}
	}
	return ""
}
