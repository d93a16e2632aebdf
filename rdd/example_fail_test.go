package rdd_test

import (
	"context"
	"fmt"
	"regexp"

	"github.com/vonk/vonk/rdd"
)

var exampleGrep = rdd.Define("example-grep", func(sc *rdd.Context, expression string) rdd.RDD[string] {
	pattern, err := regexp.Compile(expression)
	if err != nil {
		sc.Fail(err)
		return rdd.RDD[string]{}
	}
	return rdd.Parallelize(sc, []string{"fig", "pear"}, 2).Filter(pattern.MatchString)
})

func ExampleContext_Fail() {
	sc, stop := exampleContext()
	defer stop()

	_, err := exampleGrep(sc, "(fig").Count(context.Background())
	fmt.Println(err)
	// Output: definition "example-grep": error parsing regexp: missing closing ): `(fig`
}
