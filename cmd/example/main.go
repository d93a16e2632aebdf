// Command example is the program in the README. It counts the long words in a file or a folder.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/vonk/vonk/rdd"
)

type Query struct{ Path, Pattern string }

// Executors run this same binary, and call the definition again with the same Query.
var matchingWords = rdd.Define("matching-words", func(sc *rdd.Context, q Query) rdd.RDD[rdd.Pair[string, int]] {
	pattern := regexp.MustCompile(q.Pattern)
	words := rdd.FlatMapSeq(rdd.TextFile(sc, q.Path), strings.FieldsSeq).Filter(pattern.MatchString)
	ones := rdd.Map(words, func(w string) rdd.Pair[string, int] { return rdd.KV(w, 1) })
	return rdd.ReduceByKey(ones, func(a, b int) int { return a + b })
})

func main() {
	rdd.Main(func(ctx context.Context, sc *rdd.Context) error {
		if len(os.Args) != 2 {
			return errors.New("give a file or a folder")
		}
		counts, err := matchingWords(sc, Query{os.Args[1], `^\w{12,}$`}).Collect(ctx)
		fmt.Println(counts)
		return err
	})
}
