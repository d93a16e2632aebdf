// Package approx estimates distinct counts and quantiles, in one pass and in bounded memory.
//
//	users := approx.CountDistinctByKey(userOfEachPage)
//	p95 := approx.QuantilesByKey(latencyOfEachPage, []float64{0.95})
//
// A result depends only on which records there are. So it is the same on every master, for any
// order and partitioning of the input, and after any spill or fault.
package approx

import (
	"iter"
	"slices"

	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/internal/extension"
)

// CountDistinct estimates how many different records there are. Records are compared as
// keys are. A count of up to 1,024 is exact. A larger count comes from a HyperLogLog sketch of 16 KiB, with a
// standard error of 0.81%, so it is within 2.5% about 997 times in 1,000.
func CountDistinct[T comparable](r rdd.RDD[T]) rdd.Job[int64] {
	const op = "approx.CountDistinct"
	values := rdd.Map(r, func(record T) rdd.Pair[whole, T] { return rdd.Pair[whole, T]{Value: record} })
	extension.Name(&values, op)
	return onlyCount(op, countDistinct(op, values, inOnePartition))
}

// CountDistinctByKey is CountDistinct for the values of each key. A key with few values takes
// 8 bytes for each different value.
func CountDistinctByKey[K, V comparable](r rdd.RDD[rdd.Pair[K, V]], opts ...rdd.ShuffleOption) rdd.RDD[rdd.Pair[K, int64]] {
	return countDistinct("approx.CountDistinctByKey", r, opts)
}

func countDistinct[K, V comparable](op string, r rdd.RDD[rdd.Pair[K, V]], opts []rdd.ShuffleOption) rdd.RDD[rdd.Pair[K, int64]] {
	hash, err := codec.HashFor[V]()
	// Each task hashes through one variable, since the address of each record would cost an allocation.
	hashes := rdd.MapPartitions(r, func(_ *rdd.TaskContext, pairs iter.Seq[rdd.Pair[K, V]], emit func(rdd.Pair[K, uint64]) bool) error {
		value := new(V)
		pairs(func(p rdd.Pair[K, V]) bool {
			*value = p.Value
			return emit(rdd.KV(p.Key, hash(value)))
		})
		return nil
	})
	d := extension.Name(&hashes, op)
	d.KeepsKeys = true
	d.Check(err)
	return summarize(op, hashes, distinct.add, distinct.merge, distinct.count, opts)
}

// Quantiles estimates a quantile of the records for each fraction, from 0 to 1. The true
// quantile is the least record that at least that fraction of the records do not exceed, as in
// SQL's percentile_disc. An estimate is within 1% of that record's value. It is exact for 0 and 1,
// and if no other value lies within about 2% of it.
//
// The sketch is a DDSketch, which takes at most 4 KiB for each factor of ten that the records span,
// and grows no further with their number. A NaN fails the job. So does an empty input, with rdd.ErrEmpty.
func Quantiles[T rdd.Number](r rdd.RDD[T], fractions ...float64) rdd.Job[[]float64] {
	const op = "approx.Quantiles"
	values := rdd.Map(r, func(record T) rdd.Pair[whole, float64] { return rdd.Pair[whole, float64]{Value: float64(record)} })
	extension.Name(&values, op)
	return onlyQuantiles(op, values, fractions)
}

// QuantilesByKey is Quantiles for the values of each key.
func QuantilesByKey[K comparable, V rdd.Number](r rdd.RDD[rdd.Pair[K, V]], fractions []float64, opts ...rdd.ShuffleOption) rdd.RDD[rdd.Pair[K, []float64]] {
	const op = "approx.QuantilesByKey"
	values := rdd.MapValues(r, func(v V) float64 { return float64(v) })
	extension.Name(&values, op)
	return quantiles(op, values, fractions, opts)
}

func quantiles[K comparable](op string, r rdd.RDD[rdd.Pair[K, float64]], fractions []float64, opts []rdd.ShuffleOption) rdd.RDD[rdd.Pair[K, []float64]] {
	fractions = slices.Clone(fractions)
	result := summarize(op, r, histogram.add, histogram.merge, func(h histogram) []float64 { return h.quantiles(fractions) }, opts)
	extension.Name(&result, op).Check(checkFractions(fractions))
	return result
}

// summarize adds the values of each key to a sketch S, whose zero value is empty.
func summarize[K comparable, V, S, R any](op string, r rdd.RDD[rdd.Pair[K, V]], add func(S, V) S, merge func(S, S) S, result func(S) R, opts []rdd.ShuffleOption) rdd.RDD[rdd.Pair[K, R]] {
	var empty S
	sketches := rdd.CombineByKey(r, func(v V) S { return add(empty, v) }, add, merge, opts...)
	extension.Name(&sketches, op)
	results := rdd.MapValues(sketches, result)
	extension.Name(&results, op)
	return results
}

// whole is the one key of all records, in an estimate that is not by key. One task merges
// the sketches, so the driver gets only the result.
type whole struct{}

var inOnePartition = []rdd.ShuffleOption{rdd.Partitions(1)}

//go:noinline
func onlyCount(op string, counts rdd.RDD[rdd.Pair[whole, int64]]) rdd.Job[int64] {
	values := rdd.Values(counts)
	extension.Name(&values, op)
	job := rdd.Fold(values, 0, func(a, b int64) int64 { return a + b })
	extension.Name(&job, op)
	return job
}

//go:noinline
func onlyQuantiles(op string, r rdd.RDD[rdd.Pair[whole, float64]], fractions []float64) rdd.Job[[]float64] {
	values := rdd.Values(quantiles(op, r, fractions, inOnePartition))
	extension.Name(&values, op)
	job := rdd.Reduce(values, func(only, _ []float64) []float64 { return only })
	extension.Name(&job, op)
	return job
}
