package rdd_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/vonk/vonk/rdd"
)

func ExampleMapConcurrent() {
	sc, stop := exampleContext()
	defer stop()
	examplePrint(rdd.MapConcurrent(rdd.Range(sc, 0, 6, 1), 3, func(tc *rdd.TaskContext, n int64) (int64, error) {
		if err := tc.Throttle("squares", 1000); err != nil {
			return 0, err
		}
		time.Sleep(time.Duration(6-n) * time.Millisecond) // stands for a call to a service
		return n * n, nil
	}))
	// Output: [0 1 4 9 16 25]
}

func ExampleNewResource() {
	sc, stop := exampleContext()
	defer stop()
	replacer := rdd.NewResource(sc, func() (*strings.Replacer, error) {
		fmt.Println("opened")
		return strings.NewReplacer("a", "o"), nil
	}, func(*strings.Replacer) error {
		fmt.Println("closed")
		return nil
	})
	examplePrint(rdd.TryMap(rdd.Parallelize(sc, []string{"bat", "cat", "hat"}, 3), func(tc *rdd.TaskContext, word string) (string, error) {
		r, err := replacer.Get(tc)
		if err != nil {
			return "", err
		}
		return r.Replace(word), nil
	}))
	// Output:
	// opened
	// [bot cot hot]
	// closed
}

func ExamplePermanent() {
	sc := exampleMust(rdd.NewContext(rdd.Master("local[1,4]"))) // a task is tried four times
	defer func() { _ = sc.Stop() }()
	_, err := rdd.Foreach(rdd.Range(sc, 0, 1, 1), func(tc *rdd.TaskContext, _ int64) error {
		fmt.Println("attempt", tc.Attempt())
		return rdd.Permanent(errors.New("400 Bad Request"))
	}).Run(context.Background())
	fmt.Println(err != nil)
	// Output:
	// attempt 0
	// true
}

var errNoCustomer = rdd.RegisterError(errors.New("no such customer"))

func ExampleRegisterError() {
	sc, stop := exampleContext()
	defer stop()
	_, err := rdd.Foreach(rdd.Range(sc, 7, 8, 1), func(_ *rdd.TaskContext, id int64) error {
		return fmt.Errorf("order %d: %w", id, errNoCustomer) // var errNoCustomer = rdd.RegisterError(errors.New(...))
	}).Run(context.Background())
	fmt.Println(errors.Is(err, errNoCustomer))
	// Output: true
}

func ExampleNewAttemptCounter() {
	sc, stop := exampleContext()
	defer stop()
	records, calls := rdd.NewCounter(sc, "records"), rdd.NewAttemptCounter(sc, "calls")
	job := rdd.Foreach(rdd.Range(sc, 0, 10, 2), func(tc *rdd.TaskContext, _ int64) error {
		records.Add(tc, 1)
		calls.Add(tc, 1)
		return nil
	})
	exampleMust(job.Run(context.Background()))
	exampleMust(job.Run(context.Background()))
	fmt.Println(records.Value(), calls.Value())
	// Output: 10 20
}

func ExampleTopByKey() {
	sc, stop := exampleContext()
	defer stop()
	examplePrintSorted(rdd.TopByKey(exampleSales(sc), 2, cmp.Compare))
	// Output:
	// {fig [5 4]}
	// {pear [1]}
	// {plum [2]}
}

func ExampleTryMapValues() {
	sc, stop := exampleContext()
	defer stop()
	texts := rdd.Parallelize(sc, []rdd.Pair[string, string]{{"fig", "3"}, {"pear", "1"}}, 1)
	examplePrint(rdd.TryMapValues(texts, func(_ *rdd.TaskContext, text string) (int, error) { return strconv.Atoi(text) }))
	// Output: [{fig 3} {pear 1}]
}

func ExampleZipPartitions() {
	sc, stop := exampleContext()
	defer stop()
	numbers, words := rdd.Range(sc, 0, 4, 2), rdd.Parallelize(sc, []string{"fig", "pear"}, 2)
	examplePrint(rdd.ZipPartitions(numbers, words, func(_ *rdd.TaskContext, ns iter.Seq[int64], ws iter.Seq[string], emit func(string) bool) error {
		emit(fmt.Sprint(slices.Collect(ns), slices.Collect(ws)))
		return nil
	}))
	// Output: [[0 1] [fig] [2 3] [pear]]
}

func ExampleMapPartitionsKeepingKeys() {
	sc, stop := exampleContext()
	defer stop()
	type sale = rdd.Pair[string, int]
	byFruit := rdd.PartitionBy(exampleSales(sc), rdd.HashPartitioner[string](2))
	running := rdd.MapPartitionsKeepingKeys(byFruit, func(_ *rdd.TaskContext, sales iter.Seq[sale], emit func(sale) bool) error {
		totals := map[string]int{}
		for s := range sales {
			if totals[s.Key] += s.Value; !emit(rdd.KV(s.Key, totals[s.Key])) {
				break
			}
		}
		return nil
	})
	examplePrintSorted(rdd.GroupByKey(running)) // needs no second shuffle
	// Output:
	// {fig [3 7 12]}
	// {pear [1]}
	// {plum [2]}
}

func ExampleBroadcastLeftJoin() {
	sc, stop := exampleContext()
	defer stop()
	colours := rdd.Parallelize(sc, []rdd.Pair[string, string]{{"fig", "purple"}, {"pear", "green"}}, 1)
	examplePrint(rdd.BroadcastLeftJoin(exampleSales(sc).Filter(func(s rdd.Pair[string, int]) bool { return s.Value < 4 }), colours))
	// Output: [{fig {3 {purple true}}} {pear {1 {green true}}} {plum {2 { false}}}]
}
