package launcher

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/standalone/executorprocess"
	"github.com/vonk/vonk/executor"
)

const (
	// endWithin is how long a process has between SIGTERM and SIGKILL.
	endWithin = 10 * time.Second
	// outputWithin bounds the wait for grandchildren that hold the output open.
	outputWithin = 200 * time.Millisecond
	maxLine      = 1 << 10
)

// childProcess is an executor's or a driver's process, from the worker's side.
type childProcess struct {
	args, env []string
	dir       string
	output    io.Writer
	// abort is nil for an executor. When it ends, a driver is killed with no time to clean up.
	abort context.Context
}

func (c childProcess) isDriver() bool { return c.abort != nil }

// run returns when the process and all its descendants are gone. They have a process group of their
// own, so Ctrl-C reaches only the worker.
func (c childProcess) run(ctx context.Context, handle *childHandle, started func()) (executor.Exit, error) {
	watcher := &outputWatcher{output: c.output}
	cmd, err := c.start(watcher)
	if err != nil {
		return executor.Exit{}, err
	}
	handle.pid = cmd.Process.Pid
	started()
	group, ended := -handle.pid, handle.ended
	stop := context.AfterFunc(ctx, func() {
		_, _ = syscall.Kill(group, syscall.SIGTERM), syscall.Kill(group, syscall.SIGCONT)
		select {
		case <-ended:
		case <-time.After(endWithin):
			_ = syscall.Kill(group, syscall.SIGKILL)
		}
	})
	stopAbort := func() bool { return false }
	if c.isDriver() {
		stopAbort = context.AfterFunc(c.abort, func() { _ = syscall.Kill(group, syscall.SIGKILL) })
	}
	_ = cmd.Wait() // ProcessState says more
	stop()
	stopAbort()
	close(ended)
	_ = syscall.Kill(group, syscall.SIGKILL)
	exit := executor.Exit{Code: cmd.ProcessState.ExitCode(), Reason: watcher.explain(cmd.ProcessState.String())}
	if !c.isDriver() {
		exit.Reason = cmp.Or(executorprocess.QuietExitReason(exit.Code), exit.Reason)
	}
	return exit, nil
}

// start retries on "text file busy". A process that was forked while the binary was being written
// holds the binary open until that process calls exec.
func (c childProcess) start(output io.Writer) (*exec.Cmd, error) {
	for wait := time.Millisecond; ; wait *= 2 {
		cmd := exec.Command(c.args[0], c.args[1:]...)
		cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = c.env, c.dir, output, output
		cmd.SysProcAttr, cmd.WaitDelay = childAttributes(c.isDriver()), outputWithin
		switch err := cmd.Start(); {
		case errors.Is(err, syscall.ETXTBSY) && wait < time.Second:
			time.Sleep(wait)
		case errors.Is(err, syscall.ENOEXEC):
			return nil, fmt.Errorf("%w: the program is not built for this worker, which runs %s", err, standalone.Platform)
		default:
			return cmd, err
		}
	}
}

// outputWatcher passes a process's output on, and keeps the line most likely to say why the process
// ended.
type outputWatcher struct {
	output io.Writer
	line   []byte
	// last is the last line. fatalLine is the last line that reported a panic, a bad flag or an exit.
	last, fatalLine string
}

// Write ignores a failure to write the log, which is no reason to break the executor's pipe.
func (w *outputWatcher) Write(p []byte) (int, error) {
	_, _ = w.output.Write(p)
	for piece := range bytes.Lines(p) {
		w.line = append(w.line, piece[:min(len(piece), maxLine-len(w.line))]...)
		if piece[len(piece)-1] == '\n' {
			w.endLine()
		}
	}
	return len(p), nil
}

func (w *outputWatcher) endLine() {
	line := strings.TrimSpace(string(w.line))
	if strings.HasPrefix(line, "Usage of ") && strings.HasSuffix(line, ":") { // package flag prints its complaint before this line
		w.fatalLine = w.last
	}
	if w.line = w.line[:0]; line != "" {
		w.last = line
	}
	for _, prefix := range []string{executorprocess.ExitPrefix, "panic: ", "fatal error: "} {
		if strings.HasPrefix(line, prefix) {
			w.fatalLine = line
		}
	}
}

func (w *outputWatcher) explain(status string) string {
	w.endLine()
	switch own, ok := strings.CutPrefix(w.fatalLine, executorprocess.ExitPrefix); {
	case ok:
		return own
	case w.fatalLine != "":
		return status + ": " + w.fatalLine
	case w.last != "" && !strings.HasPrefix(status, "signal"):
		return status + ", after printing: " + w.last
	}
	return status
}
