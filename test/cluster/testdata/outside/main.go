// Outside counts the words that match a pattern. The tests give it a module of its own.
package main

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/vonk/vonk/rdd"
)

type query struct{ Path, Pattern string }

var matching = rdd.Define("matching", func(sc *rdd.Context, q query) rdd.RDD[string] {
	pattern := regexp.MustCompile(q.Pattern)
	return rdd.FlatMap(rdd.TextFile(sc, q.Path), strings.Fields).Filter(func(word string) bool { return pattern.MatchString(word) })
})

func main() {
	rdd.Main(func(ctx context.Context, sc *rdd.Context) error {
		count, err := matching(sc, query{os.Args[1], os.Args[2]}).Count(ctx)
		fmt.Println(count)
		return err
	})
}
