// Rounds is an application that never ends by itself. Each round uses a broadcast, a
// counter, a shuffle, the cache and a checkpoint in the folder that its argument
// names, checks the answer, and prints a line.
package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/vonk/vonk/rdd"
)

const records, keys = 100_000, 20_000

type totals = rdd.RDD[rdd.Pair[int64, int64]]

type round struct {
	Step rdd.Broadcast[[]int64]
	Seen rdd.Counter
}

var count = rdd.Define("count", func(sc *rdd.Context, r round) totals {
	pairs := rdd.TryMap(rdd.Range(sc, 0, records, 6), func(tc *rdd.TaskContext, n int64) (rdd.Pair[int64, int64], error) {
		r.Seen.Add(tc, 1)
		return rdd.KV(n%keys, r.Step.Value()[0]), nil
	})
	return rdd.ReduceByKey(pairs, add).Cache()
})

var sum = rdd.Define("sum", func(_ *rdd.Context, t totals) rdd.Job[int64] { return rdd.Fold(rdd.Values(t), 0, add) })

func add(a, b int64) int64 { return a + b }

func main() {
	rdd.Main(func(ctx context.Context, sc *rdd.Context) error {
		for step := int64(1); ; step++ {
			r := round{rdd.NewBroadcast(sc, append([]int64{step}, make([]int64, 10_000)...)), rdd.NewCounter(sc, "seen")}
			counted := count(sc, r)
			for _, t := range []totals{counted, counted.Checkpoint(os.Args[1])} {
				got, err := sum(sc, t).Run(ctx)
				if ctx.Err() != nil {
					return nil
				} else if err != nil || got != step*records || r.Seen.Value() != records {
					return fmt.Errorf("round %d has the sum %d of %d records: %w", step, got, r.Seen.Value(), err)
				}
			}
			fmt.Println("round", step)
			time.Sleep(50 * time.Millisecond) // leaves the other applications some of the processor
		}
	})
}
