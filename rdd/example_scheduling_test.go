package rdd_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/vonk/vonk/rdd"
)

func ExamplePool() {
	sc := exampleMust(rdd.NewContext(rdd.Master("local[2]"), rdd.Set("scheduler.mode", "FAIR"),
		rdd.Pool("interactive", rdd.PoolConfig{MinShare: 1, Weight: 3})))
	defer func() { exampleCheck(sc.Stop()) }()

	ctx := rdd.InPool(context.Background(), "interactive")
	fmt.Println(rdd.Range(sc, 0, 100, 4).Count(ctx))
	// Output: 100 <nil>
}

func ExampleInPool() {
	sc := exampleMust(rdd.NewContext(rdd.Master("local[2]"), rdd.Set("scheduler.mode", "FAIR")))
	defer func() { exampleCheck(sc.Stop()) }()

	// Pools need no definition: these two share the cores equally.
	counts := make(chan int64)
	for _, pool := range []string{"reports", "search"} {
		go func() { counts <- exampleMust(rdd.Range(sc, 0, 50, 4).Count(rdd.InPool(context.Background(), pool))) }()
	}
	fmt.Println(<-counts + <-counts)
	// Output: 100
}

// exampleEndless is a job that runs until it is killed, and calls started first.
func exampleEndless(sc *rdd.Context, started func()) rdd.Job[struct{}] {
	return rdd.Foreach(rdd.Range(sc, 0, 1, 1), func(tc *rdd.TaskContext, _ int64) error {
		started()
		<-tc.Done()
		return tc.Err()
	})
}

func ExampleInGroup() {
	sc, stop := exampleContext()
	defer stop()

	_, err := exampleEndless(sc, func() { sc.CancelGroup("nightly") }).Run(rdd.InGroup(context.Background(), "nightly"))
	fmt.Println(err)
	// Output: the job group "nightly" was cancelled
}

func ExampleContext_CancelGroup() {
	sc, stop := exampleContext()
	defer stop()

	ctx := rdd.InGroup(context.Background(), "nightly")
	_, err := exampleEndless(sc, func() { sc.CancelGroup("nightly") }).Run(ctx)
	fmt.Println(errors.Is(err, rdd.ErrCancelled))
	fmt.Println(rdd.Range(sc, 0, 5, 1).Count(ctx)) // the group itself lives on
	// Output:
	// true
	// 5 <nil>
}

func ExampleContext_CancelAll() {
	sc, stop := exampleContext()
	defer stop()

	_, err := exampleEndless(sc, sc.CancelAll).Run(context.Background())
	fmt.Println(err)
	// Output: all jobs were cancelled
}
