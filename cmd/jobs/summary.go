package jobs

import (
	"cmp"
	"fmt"
	"io"

	"github.com/vonk/vonk/rdd"
)

// summaryLines is how many records a job prints when it saves none.
const summaryLines = 10

func highestValueFirst[K, V cmp.Ordered](a, b rdd.Pair[K, V]) int {
	return cmp.Or(cmp.Compare(b.Value, a.Value), cmp.Compare(a.Key, b.Key))
}

func printPairs[K, V any](w io.Writer, pairs []rdd.Pair[K, V]) error {
	for _, p := range pairs {
		if _, err := fmt.Fprintf(w, "%v\t%v\n", p.Key, p.Value); err != nil {
			return err
		}
	}
	return nil
}

func printLines[T any](w io.Writer, lines []T) error {
	for _, line := range lines {
		if _, err := fmt.Fprintln(w, line); err != nil {
			return err
		}
	}
	return nil
}
