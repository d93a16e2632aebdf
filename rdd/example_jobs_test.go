package rdd_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/vonk/vonk/rdd"
)

func ExampleJob_Run() {
	sc, stop := exampleContext()
	defer stop()

	sum := rdd.Reduce(rdd.Range(sc, 1, 101, 4), func(a, b int64) int64 { return a + b })

	cancelled, cancel := context.WithCancel(context.Background())
	cancel()
	_, err := sum.Run(cancelled)
	fmt.Println(errors.Is(err, context.Canceled))

	fmt.Println(sum.Run(context.Background()))
	// Output:
	// true
	// 5050 <nil>
}

func ExampleReduce() {
	sc, stop := exampleContext()
	defer stop()

	letters := rdd.Parallelize(sc, []string{"v", "o", "n", "k"}, 3)
	fmt.Println(rdd.Reduce(letters, func(a, b string) string { return a + b }).Run(context.Background()))
	// Output: vonk <nil>
}

func ExampleFold() {
	sc, stop := exampleContext()
	defer stop()

	multiply := func(a, b int64) int64 { return a * b }
	fmt.Println(rdd.Fold(rdd.Range(sc, 1, 6, 2), 1, multiply).Run(context.Background()))
	fmt.Println(rdd.Fold(rdd.Range(sc, 1, 1, 2), 1, multiply).Run(context.Background())) // no records
	// Output:
	// 120 <nil>
	// 1 <nil>
}

func ExampleAggregate() {
	sc, stop := exampleContext()
	defer stop()

	fruit := rdd.Parallelize(sc, []string{"fig", "pear", "plum"}, 2)
	letters := rdd.Aggregate(fruit, 0,
		func(n int, name string) int { return n + len(name) },
		func(a, b int) int { return a + b })
	fmt.Println(letters.Run(context.Background()))
	// Output: 11 <nil>
}

func ExampleTreeAggregate() {
	sc, stop := exampleContext()
	defer stop()

	add := func(histogram [3]int, n int64) [3]int {
		histogram[n%3]++
		return histogram
	}
	merge := func(a, b [3]int) [3]int { return [3]int{a[0] + b[0], a[1] + b[1], a[2] + b[2]} }
	fmt.Println(rdd.TreeAggregate(rdd.Range(sc, 0, 100, 16), [3]int{}, add, merge).Run(context.Background()))
	// Output: [34 33 33] <nil>
}

func ExampleStats() {
	sc, stop := exampleContext()
	defer stop()

	s := exampleMust(rdd.Stats(rdd.Parallelize(sc, []int{2, 4, 4, 4, 5, 5, 7, 9}, 2)).Run(context.Background()))
	fmt.Println(s.Count, s.Sum, s.Min, s.Max)
	fmt.Printf("%.2f %.2f %.2f %.2f\n", s.Mean, s.Variance(), s.StdDev(), s.SampleVariance())
	// Output:
	// 8 40 2 9
	// 5.00 4.00 2.00 4.57
}

func ExampleCountByKey() {
	sc, stop := exampleContext()
	defer stop()

	sales := exampleSales(sc) // {fig 3} {pear 1} {fig 4} {plum 2} {fig 5}
	fmt.Println(rdd.CountByKey(sales).Run(context.Background()))
	// Output: map[fig:3 pear:1 plum:1] <nil>
}

func ExampleCountByValue() {
	sc, stop := exampleContext()
	defer stop()

	fmt.Println(rdd.CountByValue(rdd.Parallelize(sc, []string{"fig", "pear", "fig"}, 2)).Run(context.Background()))
	// Output: map[fig:2 pear:1] <nil>
}

func ExampleLookup() {
	sc, stop := exampleContext()
	defer stop()

	sales := exampleSales(sc) // {fig 3} {pear 1} {fig 4} {plum 2} {fig 5}
	fmt.Println(rdd.Lookup(sales, "fig").Run(context.Background()))
	// Output: [3 4 5] <nil>
}

func ExampleTop() {
	sc, stop := exampleContext()
	defer stop()

	fmt.Println(rdd.Top(rdd.Parallelize(sc, []int{5, 1, 9, 3, 7}, 2), 2, cmp.Compare).Run(context.Background()))
	// Output: [9 7] <nil>
}

func ExampleTakeOrdered() {
	sc, stop := exampleContext()
	defer stop()

	fmt.Println(rdd.TakeOrdered(rdd.Parallelize(sc, []int{5, 1, 9, 3, 7}, 2), 2, cmp.Compare).Run(context.Background()))
	// Output: [1 3] <nil>
}

func ExampleTakeSample() {
	sc, stop := exampleContext()
	defer stop()

	numbers := rdd.Range(sc, 0, 5, 2)
	fmt.Println(len(exampleMust(rdd.TakeSample(numbers, 3, 42).Run(context.Background()))))

	all := exampleMust(rdd.TakeSample(numbers, 100, 42).Run(context.Background()))
	slices.Sort(all)
	fmt.Println(all)
	// Output:
	// 3
	// [0 1 2 3 4]
}

func ExampleTakeSampleWithReplacement() {
	sc, stop := exampleContext()
	defer stop()

	coin := rdd.Parallelize(sc, []string{"heads", "tails"}, 2)
	throws := exampleMust(rdd.TakeSampleWithReplacement(coin, 100, 42).Run(context.Background()))
	slices.Sort(throws)
	fmt.Println(len(throws), slices.Compact(throws))
	// Output: 100 [heads tails]
}

func ExampleForeach() {
	sc, stop := exampleContext()
	defer stop()

	var sent atomic.Int64 // stands for a service outside the program
	send := rdd.Foreach(rdd.Range(sc, 1, 5, 2), func(_ *rdd.TaskContext, n int64) error {
		sent.Add(n)
		return nil
	})
	_, err := send.Run(context.Background())
	fmt.Println(sent.Load(), err)
	// Output: 10 <nil>
}

func ExampleForeachPartition() {
	sc, stop := exampleContext()
	defer stop()

	batches := make(chan []int64, 2) // stands for a service outside the program
	send := rdd.ForeachPartition(rdd.Range(sc, 0, 4, 2), func(_ *rdd.TaskContext, numbers iter.Seq[int64]) error {
		batches <- slices.Collect(numbers)
		return nil
	})
	exampleMust(send.Run(context.Background()))
	fmt.Println(<-batches)
	fmt.Println(<-batches)
	// Unordered output:
	// [0 1]
	// [2 3]
}

func ExampleRunJob() {
	sc, stop := exampleContext()
	defer stop()

	job := rdd.RunJob(rdd.Range(sc, 0, 8, 4), []int{3, 0}, func(tc *rdd.TaskContext, numbers iter.Seq[int64]) (string, error) {
		return fmt.Sprint(tc.Partition(), " has ", slices.Collect(numbers)), nil
	})
	fmt.Printf("%q\n", exampleMust(job.Run(context.Background())))
	// Output: ["3 has [6 7]" "0 has [0 1]"]
}
