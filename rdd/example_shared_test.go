package rdd_test

import (
	"fmt"

	"github.com/vonk/vonk/rdd"
)

func ExampleNewBroadcast() {
	sc, stop := exampleContext()
	defer stop()

	names := rdd.NewBroadcast(sc, map[string]string{"nl": "Netherlands", "pt": "Portugal"})
	codes := rdd.Parallelize(sc, []string{"pt", "nl", "pt"}, 2)
	examplePrint(rdd.Map(codes, func(code string) string { return names.Value()[code] }))
	// Output: [Portugal Netherlands Portugal]
}

func ExampleNewCounter() {
	sc, stop := exampleContext()
	defer stop()

	blank := rdd.NewCounter(sc, "blank lines")
	lines := rdd.Parallelize(sc, []string{"fig", "", "pear", ""}, 2).TryFilter(func(tc *rdd.TaskContext, line string) (bool, error) {
		if line == "" {
			blank.Add(tc, 1)
		}
		return line != "", nil
	})
	examplePrint(lines)
	examplePrint(lines) // computed twice, and counted once
	fmt.Println(blank.Value(), blank.Name())
	// Output:
	// [fig pear]
	// [fig pear]
	// 2 blank lines
}
