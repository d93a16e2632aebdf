package rdd_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/csvfile"
)

func ExampleWhere() {
	dir, remove := exampleFolder(map[string]string{
		"day=2024-01-30/a.csv": "fruit,crates\nfig,3\n",
		"day=2024-01-31/a.csv": "fruit,crates\npear,1\nplum,12\n",
	})
	defer remove()
	sc, stop := exampleContext()
	defer stop()

	type Sale struct {
		Fruit  string
		Crates int
	}
	examplePrint(rdd.ReadFiles(sc, dir, csvfile.Reader[Sale]{}, rdd.Where("day", "=", "2024-01-31"), rdd.Where("crates", ">", 2)))
	// Output: [{plum 12}]
}

func ExampleFileNameColumn() {
	dir, remove := exampleFolder(map[string]string{"north.csv": "crates\n3\n", "south.csv": "crates\n1\n"})
	defer remove()
	sc, stop := exampleContext()
	defer stop()

	type Sale struct {
		File   string
		Crates int
	}
	sales := rdd.ReadFiles(sc, dir, csvfile.Reader[Sale]{}, rdd.FileNameColumn("file"))
	examplePrint(rdd.Map(sales, func(s Sale) string { return fmt.Sprint(filepath.Base(s.File), ":", s.Crates) }))
	// Output: [north.csv:3 south.csv:1]
}

func ExampleQuarantine() {
	dir, remove := exampleFolder(map[string]string{"weights.txt": "12\nseven\n9\n"})
	defer remove()
	sc, stop := exampleContext()
	defer stop()

	bad := filepath.Join(dir, "bad")
	examplePrint(rdd.ParseTextFile(sc, dir, strconv.Atoi, rdd.Quarantine(bad)))
	examplePrint(rdd.Map(rdd.TextFile(sc, bad), func(entry string) string { return entry[strings.Index(entry, `"line"`):] }))
	// Output:
	// [12 9]
	// ["line":2,"byte":3,"reason":"strconv.Atoi: parsing \"seven\": invalid syntax","text":"seven"}]
}

func ExampleSkipDamagedFiles() {
	dir, remove := exampleFolder(map[string]string{"a.txt": "fig", "b.txt.gz": "\x1f\x8b cut off"})
	defer remove()
	sc, stop := exampleContext()
	defer stop()

	damaged := rdd.NewCounter(sc, "damaged files")
	examplePrint(rdd.TextFile(sc, dir, rdd.SkipDamagedFiles(damaged)))
	fmt.Println(damaged.Value())
	// Output:
	// [fig]
	// 1
}

func ExamplePartitionedBy() {
	dir, remove := exampleFolder(nil)
	defer remove()
	sc, stop := exampleContext()
	defer stop()

	type Sale struct {
		Fruit  string
		Crates int
	}
	table := filepath.Join(dir, "sales")
	sales := rdd.Parallelize(sc, []Sale{{"fig", 3}, {"pear", 1}, {"fig", 2}}, 1)
	exampleCheck(sales.Save(context.Background(), table, csvfile.Writer{}, rdd.PartitionedBy("fruit")))
	examplePrintNames(table)
	examplePrint(rdd.TextFile(sc, filepath.Join(table, "fruit=fig")))
	// Output:
	// [_SUCCESS fruit=fig fruit=pear]
	// [Crates 3 2]
}

func ExampleAppend() {
	dir, remove := exampleFolder(map[string]string{"a.txt": "fig\n"})
	defer remove()
	sc, stop := exampleContext()
	defer stop()

	exampleCheck(rdd.Parallelize(sc, []string{"pear"}, 1).Save(context.Background(), dir, rdd.Text{}, rdd.Append()))
	examplePrint(rdd.TextFile(sc, dir))
	// Output: [fig pear]
}

func ExampleReplacePartitions() {
	table, remove := exampleFolder(map[string]string{"fruit=fig/a.csv": "Crates\n3\n", "fruit=pear/a.csv": "Crates\n1\n"})
	defer remove()
	sc, stop := exampleContext()
	defer stop()

	type Sale struct {
		Fruit  string
		Crates int
	}
	corrected := rdd.Parallelize(sc, []Sale{{"pear", 7}}, 1)
	exampleCheck(corrected.Save(context.Background(), table, csvfile.Writer{}, rdd.PartitionedBy("fruit"), rdd.ReplacePartitions()))
	examplePrint(rdd.ReadFiles(sc, table, csvfile.Reader[Sale]{}))
	// Output: [{fig 3} {pear 7}]
}
