package docs_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// goBlock also matches a block that is indented, as in a list.
var goBlock = regexp.MustCompile("(?ms)^ *```go\n(.*?)^ *```$")

// A block that is no whole program is compiled beside the last program on its page,
// and the names that testdata/assumed.go.txt takes for granted.
func TestAllCodeInTheDocsCompiles(t *testing.T) {
	assumed := read(t, "testdata/assumed.go.txt")
	blocks := 0
	for _, page := range slices.Concat(glob(t, "*.md"), glob(t, "docs/*.md")) {
		if slices.Contains(runPages, filepath.Base(page)) {
			continue
		}
		text, program := read(t, page), "package main\nfunc main() {}"
		for _, at := range goBlock.FindAllStringSubmatchIndex(text, -1) {
			blocks++
			place := fmt.Sprintf("%s:%d", filepath.Base(page), 1+strings.Count(text[:at[2]], "\n"))
			opening, _, _ := strings.Cut(strings.TrimSpace(text[at[2]:at[3]]), " ")
			// The directive has the compiler name the page's own lines.
			source := "//line " + place + "\n" + text[at[2]:at[3]]
			var files []string
			switch opening {
			case "package":
				program, files = source, []string{source}
			case "func", "var", "type":
				files = []string{program, assumed + source}
			default:
				files = []string{program, assumed + "func _() {\n" + source + "}"}
			}
			t.Run(place, func(t *testing.T) {
				t.Parallel()
				compile(t, files)
			})
		}
	}
	if blocks == 0 {
		t.Fatal("no page has any code")
	}
}

func TestTheProgramInTheREADMEIsTheExampleCommand(t *testing.T) {
	if program := goBlock.FindStringSubmatch(read(t, root+"/README.md"))[1]; !strings.HasSuffix(read(t, root+"/cmd/example/main.go"), program) {
		t.Error("README.md and cmd/example/main.go have different programs")
	}
	output, err := exec.CommandContext(t.Context(), "go", "run", root+"/cmd/example", root+"/LICENSE").Output()
	if err != nil || !strings.Contains(string(output), "{Contribution ") {
		t.Errorf("%v: %s", err, output)
	}
}

// compile lets a fragment, which comes with a second file, leave its variables unused.
func compile(t *testing.T, sources []string) {
	args, dir := []string{"build", "-gcflags=-e", "-ldflags=-s", "-o", os.DevNull}, t.TempDir()
	for i, source := range sources {
		if len(sources) > 1 { // a fragment need not be linked
			source = strings.Replace(source, "package main\n", "package fragment\n", 1)
		}
		path := filepath.Join(dir, fmt.Sprint(i, ".go"))
		if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
			t.Fatal(err)
		}
		args = append(args, path)
	}
	// Imports resolve in the module of the working directory, wherever the files are.
	output, err := exec.CommandContext(t.Context(), "go", args...).CombinedOutput()
	onlyUnused := regexp.MustCompile(`\A# .*\n(.*declared and not used.*\n)+\z`).Match(output)
	if err != nil && (len(sources) == 1 || !onlyUnused) {
		t.Errorf("%v\n%s", err, output)
	}
}
