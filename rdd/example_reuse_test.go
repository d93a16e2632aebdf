package rdd_test

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/vonk/vonk/rdd"
)

func ExampleRDD_Cache() {
	sc, stop := exampleContext()
	defer stop()

	var computed atomic.Int64
	squares := rdd.Map(rdd.Range(sc, 0, 4, 2), func(n int64) int64 {
		computed.Add(1)
		return n * n
	}).Cache()
	examplePrint(squares)
	examplePrint(squares)
	fmt.Println("computed", computed.Load())
	// Output:
	// [0 1 4 9]
	// [0 1 4 9]
	// computed 4
}

func ExampleRDD_Persist() {
	sc, stop := exampleContext()
	defer stop()

	var computed atomic.Int64
	squares := rdd.Map(rdd.Range(sc, 0, 4, 2), func(n int64) int64 {
		computed.Add(1)
		return n * n
	}).Persist(rdd.DiskOnly)
	examplePrint(squares)
	examplePrint(squares)
	fmt.Println("computed", computed.Load())
	// Output:
	// [0 1 4 9]
	// [0 1 4 9]
	// computed 4
}

func ExampleRDD_Unpersist() {
	sc, stop := exampleContext()
	defer stop()

	var computed atomic.Int64
	squares := rdd.Map(rdd.Range(sc, 0, 4, 2), func(n int64) int64 {
		computed.Add(1)
		return n * n
	}).Cache()
	examplePrint(squares)
	examplePrint(squares.Unpersist())
	fmt.Println("computed", computed.Load())
	// Output:
	// [0 1 4 9]
	// [0 1 4 9]
	// computed 8
}

func ExampleRDD_Checkpoint() {
	dir, remove := exampleFolder(nil)
	defer remove()
	sc, stop := exampleContext()
	defer stop()

	numbers := rdd.Range(sc, 1, 4, 2)
	for range 10 {
		numbers = rdd.Map(numbers, func(n int64) int64 { return 2 * n })
	}
	saved := numbers.Checkpoint(dir)
	examplePrint(saved)
	fmt.Println("steps before:", strings.Count(numbers.Lineage(), "\n"))
	fmt.Println("steps after:", strings.Count(saved.Lineage(), "\n"))
	// Output:
	// [1024 2048 3072]
	// steps before: 11
	// steps after: 1
}

// exampleSite matches the file and line that a lineage gives for each step.
var exampleSite = regexp.MustCompile(` at \S+\.go:\d+`)

func ExampleRDD_Lineage() {
	sc, stop := exampleContext()
	defer stop()

	totals := rdd.ReduceByKey(exampleSales(sc), func(a, b int) int { return a + b }, rdd.Partitions(3)).Cache()
	exampleMust(totals.Count(context.Background())) // partitions and shuffles are known from here on
	fmt.Print(exampleSite.ReplaceAllString(totals.Lineage(), " at FILE:LINE"))
	// Output:
	// 1: ReduceByKey at FILE:LINE, 3 partitions by hash, persisted <- shuffle of 0
	// 0: Parallelize at FILE:LINE, 2 partitions
}

func ExampleRDD_LineageDOT() {
	sc, stop := exampleContext()
	defer stop()

	dealt := rdd.Range(sc, 0, 10, 2).Repartition(3)
	exampleMust(dealt.Count(context.Background()))
	fmt.Print(exampleSite.ReplaceAllString(dealt.LineageDOT(), " at FILE:LINE"))
	// Output:
	// digraph lineage {
	// 	node [shape=box];
	// 	1 [label="Repartition at FILE:LINE\n3 partitions"];
	// 	0 -> 1 [style=bold, label="shuffle"];
	// 	0 [label="Range at FILE:LINE\n2 partitions"];
	// }
}
