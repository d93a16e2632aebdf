// Package pipe passes lines through a command, for rdd.Pipe.
package pipe

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"
)

const (
	chunkSize = 32 << 10
	// maxLinger bounds the wait for a command's children to close its standard error.
	maxLinger = time.Second
	// maxStderr is how much of the end of a command's standard error is kept.
	maxStderr = 2 << 10
)

// Run gives a command the lines that input appends, and emits the lines that the command prints, until
// emit returns false. Input and emit are called on the caller's goroutine only.
func Run(ctx context.Context, command string, args []string, maxLine int64, input func(addLine func(appendText func([]byte) []byte) bool), emit func(string) bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p, err := start(ctx, maxLine, command, args)
	if err != nil {
		return err
	}
	defer func() {
		cancel()
		for range p.lines { // draining the lines lets the process be reaped
		}
	}()
	more := true
	emitWhileWanted := func(line string) bool {
		more = emit(line)
		return more
	}
	var chunk []byte
	input(func(appendText func([]byte) []byte) bool {
		if chunk = append(appendText(chunk), '\n'); len(chunk) < chunkSize {
			return true
		} else if !p.feed(chunk, emitWhileWanted) {
			return false
		}
		chunk = nil
		return true
	})
	if more {
		p.feed(chunk, emitWhileWanted)
	}
	close(p.chunks)
	for more {
		line, ok := <-p.lines
		if !ok {
			return p.err
		}
		emitWhileWanted(line)
	}
	return nil
}

// process is a running command. Its goroutines only move bytes, so that the steps
// before and after the command both stay on the task's goroutine.
type process struct {
	chunks chan []byte
	// lines is closed when the command has ended, and err is then set.
	lines chan string
	err   error
}

func start(ctx context.Context, maxLine int64, command string, args []string) (*process, error) {
	ctx, kill := context.WithCancel(ctx)
	cmd := exec.CommandContext(ctx, command, args...)
	var stderr tail
	cmd.Stderr, cmd.WaitDelay = &stderr, maxLinger
	stdin, inErr := cmd.StdinPipe()
	printed, outErr := cmd.StdoutPipe()
	err := cmp.Or(inErr, outErr)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		kill()
		return nil, err
	}
	p := &process{chunks: make(chan []byte), lines: make(chan string, 1024)}
	go p.write(ctx, stdin)
	context.AfterFunc(ctx, func() { _ = printed.Close() }) // the command's children may hold the pipe open
	go func() {
		defer close(p.lines)
		defer kill()
		scanner := bufio.NewScanner(printed)
		scanner.Buffer(nil, int(maxLine)+2)
		for scanner.Scan() {
			p.lines <- scanner.Text()
		}
		if scanner.Err() != nil {
			kill()
		}
		if err := cmp.Or(scanner.Err(), cmd.Wait()); errors.Is(err, bufio.ErrTooLong) {
			p.err = fmt.Errorf("%s printed a line over files.maxLineBytes (%d bytes)", command, maxLine)
		} else if err != nil {
			p.err = errors.New(strings.TrimSuffix(fmt.Sprintf("%s: %v: %s", command, err, bytes.TrimSpace(stderr)), ": "))
		}
	}()
	return p, nil
}

// write ignores a command that stops reading, as head does: its exit status decides.
func (p *process) write(ctx context.Context, stdin io.WriteCloser) {
	defer stdin.Close()
	for {
		select {
		case chunk, ok := <-p.chunks:
			if !ok {
				return
			}
			_, _ = stdin.Write(chunk)
		case <-ctx.Done():
			return
		}
	}
}

// feed passes on lines while it waits, or both sides could block for ever. It
// reports whether more input is of any use.
func (p *process) feed(chunk []byte, emit func(string) bool) bool {
	for {
		select {
		case p.chunks <- chunk:
			return true
		case line, ok := <-p.lines:
			if !ok || !emit(line) {
				return false
			}
		}
	}
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(len(*t)-maxStderr, 0):]
	return len(p), nil
}
