package parquetfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"github.com/vonk/vonk/rdd/format"
)

func init() { format.Register[Writer]() }

// Writer writes structs or format.Rows. Pages are packed with Snappy, unless rdd.Compress
// names gzip, zstd, brotli, lz4 or none.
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
}

var codecs = map[string]compress.Codec{
	"": &parquet.Snappy, "snappy": &parquet.Snappy, "gzip": &parquet.Gzip, "zstd": &parquet.Zstd,
	"brotli": &parquet.Brotli, "lz4": &parquet.Lz4Raw, "none": &parquet.Uncompressed,
}

// Extension implements format.Writer.
func (Writer) Extension() string { return ".parquet" }

// WithCompression implements format.Compressor.
func (w Writer) WithCompression(codec string) (format.Writer, error) {
	w.Codec = codec
	_, err := w.codec()
	return w, err
}

func (w Writer) codec() (compress.Codec, error) {
	if codec, ok := codecs[strings.ToLower(w.Codec)]; ok {
		return codec, nil
	}
	return nil, fmt.Errorf("there is no Parquet codec %q: use snappy, gzip, zstd, brotli, lz4 or none", w.Codec)
}

// NewEncoder implements format.Writer.
func (w Writer) NewEncoder(out io.Writer, record reflect.Type) (format.Encoder, error) {
	codec, err := w.codec()
	if err != nil {
		return nil, err
	}
	if w.RowGroupBytes < 0 {
		return nil, errors.New("RowGroupBytes is negative")
	}
	e := &encoder{groupBytes: cmp.Or(w.RowGroupBytes, 32<<20), batch: batch{nanoseconds: w.Nanoseconds}}
	root, err := e.bind(record, w.Columns)
	if err != nil {
		return nil, err
	}
	// Version 1 pages, plain or with a dictionary, are what every reader knows. Statistics
	// would repeat whole values in a page's header, whose size some readers limit.
	e.file = parquet.NewGenericWriter[any](out, parquet.NewSchema("record", root), parquet.Compression(codec),
		parquet.DataPageVersion(1), parquet.DictionaryMaxBytes(1<<20), parquet.DataPageStatistics(false))
	return e, nil
}

// batchBytes of values gather before they go to their pages, a column at a time.
const batchBytes = 256 << 10

type encoder struct {
	batch
	shred                  func(record any) error
	file                   *parquet.GenericWriter[any]
	groupStart, groupBytes int64
}

func (e *encoder) bind(record reflect.Type, columns []format.Column) (root parquet.Node, err error) {
	s, err := shapeOfRecord(record, columns)
	if err != nil {
		return nil, err
	}
	if s == nil {
		root, e.shred, err = e.bindRow(columns)
		return root, err
	}
	root, shred, err := e.bindStruct(s, levels{})
	e.shred = func(record any) error { return shred(reflect.ValueOf(record).Elem(), 0) }
	return root, err
}

func (e *encoder) Encode(record any) error {
	if err := e.shred(record); err != nil {
		return err
	}
	if e.size() < min(batchBytes, e.groupBytes) {
		return nil
	}
	if err := e.writeTo(e.file); err != nil || e.file.Size()-e.groupStart < e.groupBytes {
		return err
	}
	err := e.file.Flush()
	e.groupStart = e.file.Size()
	return err
}

func (e *encoder) Close() error {
	if err := e.writeTo(e.file); err != nil {
		return err
	}
	return e.file.Close()
}
