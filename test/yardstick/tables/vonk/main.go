// Command vonk runs the queries in ../queries, written as a user of package rdd would write them.
//
//	vonk QUERY DATA OUT
//
// It reads the tables in the folder DATA, and saves the query's rows in the new folder OUT.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/parquetfile"
)

// query reads the tables in the folder data, and saves its rows in the folder out.
type query func(ctx context.Context, sc *rdd.Context, data, out string) error

var queries = map[string]query{
	"summary":  asText(summary),
	"revenue":  fromJob(revenue, func(r sales) []string { return []string{line(r.Amount, r.Count)} }),
	"slice":    asText(slice),
	"backlog":  fromJob(backlog, backlogLines),
	"pairs":    asText(pairs),
	"sessions": fromJob(sessions, func(v visits) []string { return []string{line(v.Sessions, v.Visitors)} }),
	"ingest": func(ctx context.Context, sc *rdd.Context, data, out string) error {
		return ingest(sc, data).Save(ctx, out, parquetfile.Writer{})
	},
}

func main() {
	rdd.Main(func(ctx context.Context, sc *rdd.Context) error {
		if len(os.Args) != 4 || queries[os.Args[1]] == nil {
			return errors.New("the arguments are QUERY DATA OUT, and QUERY is summary, revenue, slice, backlog, pairs, sessions or ingest")
		}
		return queries[os.Args[1]](ctx, sc, os.Args[2], os.Args[3])
	})
}

func asText[T any](rows func(*rdd.Context, string) rdd.RDD[T]) query {
	return func(ctx context.Context, sc *rdd.Context, data, out string) error {
		return rows(sc, data).SaveAsTextFile(ctx, out)
	}
}

// fromJob is for a query whose result comes to the driver.
func fromJob[R any](job func(*rdd.Context, string) rdd.Job[R], lines func(R) []string) query {
	return func(ctx context.Context, sc *rdd.Context, data, out string) error {
		result, err := job(sc, data).Run(ctx)
		if err != nil {
			return err
		}
		return onePartition(sc, lines(result)).SaveAsTextFile(ctx, out)
	}
}

var onePartition = rdd.Define("one-partition", func(sc *rdd.Context, lines []string) rdd.RDD[string] {
	return rdd.Parallelize(sc, lines, 1)
})

func table[T any](sc *rdd.Context, data, name string, opts ...rdd.ReadOption) rdd.RDD[T] {
	return rdd.ReadFiles(sc, filepath.Join(data, name+".parquet"), parquetfile.Reader[T]{}, opts...)
}

func day(year int, month time.Month, day int) time.Time {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}

// line puts tabs between cells.
func line(cells ...any) string {
	text := fmt.Sprint(cells[0])
	for _, cell := range cells[1:] {
		text += "\t" + fmt.Sprint(cell)
	}
	return text
}
