package rdd

import "math"

// Number is what Stats can describe.
type Number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Statistics describes some numbers. With a Count of zero, the rest is zero too.
type Statistics struct {
	Count               int64
	Sum, Mean, Min, Max float64
	// SquaredDeviations is the sum of the squared distances from the mean.
	SquaredDeviations float64
}

// Stats describes the records, in one pass.
func Stats[T Number](r RDD[T]) Job[Statistics] {
	return aggregate("Stats", r.h, Statistics{}, func(s Statistics, n T) Statistics {
		x := float64(n)
		return s.merge(Statistics{Count: 1, Sum: x, Mean: x, Min: x, Max: x})
	}, Statistics.merge, nil)
}

// Variance returns the variance of the numbers as a whole population.
func (s Statistics) Variance() float64 { return s.SquaredDeviations / float64(s.Count) }

// SampleVariance returns their variance as a sample, dividing by Count-1.
func (s Statistics) SampleVariance() float64 { return s.SquaredDeviations / float64(max(s.Count-1, 0)) }

// StdDev returns the square root of Variance.
func (s Statistics) StdDev() float64 { return math.Sqrt(s.Variance()) }

// merge works from the distance between the means, because a sum of squares would
// lose the variance of large numbers that lie close together.
func (s Statistics) merge(other Statistics) Statistics {
	if s.Count == 0 {
		return other
	} else if other.Count == 0 {
		return s
	}
	count, distance := s.Count+other.Count, other.Mean-s.Mean
	share := float64(other.Count) / float64(count)
	merged := Statistics{
		Count: count, Sum: s.Sum + other.Sum, Mean: s.Mean + distance*share, Min: min(s.Min, other.Min), Max: max(s.Max, other.Max),
		SquaredDeviations: s.SquaredDeviations + other.SquaredDeviations + distance*distance*share*float64(s.Count),
	}
	if math.IsInf(s.Mean, 0) {
		merged.Mean = s.Mean + other.Mean
	}
	return merged
}
