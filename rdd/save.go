package rdd

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/output"
	"github.com/vonk/vonk/rdd/internal/store"
	"github.com/vonk/vonk/rdd/internal/writers"
)

const writeSize = 64 << 10

// SaveOption adjusts how files are written.
type SaveOption struct{ apply func(*saveOptions) }

type saveOptions struct {
	overwrite   bool
	compression string
}

// Overwrite lets Save replace a folder, with all that is in it. The old contents stay
// until every new part is written, so they may be the job's input, and they survive
// if it fails.
func Overwrite() SaveOption { return SaveOption{func(o *saveOptions) { o.overwrite = true }} }

// Compress packs each file with "gzip" or "zstd", or with "none". A format that
// compresses inside its files, as Parquet does, may know more.
func Compress(codec string) SaveOption {
	return SaveOption{func(o *saveOptions) { o.compression = codec }}
}

// SaveAsTextFile is Save in the format Text, with no options.
func (r RDD[T]) SaveAsTextFile(ctx context.Context, dir string) error {
	return r.saveAs(ctx, "SaveAsTextFile", dir, Text{}, nil)
}

// Save writes each partition as a file part-NNNNN, with the format's extension, in
// the folder dir. That must not exist, unless Overwrite is given. It may be a bucket's
// URL, and otherwise the driver and all executors must see it at the same path.
//
// The folder gets a file _SUCCESS when it is whole. A job that fails leaves nothing.
func (r RDD[T]) Save(ctx context.Context, dir string, writer format.Writer, opts ...SaveOption) error {
	return r.saveAs(ctx, "Save", dir, writer, opts)
}

func (r RDD[T]) saveAs(ctx context.Context, op, dir string, writer format.Writer, opts []SaveOption) error {
	var o saveOptions
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(&o)
		}
	}
	_, err := act(ctx, op, r, func(a *action) (none struct{}, err error) {
		folder, what := output.Options{Overwrite: o.overwrite}, taskAction{Kind: saveRecords}
		if folder.Path, err = store.Parse(dir); err == nil {
			folder.Extension, err = what.setFormat(writer, o.compression, reflect.TypeFor[T]())
		}
		if err != nil {
			return none, fmt.Errorf("%s: %w", a.name, err)
		}
		return none, save(a, &r.node.dataset, folder, what)
	})
	return err
}

// setFormat refuses what a task would, and returns the extension of the files.
func (a *taskAction) setFormat(writer format.Writer, compression string, record reflect.Type) (extension string, err error) {
	if a.Format, err = writers.Pack(writer); err != nil {
		return "", err
	}
	if inside, ok := writer.(format.Compressor); ok && compression != "" {
		if writer, err = inside.WithCompression(compression); err != nil {
			return "", err
		}
		return a.setFormat(writer, "", record)
	}
	packing, err := output.CompressionNamed(compression)
	if err != nil {
		return "", err
	}
	a.Compression = compression
	_, err = writer.NewEncoder(io.Discard, record)
	return writer.Extension() + packing.Extension, err
}

func save(a *action, d *dataset, options output.Options, what taskAction) error {
	if err := output.Check(a.ctx, options); err != nil {
		return err
	}
	// The inputs are listed before the folder exists, in case it lies among them.
	if err := a.fix(d); err != nil {
		return err
	}
	folder, err := output.Create(a.ctx, options)
	if err != nil {
		return err
	}
	what.Staging = folder.Staging
	parts, err := decodeEach[output.Part](a.run(d, nil, what))
	if err != nil {
		return errors.Join(err, folder.Discard(a.ctx))
	}
	return folder.Publish(a.ctx, parts)
}

// writePart has fill write the task's file, and returns the task's result.
func writePart(t *executor.Task, staging store.Path, fill func(io.Writer) error) []byte {
	check := func(err error) {
		if t.CheckKilled(); errors.Is(err, output.ErrNotShared) {
			err = executor.Hopeless(err)
		}
		t.Check(err)
	}
	file, err := output.CreatePart(t, staging, t.ID)
	check(err)
	written := false
	defer func() {
		if !written {
			file.Abort()
		}
	}()
	err = fill(file)
	check(file.Err()) // then the format is not to blame
	check(executor.Hopeless(err))
	part, err := file.Finish(t)
	check(err)
	written, t.Metrics.OutputBytes = true, part.Size
	return encodeResult(t, part)
}

func (n *node[T]) save(t *executor.Task, a taskAction) []byte {
	writer, err := a.Format.Unpack()
	t.Check(executor.Hopeless(err))
	compression, err := output.CompressionNamed(a.Compression)
	t.Check(err)
	return writePart(t, a.Staging, func(file io.Writer) error {
		stored := bufio.NewWriterSize(file, writeSize)
		packed := compression.NewWriter(stored)
		text := bufio.NewWriterSize(packed, writeSize)
		encoder, err := writer.(format.Writer).NewEncoder(text, reflect.TypeFor[T]())
		if err != nil {
			return err
		}
		record := new(T)
		for *record = range n.iterate(t, t.Partition) {
			t.Metrics.OutputRecords++
			if err := encoder.Encode(record); err != nil {
				return fmt.Errorf("writing record %d of partition %d: %w", t.Metrics.OutputRecords, t.Partition, err)
			}
		}
		return errors.Join(encoder.Close(), text.Flush(), packed.Close(), stored.Flush())
	})
}
