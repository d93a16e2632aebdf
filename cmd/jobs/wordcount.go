package jobs

import (
	"cmp"
	"context"
	"strings"

	"github.com/vonk/vonk/rdd"
)

var wordCount = Job{
	Name: "wordcount", Summary: "Count the words of a text", Inputs: []string{"IN"}, Saves: true,
	Flags: noFlags(func(ctx context.Context, sc *rdd.Context, inputs []string, out Output) error {
		counts := countWords(sc, inputs[0])
		return deliver(ctx, counts, out, func() error {
			top, err := commonest(sc, counts).Run(ctx)
			return cmp.Or(err, printPairs(out.Summary, top))
		})
	}),
}

type wordTally = rdd.Pair[string, int]

var countWords = rdd.Define("jobs.countWords", func(sc *rdd.Context, path string) rdd.RDD[wordTally] {
	words := rdd.FlatMapSeq(rdd.TextFile(sc, path), strings.FieldsSeq)
	ones := rdd.Map(words, func(word string) wordTally { return rdd.KV(word, 1) })
	return rdd.ReduceByKey(ones, func(a, b int) int { return a + b })
})

var commonest = rdd.Define("jobs.commonest", func(_ *rdd.Context, counts rdd.RDD[wordTally]) rdd.Job[[]wordTally] {
	return rdd.TakeOrdered(counts, summaryLines, highestValueFirst)
})
