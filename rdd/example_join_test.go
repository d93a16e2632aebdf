package rdd_test

import (
	"github.com/vonk/vonk/rdd"
)

func ExampleJoin() {
	sc, stop := exampleContext()
	defer stop()

	prices := rdd.Parallelize(sc, []rdd.Pair[string, int]{rdd.KV("fig", 3), rdd.KV("pear", 1)}, 2)
	colours := rdd.Parallelize(sc, []rdd.Pair[string, string]{rdd.KV("fig", "green"), rdd.KV("fig", "black"), rdd.KV("plum", "red")}, 2)
	examplePrintSorted(rdd.Join(prices, colours))
	// Output:
	// {fig {3 black}}
	// {fig {3 green}}
}

func ExampleLeftJoin() {
	sc, stop := exampleContext()
	defer stop()

	prices := rdd.Parallelize(sc, []rdd.Pair[string, int]{rdd.KV("fig", 3), rdd.KV("pear", 1)}, 2)
	colours := rdd.Parallelize(sc, []rdd.Pair[string, string]{rdd.KV("fig", "green"), rdd.KV("fig", "black"), rdd.KV("plum", "red")}, 2)
	examplePrintSorted(rdd.LeftJoin(prices, colours))
	// Output:
	// {fig {3 {black true}}}
	// {fig {3 {green true}}}
	// {pear {1 { false}}}
}

func ExampleRightJoin() {
	sc, stop := exampleContext()
	defer stop()

	prices := rdd.Parallelize(sc, []rdd.Pair[string, int]{rdd.KV("fig", 3), rdd.KV("pear", 1)}, 2)
	colours := rdd.Parallelize(sc, []rdd.Pair[string, string]{rdd.KV("fig", "green"), rdd.KV("fig", "black"), rdd.KV("plum", "red")}, 2)
	examplePrintSorted(rdd.RightJoin(prices, colours))
	// Output:
	// {fig {{3 true} black}}
	// {fig {{3 true} green}}
	// {plum {{0 false} red}}
}

func ExampleFullJoin() {
	sc, stop := exampleContext()
	defer stop()

	prices := rdd.Parallelize(sc, []rdd.Pair[string, int]{rdd.KV("fig", 3), rdd.KV("pear", 1)}, 2)
	colours := rdd.Parallelize(sc, []rdd.Pair[string, string]{rdd.KV("fig", "green"), rdd.KV("fig", "black"), rdd.KV("plum", "red")}, 2)
	examplePrintSorted(rdd.FullJoin(prices, colours))
	// Output:
	// {fig {{3 true} {black true}}}
	// {fig {{3 true} {green true}}}
	// {pear {{1 true} { false}}}
	// {plum {{0 false} {red true}}}
}

func ExampleBroadcastJoin() {
	sc, stop := exampleContext()
	defer stop()

	prices := rdd.Parallelize(sc, []rdd.Pair[string, int]{rdd.KV("fig", 3), rdd.KV("pear", 1)}, 2)
	colours := rdd.Parallelize(sc, []rdd.Pair[string, string]{rdd.KV("fig", "green"), rdd.KV("fig", "black"), rdd.KV("plum", "red")}, 2)
	examplePrintSorted(rdd.BroadcastJoin(prices, colours))
	// Output:
	// {fig {3 black}}
	// {fig {3 green}}
}

func ExampleCoGroup() {
	sc, stop := exampleContext()
	defer stop()

	prices := rdd.Parallelize(sc, []rdd.Pair[string, int]{rdd.KV("fig", 3), rdd.KV("pear", 1)}, 2)
	colours := rdd.Parallelize(sc, []rdd.Pair[string, string]{rdd.KV("fig", "green"), rdd.KV("fig", "black"), rdd.KV("plum", "red")}, 2)
	examplePrintSorted(rdd.CoGroup(prices, colours))
	// Output:
	// {fig {[3] [green black]}}
	// {pear {[1] []}}
	// {plum {[] [red]}}
}

func ExampleSubtractByKey() {
	sc, stop := exampleContext()
	defer stop()

	prices := rdd.Parallelize(sc, []rdd.Pair[string, int]{rdd.KV("fig", 3), rdd.KV("pear", 1)}, 2)
	colours := rdd.Parallelize(sc, []rdd.Pair[string, string]{rdd.KV("fig", "green"), rdd.KV("fig", "black"), rdd.KV("plum", "red")}, 2)
	examplePrintSorted(rdd.SubtractByKey(prices, colours))
	// Output:
	// {pear 1}
}

func ExampleSubtract() {
	sc, stop := exampleContext()
	defer stop()

	a, b := rdd.Parallelize(sc, []int{1, 1, 2, 2, 3}, 2), rdd.Parallelize(sc, []int{2, 4}, 2)
	examplePrintSorted(rdd.Subtract(a, b))
	// Output:
	// 1
	// 1
	// 3
}

func ExampleIntersection() {
	sc, stop := exampleContext()
	defer stop()

	a, b := rdd.Parallelize(sc, []int{1, 2, 2, 3}, 2), rdd.Parallelize(sc, []int{2, 2, 3, 4}, 2)
	examplePrintSorted(rdd.Intersection(a, b))
	// Output:
	// 2
	// 3
}
