package rdd

import (
	"fmt"
	"iter"
	"reflect"

	"github.com/vonk/vonk/rdd/internal/pipe"
)

// Pipe runs a command for each partition, gives it the records as lines, written
// as by SaveAsTextFile, and returns the lines that it prints. No shell is involved.
// If the command exits with an error, so does the task.
func Pipe[T any](r RDD[T], command string, args ...string) RDD[string] {
	h := mapPartitions("Pipe", r.h, true, func(tc *TaskContext, all iter.Seq[T], emit func(string) bool) error {
		appendText, current := textAppenderFor(reflect.TypeFor[T]()), new(T)
		appendCurrent := func(text []byte) []byte { return appendText(text, current) }
		return pipe.Run(tc, command, args, tc.step.Dataset.Graph.Settings.MaxLine, func(addLine func(func([]byte) []byte) bool) {
			all(func(record T) bool {
				*current = record
				return addLine(appendCurrent)
			})
		}, emit)
	})
	h.Dataset().Detail = fmt.Sprintf("%q", append([]string{command}, args...))
	return RDD[string]{h: h}
}
