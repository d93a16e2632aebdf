package rdd

import (
	"errors"
	"io"
	"strings"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/filesource"
	"github.com/vonk/vonk/rdd/internal/records"
)

// TextFile returns the lines of a file, of all files in a folder and below, of
// those that match a glob, or of several such paths with commas between them. A
// path may be a bucket's URL: see package s3. Within a folder or glob, names that
// start with _ or . are skipped. The first action lists the files.
//
// A line ends with LF, CRLF or CR. A byte-order mark is honoured, and otherwise
// the bytes pass through as they are. Files with an extension such as .gz, .zst,
// .snappy or .zip are unpacked, and other archives, such as .tar, are refused.
//
// A line shares memory with its neighbours. The engine copies what it keeps; a
// function that keeps lines or parts of them for long should use strings.Clone.
func TextFile(sc *Context, path string, opts ...ReadOption) RDD[string] {
	h, source := newFileSource(sc, "TextFile", records.TypeOf[string](), path, opts)
	source.FindDamageFirst(readAllLines)
	source.ReadWith(func(split filesource.Split, out records.Consumer) error {
		split.EachLine(split.NewLines(), records.Typed[string](out))
		return nil
	})
	return RDD[string]{h: h}
}

//go:noinline
func newFileSource(sc *Context, op string, recordType *records.Type, path string, opts []ReadOption) (handle, *filesource.Source) {
	h, source := filesource.New(sc.building(), op, recordType, path)
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(source)
		}
	}
	return h, source
}

// readAllLines leaves any failure in the split, as readAllText does.
func readAllLines(split filesource.Split) error {
	for range split.Lines() {
	}
	return nil
}

func readAllText(split filesource.Split) error {
	_, err := io.Copy(io.Discard, split.Text(0))
	return err
}

// ErrSkip is what the parser of ParseTextFile returns for a line that is no record.
var ErrSkip = errors.New("skip this line")

// ParseTextFile is TextFile with each line turned into a record. An error from
// parse, other than ErrSkip, makes the line a bad record: it fails the job without
// a retry, naming file and line, unless SkipBadRecords is given.
func ParseTextFile[T any](sc *Context, path string, parse func(line string) (T, error), opts ...ReadOption) RDD[T] {
	h, source := newFileSource(sc, "ParseTextFile", records.TypeOf[T](), path, opts)
	source.FindDamageFirst(readAllLines)
	source.Dataset.RequireFunction(parse != nil)
	source.ReadWith(func(split filesource.Split, out records.Consumer) (bad error) {
		lines, yield := split.NewLines(), records.Typed[T](out)
		split.EachLine(lines, func(line string) bool {
			record, err := parse(line)
			if err == nil {
				return yield(record)
			} else if !errors.Is(err, ErrSkip) {
				bad = split.Reject(lines.Offset(), err)
			}
			return bad == nil
		})
		return bad
	})
	return RDD[T]{h: h}
}

// WholeTextFiles returns each file's absolute path or URL, and its whole text. It
// finds and decodes files as TextFile does.
func WholeTextFiles(sc *Context, path string, opts ...ReadOption) RDD[Pair[string, string]] {
	h, source := newFileSource(sc, "WholeTextFiles", records.TypeOf[Pair[string, string]](), path, opts)
	source.FindDamageFirst(readAllText)
	source.Layout.Whole = true
	source.ReadWith(func(split filesource.Split, out records.Consumer) error {
		var text strings.Builder
		if _, err := io.Copy(&text, split.Text(0)); err != nil {
			return err
		}
		split.CountRecord()
		split.Step.Stopped = !records.Typed[Pair[string, string]](out)(KV(split.Path(), text.String()))
		return nil
	})
	return RDD[Pair[string, string]]{h: h}
}

// ReadFiles returns the records of files in a format, such as those of the packages
// csvfile, jsonfile and parquetfile. It finds, unpacks and decodes files as TextFile
// does. A bad record fails the job without a retry, naming its file, line and field,
// unless SkipBadRecords or Quarantine is given.
//
// A folder such as day=2024-01-31 gives the files below it a column, which a field reads as its type.
func ReadFiles[T any](sc *Context, path string, reader format.Reader[T], opts ...ReadOption) RDD[T] {
	h, source := newFileSource(sc, "ReadFiles", records.TypeOf[T](), path, opts)
	source.UseFormat(reader, func(split filesource.Split, out records.Consumer) error {
		yield := records.Typed[T](out)
		return reader.Read(split.Opened, func(record T) bool { return split.BeginRecord() && split.Step.EndEmit(yield(record)) })
	})
	return RDD[T]{h: h}
}
