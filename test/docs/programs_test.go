package docs_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

// runPages have tests of their own, which compile all their code and also run it.
var runPages = []string{"actors.md", "recipes.md"}

var shellBlock = regexp.MustCompile("(?ms)^```sh\n(.*?)^```$")

// workplace is a folder in which a test builds and runs a page's programs.
type workplace struct {
	*testing.T
	dir string
	env []string
}

func newWorkplace(t *testing.T) *workplace {
	w := &workplace{T: t, dir: t.TempDir()}
	w.env = append(os.Environ(), "VONK_SECRET=only-for-the-tests-of-the-docs", "TMPDIR="+t.TempDir())
	return w
}

func (w *workplace) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// write returns the file's path.
func (w *workplace) write(name, text string) string {
	w.Helper()
	path := filepath.Join(w.dir, name)
	w.check(os.MkdirAll(filepath.Dir(path), 0o700))
	w.check(os.WriteFile(path, []byte(text), 0o600))
	return path
}

// goFiles writes each Go block of a text to a file.
func (w *workplace) goFiles(text string) (paths []string) {
	for i, block := range goBlock.FindAllStringSubmatch(text, -1) {
		name := fmt.Sprint("block", i, ".go")
		if strings.Contains(block[1], "func Test") {
			name = fmt.Sprint("block", i, "_test.go")
		}
		paths = append(paths, w.write(name, block[1]))
	}
	return paths
}

// goCommand runs in the module, so that imports resolve wherever the files are.
func (w *workplace) goCommand(args ...string) string {
	w.Helper()
	output, err := exec.CommandContext(w.Context(), "go", args...).CombinedOutput()
	if err != nil {
		w.Fatalf("go %v: %v\n%s", args, err, output)
	}
	return string(output)
}

func (w *workplace) build(name string, sources ...string) {
	w.Helper()
	w.goCommand(append([]string{"build", "-ldflags=-s", "-o", filepath.Join(w.dir, name)}, sources...)...)
}

func (w *workplace) command(script string) *exec.Cmd {
	cmd := exec.CommandContext(w.Context(), "bash", "-c", script)
	cmd.Dir, cmd.Env = w.dir, w.env
	return cmd
}

// run requires a script's exit status, and some texts in its output.
func (w *workplace) run(script string, status int, texts ...string) string {
	w.Helper()
	cmd := w.command(script)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status {
		w.Fatalf("%s: %v, want the status %d\n%s", script, err, status, output)
	}
	for _, text := range texts {
		if !strings.Contains(string(output), text) {
			w.Fatalf("%s: the output lacks %q\n%s", script, text, output)
		}
	}
	return string(output)
}

// serve starts a server for the rest of the test, and returns the first word that it prints.
func (w *workplace) serve(command string) (word string) {
	w.Helper()
	server := w.command("exec " + command)
	server.Cancel = func() error { return server.Process.Signal(syscall.SIGTERM) }
	stdout, err := server.StdoutPipe()
	w.check(err)
	w.check(server.Start())
	w.Cleanup(func() { _ = server.Wait() }) // the test's context has ended, and so has stopped the server
	_, err = fmt.Fscan(stdout, &word)
	w.check(err)
	return word
}

func TestTheServiceOnTheActorsPagePassesItsTestsAndRunsOnTwoNodes(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	files := w.goFiles(read(t, root+"/docs/actors.md"))
	if output := w.goCommand(append([]string{"test", "-ldflags=-s", "-v"}, files...)...); strings.Count(output, "--- PASS") != 2 {
		t.Fatal(output)
	}
	w.build("locks", files...)
	address := w.serve("./locks serve 127.0.0.1:0")
	w.run("./locks lock "+address, 0, "token 1")
	w.run("./locks lock "+address, 0, "token 2")
}
