package rdd_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/vonk/vonk/rdd"
)

func ExampleRDD_Collect() {
	sc, stop := exampleContext()
	defer stop()

	fmt.Println(rdd.Range(sc, 0, 5, 2).Collect(context.Background()))
	// Output: [0 1 2 3 4] <nil>
}

func ExampleRDD_All() {
	sc, stop := exampleContext()
	defer stop()

	for n, err := range rdd.Range(sc, 0, 1000, 100).All(context.Background()) {
		if err != nil {
			panic(err)
		}
		if n == 3 {
			break // the other 99 partitions are never computed
		}
		fmt.Println(n)
	}
	// Output:
	// 0
	// 1
	// 2
}

func ExampleRDD_Count() {
	sc, stop := exampleContext()
	defer stop()

	fmt.Println(rdd.Range(sc, 0, 1000, 4).Count(context.Background()))
	// Output: 1000 <nil>
}

func ExampleRDD_First() {
	sc, stop := exampleContext()
	defer stop()

	fmt.Println(rdd.Range(sc, 7, 10, 2).First(context.Background()))
	_, err := rdd.Range(sc, 7, 7, 2).First(context.Background())
	fmt.Println(errors.Is(err, rdd.ErrEmpty))
	// Output:
	// 7 <nil>
	// true
}

func ExampleRDD_Take() {
	sc, stop := exampleContext()
	defer stop()

	fmt.Println(rdd.Range(sc, 0, 1<<60, 100).Take(context.Background(), 3))
	// Output: [0 1 2] <nil>
}

func ExampleRDD_NumPartitions() {
	sc, stop := exampleContext()
	defer stop()

	fmt.Println(rdd.Range(sc, 0, 10, 2).Union(rdd.Range(sc, 0, 10, 3)).NumPartitions(context.Background()))
	// Output: 5 <nil>
}

func ExampleRDD_SaveAsTextFile() {
	dir, remove := exampleFolder(nil)
	defer remove()
	sc, stop := exampleContext()
	defer stop()

	sales := exampleSales(sc) // {fig 3} {pear 1} {fig 4} {plum 2} {fig 5}
	out := filepath.Join(dir, "sales")
	exampleCheck(sales.SaveAsTextFile(context.Background(), out))
	for _, file := range exampleMust(os.ReadDir(out)) {
		fmt.Printf("%s %q\n", file.Name(), exampleMust(os.ReadFile(filepath.Join(out, file.Name()))))
	}
	// Output:
	// _SUCCESS ""
	// part-00000 "fig\t3\npear\t1\n"
	// part-00001 "fig\t4\nplum\t2\nfig\t5\n"
}
