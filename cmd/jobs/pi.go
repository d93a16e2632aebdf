package jobs

import (
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/spf13/pflag"

	"github.com/vonk/vonk/rdd"
)

var pi = Job{
	Name: "pi", Summary: "Estimate pi by throwing darts",
	Flags: func(flags *pflag.FlagSet) Body {
		tasks := count(flags, "tasks", 16, 1, "the number of tasks")
		samples := count(flags, "samples", 10_000_000, 1, "the number of darts in all")
		return func(ctx context.Context, sc *rdd.Context, _ []string, out Output) error {
			hits, err := dartsInCircle(sc, darts{*samples, int(*tasks)}).Count(ctx)
			if err == nil {
				_, err = fmt.Fprintln(out.Summary, 4*float64(hits)/float64(*samples))
			}
			return err
		}
	},
}

type darts struct {
	Samples int64
	Tasks   int
}

// Each dart's number seeds its position, so a task that runs again gives the same result.
var dartsInCircle = rdd.Define("jobs.dartsInCircle", func(sc *rdd.Context, d darts) rdd.RDD[int64] {
	return rdd.Range(sc, 0, d.Samples, d.Tasks).Filter(func(dart int64) bool {
		random := rand.NewPCG(uint64(dart), uint64(dart))
		x, y := float64(random.Uint64())/(1<<64), float64(random.Uint64())/(1<<64)
		return x*x+y*y < 1
	})
})
