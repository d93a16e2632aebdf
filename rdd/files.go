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
// the bytes pass through as they are. Files with an extension such as .gz, .zst,
// .snappy or .zip are unpacked, and other archives, such as .tar, are refused.
//
// A line shares memory with its neighbours. The engine copies what it keeps; a
// function that keeps lines or parts of them for long should use strings.Clone.
func TextFile(sc *Context, path string, opts ...ReadOption) RDD[string] {
	r, source := newFileSource[string](sc, "TextFile", path, opts)
	source.findDamageFirst(sc, readAllLines)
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

// readAllLines leaves any failure in the split, as readAllText does.
func readAllLines(split *textfile.Opened) error {
	for range split.Lines() { //nolint:revive // only reading them matters
	}
	return nil
}

func readAllText(split *textfile.Opened) error {
	_, err := io.Copy(io.Discard, split.Text(0))
	return err
}

// ErrSkip is what the parser of ParseTextFile returns for a line that is no record.
var ErrSkip = errors.New("skip this line")

// ParseTextFile is TextFile with each line turned into a record. An error from
// parse, other than ErrSkip, makes the line a bad record: it fails the job without
// a retry, naming file and line, unless SkipBadRecords is given.
func ParseTextFile[T any](sc *Context, path string, parse func(line string) (T, error), opts ...ReadOption) RDD[T] {
	r, source := newFileSource[T](sc, "ParseTextFile", path, opts)
	source.findDamageFirst(sc, readAllLines)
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
	source.findDamageFirst(sc, readAllText)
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
// unless SkipBadRecords or Quarantine is given.
//
// A folder such as day=2024-01-31 gives the files below it a column, which a field reads as its type.
func ReadFiles[T any](sc *Context, path string, reader format.Reader[T], opts ...ReadOption) RDD[T] {
	r, source := newFileSource[T](sc, "ReadFiles", path, opts)
	n := r.node
	if n.require(reader != nil, "the format is nil"); reader == nil {
		return r
	}
	n.check(reader.Check())
	source.useFormat(sc, reader, func(split *textfile.Opened) error { return reader.Read(split, func(T) bool { return true }) })
	n.compute = func(t *executor.Task, partition int) iter.Seq[T] {
		return func(yield func(T) bool) {
			source.read(t, partition, func(split *textfile.Opened) (bool, error) {
				if split.Idle() {
					return true, nil
				}
				state := yieldOpen
				err := reader.Read(split, func(record T) bool {
					if state != yieldOpen {
						return false
					}
					countInput(t, split)
					if state = yieldBusy; !yield(record) {
						state = yieldStopped
						return false
					}
					state = yieldOpen
					return true
				})
				return state.outcome(t, &n.dataset, err)
			})
		}
	}
	return r
}

// useFormat looks at what else than Read a format can do, and adds the passes that it needs.
func (s *fileSource) useFormat(sc *Context, reader interface{ Check() error }, readAll func(*textfile.Opened) error) {
	if filterer, ok := reader.(format.Filterer); ok {
		s.filters = true
		for _, c := range s.options.Conditions {
			s.dataset.check(filterer.CheckCondition(c))
		}
	}
	if surveyor, ok := reader.(format.Surveyor); ok {
		s.surveyFirst(sc, surveyor)
	}
	s.findDamageFirst(sc, readAll)
	if finder, ok := reader.(format.ColumnFinder); ok && len(s.options.Conditions) > 0 {
		s.findColumnsFirst(sc, finder)
	}
}
