package jobs

import (
	"cmp"
	"context"

	"github.com/vonk/vonk/rdd"
)

var sortLines = Job{
	Name: "sort", Summary: "Sort lines in byte order", Inputs: []string{"IN"}, Saves: true,
	Flags: noFlags(func(ctx context.Context, sc *rdd.Context, inputs []string, out Output) error {
		sorted := sortedLines(sc, inputs[0])
		return deliver(ctx, sorted, out, func() error {
			first, err := sorted.Take(ctx, summaryLines)
			return cmp.Or(err, printLines(out.Summary, first))
		})
	}),
}

var sortedLines = rdd.Define("jobs.sortedLines", func(sc *rdd.Context, path string) rdd.RDD[string] {
	return rdd.Sort(rdd.TextFile(sc, path))
})
