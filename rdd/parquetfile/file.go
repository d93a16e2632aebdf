package parquetfile

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/vonk/vonk/rdd/format"
)

var errDamaged = errors.New("the file is damaged")

type file struct {
	*parquet.File
	root *node
}

// guard calls parquet-go, which panics on some damaged files.
func guard(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", errDamaged, cause)
		}
	}()
	return call()
}

func open(s format.Split) (f file, err error) {
	err = guard(func() error {
		footer, err := readFooter(s)
		if err != nil {
			return err
		}
		f.File, err = parquet.OpenFile(footer, s.Size(), parquet.ReadBufferSize(tailBytes),
			parquet.SkipMagicBytes(true), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
		if err == nil {
			f.root = newTree(f.File)
		}
		return err
	})
	if err != nil {
		return f, fmt.Errorf("this is not Parquet, or it is cut off, encrypted or packed as a whole: %w", err)
	}
	return f, nil
}

// rowGroup has a chunk for each cursor. Rows count from 1, as lines do.
type rowGroup struct {
	firstRow, rows int64
	chunks         []*chunk
}

// chunk is one column of a row group.
type chunk struct {
	*parquet.FileColumnChunk
	start, end int64
	codec      meta.CompressionCodec
	window     *window
}

// groupsOf returns the row groups that start in the split. It checks them all, because one
// that seemed to start outside the file would be in no split, and be lost in silence.
func (f file) groupsOf(s format.Split, cursors []*cursor) ([]rowGroup, error) {
	var groups []rowGroup
	var chunks []*chunk
	from, to := s.Bounds()
	described, nextRow := f.Metadata().RowGroups, int64(1)
	for i, d := range described {
		if d.NumRows == 0 {
			continue
		}
		start := f.Size()
		for j := range d.Columns {
			start = min(start, startOf(&d.Columns[j].MetaData))
		}
		if d.NumRows < 0 || start < 0 || start >= f.Size() {
			return nil, fmt.Errorf("%w: row group %d claims %d rows from byte %d", errDamaged, i+1, d.NumRows, start)
		}
		g := rowGroup{firstRow: nextRow, rows: d.NumRows}
		if nextRow += d.NumRows; start < from || start >= to {
			continue
		}
		for _, c := range cursors {
			chunk, err := f.chunkOf(i, c.leaf.index)
			if err != nil {
				return nil, fmt.Errorf("row group %d: column %q: %w", i+1, c.leaf.path, err)
			}
			g.chunks = append(g.chunks, chunk)
		}
		groups, chunks = append(groups, g), append(chunks, g.chunks...)
	}
	shareWindows(s, chunks)
	return groups, nil
}

func startOf(d *meta.ColumnMetaData) int64 { return cmp.Or(d.DictionaryPageOffset, d.DataPageOffset) }

func (f file) chunkOf(group, column int) (*chunk, error) {
	described := f.Metadata().RowGroups
	d := &described[group].Columns[column]
	start, size := startOf(&d.MetaData), d.MetaData.TotalCompressedSize
	switch {
	case d.FilePath != "":
		return nil, fmt.Errorf("its values are in another file, %q", d.FilePath)
	case size < 0 || size > f.Size()-start:
		return nil, fmt.Errorf("%w: the column claims %d bytes from byte %d", errDamaged, size, start)
	case d.MetaData.Codec != described[0].Columns[column].MetaData.Codec: // parquet-go would use the first
		return nil, errors.New("a codec that changes between row groups is not supported")
	case d.MetaData.Codec == meta.Lz4 || d.MetaData.Codec == meta.LZO:
		return nil, fmt.Errorf("the Hadoop codec %v is not supported", d.MetaData.Codec)
	}
	pages := f.RowGroups()[group].ColumnChunks()[column].(*parquet.FileColumnChunk)
	return &chunk{FileColumnChunk: pages, start: start, end: start + size, codec: d.MetaData.Codec}, nil
}
