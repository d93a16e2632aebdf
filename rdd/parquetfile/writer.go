package parquetfile

import (
	"cmp"
	"errors"
	"io"
	"reflect"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/parquetfile/internal/column"
)

func init() { format.Register[Writer]() }

// Writer writes structs or format.Rows. Pages are compressed with Snappy, unless rdd.Compress
// names gzip, zstd, brotli, lz4 or none. Row groups and pages get statistics, by which
// rdd.Where and other tools skip them.
type Writer struct {
	// Columns describes records of type format.Row.
	Columns []format.Column
	// Nanoseconds stores times as such, which Spark cannot read, and only for the years 1678
	// to 2261. By default they are microseconds, and a finer time is refused, not rounded.
	Nanoseconds bool
	// RowGroupBytes is the stored size at which a row group ends, 32 MiB by default. A task
	// holds one in memory, and a reader cannot divide one.
	RowGroupBytes int64
	// Codec is what rdd.Compress sets.
	Codec string
	// TruncateTimes drops the part of a time that is finer than a microsecond.
	TruncateTimes bool
}

// Extension implements format.Writer.
func (Writer) Extension() string { return ".parquet" }

// WithCompression implements format.Compressor.
func (w Writer) WithCompression(codec string) (format.Writer, error) {
	w.Codec = codec
	_, err := column.CodecNamed(codec)
	return w, err
}

// NewEncoder implements format.Writer.
func (w Writer) NewEncoder(out io.Writer, record reflect.Type) (format.Encoder, error) {
	codec, err := column.CodecNamed(w.Codec)
	switch {
	case err != nil:
		return nil, err
	case w.RowGroupBytes < 0:
		return nil, errors.New("RowGroupBytes is negative")
	case w.Nanoseconds && w.TruncateTimes:
		return nil, errors.New("times cannot both keep their nanoseconds and be truncated")
	}
	s, err := shapeOfRecord(record, w.Columns)
	if err != nil {
		return nil, err
	}
	e := &encoder{file: column.NewFileWriter(out, codec, cmp.Or(w.RowGroupBytes, 32<<20))}
	if s == nil {
		e.shred, err = writeOptions(w).rowShredder(newRoot(e.file, len(w.Columns)))
	} else {
		e.shred, err = writeOptions(w).structShredder(s, newRoot(e.file, len(s.members)))
	}
	if err != nil {
		return nil, err
	}
	return e, nil
}

// writeOptions keeps the private methods off Writer, where they would slow down the compiling of programs.
// See the note in reader.go.
type writeOptions Writer

type encoder struct {
	shred shredder
	file  *column.FileWriter
}

func (e *encoder) Encode(record any) error {
	if err := e.shred(reflect.ValueOf(record).UnsafePointer(), 0); err != nil {
		return err
	}
	return e.file.EndRow()
}

func (e *encoder) Close() error { return e.file.Close() }
