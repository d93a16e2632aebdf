package approx

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/DataDog/sketches-go/ddsketch/mapping"

	"github.com/vonk/vonk/rdd"
)

// buckets divides the positive numbers so that each bucket has a value within 1% of all its members.
var buckets, _ = mapping.NewLogarithmicMapping(0.01) // fails only for an accuracy outside 0 to 1

// indexOffset is larger than the size of any index of buckets.
const indexOffset = 1 << 20

// histogram is a DDSketch, with its buckets in order. They are plain data, and not in one of the library's
// stores, so that the engine can measure their memory, and the same values always have the same encoding.
type histogram []bucket

type bucket struct {
	// Key orders the buckets. It is 0 for zero, and negative for negative values.
	Key, Count int64
	// Min and Max are actual values. They make most quantiles of a few values exact.
	Min, Max float64
}

var errNaN = rdd.Permanent(errors.New("a value is NaN, which has no place among quantiles: filter such records out"))

func keyOf(value float64) int64 {
	switch {
	case value == 0:
		return 0
	case value < 0:
		return -keyOf(-value)
	case math.IsInf(value, 1):
		return 2 * indexOffset
	case math.IsNaN(value):
		panic(errNaN)
	}
	return indexOffset + int64(buckets.Index(value))
}

func (h histogram) add(value float64) histogram {
	return h.addBucket(bucket{keyOf(value), 1, value, value})
}

func (h histogram) addBucket(b bucket) histogram {
	at, found := slices.BinarySearchFunc(h, b.Key, func(b bucket, key int64) int { return cmp.Compare(b.Key, key) })
	if !found {
		return slices.Insert(h, at, b)
	}
	h[at] = bucket{b.Key, h[at].Count + b.Count, min(h[at].Min, b.Min), max(h[at].Max, b.Max)}
	return h
}

func (h histogram) merge(other histogram) histogram {
	for _, b := range other {
		h = h.addBucket(b)
	}
	return h
}

func checkFractions(fractions []float64) error {
	if len(fractions) == 0 {
		return errors.New("give at least one fraction, such as 0.95")
	}
	for _, fraction := range fractions {
		if !(fraction >= 0 && fraction <= 1) { // also refuses NaN
			return fmt.Errorf("a fraction must be from 0 to 1, such as 0.95, not %v", fraction)
		}
	}
	return nil
}

// quantiles takes a histogram that is not empty.
func (h histogram) quantiles(fractions []float64) []float64 {
	var total int64
	for _, b := range h {
		total += b.Count
	}
	estimates := make([]float64, len(fractions))
	for i, fraction := range fractions {
		// The product may be a rounding error above a whole number, as 0.07 * 100 is.
		rank, at := max(int64(math.Ceil(fraction*float64(total)*(1-1e-15))), 1), 0
		for ; rank > h[at].Count; at++ {
			rank -= h[at].Count
		}
		estimates[i] = h[at].valueAt(rank)
	}
	return estimates
}

// valueAt estimates the value with a rank in the bucket, from 1.
func (b bucket) valueAt(rank int64) float64 {
	switch {
	case rank == b.Count:
		return b.Max
	case rank == 1 || b.Min == b.Max:
		return b.Min
	}
	middle := math.Copysign(buckets.Value(int(max(b.Key, -b.Key)-indexOffset)), b.Min)
	return min(max(middle, b.Min), b.Max)
}
