package rdd_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/vonk/vonk/rdd"
)

func ExampleParallelize() {
	sc, stop := exampleContext()
	defer stop()

	fruit := rdd.Parallelize(sc, []string{"fig", "pear", "plum", "lime"}, 2)
	examplePrint(rdd.Glom(fruit))
	// Output: [[fig pear] [plum lime]]
}

func ExampleRange() {
	sc, stop := exampleContext()
	defer stop()

	examplePrint(rdd.Range(sc, 3, 8, 2))
	// Output: [3 4 5 6 7]
}

func ExampleTextFile() {
	dir, remove := exampleFolder(map[string]string{"a.txt": "fig\r\npear\r\n", "b.txt": "plum", "_notes": "skipped"})
	defer remove()
	sc, stop := exampleContext()
	defer stop()

	examplePrint(rdd.TextFile(sc, dir))
	examplePrint(rdd.TextFile(sc, filepath.Join(dir, "b*")))
	// Output:
	// [fig pear plum]
	// [plum]
}

func ExampleMinPartitions() {
	dir, remove := exampleFolder(map[string]string{"a.txt": "kiwi\npear\nplum\nlime\n"})
	defer remove()
	sc, stop := exampleContext()
	defer stop()

	examplePrint(rdd.Glom(rdd.TextFile(sc, dir, rdd.MinPartitions(4))))
	// Output: [[kiwi] [pear] [plum] [lime]]
}

func ExampleParseTextFile() {
	dir, remove := exampleFolder(map[string]string{"good.txt": "# weights\n12\n7\n", "bad.txt": "12\nseven\n"})
	defer remove()
	sc, stop := exampleContext()
	defer stop()

	parse := func(line string) (int, error) {
		if strings.HasPrefix(line, "#") {
			return 0, rdd.ErrSkip
		}
		return strconv.Atoi(line)
	}
	examplePrint(rdd.ParseTextFile(sc, filepath.Join(dir, "good.txt"), parse))

	_, err := rdd.ParseTextFile(sc, filepath.Join(dir, "bad.txt"), parse).Count(context.Background())
	_, where, _ := strings.Cut(err.Error(), dir)
	fmt.Println(where)
	// Output:
	// [12 7]
	// /bad.txt:2: strconv.Atoi: parsing "seven": invalid syntax
}

func ExampleWholeTextFiles() {
	dir, remove := exampleFolder(map[string]string{"a.txt": "fig\npear\n", "b.txt": "plum"})
	defer remove()
	sc, stop := exampleContext()
	defer stop()

	for _, file := range exampleMust(rdd.WholeTextFiles(sc, dir).Collect(context.Background())) {
		fmt.Printf("%s %q\n", filepath.Base(file.Key), file.Value)
	}
	// Output:
	// a.txt "fig\npear\n"
	// b.txt "plum"
}

func ExampleFromSource() {
	sc, stop := exampleContext()
	defer stop()

	quarters := rdd.FromSource(sc, rdd.Source[int, string]{
		Partitions: func(context.Context) ([]int, error) { return []int{2023, 2024}, nil },
		Read: func(_ *rdd.TaskContext, year int, emit func(string) bool) error {
			for quarter := 1; quarter <= 4; quarter++ {
				if !emit(fmt.Sprintf("%dQ%d", year, quarter)) {
					break
				}
			}
			return nil
		},
	})
	examplePrint(rdd.Glom(quarters))
	// Output: [[2023Q1 2023Q2 2023Q3 2023Q4] [2024Q1 2024Q2 2024Q3 2024Q4]]
}
