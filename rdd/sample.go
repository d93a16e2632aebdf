package rdd

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
)

// randomFor gives a partition the same numbers each time that it is computed.
func randomFor(seed uint64, partition int) *rand.Rand {
	// Neighbouring seeds must not give related streams.
	scrambled := rand.NewPCG(seed, uint64(partition))
	return rand.New(rand.NewPCG(scrambled.Uint64(), scrambled.Uint64()))
}

// draw is the step that repeats each record as often as times says.
func draw[T any](op string, r RDD[T], seed uint64, detail string, times func(*rand.Rand) int) RDD[T] {
	out := mapPartitions(op, r, true, func(tc *TaskContext, records iter.Seq[T], emit func(T) bool) error {
		random, own := randomFor(seed, tc.partition), copier[T](tc.task)
		records(func(record T) bool {
			n := times(random)
			for ; n > 1 && !tc.stopped; n-- {
				emit(own(record))
			}
			if n > 0 {
				emit(record)
			}
			return !tc.stopped
		})
		return nil
	})
	out.node.detail = fmt.Sprint(detail, ", seed ", seed)
	return out.keepingKeys()
}

func between[T any](op string, r RDD[T], from, to float64, seed uint64) RDD[T] {
	return draw(op, r, seed, fmt.Sprint(from, " to ", to), func(random *rand.Rand) int {
		if x := random.Float64(); x >= from && x < to {
			return 1
		}
		return 0
	})
}

// Sample keeps each record with a probability. The same seed picks the same ones.
func (r RDD[T]) Sample(fraction float64, seed uint64) RDD[T] {
	out := between("Sample", r, 0, fraction, seed)
	out.node.require(fraction >= 0 && fraction <= 1, "the fraction must be from 0 to 1, not %v", fraction)
	return out
}

// SampleWithReplacement repeats each record a random number of times, which is
// mean on average.
func (r RDD[T]) SampleWithReplacement(mean float64, seed uint64) RDD[T] {
	out := draw("SampleWithReplacement", r, seed, fmt.Sprint(mean), func(random *rand.Rand) (n int) {
		for at := random.ExpFloat64(); at < mean; at += random.ExpFloat64() {
			n++
		}
		return n
	})
	out.node.require(mean >= 0 && mean <= 1e6, "the mean must be from 0 to a million, not %v", mean)
	return out
}

// RandomSplit puts each record in exactly one of several RDDs, with chances in
// proportion to the weights.
func (r RDD[T]) RandomSplit(weights []float64, seed uint64) (splits []RDD[T]) {
	var total, sum float64
	for _, weight := range weights {
		total += weight
	}
	for _, weight := range weights {
		split := between("RandomSplit", r, sum/total, (sum+weight)/total, seed)
		split.node.require(slices.Min(weights) >= 0 && total > 0 && !math.IsInf(total, 0), "the weights must not be negative, nor all zero: %v", weights)
		splits, sum = append(splits, split), sum+weight
	}
	return splits
}

// sample is some records of a partition that has Seen in all.
type sample[T any] struct {
	Records []T
	Seen    int64
}

func (s sample[T]) shuffle(random *rand.Rand) {
	random.Shuffle(len(s.Records), func(i, j int) { s.Records[i], s.Records[j] = s.Records[j], s.Records[i] })
}

// reservoir picks n records, each with the same chance, or fewer if that many
// would take more than about maxBytes.
func reservoir[T any](t *executor.Task, records iter.Seq[T], n int, maxBytes int64, random *rand.Rand) (s sample[T]) {
	c, err := codec.For[T]()
	t.Check(executor.Hopeless(err))
	var arena codec.Arena
	var copies int64
	records(func(record T) bool {
		at := s.Seen
		if s.Seen++; at < int64(n) {
			s.Records = append(s.Records, record)
		} else if at = random.Int64N(s.Seen); at >= int64(n) {
			return true
		}
		s.Records[at] = record
		c.Clone(&arena, &s.Records[at])
		if copies++; len(s.Records) > 1 && int64(arena.Size())/copies*int64(len(s.Records)) > maxBytes {
			s.shuffle(random)
			n = len(s.Records) / 2
			s.Records = slices.Clone(s.Records[:n])
		}
		return true
	})
	t.Check(executor.Hopeless(arena.Err))
	return s
}

// TakeSample returns n records picked at random, in random order, or all if there
// are fewer.
func TakeSample[T any](r RDD[T], n int, seed uint64) Job[[]T] {
	return takeSample("TakeSample", r, n, seed, false)
}

// TakeSampleWithReplacement returns n records, each picked from all at random, or
// none if there are none.
func TakeSampleWithReplacement[T any](r RDD[T], n int, seed uint64) Job[[]T] {
	return takeSample("TakeSampleWithReplacement", r, n, seed, true)
}

func takeSample[T any](op string, r RDD[T], n int, seed uint64, replace bool) Job[[]T] {
	job := summarize(op, r, true, func(tc *TaskContext, records iter.Seq[T]) ([]sample[T], error) {
		random := randomFor(seed, tc.partition)
		s := reservoir(tc.task, records, n, math.MaxInt64, random)
		s.shuffle(random)
		return []sample[T]{s}, nil
	}, func(samples []sample[T]) ([]T, error) { return drawFrom(samples, n, replace, randomFor(seed, -1)), nil })
	job.require(n >= 0, "cannot take %d records", n)
	return job
}

// drawFrom draws positions among all records. The first time that one comes up it
// is given the next record of its partition's shuffled sample.
func drawFrom[T any](samples []sample[T], n int, replace bool, random *rand.Rand) []T {
	var total int64
	ends := make([]int64, len(samples))
	for i, s := range samples {
		total += s.Seen
		ends[i] = total
	}
	if !replace || total == 0 {
		n = int(min(int64(n), total))
	}
	drawn, at := make([]T, 0, n), map[int64]int{}
	for len(drawn) < n {
		position := random.Int64N(total)
		if earlier, again := at[position]; again {
			if replace {
				drawn = append(drawn, drawn[earlier])
			}
			continue
		}
		i, _ := slices.BinarySearchFunc(ends, position+1, cmp.Compare)
		at[position] = len(drawn)
		drawn, samples[i].Records = append(drawn, samples[i].Records[0]), samples[i].Records[1:]
	}
	return drawn
}
