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

// process is a vonk command that serves pages at url.
type process struct {
	t      testing.TB
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	output string
	url    string
}

func vonk(t testing.TB, env []string, args ...string) *process {
	t.Helper()
	check(t, build())
	dir := t.TempDir()
	p := &process{t: t, cmd: exec.Command(filepath.Join(scratch, "vonk"), args...), output: filepath.Join(dir, "output")}
	output, err := os.Create(p.output) // a file, because executors would hold a pipe open
	check(t, err)
	defer output.Close()
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = append(env, "HOME="+dir, "TMPDIR="+dir), output, output
	p.stdin, err = p.cmd.StdinPipe()
	check(t, err)
	check(t, p.cmd.Start())
	t.Cleanup(func() {
		_, _ = p.stdin.Close(), p.cmd.Process.Signal(os.Interrupt)
		_ = p.cmd.Wait() // the test may have waited already
	})
	p.url = strings.TrimSuffix(p.prints(`http://127\.0\.0\.1:\d+\S*`), "/") + "/"
	return p
}

func (p *process) prints(pattern string) string {
	p.t.Helper()
	return p.writes(p.output, pattern)
}

func (p *process) writes(path, pattern string) string {
	p.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		text, err := os.ReadFile(path)
		check(p.t, err)
		if match := regexp.MustCompile(pattern).Find(text); match != nil {
			return string(match)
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

func (p *process) reads(line string) {
	p.t.Helper()
	_, err := fmt.Fprintln(p.stdin, line)
	check(p.t, err)
}

func (p *process) finish() {
	p.t.Helper()
	check(p.t, p.stdin.Close())
	check(p.t, p.cmd.Wait())
}
