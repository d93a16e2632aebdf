package rdd_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vonk/vonk/rdd"
)

// Most examples build their RDDs directly, which only local[N] allows. A program
// for any other master builds them inside rdd.Define.
func exampleContext() (sc *rdd.Context, stop func()) {
	sc = exampleMust(rdd.NewContext(rdd.Master("local[2]")))
	return sc, func() { exampleCheck(sc.Stop()) }
}

func exampleCheck(err error) {
	if err != nil {
		panic(err)
	}
}

func exampleMust[T any](value T, err error) T {
	exampleCheck(err)
	return value
}

func examplePrint[T any](r rdd.RDD[T]) {
	fmt.Println(exampleMust(r.Collect(context.Background())))
}

// examplePrintSorted is for results in no promised order. It prints a record to a line.
func examplePrintSorted[T any](r rdd.RDD[T]) {
	var lines []string
	for _, record := range exampleMust(r.Collect(context.Background())) {
		lines = append(lines, fmt.Sprint(record))
	}
	slices.Sort(lines)
	fmt.Println(strings.Join(lines, "\n"))
}

// exampleFolder makes a folder with these files and their texts.
func exampleFolder(files map[string]string) (dir string, remove func()) {
	dir = exampleMust(os.MkdirTemp("", "vonk-example"))
	for name, text := range files {
		path := filepath.Join(dir, name)
		exampleCheck(os.MkdirAll(filepath.Dir(path), 0o700))
		exampleCheck(os.WriteFile(path, []byte(text), 0o600))
	}
	return dir, func() { exampleCheck(os.RemoveAll(dir)) }
}

// exampleSales is {fig 3} {pear 1} in one partition, and {fig 4} {plum 2} {fig 5} in another.
func exampleSales(sc *rdd.Context) rdd.RDD[rdd.Pair[string, int]] {
	return rdd.Parallelize(sc, []rdd.Pair[string, int]{
		rdd.KV("fig", 3), rdd.KV("pear", 1), rdd.KV("fig", 4), rdd.KV("plum", 2), rdd.KV("fig", 5),
	}, 2)
}

func ExampleNewContext() {
	sc, err := rdd.NewContext(rdd.Master("local[2]"), rdd.AppName("orchard"), rdd.Set("default.parallelism", "3"))
	if err != nil {
		panic(err)
	}
	numbers := rdd.Range(sc, 0, 10, 0)
	fmt.Println(numbers.NumPartitions(context.Background()))
	fmt.Println(sc.Stop())
	// Output:
	// 3 <nil>
	// <nil>
}

func ExampleRun() {
	err := rdd.Run(func(ctx context.Context, sc *rdd.Context) error {
		n, err := rdd.Range(sc, 0, 10, 2).Count(ctx)
		fmt.Println(n)
		return err
	}, rdd.Master("local[2]"))
	fmt.Println(err)
	// Output:
	// 10
	// <nil>
}

func ExampleContext_Stop() {
	sc := exampleMust(rdd.NewContext(rdd.Master("local[2]")))
	numbers := rdd.Range(sc, 0, 10, 2)
	exampleCheck(sc.Stop())

	_, err := numbers.Count(context.Background())
	fmt.Println(errors.Is(err, rdd.ErrStopped))
	// Output: true
}

func ExampleContext_StopWithError() {
	dir, remove := exampleFolder(nil)
	defer remove()
	log := filepath.Join(dir, "events")
	sc := exampleMust(rdd.NewContext(rdd.Master("local[2]"), rdd.Set("eventLog.file", log)))
	exampleCheck(sc.StopWithError(errors.New("the totals do not add up")))

	_, end, _ := strings.Cut(string(exampleMust(os.ReadFile(log))), `"outcome":`)
	fmt.Print(end)
	// Output: "failed","error":"the totals do not add up"}
}

func ExampleContext_DefaultParallelism() {
	sc := exampleMust(rdd.NewContext(rdd.Master("local[2]")))
	fmt.Println(sc.DefaultParallelism())
	exampleCheck(sc.Stop())
	// Output: 2
}

func ExampleContext_File() {
	dir, remove := exampleFolder(map[string]string{"stopwords.txt": "a an the"})
	defer remove()
	sc := exampleMust(rdd.NewContext(rdd.Master("local[2]"), rdd.Set("files", filepath.Join(dir, "stopwords.txt"))))

	path := exampleMust(sc.File("stopwords.txt"))
	fmt.Printf("%s\n", exampleMust(os.ReadFile(path)))
	exampleCheck(sc.Stop())
	// Output: a an the
}
