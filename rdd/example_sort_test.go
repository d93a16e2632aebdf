package rdd_test

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/vonk/vonk/rdd"
)

func ExampleSort() {
	sc, stop := exampleContext()
	defer stop()

	examplePrint(rdd.Sort(rdd.Parallelize(sc, []string{"plum", "fig", "Pear", "fig"}, 2)))
	// Output: [Pear fig fig plum]
}

func ExampleSortByKey() {
	sc, stop := exampleContext()
	defer stop()

	sales := exampleSales(sc) // {fig 3} {pear 1} {fig 4} {plum 2} {fig 5}
	examplePrint(rdd.SortByKey(sales))
	// Output: [{fig 3} {fig 4} {fig 5} {pear 1} {plum 2}]
}

func ExampleSortBy() {
	sc, stop := exampleContext()
	defer stop()

	fruit := rdd.Parallelize(sc, []string{"plum", "cherry", "fig", "lime"}, 2)
	examplePrint(rdd.SortBy(fruit, func(a, b string) int { return cmp.Compare(len(a), len(b)) }))
	// Output: [fig plum lime cherry]
}

func ExampleDescending() {
	sc, stop := exampleContext()
	defer stop()

	examplePrint(rdd.Sort(rdd.Range(sc, 0, 5, 2), rdd.Descending()))
	// Output: [4 3 2 1 0]
}

func ExampleSortWithinPartitions() {
	sc, stop := exampleContext()
	defer stop()

	numbers := rdd.Parallelize(sc, []int{5, 1, 3, 6, 4, 2}, 2)
	examplePrint(rdd.Glom(rdd.SortWithinPartitions(numbers, cmp.Compare)))
	// Output: [[1 3 5] [2 4 6]]
}

func ExamplePartitionBy() {
	sc, stop := exampleContext()
	defer stop()

	sales := exampleSales(sc) // {fig 3} {pear 1} {fig 4} {plum 2} {fig 5}
	divided := rdd.PartitionBy(sales, rdd.HashPartitioner[string](3))
	// Equal keys are together now, so neither of these shuffles again.
	totals := rdd.ReduceByKey(divided, func(a, b int) int { return a + b })
	shares := rdd.Join(divided, totals)
	fmt.Println("records:", exampleMust(shares.Count(context.Background())))
	fmt.Println("shuffles:", strings.Count(shares.Lineage(), "shuffle of"))
	// Output:
	// records: 5
	// shuffles: 1
}

func ExampleHashPartitioner() {
	sc, stop := exampleContext()
	defer stop()

	sales := exampleSales(sc) // {fig 3} {pear 1} {fig 4} {plum 2} {fig 5}
	partitions := rdd.Glom(rdd.Keys(rdd.PartitionBy(sales, rdd.HashPartitioner[string](3))))
	withFigs := partitions.Filter(func(keys []string) bool { return slices.Contains(keys, "fig") })
	ctx := context.Background()
	fmt.Println("figs are in", exampleMust(withFigs.Count(ctx)), "of", exampleMust(partitions.Count(ctx)))
	// Output: figs are in 1 of 3
}

func ExampleRangePartitioner() {
	sc, stop := exampleContext()
	defer stop()

	pairs := rdd.ZipWithIndex(rdd.Parallelize(sc, []string{"f", "a", "d", "c", "b", "e"}, 2))
	divided := rdd.PartitionBy(pairs, rdd.RangePartitioner[string](2))
	examplePrint(rdd.Glom(rdd.Keys(divided))) // in ranges, and not sorted within them
	// Output: [[a c b] [f d e]]
}

func ExampleCustomPartitioner() {
	sc, stop := exampleContext()
	defer stop()

	sales := exampleSales(sc) // {fig 3} {pear 1} {fig 4} {plum 2} {fig 5}
	byLength := rdd.CustomPartitioner(2, func(fruit string) int { return len(fruit) % 2 })
	examplePrint(rdd.Glom(rdd.PartitionBy(sales, byLength)))
	// Output: [[{pear 1} {plum 2}] [{fig 3} {fig 4} {fig 5}]]
}

func ExampleRDD_ShuffleSizes() {
	sc, stop := exampleContext()
	defer stop()

	sales := exampleSales(sc) // {fig 3} {pear 1} {fig 4} {plum 2} {fig 5}
	skewed := rdd.PartitionBy(sales, rdd.CustomPartitioner(3, func(string) int { return 1 }))
	for partition, bytes := range exampleMust(skewed.ShuffleSizes(context.Background())) {
		fmt.Println(partition, bytes > 0)
	}
	// Output:
	// 0 false
	// 1 true
	// 2 false
}
