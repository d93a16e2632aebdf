package jobs

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/vonk/vonk/rdd"
)

var pageRank = Job{
	Name: "pagerank", Summary: "Rank the nodes of a graph, given as lines of two ids", Inputs: []string{"EDGES"}, Saves: true,
	Flags: func(flags *pflag.FlagSet) Body {
		iterations := count(flags, "iterations", 10, 0, "the number of rounds")
		return func(ctx context.Context, sc *rdd.Context, inputs []string, out Output) error {
			ranks := rankPages(sc, graph{inputs[0], int(*iterations)})
			return deliver(ctx, ranks, out, func() error {
				top, err := highestRanks(sc, ranks).Run(ctx)
				return cmp.Or(err, printPairs(out.Summary, top))
			})
		}
	},
}

type (
	graph struct {
		Path       string
		Iterations int
	}
	edge = rdd.Pair[int64, int64]
	rank = rdd.Pair[int64, float64]
)

var rankPages = rdd.Define("jobs.rankPages", func(sc *rdd.Context, g graph) rdd.RDD[rank] {
	edges := rdd.ParseTextFile(sc, g.Path, parseEdge)
	// Every node that appears gets a list of links, which may be empty. Every later dataset is
	// partitioned like links, so only the shares are ever shuffled.
	targets := rdd.Distinct(rdd.Values(edges))
	marked := rdd.Map(targets, func(node int64) rdd.Pair[int64, bool] { return rdd.KV(node, true) })
	links := rdd.MapValues(rdd.CoGroup(edges, marked), func(p rdd.Pair[[]int64, []bool]) []int64 { return p.Key }).Persist(rdd.MemoryAndDisk)

	ranks := rdd.MapValues(links, func([]int64) float64 { return 1 })
	for range g.Iterations {
		shares := rdd.FlatMapSeq(rdd.Join(links, ranks), shareRank)
		sums := rdd.ReduceByKey(shares, func(a, b float64) float64 { return a + b })
		ranks = rdd.MapValues(sums, func(sum float64) float64 { return 0.15 + 0.85*sum })
	}
	return ranks
})

// shareRank divides a node's rank among its links. It also gives the node itself a share of
// zero, so that a node that nobody links to stays in the result.
func shareRank(node rdd.Pair[int64, rdd.Pair[[]int64, float64]]) iter.Seq[rank] {
	links, own := node.Value.Key, node.Value.Value
	return func(yield func(rank) bool) {
		more := yield(rdd.KV(node.Key, 0.0))
		for i := 0; more && i < len(links); i++ {
			more = yield(rdd.KV(links[i], own/float64(len(links))))
		}
	}
}

var highestRanks = rdd.Define("jobs.highestRanks", func(_ *rdd.Context, ranks rdd.RDD[rank]) rdd.Job[[]rank] {
	return rdd.TakeOrdered(ranks, summaryLines, highestValueFirst)
})

func parseEdge(line string) (e edge, err error) {
	if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
		return e, rdd.ErrSkip
	}
	gap := max(strings.IndexAny(line, " \t"), 0)
	if e.Key, err = strconv.ParseInt(line[:gap], 10, 64); err == nil {
		e.Value, err = strconv.ParseInt(strings.TrimSpace(line[gap:]), 10, 64)
	}
	if err != nil {
		return e, fmt.Errorf("%.60q is not two whole numbers with spaces or a tab between them", line)
	}
	return e, nil
}
