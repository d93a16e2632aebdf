package rdd

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os/exec"
	"reflect"
	"strings"
	"time"
)

const (
	pipeChunk = 32 << 10
	// pipeLinger bounds the wait for a command's children to close its standard error.
	pipeLinger = time.Second
	// maxComplaint is how much of the end of a command's standard error is kept.
	maxComplaint = 2 << 10
)

// Pipe runs a command for each partition, gives it the records as lines, written
// as by SaveAsTextFile, and returns the lines that it prints. No shell is involved.
// If the command exits with an error, so does the task.
func Pipe[T any](r RDD[T], command string, args ...string) RDD[string] {
	out := mapPartitions("Pipe", r, true, func(tc *TaskContext, records iter.Seq[T], emit func(string) bool) error {
		ctx, cancel := context.WithCancel(tc)
		defer cancel()
		p, err := startPipe(ctx, tc.dataset.app.settings.MaxLine, command, args)
		if err != nil {
			return err
		}
		defer func() {
			cancel()
			for range p.lines { // drained so that the process is reaped
			}
		}()
		var chunk []byte
		appendText, record := textAppenderFor(reflect.TypeFor[T]()), new(T)
		for *record = range records {
			if chunk = append(appendText(chunk, record), '\n'); len(chunk) >= pipeChunk {
				if !p.feed(chunk, emit) {
					break
				}
				chunk = nil
			}
		}
		if !tc.stopped {
			p.feed(chunk, emit)
		}
		close(p.chunks)
		for !tc.stopped {
			line, ok := <-p.lines
			if !ok {
				return p.err
			}
			emit(line)
		}
		return nil
	})
	out.node.detail = fmt.Sprintf("%q", append([]string{command}, args...))
	return out
}

// pipe is a running command. Its goroutines only move bytes, so that the steps
// before and after it both stay on the task's goroutine.
type pipe struct {
	chunks chan []byte
	// lines is closed when the command has ended, and err is then set.
	lines chan string
	err   error
}

func startPipe(ctx context.Context, maxLine int64, command string, args []string) (*pipe, error) {
	ctx, kill := context.WithCancel(ctx)
	cmd := exec.CommandContext(ctx, command, args...)
	var complaint tail
	cmd.Stderr, cmd.WaitDelay = &complaint, pipeLinger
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
	p := &pipe{chunks: make(chan []byte), lines: make(chan string, 1024)}
	go p.write(ctx, stdin)
	context.AfterFunc(ctx, func() { _ = printed.Close() }) // the command's children may hold it open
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
			p.err = errors.New(strings.TrimSuffix(fmt.Sprintf("%s: %v: %s", command, err, bytes.TrimSpace(complaint)), ": "))
		}
	}()
	return p, nil
}

// write ignores a command that stops reading, as head does: its exit status decides.
func (p *pipe) write(ctx context.Context, stdin io.WriteCloser) {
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
func (p *pipe) feed(chunk []byte, emit func(string) bool) bool {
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

type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(len(*t)-maxComplaint, 0):]
	return len(p), nil
}
