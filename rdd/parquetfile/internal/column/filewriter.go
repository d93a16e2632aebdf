package column

import (
	"encoding/binary"
	"io"

	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"
)

// Magic starts and ends a file.
const Magic = "PAR1"

const (
	// The pages of all columns end together, after pageRows rows or when they hold pageBytes in
	// all. A reader that skips a page of one column can then skip those of the others.
	pageRows  = 8192
	pageBytes = 2 << 20
	// entryBytes is what an entry counts for, apart from the bytes of its value.
	entryBytes = 8
	// createdBy has the form that Spark must be able to parse before it trusts statistics of text.
	createdBy = "vonk version 1"
)

// FileWriter writes one file. Add each row's entries to the columns, and then call EndRow.
type FileWriter struct {
	// Schema is to be set before Close.
	Schema []meta.SchemaElement

	out           io.Writer
	offset        int64
	err           error
	codec         compress.Codec
	maxGroupBytes int64
	columns       []*Writer

	// These count what is in the open pages, and in the finished pages of the open row group.
	openRows, openBytes   int
	groupRows, groupBytes int64

	groups  []meta.RowGroup
	indexes []int32
	// pageIndexes has an element for each chunk so far.
	pageIndexes []pageIndex
	// The columns share these buffers, and the slice indexes, as scratch space for encoding a page.
	body, encoded, compressed []byte
}

// NewFileWriter starts a file whose row groups end at a stored size.
func NewFileWriter(out io.Writer, codec compress.Codec, maxGroupBytes int64) *FileWriter {
	f := &FileWriter{out: out, codec: codec, maxGroupBytes: maxGroupBytes}
	f.write([]byte(Magic))
	return f
}

// AddColumn adds the next leaf of the schema.
func (f *FileWriter) AddColumn(path []string, leaf Leaf, order Order) *Writer {
	w := &Writer{file: f, leaf: leaf, order: order, path: path}
	f.columns = append(f.columns, w)
	return w
}

// Columns returns the writers of the columns added so far.
func (f *FileWriter) Columns() []*Writer { return f.columns }

// write keeps the first failure in err.
func (f *FileWriter) write(data []byte) {
	if f.offset += int64(len(data)); f.err == nil {
		_, f.err = f.out.Write(data)
	}
}

// EndRow must be called after the entries of each row have been added.
func (f *FileWriter) EndRow() error {
	f.openRows++
	if f.openBytes += entryBytes * len(f.columns); f.openRows < pageRows && int64(f.openBytes) < min(pageBytes, f.maxGroupBytes) {
		return nil
	}
	if err := f.endPages(); err != nil || f.groupBytes < f.maxGroupBytes {
		return err
	}
	return f.endGroup()
}

func (f *FileWriter) endPages() error {
	for i := 0; i < len(f.columns) && f.openRows > 0; i++ {
		if err := f.columns[i].endPage(f.groupRows); err != nil {
			return err
		}
	}
	f.groupRows, f.openRows, f.openBytes = f.groupRows+int64(f.openRows), 0, 0
	return nil
}

func (f *FileWriter) endGroup() error {
	if f.groupRows == 0 {
		return nil
	}
	group := meta.RowGroup{NumRows: f.groupRows, FileOffset: f.offset, Ordinal: int16(len(f.groups))}
	for _, w := range f.columns {
		metadata, index, err := w.endChunk()
		if err != nil {
			return err
		}
		group.Columns, f.pageIndexes = append(group.Columns, meta.ColumnChunk{MetaData: metadata}), append(f.pageIndexes, index)
		group.TotalByteSize += metadata.TotalUncompressedSize
		group.TotalCompressedSize += metadata.TotalCompressedSize
	}
	f.groups, f.groupRows, f.groupBytes = append(f.groups, group), 0, 0
	return f.err
}

// Close writes what is left, the page indexes and the footer.
func (f *FileWriter) Close() error {
	if err := f.endPages(); err != nil {
		return err
	}
	if err := f.endGroup(); err != nil {
		return err
	}
	f.writePageIndexes()
	footer := meta.FileMetaData{Version: 1, Schema: f.Schema, RowGroups: f.groups, CreatedBy: createdBy}
	for _, group := range f.groups {
		footer.NumRows += group.NumRows
	}
	for range f.columns {
		footer.ColumnOrders = append(footer.ColumnOrders, meta.ColumnOrder{Value: new(meta.TypeDefinedOrder)})
	}
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &footer)
	if err != nil {
		return err
	}
	f.write(append(binary.LittleEndian.AppendUint32(encoded, uint32(len(encoded))), Magic...))
	return f.err
}

func (f *FileWriter) writePageIndexes() {
	chunk := func(i int) *meta.ColumnChunk { return &f.groups[i/len(f.columns)].Columns[i%len(f.columns)] }
	for i, index := range f.pageIndexes {
		if index.bounds != nil {
			chunk(i).ColumnIndexOffset, chunk(i).ColumnIndexLength = f.offset, int32(len(index.bounds))
			f.write(index.bounds)
		}
	}
	for i, index := range f.pageIndexes {
		chunk(i).OffsetIndexOffset, chunk(i).OffsetIndexLength = f.offset, int32(len(index.locations))
		f.write(index.locations)
	}
}
