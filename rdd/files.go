package rdd

import (
	"errors"
	"io"
	"iter"
	"strings"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/textfile"
)

// TextFile returns the lines of a file, of all files in a folder and below, of
// those that match a glob, or of several such paths with commas between them. A
// path may be a bucket's URL: see package s3. Within a folder or glob, names that
// start with _ or . are skipped. The first action lists the files.
//
// A line ends with LF, CRLF or CR. A byte-order mark is honoured, and otherwise
// the bytes pass through as they are. Files named .gz, .bz2 or .zst are unpacked.
//
// A line shares memory with its neighbours. The engine copies what it keeps; a
// function that keeps lines or parts of them for long should use strings.Clone.
func TextFile(sc *Context, path string, opts ...ReadOption) RDD[string] {
	r, source := newFileSource[string](sc, "TextFile", path, opts)
	source.checkConditions(nil)
	r.node.compute = func(t *executor.Task, partition int) iter.Seq[string] {
		return func(yield func(string) bool) {
			source.read(t, partition, func(split *textfile.Opened) (bool, error) {
				return eachLine(t, split, split.NewLines(), yield), nil
			})
		}
	}
	return r
}

// eachLine reports whether consume wants more.
func eachLine(t *executor.Task, split *textfile.Opened, lines *textfile.Lines, consume func(string) bool) bool {
	for line, ok := lines.Next(); ok; line, ok = lines.Next() {
		if countInput(t, split); !consume(line) {
			return false
		}
	}
	return true
}

// ErrSkip is what the parser of ParseTextFile returns for a line that is no record.
var ErrSkip = errors.New("skip this line")

// ParseTextFile is TextFile with each line turned into a record. An error from
// parse, other than ErrSkip, makes the line a bad record: it fails the job without
// a retry, naming file and line, unless SkipBadRecords is given.
func ParseTextFile[T any](sc *Context, path string, parse func(line string) (T, error), opts ...ReadOption) RDD[T] {
	r, source := newFileSource[T](sc, "ParseTextFile", path, opts)
	source.checkConditions(nil)
	r.node.require(parse != nil, nilFunction)
	r.node.compute = func(t *executor.Task, partition int) iter.Seq[T] {
		return func(yield func(T) bool) {
			source.read(t, partition, func(split *textfile.Opened) (more bool, bad error) {
				lines := split.NewLines()
				more = eachLine(t, split, lines, func(line string) bool {
					record, err := parse(line)
					if err == nil {
						return yield(record)
					} else if !errors.Is(err, ErrSkip) {
						bad = split.Reject(lines.Offset(), err)
					}
					return bad == nil
				})
				return more, bad
			})
		}
	}
	return r
}

// WholeTextFiles returns each file's absolute path or URL, and its whole text. It
// finds and decodes files as TextFile does.
func WholeTextFiles(sc *Context, path string, opts ...ReadOption) RDD[Pair[string, string]] {
	r, source := newFileSource[Pair[string, string]](sc, "WholeTextFiles", path, opts)
	source.checkConditions(nil)
	source.layout.Whole = true
	r.node.compute = func(t *executor.Task, partition int) iter.Seq[Pair[string, string]] {
		return func(yield func(Pair[string, string]) bool) {
			source.read(t, partition, func(split *textfile.Opened) (bool, error) {
				var text strings.Builder
				if _, err := io.Copy(&text, split.Text(0)); err != nil {
					return false, err
				}
				countInput(t, split)
				return yield(KV(split.Path(), text.String())), nil
			})
		}
	}
	return r
}

// ReadFiles returns the records of files in a format, such as those of the packages
// csvfile, jsonfile and parquetfile. It finds, unpacks and decodes files as TextFile
// does. A bad record fails the job without a retry, naming its file, line and field,
// unless SkipBadRecords is given.
func ReadFiles[T any](sc *Context, path string, reader format.Reader[T], opts ...ReadOption) RDD[T] {
	r, source := newFileSource[T](sc, "ReadFiles", path, opts)
	n := r.node
	if n.require(reader != nil, "the format is nil"); reader == nil {
		return r
	}
	n.check(reader.Check())
	filterer, _ := reader.(format.Filterer)
	source.checkConditions(filterer)
	if surveyor, ok := reader.(format.Surveyor); ok {
		source.surveyFirst(sc, surveyor)
	}
	if finder, ok := reader.(format.ColumnFinder); ok && len(source.options.Conditions) > 0 {
		source.findColumnsFirst(sc, finder)
	}
	n.compute = withContext(&n.dataset, func(tc *TaskContext, emit func(T) bool) error {
		source.readIn(tc, func(split *textfile.Opened) (bool, error) {
			if split.Idle() {
				return true, nil
			}
			err := reader.Read(split, func(record T) bool {
				countInput(tc.task, split)
				return emit(record)
			})
			return !tc.stopped, err
		})
		return nil
	})
	return r
}
