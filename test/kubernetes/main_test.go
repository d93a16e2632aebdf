//go:build kubernetes

// Package kubernetes_test runs the vonk command against Kubernetes' own control
// plane on loopback, with a stand-in for the kubelet. What takes a long time-out to
// show is tested in the simulator, beside the kubernetes package.
package kubernetes_test

import (
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

const (
	// patience only keeps a broken test from hanging.
	patience      = 3 * time.Minute
	distinctWords = 100
	// Each word of the corpus comes this often.
	repeats = 12
)

// These are made once, by TestMain. Pods can read all that is in root.
var root, vonk, probe, supervised, corpus string

func TestMain(m *testing.M) {
	// The tests mostly wait, so more of them than there are cores may run at once.
	check(flag.Set("test.parallel", "4"))
	syscall.Umask(0) // pods write, as another user, in folders that drivers make
	root = must(os.MkdirTemp("", "vonk-kubernetes-test-"))
	defer os.RemoveAll(root)
	check(os.Chmod(root, 0o755))
	vonk, probe, corpus = filepath.Join(root, "vonk"), filepath.Join(root, "probe"), filepath.Join(root, "corpus")
	supervised = filepath.Join(root, "supervised")

	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", root, "../../cmd/vonk", "../cluster/testdata/probe", "../cluster/testdata/supervised")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	check(build.Run())
	var text strings.Builder
	for i := range distinctWords * repeats {
		fmt.Fprintf(&text, "w%d\n", i%distinctWords)
	}
	check(os.WriteFile(corpus, []byte(text.String()), 0o644))

	defer stopServers()
	logs := serveLogs()
	defer logs.Close()
	startControlPlane(logs.Listener.Addr().(*net.TCPAddr).Port)
	defer startKubelet()()
	m.Run()
}

// wordCounts has a line for each word of the corpus, in order.
func wordCounts(separator string) string {
	var lines []string
	for i := range distinctWords {
		lines = append(lines, fmt.Sprintf("w%d%s%d\n", i, separator, repeats))
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func comesTrue(holds func() bool) bool {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if holds() {
			return true
		}
	}
	return false
}

func freeAddress() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}

// sharedFolder can be written by the user that pods run as.
func sharedFolder() string {
	dir := must(os.MkdirTemp(root, "shared"))
	check(os.Chmod(dir, 0o777))
	return dir
}

// process leads a process group, and dies with the tests.
type process struct {
	cmd   *exec.Cmd
	dir   string
	ended chan struct{}
}

// start gives a process only the environment env, so that it finds no cluster but
// the one of the tests.
func start(user *syscall.Credential, env []string, words ...string) (*process, error) {
	p := &process{cmd: exec.Command(words[0], words[1:]...), dir: sharedFolder(), ended: make(chan struct{})}
	stdout, stderr := must(os.Create(filepath.Join(p.dir, "stdout"))), must(os.Create(filepath.Join(p.dir, "stderr")))
	defer stdout.Close()
	defer stderr.Close()
	p.cmd.Env, p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = append(env, "TMPDIR="+p.dir), p.dir, stdout, stderr
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL, Credential: user}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait() // ProcessState says more
		close(p.ended)
	}()
	return p, nil
}

func (p *process) stdout() string { return string(must(os.ReadFile(filepath.Join(p.dir, "stdout")))) }
func (p *process) stderr() string { return string(must(os.ReadFile(filepath.Join(p.dir, "stderr")))) }

// signal reaches the whole group, as a terminal's does.
func (p *process) signal(signal syscall.Signal) {
	if !p.hasEnded() {
		_ = syscall.Kill(-p.cmd.Process.Pid, signal) // it may be ending
	}
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	<-p.ended
}
