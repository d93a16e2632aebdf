package rdd_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/csvfile"
)

func examplePrintNames(dir string) {
	var names []string
	for _, entry := range exampleMust(os.ReadDir(dir)) {
		names = append(names, entry.Name())
	}
	fmt.Println(names)
}

func ExampleReadFiles() {
	dir, remove := exampleFolder(map[string]string{"sales.csv": "Fruit;Origin;Crates\r\nfig;Turkey;3\r\npear;Chile;1\r\n"})
	defer remove()
	sc, stop := exampleContext()
	defer stop()

	type Sale struct {
		Fruit  string
		Crates int
	}
	examplePrint(rdd.ReadFiles(sc, dir, csvfile.Reader[Sale]{}))
	// Output: [{fig 3} {pear 1}]
}

func ExampleMorePaths() {
	dir, remove := exampleFolder(map[string]string{"a.txt": "fig", "b.txt": "pear", "c.log": "plum"})
	defer remove()
	sc, stop := exampleContext()
	defer stop()

	examplePrint(rdd.TextFile(sc, filepath.Join(dir, "c.log"), rdd.MorePaths(filepath.Join(dir, "*.txt"))))
	// Output: [plum fig pear]
}

func ExampleEncoding() {
	dir, remove := exampleFolder(map[string]string{"old.txt": "p\xeache\n"})
	defer remove()
	sc, stop := exampleContext()
	defer stop()

	examplePrint(rdd.TextFile(sc, dir, rdd.Encoding("windows-1252")))
	// Output: [pêche]
}

func ExampleSkipBadRecords() {
	dir, remove := exampleFolder(map[string]string{"weights.txt": "12\nseven\n9\n"})
	defer remove()
	sc, stop := exampleContext()
	defer stop()

	skipped := rdd.NewCounter(sc, "bad weights")
	examplePrint(rdd.ParseTextFile(sc, dir, strconv.Atoi, rdd.SkipBadRecords(skipped)))
	fmt.Println(skipped.Value())
	// Output:
	// [12 9]
	// 1
}

func ExampleRDD_Save() {
	dir, remove := exampleFolder(nil)
	defer remove()
	sc, stop := exampleContext()
	defer stop()

	out := filepath.Join(dir, "sales")
	exampleCheck(exampleSales(sc).Save(context.Background(), out, csvfile.Writer{}))
	examplePrintNames(out)
	fmt.Printf("%s", exampleMust(os.ReadFile(filepath.Join(out, "part-00000.csv"))))
	// Output:
	// [_SUCCESS part-00000.csv part-00001.csv]
	// Key,Value
	// fig,3
	// pear,1
}

func ExampleCompress() {
	dir, remove := exampleFolder(nil)
	defer remove()
	sc, stop := exampleContext()
	defer stop()

	out := filepath.Join(dir, "numbers")
	exampleCheck(rdd.Range(sc, 0, 4, 2).Save(context.Background(), out, rdd.Text{}, rdd.Compress("zstd")))
	examplePrintNames(out)
	examplePrint(rdd.TextFile(sc, out))
	// Output:
	// [_SUCCESS part-00000.zst part-00001.zst]
	// [0 1 2 3]
}

func ExampleOverwrite() {
	dir, remove := exampleFolder(map[string]string{"a.txt": "fig\npear\n"})
	defer remove()
	sc, stop := exampleContext()
	defer stop()

	loud := rdd.Map(rdd.TextFile(sc, dir), strings.ToUpper)
	exampleCheck(loud.Save(context.Background(), dir, rdd.Text{}, rdd.Overwrite()))
	examplePrint(rdd.TextFile(sc, dir))
	// Output: [FIG PEAR]
}
