package cluster_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/vonk/vonk/rpcenv"
)

// patience only keeps a broken test from hanging.
const patience = 2 * time.Minute

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for", what)
		}
	}
}

// sandbox starts processes that share a secret, and keep their files under dir.
type sandbox struct {
	t   *testing.T
	dir string
	env []string
	// prefix goes before each command.
	prefix []string
}

func newSandbox(t *testing.T) sandbox {
	t.Parallel()
	s := sandbox{t: t, dir: t.TempDir()}
	s.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.folder("home"), "TMPDIR=" + s.folder("tmp"), "VONK_SECRET=" + rpcenv.NewSecret()}
	return s
}

func (s sandbox) folder(name string) string {
	path := filepath.Join(s.dir, name)
	check(s.t, os.MkdirAll(path, 0o700))
	return path
}

func (s sandbox) with(env ...string) sandbox {
	s.env = slices.Concat(s.env, env)
	return s
}

// withGo lets the go command use the caches and settings of the one that runs the tests.
func (s sandbox) withGo() sandbox {
	for _, name := range []string{"GOCACHE", "GOMODCACHE", "GOENV", "GOFLAGS", "CGO_ENABLED"} {
		s = s.with(name + "=" + strings.TrimSpace(string(must(exec.Command("go", "env", name).Output()))))
	}
	// Telemetry would go on writing under HOME after the command has ended.
	s.start("go", "telemetry", "off").succeeds()
	return s.with("GOPROXY=off")
}

type process struct {
	t     *testing.T
	cmd   *exec.Cmd
	dir   string
	ended chan struct{}
}

// start sends output to files, because executors would hold a pipe open.
func (s sandbox) start(words ...string) *process {
	words = slices.Concat(s.prefix, words)
	p := &process{t: s.t, cmd: exec.Command(words[0], words[1:]...), dir: must(os.MkdirTemp(s.dir, "process")), ended: make(chan struct{})}
	stdout, stderr := must(os.Create(filepath.Join(p.dir, "stdout"))), must(os.Create(filepath.Join(p.dir, "stderr")))
	defer stdout.Close()
	defer stderr.Close()
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = s.env, stdout, stderr
	check(s.t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // ProcessState says more
		close(p.ended)
	}()
	s.t.Cleanup(func() {
		_, _ = p.cmd.Process.Signal(syscall.SIGINT), p.cmd.Process.Signal(syscall.SIGCONT)
		defer func() { _ = p.cmd.Process.Kill() }()
		if p.wait(); s.t.Failed() && p.stderr() != "" {
			s.t.Logf("%q logged:\n%s", words, p.stderr())
		}
	})
	return p
}

func (p *process) stdout() string { return string(must(os.ReadFile(filepath.Join(p.dir, "stdout")))) }
func (p *process) stderr() string { return string(must(os.ReadFile(filepath.Join(p.dir, "stderr")))) }

func (p *process) signal(signal syscall.Signal) { check(p.t, p.cmd.Process.Signal(signal)) }

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

func (p *process) wait() (status int) {
	p.t.Helper()
	eventually(p.t, "the end of "+p.cmd.String(), p.hasEnded)
	return p.cmd.ProcessState.ExitCode()
}

// until waits for something that cannot happen once the process has ended.
func (p *process) until(what string, holds func() bool) {
	p.t.Helper()
	eventually(p.t, what, func() bool {
		p.t.Helper()
		ended, done := p.hasEnded(), holds()
		if ended && !done {
			p.t.Fatalf("%s ended before %s", p.cmd, what)
		}
		return done
	})
}

// logs waits for a pattern on standard error, and returns its last group.
func (p *process) logs(pattern string) string {
	p.t.Helper()
	var match []string
	p.until("a log of "+pattern, func() bool {
		match = regexp.MustCompile(pattern).FindStringSubmatch(p.stderr())
		return match != nil
	})
	return match[len(match)-1]
}

func (p *process) succeeds() (stdout string) {
	p.t.Helper()
	if status := p.wait(); status != 0 {
		p.t.Fatalf("%s exited with %d", p.cmd, status)
	}
	return p.stdout()
}

func (p *process) prints(want string) {
	p.t.Helper()
	if got := p.succeeds(); got != want {
		p.t.Errorf("%s printed:\n%s\nwant:\n%s", p.cmd, got, want)
	}
}

// failsWith looks at the last line only, where the user looks.
func (p *process) failsWith(parts ...string) {
	p.t.Helper()
	if status := p.wait(); status != 1 {
		p.t.Errorf("%s exited with %d, want 1", p.cmd, status)
	}
	log := strings.TrimSpace(p.stderr())
	wantText(p.t, log[strings.LastIndexByte(log, '\n')+1:], parts...)
}

// isAlive counts a zombie as dead: in a container, nobody may reap an orphan.
func isAlive(pid int) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return syscall.Kill(pid, 0) == nil && !strings.Contains(string(stat), ") Z ")
}
