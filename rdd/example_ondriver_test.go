package rdd_test

import (
	"context"
	"fmt"
	"time"

	"github.com/vonk/vonk/rdd"
)

var exampleStamped = rdd.Define("example-stamped", func(sc *rdd.Context, n int64) rdd.RDD[int64] {
	now := rdd.OnDriver(sc, func() (time.Time, error) { return time.Now(), nil })
	return rdd.Map(rdd.Range(sc, 0, n, 2), func(int64) int64 { return now.UnixNano() })
})

func ExampleOnDriver() {
	sc, stop := exampleContext()
	defer stop()

	// However many executors rebuild the definition, all have the driver's time.
	fmt.Println(rdd.Distinct(exampleStamped(sc, 100)).Count(context.Background()))
	// Output: 1 <nil>
}
