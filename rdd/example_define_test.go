package rdd_test

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/vonk/vonk/rdd"
)

type exampleQuery struct {
	Lines   []string
	Pattern string
}

var exampleMatches = rdd.Define("example-matches", func(sc *rdd.Context, q exampleQuery) rdd.Job[map[string]int64] {
	pattern := regexp.MustCompile(q.Pattern) // built once in each process, and never sent
	words := rdd.FlatMap(rdd.Parallelize(sc, q.Lines, 2), strings.Fields)
	return rdd.CountByValue(words.Filter(pattern.MatchString))
})

func ExampleDefine() {
	sc := exampleMust(rdd.NewContext(rdd.Master("sim[2,1]"))) // or any other master

	job := exampleMatches(sc, exampleQuery{Lines: []string{"fig pear", "plum pear"}, Pattern: "^p"})
	fmt.Println(job.Run(context.Background()))
	exampleCheck(sc.Stop())
	// Output: map[pear:2 plum:1] <nil>
}
