// Package browser_test uses the pages of real processes in headless Chromium.
package browser_test

import (
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

var screenshots = flag.String("screenshots", "", "a folder to save a picture of each page in")

// patience only keeps a broken test from hanging.
const patience = 2 * time.Minute

// scratch holds the programs.
var scratch string

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "vonk-browser-test-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
	closeBrowser()
}

var build = sync.OnceValue(func() error {
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", scratch, "../../cmd/vonk", "./testdata/shop").CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
})

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func createFile(t testing.TB, path, content string) {
	t.Helper()
	check(t, os.WriteFile(path, []byte(content), 0o600))
}

// writeFile returns the path of a new file.
func writeFile(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	createFile(t, path, content)
	return path
}

// process is a command. If it serves pages, they are at url.
type process struct {
	t      testing.TB
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	output string
	url    string
}

func start(t testing.TB, env []string, program string, args ...string) *process {
	t.Helper()
	dir := t.TempDir()
	p := &process{t: t, cmd: exec.Command(program, args...), output: filepath.Join(dir, "output")}
	output, err := os.Create(p.output) // a file, because executors would hold a pipe open
	check(t, err)
	defer output.Close()
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = slices.Concat(env, []string{"HOME=" + dir, "TMPDIR=" + dir}), output, output
	p.stdin, err = p.cmd.StdinPipe()
	check(t, err)
	check(t, p.cmd.Start())
	t.Cleanup(func() {
		_, _ = p.stdin.Close(), p.cmd.Process.Signal(os.Interrupt)
		_ = p.cmd.Wait() // the test may have waited already
	})
	return p
}

func vonkPath(t testing.TB) string {
	t.Helper()
	check(t, build())
	return filepath.Join(scratch, "vonk")
}

// vonk starts a command that serves pages.
func vonk(t testing.TB, env []string, args ...string) *process {
	t.Helper()
	p := start(t, env, vonkPath(t), args...)
	p.url = strings.TrimSuffix(p.prints(`http://127\.0\.0\.1:\d+(?:/history/\S*)?`), "/") + "/"
	return p
}

func (p *process) signal(s os.Signal) {
	p.t.Helper()
	check(p.t, p.cmd.Process.Signal(s))
}

// exits waits for an exit code, which is -1 after a fatal signal.
func (p *process) exits(code int) {
	p.t.Helper()
	if err := p.cmd.Wait(); p.cmd.ProcessState.ExitCode() != code {
		p.t.Fatalf("%s ended with %v, want code %d:\n%s", p.cmd, err, code, p.prints("(?s).*"))
	}
}

// prints waits for a match in the output, and returns the pattern's last group, or else the whole match.
func (p *process) prints(pattern string) string {
	p.t.Helper()
	return p.writes(p.output, pattern)
}

func (p *process) writes(path, pattern string) string {
	p.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		text, err := os.ReadFile(path)
		check(p.t, err)
		if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
			return string(match[len(match)-1])
		} else if time.Now().After(deadline) {
			p.t.Fatalf("%s never wrote %s, but:\n%s", p.cmd, pattern, text)
		}
	}
}

// shop returns when the program's third job has failed. The text gets into all that a user can name.
func shop(t testing.TB, master, text string, flags ...string) *process {
	t.Helper()
	args := []string{"submit", "--master", master, "--conf", "app.name=shop " + text, "--conf", "ui.port=0", "--conf", "log.level=info"}
	p := vonk(t, []string{"SHOP_TEXT=" + text}, append(append(args, flags...), filepath.Join(scratch, "shop"))...)
	p.prints("failed: true")
	return p
}

// idleShop runs only the jobs that it reads.
func idleShop(t testing.TB, flags ...string) *process {
	t.Helper()
	args := []string{"submit", "--master", "local[2]", "--conf", "ui.port=0", "--conf", "log.level=info"}
	return vonk(t, nil, slices.Concat(args, flags, []string{filepath.Join(scratch, "shop"), "idle"})...)
}

func (p *process) reads(line string) {
	p.t.Helper()
	_, err := fmt.Fprintln(p.stdin, line)
	check(p.t, err)
}

func (p *process) finish() {
	p.t.Helper()
	check(p.t, p.stdin.Close())
	p.exits(0)
}
