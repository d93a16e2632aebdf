package output

import (
	"context"
	"errors"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/rdd/internal/store"
)

// Closing a file waits for a sync or a request. So a task closes up to maxClosing small files in the
// background, while it writes the next.
const (
	maxClosing = 16
	smallFile  = 256 << 10
)

// Attempt writes the files of a task, one at a time. Its failures unwind the task.
type Attempt struct {
	// Use is what the files are for, by default output.
	Use store.Use

	task    *executor.Task
	staging store.Path
	parts   []Part
	// file is nil between files.
	file *PartWriter
	// closing runs the background closes. failed is cancelled when any of them fails.
	closing *errgroup.Group
	failed  context.Context
	release func()
}

// NewAttempt must be followed by Close.
func NewAttempt(t *executor.Task, staging store.Path) *Attempt {
	buffers := t.Memory.Reserve()
	if staging.Bucket != "" {
		buffers.Fit(min(store.UploadMemory, t.Memory.Share()/2)) // so that sorts and tables spill sooner
	}
	a := &Attempt{Use: store.ForOutput, task: t, staging: staging, release: buffers.Release}
	a.closing, a.failed = errgroup.WithContext(context.Background())
	a.closing.SetLimit(maxClosing)
	return a
}

func (a *Attempt) check(err error) {
	if a.task.CheckKilled(); errors.Is(err, ErrNotShared) {
		err = executor.Hopeless(err)
	}
	a.task.Check(err)
}

// Create starts a file that belongs in a folder of the output, or in the output itself.
func (a *Attempt) Create(folder string) io.Writer {
	a.check(context.Cause(a.failed))
	var err error
	a.file, err = CreatePart(store.Using(a.task, a.Use), a.staging, Part{Task: a.task.ID, Number: len(a.parts), Folder: folder})
	a.check(err)
	return a.file
}

// CheckEncoding fails the job without a retry on a format's error. If writing the file caused the error, the
// task is retried.
func (a *Attempt) CheckEncoding(err error) {
	if a.file != nil {
		a.check(a.file.Err())
	}
	a.check(executor.Hopeless(err))
}

// EndFile closes the file.
func (a *Attempt) EndFile() {
	a.check(a.file.Err())
	file, part := a.file, a.file.part
	a.file, a.parts = nil, append(a.parts, part)
	a.task.Metrics.OutputBytes += part.Size
	finish := func() error {
		_, err := file.Finish(a.task)
		if err != nil {
			file.Abort()
		}
		return err
	}
	if part.Folder != "" && part.Size <= smallFile {
		a.closing.Go(finish)
	} else {
		a.check(finish())
	}
}

// Finish returns the files, once all are stored.
func (a *Attempt) Finish() []Part {
	a.check(a.closing.Wait())
	return a.parts
}

// Close releases the attempt's memory, and removes any file that is still open.
func (a *Attempt) Close() {
	_ = a.closing.Wait() // Finish has reported it, or the task has failed anyway
	if a.release(); a.file != nil {
		a.file.Abort()
	}
}
