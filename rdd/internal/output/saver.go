package output

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/store"
	"github.com/vonk/vonk/rdd/internal/tables"
)

const writeSize = 64 << 10

// Records is a task's input without its type, so that this code is compiled only once.
type Records struct {
	// Variable points to the current record.
	Variable any
	// Each sets the variable to each record in turn, and calls back.
	Each func(use func())
	// Encode and Decode copy the variable to and from bytes. Only a partitioned table needs them.
	Encode func(*codec.Writer)
	Decode func(*codec.Reader)
}

// saver encodes records into the files of an attempt.
type saver struct {
	*Attempt
	layout      *tables.Layout
	compression Compression
	// Data flows from encoder through the buffer text, the compressor packed and the buffer stored, to the
	// file. encoder is nil between files.
	encoder      format.Encoder
	text, stored *bufio.Writer
	packed       io.WriteCloser
}

// Save writes the records of a task.
func (e Encoding) Save(t *executor.Task, staging store.Path, records Records) []Part {
	layout, compression, err := e.open(records.Variable)
	t.Check(executor.Hopeless(err))
	s := &saver{Attempt: NewAttempt(t, staging), layout: layout, compression: compression}
	defer s.Close()
	s.text, s.stored = bufio.NewWriterSize(nil, writeSize), bufio.NewWriterSize(nil, writeSize)
	if len(e.PartitionBy) > 0 {
		s.saveByFolder(records)
		return s.Finish()
	}
	if !e.SkipEmpty {
		s.begin("")
	}
	records.Each(func() {
		if t.Metrics.OutputRecords++; s.encoder == nil {
			s.begin("")
		}
		s.checkRecord(t.Metrics.OutputRecords, layout.Project())
		s.encode(t.Metrics.OutputRecords)
	})
	s.end()
	return s.Finish()
}

func (s *saver) begin(folder string) {
	s.stored.Reset(s.Create(folder))
	s.packed = s.compression.NewWriter(s.stored)
	s.text.Reset(s.packed)
	var err error
	s.encoder, err = s.layout.Writer.NewEncoder(s.text, s.layout.Type)
	s.CheckEncoding(err)
}

// encode writes the current record. number is the record's position in the partition, from 1, for errors.
func (s *saver) encode(number int64) { s.checkRecord(number, s.encoder.Encode(s.layout.Stored)) }

func (s *saver) checkRecord(number int64, err error) {
	if err != nil {
		s.CheckEncoding(fmt.Errorf("writing record %d of partition %d: %w", number, s.task.Partition, err))
	}
}

func (s *saver) end() {
	if s.encoder != nil {
		s.CheckEncoding(errors.Join(s.encoder.Close(), s.text.Flush(), s.packed.Close(), s.stored.Flush()))
		s.encoder = nil
		s.EndFile()
	}
}
