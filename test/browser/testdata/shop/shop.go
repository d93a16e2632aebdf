// Shop gives the pages something of everything to show. It runs three jobs, of which
// the last fails, unless its first argument is "idle". Then it follows a command for each further argument,
// and for each line of its standard input.
package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"iter"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/csvfile"
)

type (
	order   = rdd.Pair[int64, int64]
	revenue = rdd.Pair[string, int64]
)

func add(a, b int64) int64 { return a + b }

// work makes a partition take as long as its records would.
func work[T any](r rdd.RDD[T], each time.Duration) rdd.RDD[T] {
	return rdd.MapPartitions(r, func(_ *rdd.TaskContext, records iter.Seq[T], emit func(T) bool) error {
		var owed time.Duration
		for record := range records {
			if owed += each; !emit(record) {
				break
			}
		}
		time.Sleep(owed)
		return nil
	})
}

// One customer has placed half of the orders.
var orders = rdd.Define("orders", func(sc *rdd.Context, large rdd.Counter) rdd.RDD[order] {
	return rdd.TryMap(work(rdd.Range(sc, 0, 120_000, 12), 8*time.Microsecond), func(tc *rdd.TaskContext, n int64) (order, error) {
		if n%100 == 99 {
			large.Add(tc, 1)
		}
		return rdd.KV(n%2*(n%997), n%100), nil
	}).Cache()
})

var byCountry = rdd.Define("by-country", func(sc *rdd.Context, orders rdd.RDD[order]) rdd.RDD[revenue] {
	customers := rdd.Map(rdd.Range(sc, 0, 1000, 4), func(id int64) rdd.Pair[int64, string] { return rdd.KV(id, fmt.Sprint("country ", id%20)) })
	joined := work(rdd.Values(rdd.Join(work(customers, 200*time.Microsecond), orders, rdd.Partitions(12))), 8*time.Microsecond)
	return rdd.ReduceByKey(joined, add, rdd.Partitions(4))
})

var invoices = rdd.Define("invoices", func(_ *rdd.Context, orders rdd.RDD[order]) rdd.RDD[int64] {
	return rdd.Map(rdd.ReduceByKey(orders, add, rdd.Partitions(4)), invoice)
})

func invoice(o order) int64 {
	if o.Key == 13 {
		fmt.Println("looking up", os.Getenv("SHOP_TEXT"))
		panic("customer 13 has no address: " + os.Getenv("SHOP_TEXT"))
	}
	return o.Value
}

var numbers = rdd.Define("numbers", func(sc *rdd.Context, n int) rdd.RDD[int64] { return rdd.Range(sc, 0, int64(n), n) })

// gate holds the last of four tasks, once it has read Records, until there is a file at Path.
type gate struct {
	Path    string
	Records int64
}

var gated = rdd.Define("gated", func(sc *rdd.Context, g gate) rdd.RDD[int64] {
	held := rdd.Map(rdd.Range(sc, 0, g.Records, 1), func(n int64) int64 {
		for _, err := os.Stat(g.Path); n == g.Records-1 && err != nil; _, err = os.Stat(g.Path) {
			time.Sleep(20 * time.Millisecond)
		}
		return n
	})
	return rdd.Range(sc, 0, 300, 3).Union(held)
})

func main() {
	rdd.Main(func(ctx context.Context, sc *rdd.Context) (err error) {
		ctx = rdd.InGroup(ctx, os.Getenv("SHOP_TEXT"))
		large := rdd.NewCounter(sc, "large orders "+os.Getenv("SHOP_TEXT"))
		all := orders(sc, large)
		totals := byCountry(sc, all)
		if len(os.Args) == 1 {
			if _, err := totals.Collect(ctx); err != nil {
				return err
			}
			if _, err := totals.Count(ctx); err != nil {
				return err
			}
			_, err := invoices(sc, all).Count(ctx)
			fmt.Println("failed:", err != nil)
		}
		var arguments strings.Builder
		for _, command := range os.Args[min(2, len(os.Args)):] {
			fmt.Fprintln(&arguments, command)
		}
		for input := bufio.NewScanner(io.MultiReader(strings.NewReader(arguments.String()), os.Stdin)); err == nil && input.Scan(); {
			var n int64
			switch command, argument, _ := strings.Cut(input.Text(), " "); command {
			case "crash":
				os.Exit(3)
			case "crash-once":
				if os.Mkdir(argument, 0o700) == nil {
					os.Exit(3)
				}
			case "count":
				tasks, _ := strconv.Atoi(argument)
				n, err = numbers(sc, tasks).Count(ctx)
			case "hot":
				n, err = gated(sc, gate{argument, 50_000}).Count(ctx)
			case "stuck":
				n, err = gated(sc, gate{argument, 9}).Count(ctx)
			case "csv":
				n, err = rdd.ReadFiles(sc, argument, csvfile.Reader[struct{ Item string }]{}).Count(ctx)
			case "cache":
				n, err = totals.Cache().Count(ctx)
			default:
				n, err = totals.Count(ctx)
			}
			fmt.Println("counted", n)
		}
		runtime.KeepAlive(all) // and so cached
		return err
	})
}
