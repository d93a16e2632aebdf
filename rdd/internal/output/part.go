package output

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rdd/internal/store"
)

// Part is a file that an attempt wrote.
type Part struct {
	Task task.ID
	// Number counts the files of the attempt.
	Number int
	// Folder is where the file belongs within a partitioned table, such as "day=1/shop=7".
	Folder string
	Size   int64
	// Job names the staging folder of a part that an earlier run wrote. It is empty for the job's own parts.
	Job string
}

func (p Part) path(staging store.Path) store.Path {
	if p.Job != "" {
		staging = staging.Folder().Join(p.Job)
	}
	return staging.Join(fmt.Sprintf("task-%d-%d", p.Task, p.Number))
}

// PartName returns the name of a partition's file, without an extension.
func PartName(partition, partitions int) string {
	// Names sort in partition order, however many there are.
	return fmt.Sprintf("part-%0*d", max(5, len(fmt.Sprint(partitions-1))), partition)
}

// PartWriter writes an attempt's file. Follow it with Finish or Abort.
type PartWriter struct {
	store   store.Store
	staging store.Path
	file    store.Writer
	part    Part
	err     error
}

// CreatePart never makes the staging folder, so a task that outlives its job leaves
// nothing behind.
func CreatePart(ctx context.Context, staging store.Path, part Part) (_ *PartWriter, err error) {
	w := &PartWriter{staging: staging, part: part}
	if w.store, err = storeFor(store.Using(ctx, store.ForOutput), staging); err != nil {
		return nil, err
	}
	if w.file, err = w.store.Create(ctx, part.path(staging)); err != nil {
		return nil, w.explain(err)
	}
	return w, nil
}

func (w *PartWriter) explain(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("an executor cannot see %s: %w", w.staging, ErrNotShared)
	}
	return err
}

func (w *PartWriter) Write(data []byte) (n int, _ error) {
	if w.err == nil {
		n, w.err = w.file.Write(data)
		w.part.Size += int64(n)
	}
	return n, w.err
}

// Err returns the first error of Write.
func (w *PartWriter) Err() error { return w.err }

// Finish closes the file.
func (w *PartWriter) Finish(ctx context.Context) (Part, error) {
	if err := w.file.Close(); err != nil {
		return Part{}, err
	}
	// In a bucket, the write succeeds even if the staging folder is gone. The started marker shows that the
	// job still wants the file.
	_, err := w.store.Stat(ctx, w.staging.Join(started))
	return w.part, w.explain(err)
}

// Abort leaves no file, even after Finish.
func (w *PartWriter) Abort() { w.file.Abort() }
