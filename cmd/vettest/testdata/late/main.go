package main

import (
	"context"
	"fmt"

	"github.com/vonk/vonk/rdd"
)

var least int64

var large = rdd.Define("large", func(sc *rdd.Context, n int64) rdd.RDD[int64] {
	return rdd.Range(sc, 0, n, 0).Filter(func(i int64) bool { return i >= least })
})

func main() {
	rdd.Main(func(ctx context.Context, sc *rdd.Context) error {
		least = 90
		count, err := large(sc, 100).Count(ctx)
		fmt.Println(count)
		return err
	})
}
