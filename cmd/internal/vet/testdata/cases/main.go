package main

import (
	"context"
	"flag"
	"maps"
	"math/rand"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/vonk/vonk/cmd/internal/vet/testdata/lib"
	"github.com/vonk/vonk/rdd"
)

var _ = rdd.Define("inputs", func(sc *rdd.Context, _ int) int {
	time.Now()       // want the clock
	rand.Int()       // want random numbers
	os.Hostname()    // want host name
	os.Getpid()      // want process id
	os.Getwd()       // want working folder
	runtime.NumCPU() // want CPUs
	os.ReadFile("x") // want files
	lib.Home()
	time.Now() //vonk:ignore only logged
	rand.New(rand.NewSource(1)).Int()
	path, _ := sc.File("x")
	os.Open(path)
	lib.Load(path)
	rdd.OnDriver(sc, func() (time.Time, error) { return time.Now(), nil })
	rdd.Range(sc, 0, 1, 1).Count(context.Background()) // want action Count
	return 0
})

var _ = rdd.Define("order", order)

func order(_ *rdd.Context, m map[string]int) (keys []string) {
	for k := range m { // want order of a map
		keys = append(keys, k)
	}
	_ = slices.Collect(maps.Keys(m)) // want order of a map
	_ = slices.Sorted(maps.Keys(m))
	sorted, total, other := []string{}, 0, map[string]int{}
	for k, v := range m {
		sorted = append(sorted, k)
		total += v
		other[k] = v
	}
	slices.Sort(sorted)
	return keys
}

var early, late, hits int64

var size = flag.Int64("size", 1, "")

var _ = rdd.Define("tasks", func(sc *rdd.Context, _ int) rdd.RDD[int64] {
	r := rdd.Range(sc, early, late, 1) // want reads late
	seen := 0
	stamp := func(int64) int64 { return time.Now().Unix() }
	return rdd.Map(rdd.Map(r.Filter(lib.Over), stamp), func(n int64) int64 {
		seen++ // want writes seen
		hits++ // want writes hits
		n++
		return n + *size // want flag.Parse
	})
})

func setUp() { early = 1 }

func main() {
	setUp()
	rdd.Init()
	late = 2
	rdd.Main(func(context.Context, *rdd.Context) error {
		flag.Parse()
		lib.Limit = 3
		rdd.Define("inner", func(*rdd.Context, int) int { return 0 }) // want package level
		return nil
	})
}
