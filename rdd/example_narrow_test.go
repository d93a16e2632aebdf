package rdd_test

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/vonk/vonk/rdd"
)

func ExampleMap() {
	sc, stop := exampleContext()
	defer stop()

	examplePrint(rdd.Map(rdd.Parallelize(sc, []string{"fig", "pear"}, 2), strings.ToUpper))
	// Output: [FIG PEAR]
}

func ExampleTryMap() {
	sc, stop := exampleContext()
	defer stop()

	parse := func(_ *rdd.TaskContext, text string) (int, error) { return strconv.Atoi(text) }
	examplePrint(rdd.TryMap(rdd.Parallelize(sc, []string{"12", "7"}, 2), parse))

	_, err := rdd.TryMap(rdd.Parallelize(sc, []string{"12", "seven"}, 2), parse).Collect(context.Background())
	fmt.Println(strings.Contains(err.Error(), `parsing "seven": invalid syntax`))
	// Output:
	// [12 7]
	// true
}

func ExampleFlatMap() {
	sc, stop := exampleContext()
	defer stop()

	lines := rdd.Parallelize(sc, []string{"fig pear", "", "plum"}, 2)
	fmt.Printf("%q\n", exampleMust(rdd.FlatMap(lines, strings.Fields).Collect(context.Background())))
	// Output: ["fig" "pear" "plum"]
}

func ExampleFlatMapSeq() {
	sc, stop := exampleContext()
	defer stop()

	lines := rdd.Parallelize(sc, []string{"fig pear", "", "plum"}, 2)
	fmt.Printf("%q\n", exampleMust(rdd.FlatMapSeq(lines, strings.FieldsSeq).Collect(context.Background())))
	// Output: ["fig" "pear" "plum"]
}

func ExampleTryFlatMap() {
	sc, stop := exampleContext()
	defer stop()

	lines := rdd.Parallelize(sc, []string{`fig,"pear, ripe"`, "plum"}, 2)
	fields := rdd.TryFlatMap(lines, func(_ *rdd.TaskContext, line string) ([]string, error) {
		return csv.NewReader(strings.NewReader(line)).Read()
	})
	fmt.Printf("%q\n", exampleMust(fields.Collect(context.Background())))
	// Output: ["fig" "pear, ripe" "plum"]
}

func ExampleRDD_Filter() {
	sc, stop := exampleContext()
	defer stop()

	examplePrint(rdd.Range(sc, 0, 10, 2).Filter(func(n int64) bool { return n%3 == 0 }))
	// Output: [0 3 6 9]
}

func ExampleRDD_TryFilter() {
	sc, stop := exampleContext()
	defer stop()

	names := rdd.Parallelize(sc, []string{"a.txt", "b.csv", "c.txt"}, 2)
	examplePrint(names.TryFilter(func(_ *rdd.TaskContext, name string) (bool, error) {
		return filepath.Match("*.txt", name)
	}))
	// Output: [a.txt c.txt]
}

func ExampleMapPartitions() {
	sc, stop := exampleContext()
	defer stop()

	sums := rdd.MapPartitions(rdd.Range(sc, 0, 6, 2), func(tc *rdd.TaskContext, numbers iter.Seq[int64], emit func(string) bool) error {
		var sum int64
		for n := range numbers {
			sum += n
		}
		emit(fmt.Sprintf("partition %d adds up to %d", tc.Partition(), sum))
		return nil
	})
	examplePrintSorted(sums)
	// Output:
	// partition 0 adds up to 3
	// partition 1 adds up to 12
}

func ExampleTaskContext() {
	sc := exampleMust(rdd.NewContext(rdd.Master("local[2,3]"))) // a task gets three tries

	flaky := rdd.TryMap(rdd.Range(sc, 0, 2, 2), func(tc *rdd.TaskContext, _ int64) (string, error) {
		if tc.Partition() == 1 && tc.Attempt() == 0 {
			return "", errors.New("try again")
		}
		return fmt.Sprintf("partition %d, attempt %d", tc.Partition(), tc.Attempt()), nil
	})
	examplePrintSorted(flaky)
	exampleCheck(sc.Stop())
	// Output:
	// partition 0, attempt 0
	// partition 1, attempt 1
}

func ExampleKeyBy() {
	sc, stop := exampleContext()
	defer stop()

	fruit := rdd.Parallelize(sc, []string{"fig", "pear", "plum"}, 2)
	examplePrint(rdd.KeyBy(fruit, func(name string) int { return len(name) }))
	// Output: [{3 fig} {4 pear} {4 plum}]
}

func ExampleKeys() {
	sc, stop := exampleContext()
	defer stop()

	pairs := rdd.Parallelize(sc, []rdd.Pair[string, int]{rdd.KV("fig", 3), rdd.KV("pear", 1), rdd.KV("fig", 4)}, 2)
	examplePrint(rdd.Keys(pairs))
	// Output: [fig pear fig]
}

func ExampleValues() {
	sc, stop := exampleContext()
	defer stop()

	pairs := rdd.Parallelize(sc, []rdd.Pair[string, int]{rdd.KV("fig", 3), rdd.KV("pear", 1), rdd.KV("fig", 4)}, 2)
	examplePrint(rdd.Values(pairs))
	// Output: [3 1 4]
}

func ExampleMapValues() {
	sc, stop := exampleContext()
	defer stop()

	pairs := rdd.Parallelize(sc, []rdd.Pair[string, int]{rdd.KV("fig", 3), rdd.KV("pear", 1)}, 2)
	examplePrint(rdd.MapValues(pairs, func(n int) string { return strings.Repeat("*", n) }))
	// Output: [{fig ***} {pear *}]
}

func ExampleFlatMapValues() {
	sc, stop := exampleContext()
	defer stop()

	pairs := rdd.Parallelize(sc, []rdd.Pair[string, string]{rdd.KV("fig", "green black"), rdd.KV("pear", "")}, 2)
	examplePrint(rdd.FlatMapValues(pairs, strings.Fields))
	// Output: [{fig green} {fig black}]
}

func ExampleGlom() {
	sc, stop := exampleContext()
	defer stop()

	examplePrint(rdd.Glom(rdd.Range(sc, 0, 6, 3)))
	// Output: [[0 1] [2 3] [4 5]]
}

func ExamplePipe() {
	sc, stop := exampleContext()
	defer stop()

	examplePrint(rdd.Pipe(rdd.Parallelize(sc, []string{"fig", "pear", "plum"}, 2), "tr", "a-z", "A-Z"))
	// Output: [FIG PEAR PLUM]
}
