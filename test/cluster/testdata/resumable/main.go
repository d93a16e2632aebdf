// Resumable is a user's program for the tests of resume.dir. It takes a folder or a bucket's URL for its data. If HOLD
// names a file, it waits after round 5 for as long as that file exists.
package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/vonk/vonk/rdd"
	_ "github.com/vonk/vonk/rdd/s3"
)

var start = rdd.Define("start", func(sc *rdd.Context, n int64) rdd.RDD[int64] { return rdd.Range(sc, 0, n, 2) })

var step = rdd.Define("step", func(_ *rdd.Context, numbers rdd.RDD[int64]) rdd.RDD[int64] {
	return rdd.Map(numbers, func(n int64) int64 { return n + 10 }).Repartition(2)
})

func hold(file string) {
	fmt.Fprintln(os.Stderr, "holding")
	for _, err := os.Stat(file); err == nil; _, err = os.Stat(file) {
		time.Sleep(10 * time.Millisecond)
	}
}

func main() {
	rdd.Main(func(ctx context.Context, sc *rdd.Context) error {
		data, numbers := os.Args[1], start(sc, 3)
		for round := 1; round <= 6; round++ {
			if numbers = step(sc, numbers); round == 4 {
				numbers = numbers.Checkpoint(data + "/checkpoints")
			}
			if _, err := numbers.Count(ctx); err != nil {
				return err
			}
			if round == 5 {
				if err := numbers.Save(ctx, data+"/table", rdd.Text{}, rdd.Append()); err != nil {
					return err
				}
				hold(os.Getenv("HOLD"))
			}
		}
		return numbers.Save(ctx, data+"/table", rdd.Text{}, rdd.Append())
	}, rdd.AppName("resumable"))
}
