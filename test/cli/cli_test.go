// Package cli_test runs the scripts in testdata against the vonk command.
package cli_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestCommandLine(t *testing.T) {
	bin := t.TempDir()
	watchSources(t)
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", bin, "../../cmd/vonk").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "sorted": sorted, "await": await, "empty": empty, "repeat": repeat,
		},
	})
}

// exits STATUS COMMAND... demands that status, one line of error and no output.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
	if strings.Count(ts.ReadFile("stderr"), "\n") != 1 || ts.ReadFile("stdout") != "" {
		ts.Fatalf("want one line on standard error, and nothing else")
	}
}

// sorted FOLDER prints the lines of the folder's parts in order.
func sorted(ts *testscript.TestScript, _ bool, args []string) {
	parts, err := filepath.Glob(ts.MkAbs(args[0] + "/part-*"))
	ts.Check(err)
	var lines []string
	for _, part := range parts {
		lines = slices.AppendSeq(lines, strings.Lines(ts.ReadFile(part)))
	}
	slices.Sort(lines)
	_, err = ts.Stdout().Write([]byte(strings.Join(lines, "")))
	ts.Check(err)
}

// await FILE TEXT returns once the file holds the text.
func await(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if text, err := os.ReadFile(ts.MkAbs(args[0])); err == nil && strings.Contains(string(text), args[1]) {
			return
		}
	}
	ts.Fatalf("%s never held %s", args[0], args[1])
}

// empty FOLDER demands that nothing is in the folder.
func empty(ts *testscript.TestScript, _ bool, args []string) {
	if entries, err := os.ReadDir(ts.MkAbs(args[0])); err != nil || len(entries) > 0 {
		ts.Fatalf("%s holds %v, %v", args[0], entries, err)
	}
}

// repeat COUNT LINE FILE writes a file of equal lines.
func repeat(ts *testscript.TestScript, _ bool, args []string) {
	count, err := strconv.Atoi(args[0])
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[2]), []byte(strings.Repeat(args[1]+"\n", count)), 0o644))
}

// watchSources has go test run the scripts again when the command has changed:
// its cache knows the files that a test looks at, but not those a child builds.
func watchSources(t *testing.T) {
	err := filepath.Walk("../..", func(_ string, info os.FileInfo, err error) error {
		if err == nil && info.IsDir() && info.Name() == ".git" {
			return filepath.SkipDir
		}
		return err
	})
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		t.Fatal(err)
	}
}
