// Probe is a user's program with one mode for each thing that the tests watch.
package main

import (
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/vonk/vonk/rdd"
	_ "github.com/vonk/vonk/rdd/s3"
)

var (
	gates    = flag.String("gates", "", "the folder of the gates at which tasks wait")
	ballast  = flag.Bool("ballast", false, "shuffle enough besides the words for map output to need files")
	linger   = flag.Bool("linger", false, "keep the application alive after its job, at the gate end")
	greeting = flag.String("greeting", "", "something for executors to repeat")
)

// pass leaves the process's id at a gate, and waits until the test opens it.
func pass(gate string) {
	if *gates == "" {
		return
	}
	path := filepath.Join(*gates, gate)
	check(os.WriteFile(fmt.Sprint(path, "-", os.Getpid()), nil, 0o600))
	for _, err := os.Stat(path); err != nil; _, err = os.Stat(path) {
		time.Sleep(10 * time.Millisecond)
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

var wordCount = rdd.Define("word-count", func(sc *rdd.Context, path string) rdd.RDD[string] {
	words := rdd.FlatMap(rdd.TextFile(sc, path, rdd.MinPartitions(6)), func(line string) []string {
		pass("map")
		if *ballast {
			noise := make([]byte, 8<<10)
			rand.Read(noise)
			return append(strings.Fields(line), string(noise))
		}
		return strings.Fields(line)
	})
	ones := rdd.Map(words, func(word string) rdd.Pair[string, int] { return rdd.KV(word, 1) })
	counts := rdd.ReduceByKey(ones, func(a, b int) int { return a + b }, rdd.Partitions(6))
	counts = counts.Filter(func(count rdd.Pair[string, int]) bool { return len(count.Key) < 100 })
	return rdd.Map(counts, func(count rdd.Pair[string, int]) string {
		pass("reduce")
		return fmt.Sprint(count.Key, " ", count.Value)
	})
})

// inTask has one task do something, and return what it saw.
var inTask = rdd.Define("in-task", func(sc *rdd.Context, args []string) rdd.RDD[string] {
	return rdd.Map(rdd.Range(sc, 0, 1, 1), func(int64) string {
		switch args[0] {
		case "greet":
			fmt.Println("printed by a task")
			return *greeting
		case "getenv":
			return os.ExpandEnv(args[1])
		case "read":
			path, err := sc.File(args[1])
			check(err)
			content, err := os.ReadFile(path)
			check(err)
			return string(content)
		case "rant":
			panic("a long story: " + strings.Repeat("and then ", 100_000))
		case "exit":
			fmt.Println("giving up on this process")
			os.Exit(7)
		case "crash":
			go panic("out of reach of any recover")
			select {}
		}
		panic("unknown mode " + args[0])
	})
})

var echo = rdd.Define("echo", func(sc *rdd.Context, text string) rdd.RDD[string] {
	return rdd.Map(rdd.Range(sc, 0, 2, 2), func(int64) string { return text })
})

// chain has a task too large for the smallest rpc.message.maxSize.
var chain = rdd.Define("chain", func(sc *rdd.Context, steps int) rdd.RDD[string] {
	r := echo(sc, "through")
	for range steps {
		r = r.Filter(func(string) bool { return true })
	}
	return r
})

func main() {
	flag.Parse()
	rdd.Main(func(ctx context.Context, sc *rdd.Context) error {
		lines, err := run(ctx, sc, flag.Args())
		if *linger {
			pass("end")
		}
		slices.Sort(lines)
		for _, line := range lines {
			fmt.Println(line)
		}
		return err
	})
}

func run(ctx context.Context, sc *rdd.Context, args []string) ([]string, error) {
	switch args[0] {
	case "count":
		return wordCount(sc, args[1]).Collect(ctx)
	case "save":
		return nil, wordCount(sc, args[1]).SaveAsTextFile(ctx, args[2])
	case "chain":
		return chain(sc, 20_000).Collect(ctx)
	case "echo":
		text := strings.Repeat("0123456789abcdef", 4<<20/16)
		copies, err := echo(sc, text).Collect(ctx)
		return []string{fmt.Sprint("intact: ", slices.Equal(copies, []string{text, text}))}, err
	}
	return inTask(sc, args).Collect(ctx)
}
