package rdd_test

import (
	"context"
	"fmt"
	"slices"

	"github.com/vonk/vonk/rdd"
)

func ExampleRDD_Union() {
	sc, stop := exampleContext()
	defer stop()

	both := rdd.Range(sc, 0, 4, 2).Union(rdd.Range(sc, 2, 5, 1))
	examplePrint(rdd.Glom(both))
	// Output: [[0 1] [2 3] [2 3 4]]
}

func ExampleZip() {
	sc, stop := exampleContext()
	defer stop()

	examplePrint(rdd.Zip(rdd.Parallelize(sc, []string{"fig", "pear", "plum"}, 2), rdd.Range(sc, 10, 13, 2)))
	// Output: [{fig 10} {pear 11} {plum 12}]
}

func ExampleZipWithIndex() {
	sc, stop := exampleContext()
	defer stop()

	examplePrint(rdd.ZipWithIndex(rdd.Parallelize(sc, []string{"fig", "pear", "plum"}, 2)))
	// Output: [{fig 0} {pear 1} {plum 2}]
}

func ExampleCartesian() {
	sc, stop := exampleContext()
	defer stop()

	examplePrintSorted(rdd.Cartesian(rdd.Parallelize(sc, []string{"a", "b"}, 2), rdd.Range(sc, 1, 3, 1)))
	// Output:
	// {a 1}
	// {a 2}
	// {b 1}
	// {b 2}
}

func ExampleRDD_Coalesce() {
	sc, stop := exampleContext()
	defer stop()

	examplePrint(rdd.Glom(rdd.Range(sc, 0, 8, 4).Coalesce(2)))
	// Output: [[0 1 2 3] [4 5 6 7]]
}

func ExampleRDD_Repartition() {
	sc, stop := exampleContext()
	defer stop()

	partitions := rdd.Glom(rdd.Range(sc, 0, 12, 1).Repartition(3))
	examplePrint(rdd.Map(partitions, func(records []int64) int { return len(records) }))
	// Output: [4 4 4]
}

func ExampleRDD_Sample() {
	sc, stop := exampleContext()
	defer stop()

	numbers := rdd.Range(sc, 0, 10_000, 4)
	sample := exampleMust(numbers.Sample(0.1, 42).Collect(context.Background()))
	again := exampleMust(numbers.Sample(0.1, 42).Collect(context.Background()))
	fmt.Println("about a tenth:", len(sample) > 850 && len(sample) < 1150)
	fmt.Println("the same for the same seed:", slices.Equal(sample, again))
	// Output:
	// about a tenth: true
	// the same for the same seed: true
}

func ExampleRDD_SampleWithReplacement() {
	sc, stop := exampleContext()
	defer stop()

	n := exampleMust(rdd.Range(sc, 0, 1000, 4).SampleWithReplacement(3, 42).Count(context.Background()))
	fmt.Println("about three times as many:", n > 2700 && n < 3300)
	// Output: about three times as many: true
}

func ExampleRDD_RandomSplit() {
	sc, stop := exampleContext()
	defer stop()

	splits := rdd.Range(sc, 0, 1000, 4).RandomSplit([]float64{4, 1}, 42)
	train, test := splits[0], splits[1]
	ctx := context.Background()
	n := exampleMust(test.Count(ctx))
	fmt.Println("about a fifth to test on:", n > 140 && n < 260)
	fmt.Println("in either:", exampleMust(train.Union(test).Count(ctx)))
	fmt.Println("in both:", exampleMust(rdd.Intersection(train, test).Count(ctx)))
	// Output:
	// about a fifth to test on: true
	// in either: 1000
	// in both: 0
}
