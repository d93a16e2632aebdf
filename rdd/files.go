package rdd

import (
	"errors"
	"fmt"
	"iter"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/rdd/internal/textfile"
)

// ReadOption adjusts how files are read.
type ReadOption struct{ apply func(*textfile.Layout) }

// MinPartitions divides the input into at least n partitions. By default there
// is one for each core, and more for input over files.maxPartitionBytes.
func MinPartitions(n int) ReadOption {
	return ReadOption{func(l *textfile.Layout) { l.Partitions = n }}
}

// TextFile returns the lines of a file, of all files in a folder and below, or
// of those that match a glob. Within a folder or glob, names that start with _
// or . are skipped. The first action lists the files.
//
// A line ends with LF, CRLF or CR. A byte-order mark is honoured, and otherwise
// the bytes pass through as they are. Files named .gz, .bz2 or .zst are unpacked.
//
// A line shares memory with its neighbours. The engine copies what it keeps; a
// function that keeps lines or parts of them for long should use strings.Clone.
func TextFile(sc *Context, path string, opts ...ReadOption) RDD[string] {
	r := newFileSource[string](sc, "TextFile", path, textfile.Layout{}, opts)
	n := r.node
	n.compute = func(t *executor.Task, partition int) iter.Seq[string] {
		return func(yield func(string) bool) {
			readSplits(t, &n.dataset, partition, func(*textfile.Lines) func(string) bool { return yield })
		}
	}
	return r
}

// ErrSkip is what the parser of ParseTextFile returns for a line that is no record.
var ErrSkip = errors.New("skip this line")

// ParseTextFile is TextFile with each line turned into a record. An error from
// parse, other than ErrSkip, fails the job without a retry, naming file and line.
func ParseTextFile[T any](sc *Context, path string, parse func(line string) (T, error), opts ...ReadOption) RDD[T] {
	r := newFileSource[T](sc, "ParseTextFile", path, textfile.Layout{}, opts)
	n := r.node
	n.require(parse != nil, nilFunction)
	n.compute = func(t *executor.Task, partition int) iter.Seq[T] {
		return func(yield func(T) bool) {
			parser := func(lines *textfile.Lines) func(string) bool {
				return func(line string) bool {
					record, err := parse(line)
					if err != nil && !errors.Is(err, ErrSkip) {
						t.Check(executor.Hopeless(fmt.Errorf("%s: %w", lines.Position(), err)))
					}
					return err != nil || yield(record)
				}
			}
			readSplits(t, &n.dataset, partition, parser)
		}
	}
	return r
}

// WholeTextFiles returns each file's absolute path and whole text. It finds and
// decodes files as TextFile does.
func WholeTextFiles(sc *Context, path string, opts ...ReadOption) RDD[Pair[string, string]] {
	r := newFileSource[Pair[string, string]](sc, "WholeTextFiles", path, textfile.Layout{Whole: true}, opts)
	n := r.node
	n.compute = func(t *executor.Task, partition int) iter.Seq[Pair[string, string]] {
		return func(yield func(Pair[string, string]) bool) {
			for _, split := range shippedList[textfile.Split](t, &n.dataset, partition) {
				t.CheckKilled()
				text, err := split.ReadAll()
				t.Check(err)
				t.Buffered += int64(len(text))
				t.Metrics.InputBytes += int64(len(text))
				if t.Metrics.InputRecords++; !yield(KV(split.Path, text)) {
					return
				}
			}
		}
	}
	return r
}

func newFileSource[T any](sc *Context, op, path string, wanted textfile.Layout, opts []ReadOption) RDD[T] {
	r := newSource[T](sc, op)
	d := &r.node.dataset
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(&wanted)
			d.checkCount(wanted.Partitions, 0)
		}
	}
	d.lay = func(a *action) (layout, error) {
		files, err := textfile.List(path)
		if err != nil {
			return layout{}, fmt.Errorf("%s: %w", d.name(), err)
		}
		wanted.Parallelism, wanted.MaxBytes = a.app.settings.Parallelism, a.app.settings.MaxPartition
		splits, err := textfile.Divide(files, wanted, maxPartitions)
		if err != nil {
			return layout{}, fmt.Errorf("%s: %w", d.name(), err)
		}
		return layout{partitions: len(splits)}, ship(d, len(splits), func(i int) []textfile.Split { return splits[i] })
	}
	return r
}

// lineConsumer is given each split's reader, so that it can name a bad line.
type lineConsumer func(*textfile.Lines) func(string) bool

func readSplits(t *executor.Task, d *dataset, partition int, consumer lineConsumer) {
	for _, split := range shippedList[textfile.Split](t, d, partition) {
		if !readLines(t, d, split, consumer) {
			return
		}
	}
}

// readLines reports whether the consumer wants more.
func readLines(t *executor.Task, d *dataset, split textfile.Split, consumer lineConsumer) bool {
	lines, err := split.Open(d.app.settings.MaxLine)
	t.Check(err)
	defer lines.Close()
	consume := consumer(lines)
	for line, ok := lines.Next(); ok; line, ok = lines.Next() {
		t.Poll()
		t.Buffered += lines.Buffered
		t.Metrics.InputBytes += lines.Buffered
		lines.Buffered = 0
		if t.Metrics.InputRecords++; !consume(line) {
			return false
		}
	}
	if err = lines.Err(); errors.Is(err, textfile.ErrLongLine) {
		err = executor.Hopeless(err)
	}
	t.Check(err)
	return true
}
