// Package formattest runs a format as the engine does, without a job.
package formattest

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/store"
	"github.com/vonk/vonk/rdd/internal/textfile"
	"github.com/vonk/vonk/rdd/internal/where"
)

// Options says how to read. The zero value reads the file in one split.
type Options struct {
	SplitSize int64
	// MaxRecordBytes is 1 MiB by default.
	MaxRecordBytes int64
	// Skipped, if set, has bad records skipped and added to it.
	Skipped *int64
	// BytesRead, if set, has what was read added to it.
	BytesRead *int64
	// Conditions are as from rdd.Where: see [Where].
	Conditions []format.Condition
}

// Where returns the condition of rdd.Where.
func Where(t testing.TB, column, op string, value any) format.Condition {
	t.Helper()
	c, err := where.Parse(column, op, value)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// File writes a file of a name that is removed with the test, and returns its path.
func File(t testing.TB, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Read returns the records of a file, or the error of the first split that has one.
func Read[T any](t testing.TB, path string, reader format.Reader[T], o Options) (records []T, err error) {
	t.Helper()
	if err := reader.Check(); err != nil {
		return nil, err
	}
	for _, c := range o.Conditions {
		if err := reader.(format.Filterer).CheckCondition(c); err != nil {
			return nil, err
		}
	}
	files, err := store.List(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	partitions, err := textfile.Divide(files, textfile.Layout{Parallelism: 1, MaxBytes: cmp.Or(o.SplitSize, 1<<60)}, 1<<30)
	if err != nil {
		t.Fatal(err)
	}
	if surveyor, ok := reader.(format.Surveyor); ok {
		var surveys []textfile.Survey
		partial := slices.DeleteFunc(slices.Concat(partitions...), func(s textfile.Split) bool { return !s.Partial() })
		uncounted := o
		if o.Skipped != nil {
			uncounted.Skipped = new(int64)
		}
		err := uncounted.each(t, partial, func(s *textfile.Opened) error {
			survey, err := s.Survey(surveyor)
			surveys = append(surveys, survey)
			return err
		})
		if err == nil {
			err = textfile.AddHints(partitions, surveys, surveyor)
		}
		if err != nil {
			return nil, err
		}
	}
	err = o.each(t, slices.Concat(partitions...), func(s *textfile.Opened) error {
		if s.Idle() {
			return nil
		}
		return reader.Read(s, func(record T) bool {
			records = append(records, record)
			return true
		})
	})
	return records, err
}

func (o Options) each(t testing.TB, splits []textfile.Split, read func(*textfile.Opened) error) error {
	for _, split := range splits {
		s, err := split.Open(t.Context(), textfile.Options{MaxLine: cmp.Or(o.MaxRecordBytes, 1<<20), SkipBad: o.Skipped != nil, Conditions: o.Conditions})
		if err != nil {
			return err
		}
		err = s.Outcome(read(s))
		if s.Close(); o.Skipped != nil {
			*o.Skipped += s.Skipped
		}
		if o.BytesRead != nil {
			*o.BytesRead += s.TakeRead()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Write returns the file that holds some records.
func Write[T any](writer format.Writer, records []T) ([]byte, error) {
	var file bytes.Buffer
	encoder, err := writer.NewEncoder(&file, reflect.TypeFor[T]())
	for i := 0; err == nil && i < len(records); i++ {
		err = encoder.Encode(&records[i])
	}
	if err == nil {
		err = encoder.Close()
	}
	return file.Bytes(), err
}
