package rdd_test

import (
	"context"
	"fmt"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/rdd"
)

var exampleParity = rdd.Define("example-parity", func(sc *rdd.Context, n int64) rdd.RDD[rdd.Pair[int64, int64]] {
	byParity := rdd.KeyBy(rdd.Range(sc, 0, n, 4), func(n int64) int64 { return n % 2 })
	return rdd.ReduceByKey(byParity, func(a, b int64) int64 { return a + b })
})

func ExampleFaults() {
	plan := fault.Plan{
		{On: "StageCompleted", Nth: 1, Do: fault.Kill, Target: "executor/0"},
		{On: "StatusUpdate", Do: fault.Drop, Probability: 0.5},
	}
	sc := exampleMust(rdd.NewContext(rdd.Master("sim[3,1]"), rdd.Faults(plan)))
	defer func() { exampleCheck(sc.Stop()) }()

	examplePrintSorted(exampleParity(sc, 100))
	// Output:
	// {0 2450}
	// {1 2500}
}

func ExampleContext_Inject() {
	ctx := context.Background()
	sc := exampleMust(rdd.NewContext(rdd.Master("sim[3,1]")))
	defer func() { exampleCheck(sc.Stop()) }()

	sums := exampleParity(sc, 100)
	fmt.Println(sums.Count(ctx))
	kill := fault.Rule{Do: fault.Kill, Target: "executor/1"}
	fmt.Println(sc.Inject(ctx, kill))
	fmt.Println(sc.Inject(ctx, kill))
	fmt.Println(sums.Count(ctx))
	// Output:
	// 2 <nil>
	// <nil>
	// rule 1: the kill did not land: executor/1 was not running
	// 2 <nil>
}
