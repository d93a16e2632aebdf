package rdd_test

import (
	"context"
	"fmt"
	"iter"
	"maps"

	"github.com/vonk/vonk/rdd"
)

func ExampleReduceByKey() {
	sc, stop := exampleContext()
	defer stop()

	sales := exampleSales(sc) // {fig 3} {pear 1} {fig 4} {plum 2} {fig 5}
	examplePrintSorted(rdd.ReduceByKey(sales, func(a, b int) int { return a + b }))
	// Output:
	// {fig 12}
	// {pear 1}
	// {plum 2}
}

func ExampleFoldByKey() {
	sc, stop := exampleContext()
	defer stop()

	sales := exampleSales(sc) // {fig 3} {pear 1} {fig 4} {plum 2} {fig 5}
	examplePrintSorted(rdd.FoldByKey(sales, 1, func(a, b int) int { return a * b }))
	// Output:
	// {fig 60}
	// {pear 1}
	// {plum 2}
}

func ExampleAggregateByKey() {
	sc, stop := exampleContext()
	defer stop()

	sales := exampleSales(sc) // {fig 3} {pear 1} {fig 4} {plum 2} {fig 5}
	add := func(seen map[int]bool, n int) map[int]bool {
		seen[n] = true // each key has its own copy of the empty map
		return seen
	}
	merge := func(a, b map[int]bool) map[int]bool {
		maps.Copy(a, b)
		return a
	}
	examplePrintSorted(rdd.AggregateByKey(sales, map[int]bool{}, add, merge))
	// Output:
	// {fig map[3:true 4:true 5:true]}
	// {pear map[1:true]}
	// {plum map[2:true]}
}

func ExampleCombineByKey() {
	sc, stop := exampleContext()
	defer stop()

	sales := exampleSales(sc) // {fig 3} {pear 1} {fig 4} {plum 2} {fig 5}
	type total struct{ Sum, Count int }
	totals := rdd.CombineByKey(sales,
		func(n int) total { return total{n, 1} },
		func(t total, n int) total { return total{t.Sum + n, t.Count + 1} },
		func(a, b total) total { return total{a.Sum + b.Sum, a.Count + b.Count} })
	examplePrintSorted(rdd.MapValues(totals, func(t total) float64 { return float64(t.Sum) / float64(t.Count) }))
	// Output:
	// {fig 4}
	// {pear 1}
	// {plum 2}
}

func ExampleGroupByKey() {
	sc, stop := exampleContext()
	defer stop()

	sales := exampleSales(sc) // {fig 3} {pear 1} {fig 4} {plum 2} {fig 5}
	examplePrintSorted(rdd.GroupByKey(sales))
	// Output:
	// {fig [3 4 5]}
	// {pear [1]}
	// {plum [2]}
}

func ExampleMapGroups() {
	sc, stop := exampleContext()
	defer stop()

	sales := exampleSales(sc) // {fig 3} {pear 1} {fig 4} {plum 2} {fig 5}
	shares := rdd.MapGroups(sales, func(_ *rdd.TaskContext, fruit string, amounts iter.Seq[int], emit func(string) bool) error {
		total := 0
		for n := range amounts {
			total += n
		}
		for n := range amounts {
			if !emit(fmt.Sprintf("%s: %d of %d", fruit, n, total)) {
				break
			}
		}
		return nil
	})
	examplePrintSorted(shares)
	// Output:
	// fig: 3 of 12
	// fig: 4 of 12
	// fig: 5 of 12
	// pear: 1 of 1
	// plum: 2 of 2
}

func ExampleDistinct() {
	sc, stop := exampleContext()
	defer stop()

	examplePrintSorted(rdd.Distinct(rdd.Parallelize(sc, []string{"fig", "pear", "fig", "fig"}, 2)))
	// Output:
	// fig
	// pear
}

func ExamplePartitions() {
	sc, stop := exampleContext()
	defer stop()

	numbers := rdd.Range(sc, 0, 100, 4)
	fmt.Println(rdd.Distinct(numbers).NumPartitions(context.Background()))
	fmt.Println(rdd.Distinct(numbers, rdd.Partitions(7)).NumPartitions(context.Background()))
	// Output:
	// 4 <nil>
	// 7 <nil>
}
