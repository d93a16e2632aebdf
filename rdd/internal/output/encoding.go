package output

import (
	"context"
	"errors"
	"io"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/store"
	"github.com/vonk/vonk/rdd/internal/tables"
	"github.com/vonk/vonk/rdd/internal/textfile"
	"github.com/vonk/vonk/rdd/internal/writers"
)

// Encoding tells tasks how to turn records into files.
type Encoding struct {
	Format      writers.Packed
	Compression string
	PartitionBy []string
	// SkipEmpty leaves out the file of a partition that has no records.
	SkipEmpty bool
	// TableColumns points to the columns that rows are fitted to, if they are added to a table. Describe
	// sets the pointer, and the check of the table later fills it in for every copy of the Encoding.
	TableColumns *[]format.Column
}

// SetFormat takes the writer, and the name of the compression, which may be empty.
func (e *Encoding) SetFormat(writer format.Writer, compression string) (err error) {
	if e.Format, err = writers.Pack(writer); err != nil {
		return err
	}
	if inside, ok := writer.(format.Compressor); ok && compression != "" {
		if writer, err = inside.WithCompression(compression); err != nil {
			return err
		}
		return e.SetFormat(writer, "")
	}
	e.Compression = compression
	return nil
}

func (e Encoding) open(variable any) (*tables.Layout, Compression, error) {
	writer, err := e.Format.Unpack()
	if err != nil {
		return nil, Compression{}, err
	}
	compression, unknown := CompressionNamed(e.Compression)
	layout, err := tables.NewLayout(writer.(format.Writer), variable, e.PartitionBy)
	if err == nil && e.TableColumns != nil {
		layout.Fit(*e.TableColumns)
	}
	return layout, compression, errors.Join(unknown, err)
}

// sampleBytes is how much of a text file is read to learn its columns.
const sampleBytes = 1 << 20

// Describe runs on the driver, and returns the files' extension and the description of the table. It refuses
// the record types and options that a task would refuse. variable points to a record, and maxLine limits the
// lines of the table's existing files.
func (e *Encoding) Describe(variable any, maxLine int64) (extension string, _ Table, _ error) {
	layout, compression, err := e.open(variable)
	if err != nil {
		return "", Table{}, err
	}
	tableColumns := new([]format.Column)
	e.TableColumns = tableColumns
	table := Table{PartitionColumns: layout.PartitionColumns, CheckFile: func(ctx context.Context, file store.File) error {
		sample, err := textfile.Split{File: file, End: min(file.Size, sampleBytes)}.Open(ctx, textfile.Options{MaxLine: maxLine})
		if err != nil {
			return err
		}
		defer sample.Close()
		if *tableColumns == nil {
			if *tableColumns, err = layout.FileColumns(sample); err != nil {
				return sample.Outcome(err)
			}
			layout.Fit(*tableColumns)
		}
		return sample.Outcome(layout.CheckFile(sample))
	}}
	_, err = layout.Writer.NewEncoder(io.Discard, layout.Type)
	return layout.Writer.Extension() + compression.Extension, table, err
}
