package parquetfile

import (
	"errors"
	"fmt"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/textfile"
	"github.com/vonk/vonk/rdd/parquetfile/internal/column"
)

type file struct {
	split  format.Split
	footer meta.FileMetaData
	root   *node
	leaves int

	footerStart int64
	// indexBlocks has the parts of the page index that were fetched last.
	indexBlocks []indexBlock
}

func open(s format.Split) (*file, error) {
	f := &file{split: s}
	err := f.readFooter()
	if err == nil {
		f.root, f.leaves, err = newTree(&f.footer)
	}
	if err == nil && f.footer.EncryptionAlgorithm.Value != nil {
		err = errors.New("its columns are encrypted")
	}
	if err != nil {
		return nil, textfile.Damaged(fmt.Errorf("this is not Parquet, or it is cut off, encrypted or packed as a whole: %w", err))
	}
	return f, nil
}

// rowGroup is a row group that is to be read.
type rowGroup struct {
	*meta.RowGroup
	// Row groups and rows count from 1 in errors, as lines do.
	number   int
	firstRow int64
	// wanted has the rows that may meet the conditions.
	wanted []rowRange
	// chunks has an element for each leaf that is read.
	chunks []*column.Chunk
}

// rowRange counts from 0 at the start of a row group, and excludes its end.
type rowRange struct{ start, end int64 }

// groupsInSplit returns the row groups that start in the split. It validates every row group of the file: a
// row group that seemed to start outside the file would belong to no split, and be silently lost.
func (f *file) groupsInSplit() ([]*rowGroup, error) {
	var groups []*rowGroup
	from, to := f.split.Bounds()
	nextRow := int64(1)
	for i := range f.footer.RowGroups {
		metadata := &f.footer.RowGroups[i]
		if metadata.NumRows == 0 {
			continue
		}
		start := f.split.Size()
		for j := range metadata.Columns {
			start = min(start, startOf(&metadata.Columns[j].MetaData))
		}
		switch {
		case len(metadata.Columns) != f.leaves:
			return nil, column.Damaged("row group %d has %d columns, and the schema %d", i+1, len(metadata.Columns), f.leaves)
		case metadata.NumRows < 0 || start < 0 || start >= f.split.Size():
			return nil, column.Damaged("row group %d claims %d rows from byte %d", i+1, metadata.NumRows, start)
		case from <= start && start < to:
			groups = append(groups, &rowGroup{RowGroup: metadata, number: i + 1, firstRow: nextRow, wanted: []rowRange{{0, metadata.NumRows}}})
		}
		nextRow += metadata.NumRows
	}
	return groups, nil
}

// startOf allows for writers that give a dictionary offset where there is no dictionary.
func startOf(d *meta.ColumnMetaData) int64 {
	if d.DictionaryPageOffset != 0 && (d.DictionaryPageOffset < d.DataPageOffset || d.DataPageOffset == 0) {
		return d.DictionaryPageOffset
	}
	return d.DataPageOffset
}

// wholeChunk returns all pages of a leaf in a row group.
func (f *file) wholeChunk(g *rowGroup, leaf *node) (*column.Chunk, error) {
	metadata := &g.Columns[leaf.index]
	d := &metadata.MetaData
	start, size := startOf(d), d.TotalCompressedSize
	switch {
	case metadata.FilePath != "":
		return nil, fmt.Errorf("its values are in another file, %q", metadata.FilePath)
	case size < 0 || size > f.split.Size()-start:
		return nil, column.Damaged("the column claims %d bytes from byte %d", size, start)
	}
	return &column.Chunk{
		Codec: d.Codec, Entries: d.NumValues, FullBytes: d.TotalUncompressedSize, Spans: []column.Span{{Start: start, End: start + size}},
	}, nil
}
