package jobs

import (
	"cmp"
	"context"
	"io"

	"github.com/vonk/vonk/rdd"
)

var sortLines = Job{
	Name: "sort", Summary: "Sort lines in byte order", Inputs: []string{"IN"}, Saves: true,
	Flags: noFlags(func(ctx context.Context, sc *rdd.Context, inputs []string, out string, summary io.Writer) error {
		sorted := sortedLines(sc, inputs[0])
		if out != "" {
			return sorted.SaveAsTextFile(ctx, out)
		}
		first, err := sorted.Take(ctx, summaryLines)
		return cmp.Or(err, printLines(summary, first))
	}),
}

var sortedLines = rdd.Define("jobs.sortedLines", func(sc *rdd.Context, path string) rdd.RDD[string] {
	return rdd.Sort(rdd.TextFile(sc, path))
})
