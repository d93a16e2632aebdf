package jobs

import (
	"context"
	"fmt"
	"iter"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/pflag"

	"github.com/vonk/vonk/rdd"
)

var kMeans = Job{
	Name: "kmeans", Summary: "Cluster points, given as lines of numbers", Inputs: []string{"POINTS"}, Saves: true,
	Flags: func(flags *pflag.FlagSet) Body {
		k := count(flags, "k", 8, 1, "the number of clusters")
		iterations := count(flags, "iterations", 10, 0, "the number of rounds")
		return func(ctx context.Context, sc *rdd.Context, inputs []string, out Output) error {
			centres, err := cluster(ctx, sc, inputs[0], int(*k), int(*iterations))
			if err != nil {
				return err
			}
			lines := make([]string, len(centres))
			for i, centre := range centres {
				lines[i] = fmt.Sprint(i, "\t", strings.Trim(fmt.Sprint(centre), "[]"))
			}
			if out.Dir != "" {
				return oneFile(sc, lines).SaveAsTextFile(ctx, out.Dir)
			}
			return printLines(out.Summary, lines)
		}
	},
}

type point = []float64

func cluster(ctx context.Context, sc *rdd.Context, path string, k, iterations int) ([]point, error) {
	first, err := readPoints(sc, pointFile{Path: path}).Take(ctx, 1)
	if err != nil {
		return nil, err
	} else if len(first) == 0 {
		return nil, fmt.Errorf("%s has no points", path)
	}
	points := readPoints(sc, pointFile{path, len(first[0])}).Persist(rdd.MemoryAndDisk)
	// This fills the cache, and finds a bad line even if no round follows.
	if _, err := points.Count(ctx); err != nil {
		return nil, err
	}
	centres, err := points.Take(ctx, k)
	if err == nil && len(centres) < k {
		err = fmt.Errorf("%s has %d points, fewer than the %d clusters", path, len(centres), k)
	}
	for i := 0; err == nil && i < iterations; i++ {
		var moved []rdd.Pair[int, point]
		moved, err = moveCentres(sc, round{points, centres}).Collect(ctx)
		for _, centre := range moved {
			centres[centre.Key] = centre.Value
		}
	}
	return centres, err
}

type pointFile struct {
	Path string
	// Dimensions is zero if a point may have any number of coordinates.
	Dimensions int
}

var readPoints = rdd.Define("jobs.readPoints", func(sc *rdd.Context, f pointFile) rdd.RDD[point] {
	return rdd.ParseTextFile(sc, f.Path, func(line string) (point, error) {
		p := make(point, 0, f.Dimensions)
		for field := range strings.SplitSeq(strings.ReplaceAll(line, "\t", " "), " ") {
			if field == "" {
				continue
			}
			x, err := strconv.ParseFloat(field, 64)
			if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
				return nil, fmt.Errorf("%.40q is not a number: use a decimal point, and spaces or tabs between numbers", field)
			}
			p = append(p, x)
		}
		if len(p) == 0 {
			return nil, rdd.ErrSkip
		} else if f.Dimensions > 0 && len(p) != f.Dimensions {
			return nil, fmt.Errorf("the point has %s, and the first point has %d", english.Plural(len(p), "number", ""), f.Dimensions)
		}
		return p, nil
	})
})

type (
	round struct {
		Points  rdd.RDD[point]
		Centres []point
	}
	total struct {
		Sum   point
		Count float64
	}
)

func (t total) add(other total) total {
	for d, x := range other.Sum {
		t.Sum[d] += x
	}
	return total{t.Sum, t.Count + other.Count}
}

// moveCentres returns the mean of each cluster that has a point.
var moveCentres = rdd.Define("jobs.moveCentres", func(_ *rdd.Context, r round) rdd.RDD[rdd.Pair[int, point]] {
	totals := rdd.MapPartitions(r.Points, func(_ *rdd.TaskContext, points iter.Seq[point], emit func(rdd.Pair[int, total]) bool) error {
		totals := make([]total, len(r.Centres))
		for p := range points {
			t := &totals[nearest(r.Centres, p)]
			if t.Sum == nil {
				t.Sum = make(point, len(p))
			}
			*t = t.add(total{p, 1})
		}
		for i, t := range totals {
			if t.Count > 0 {
				emit(rdd.KV(i, t))
			}
		}
		return nil
	})
	return rdd.MapValues(rdd.ReduceByKey(totals, total.add), func(t total) point {
		for d := range t.Sum {
			t.Sum[d] /= t.Count
		}
		return t.Sum
	})
})

// nearest returns the index of the centre that is closest to p. It compares distances by their
// bits, which sort the same way because no distance is negative. With integers the compiler
// can pick the smaller without a branch, which the processor would often mispredict.
func nearest(centres []point, p point) (best int) {
	least := math.Float64bits(math.Inf(1))
	for i, centre := range centres {
		centre = centre[:len(p)]
		var distance float64
		for d, x := range p {
			gap := x - centre[d]
			distance += gap * gap
		}
		if bits := math.Float64bits(distance); bits < least {
			best, least = i, bits
		}
	}
	return best
}

var oneFile = rdd.Define("jobs.oneFile", func(sc *rdd.Context, lines []string) rdd.RDD[string] {
	return rdd.Parallelize(sc, lines, 1)
})
