// Supervised is a user's program for the tests of cluster deploy mode. Its first argument is a folder in which the
// driver leaves marks, and waits for the test.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/vonk/vonk/rdd"
)

const (
	rounds          = 40
	checkpointEvery = 5
	keys            = 50
)

var gates, attempt = os.Args[1], os.Getenv("VONK_ATTEMPT")

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func note(name, line string) {
	file, err := os.OpenFile(filepath.Join(gates, name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	check(err)
	_, err = fmt.Fprintln(file, line)
	check(errors.Join(err, file.Close()))
}

// pass leaves a mark, and waits for as long as the test holds the gate.
func pass(gate string) {
	note("at-"+gate, strconv.Itoa(os.Getpid()))
	for {
		if _, err := os.Stat(filepath.Join(gates, "hold-"+gate)); err != nil {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
}

type cell = rdd.Pair[int64, int64]

var start = rdd.Define("start", func(sc *rdd.Context, n int64) rdd.RDD[cell] {
	return rdd.Map(rdd.Range(sc, 0, n, 2), func(i int64) cell { return rdd.KV(i, i) })
})

type round struct {
	Number int
	Cells  rdd.RDD[cell]
}

// step notes each time that it is computed, by the one record with the key 0.
var step = rdd.Define("step", func(_ *rdd.Context, r round) rdd.RDD[cell] {
	spread := rdd.FlatMap(r.Cells, func(c cell) []cell {
		if c.Key == 0 {
			note("computed", strconv.Itoa(r.Number))
		}
		return []cell{c, rdd.KV((c.Key*7+int64(r.Number))%keys, c.Value*31%1_000_003)}
	})
	cells := rdd.ReduceByKey(spread, func(a, b int64) int64 { return (a + b) % 1_000_003 }, rdd.Partitions(2))
	if r.Number%checkpointEvery == 0 {
		return cells.Checkpoint(filepath.Join(gates, "checkpoints"))
	}
	return cells
})

func iterate(ctx context.Context, sc *rdd.Context) error {
	cells := start(sc, keys)
	for number := 1; number <= rounds; number++ {
		cells = step(sc, round{number, cells})
		if _, err := cells.Count(ctx); err != nil {
			return err
		}
		pass(fmt.Sprint("round-", number))
	}
	result, err := cells.Collect(ctx)
	fmt.Println("answer:", result)
	return err
}

var signed = rdd.Define("signed", func(sc *rdd.Context, attempt string) rdd.RDD[string] {
	return rdd.Map(rdd.Range(sc, 0, 1, 1), func(int64) string {
		pass("task-" + attempt)
		return "by attempt " + attempt
	})
})

func main() {
	var options []rdd.Option
	if os.Getenv("OWN_TASKS") == "true" {
		options = append(options, rdd.Master("local[1]"))
	}
	rdd.Main(func(ctx context.Context, sc *rdd.Context) error {
		fmt.Println("attempt", attempt, "of", os.Getenv("VONK_SUBMISSION"), os.Getenv("COLOUR"))
		note("driver-"+attempt, strconv.Itoa(os.Getpid()))
		pass("start-" + attempt)
		switch mode := os.Args[2]; mode {
		case "iterate":
			return iterate(ctx, sc)
		case "save":
			err := signed(sc, attempt).SaveAsTextFile(ctx, os.Args[3])
			note("saved-"+attempt, fmt.Sprint(err))
			return err
		case "fail":
			return errors.New("the totals do not add up")
		default:
			lines, err := signed(sc, attempt).Collect(ctx)
			fmt.Println(lines)
			return err
		}
	}, options...)
}
