package jobs

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/vonk/vonk/rdd"
)

var join = Job{
	Name: "join", Summary: "Join two tab-separated files on their first field", Inputs: []string{"LEFT", "RIGHT"}, Saves: true,
	Flags: noFlags(func(ctx context.Context, sc *rdd.Context, inputs []string, out Output) error {
		joined := joinFiles(sc, [2]string(inputs))
		return deliver(ctx, joined, out, func() error {
			rows, err := joined.Count(ctx)
			if err == nil {
				_, err = fmt.Fprintf(out.Summary, "rows\t%d\n", rows)
			}
			return err
		})
	}),
}

type keyedLine = rdd.Pair[string, string]

var joinFiles = rdd.Define("jobs.joinFiles", func(sc *rdd.Context, paths [2]string) rdd.RDD[rdd.Pair[string, keyedLine]] {
	return rdd.Join(rdd.ParseTextFile(sc, paths[0], parseKeyed), rdd.ParseTextFile(sc, paths[1], parseKeyed))
})

func parseKeyed(line string) (keyedLine, error) {
	key, rest, ok := strings.Cut(line, "\t")
	switch {
	case key == "" && strings.TrimSpace(rest) == "", !ok && strings.TrimSpace(key) == "":
		return keyedLine{}, rdd.ErrSkip
	case !ok:
		return keyedLine{}, errors.New("there is no tab after the key")
	}
	return rdd.KV(key, rest), nil
}
