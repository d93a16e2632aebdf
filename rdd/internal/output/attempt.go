package output

import (
	"errors"
	"io"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/rdd/internal/store"
)

// Attempt writes the files of a task, one at a time. Its failures unwind the task.
type Attempt struct {
	// Parts are the files that are finished.
	Parts []Part

	task    *executor.Task
	staging store.Path
	// file is nil between files.
	file    *PartWriter
	release func()
}

// NewAttempt must be followed by Close.
func NewAttempt(t *executor.Task, staging store.Path) *Attempt {
	buffers := t.Memory.Reserve()
	if staging.Bucket != "" {
		buffers.Fit(min(store.UploadMemory, t.Memory.Share()/2)) // so that sorts and tables spill sooner
	}
	return &Attempt{task: t, staging: staging, release: buffers.Release}
}

func (a *Attempt) check(err error) {
	if a.task.CheckKilled(); errors.Is(err, ErrNotShared) {
		err = executor.Hopeless(err)
	}
	a.task.Check(err)
}

// Create starts a file that belongs in a folder of the output, or in the output itself.
func (a *Attempt) Create(folder string) io.Writer {
	var err error
	a.file, err = CreatePart(a.task, a.staging, Part{Task: a.task.ID, Number: len(a.Parts), Folder: folder})
	a.check(err)
	return a.file
}

// CheckEncoding fails the job at once for a format's error, unless that came from the file.
func (a *Attempt) CheckEncoding(err error) {
	if a.file != nil {
		a.check(a.file.Err())
	}
	a.check(executor.Hopeless(err))
}

// Finish ends the file.
func (a *Attempt) Finish() {
	a.check(a.file.Err())
	part, err := a.file.Finish(a.task)
	a.check(err)
	a.file, a.Parts = nil, append(a.Parts, part)
	a.task.Metrics.OutputBytes += part.Size
}

// Close removes a file that is not finished.
func (a *Attempt) Close() {
	if a.release(); a.file != nil {
		a.file.Abort()
	}
}
