package rdd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/rdd/internal/output"
)

const writeSize = 256 << 10

// SaveAsTextFile writes each record as a line, and each partition as a file
// part-NNNNN in the folder dir, which must not exist. A Pair becomes its key, a
// tab and its value. Anything else but a string or []byte is printed as by fmt.Print.
//
// The folder gets a file _SUCCESS when it is whole, and is removed if the job
// fails. The driver and all executors must see it at the same path.
func (r RDD[T]) SaveAsTextFile(ctx context.Context, dir string) error {
	_, err := act(ctx, "SaveAsTextFile", r, func(a *action) (struct{}, error) { return struct{}{}, save(a, &r.node.dataset, dir, saveLines) })
	return err
}

func save(a *action, d *dataset, dir string, kind taskActionKind) error {
	if err := output.CheckFree(dir); err != nil {
		return err
	}
	// The inputs are listed before the folder exists, in case it lies among them.
	if err := a.fix(d); err != nil {
		return err
	}
	folder, err := output.Create(dir)
	if err != nil {
		return err
	}
	parts, err := decodeEach[output.Part](a.run(d, nil, taskAction{Kind: kind, Folder: folder.Path}))
	if err == nil {
		err = folder.Publish(parts)
	}
	if err != nil {
		return errors.Join(err, folder.Discard())
	}
	return nil
}

// writePart has fill write the task's file, and returns the task's result.
func writePart(t *executor.Task, folder string, fill func(write func([]byte))) []byte {
	file, err := output.CreatePart(folder, t.ID)
	if errors.Is(err, output.ErrNotShared) {
		err = executor.Hopeless(err)
	}
	t.Check(err)
	written := false
	defer func() {
		if !written {
			_, _ = file.Close(), os.Remove(file.Name())
		}
	}()
	fill(func(data []byte) {
		_, err := file.Write(data)
		t.Check(err)
		t.Metrics.OutputBytes += int64(len(data))
	})
	t.Check(file.Close())
	written = true
	return encodeResult(t, output.Part{Task: t.ID, Size: t.Metrics.OutputBytes})
}

func (n *node[T]) save(t *executor.Task, folder string) []byte {
	return writePart(t, folder, func(write func([]byte)) {
		var buffer []byte
		appendText := textAppender[T]()
		n.iterate(t, t.Partition)(func(record T) bool {
			t.Metrics.OutputRecords++
			if buffer = append(appendText(buffer, record), '\n'); len(buffer) >= writeSize {
				write(buffer)
				buffer = buffer[:0]
			}
			return true
		})
		write(buffer)
	})
}

// textAppender picks, once for a type, a way to print it that needs no allocation.
func textAppender[T any]() func([]byte, T) []byte {
	var appender any
	switch zero := any((*T)(nil)).(type) {
	case *string:
		appender = func(b []byte, s string) []byte { return append(b, s...) }
	case *[]byte:
		appender = func(b, s []byte) []byte { return append(b, s...) }
	case *int:
		appender = func(b []byte, n int) []byte { return strconv.AppendInt(b, int64(n), 10) }
	case *int64:
		appender = func(b []byte, n int64) []byte { return strconv.AppendInt(b, n, 10) }
	case interface{ textAppender() any }:
		appender = zero.textAppender()
	}
	if typed, ok := appender.(func([]byte, T) []byte); ok {
		return typed
	}
	return func(b []byte, v T) []byte { return fmt.Append(b, v) }
}

func (*Pair[K, V]) textAppender() any {
	key, value := textAppender[K](), textAppender[V]()
	return func(b []byte, p Pair[K, V]) []byte { return value(append(key(b, p.Key), '\t'), p.Value) }
}
