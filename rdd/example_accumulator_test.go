package rdd_test

import (
	"fmt"
	"strconv"

	"github.com/vonk/vonk/rdd"
)

type exampleRejects []string

func (r exampleRejects) Merge(other exampleRejects) exampleRejects { return append(r, other...) }

func ExampleNewAccumulator() {
	sc, stop := exampleContext()
	defer stop()

	rejects := rdd.NewAccumulator[exampleRejects](sc, "rejects")
	texts := rdd.Parallelize(sc, []string{"12", "seven", "3", "n/a"}, 2)
	numbers := rdd.TryFlatMap(texts, func(tc *rdd.TaskContext, text string) ([]int, error) {
		if n, err := strconv.Atoi(text); err == nil {
			return []int{n}, nil
		}
		rejects.Add(tc, exampleRejects{text})
		return nil, nil
	})
	examplePrint(numbers)
	fmt.Println(rejects.Name(), rejects.Value())
	// Output:
	// [12 3]
	// rejects [seven n/a]
}
