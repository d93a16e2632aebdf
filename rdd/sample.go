package rdd

import (
	"math"
	"math/rand/v2"
	"slices"
	"unsafe"

	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/steps"
)

// Sample keeps each record with a probability. The same seed picks the same records.
//
//go:noinline
func (r RDD[T]) Sample(fraction float64, seed uint64) RDD[T] {
	return RDD[T]{h: steps.Sample(r.h, fraction, seed)}
}

// SampleWithReplacement repeats each record a random number of times, which is
// mean on average.
//
//go:noinline
func (r RDD[T]) SampleWithReplacement(mean float64, seed uint64) RDD[T] {
	return RDD[T]{h: steps.SampleWithReplacement(r.h, mean, seed)}
}

// RandomSplit puts each record in exactly one of several RDDs, with chances in
// proportion to the weights.
//
// Each split computes r for itself, and a record's position decides its split. So r must come
// out the same each time: after a function that ranges over a map or draws random numbers, split
// a Checkpoint of r. An action fails if two splits have met the same records in different orders.
//
//go:noinline
func (r RDD[T]) RandomSplit(weights []float64, seed uint64) (splits []RDD[T]) {
	handles := steps.RandomSplit(r.h, weights, seed)
	return *(*[]RDD[T])(unsafe.Pointer(&handles)) // an RDD has the same layout in memory as its handle
}

// sample is some records of a partition. Seen counts all of the partition's records.
type sample[T any] struct {
	Records []T
	Seen    int64
}

// TakeSample returns n records picked at random, in random order, or all if there
// are fewer.
func TakeSample[T any](r RDD[T], n int, seed uint64) Job[[]T] {
	return takeSample[T]("TakeSample", r.h, n, seed, false)
}

// TakeSampleWithReplacement returns n records, each picked from all at random, or
// none if there are none.
func TakeSampleWithReplacement[T any](r RDD[T], n int, seed uint64) Job[[]T] {
	return takeSample[T]("TakeSampleWithReplacement", r.h, n, seed, true)
}

func takeSample[T any](op string, in handle, n int, seed uint64, withReplacement bool) Job[[]T] {
	samples := deriveWithContext(op, in, records.TypeOf[sample[T]](), true, func(tc *TaskContext, out records.Consumer) error {
		random, parent := steps.Random(seed, tc.Partition()), tc.step.Dataset.Parents[0]
		picked, seen := steps.Reservoir(&tc.step, parent.Type, n, math.MaxInt64, random, nil)
		picked.Shuffle(random)
		emitter[sample[T]](tc, out)(sample[T]{records.Values[T](picked), seen})
		return nil
	})
	samples.Dataset().Require(n >= 0, "cannot take %d records", n)
	return collecting(op, samples, func(samples []sample[T]) ([]T, error) {
		return drawFrom(samples, n, withReplacement, steps.Random(seed, -1)), nil
	})
}

// drawFrom draws positions among all records. When a position first comes up, it
// is given the next record of its partition's shuffled sample.
func drawFrom[T any](samples []sample[T], n int, withReplacement bool, random *rand.Rand) []T {
	var total int64
	ends := make([]int64, len(samples))
	for i, s := range samples {
		total += s.Seen
		ends[i] = total
	}
	if !withReplacement || total == 0 {
		n = int(min(int64(n), total))
	}
	drawn, indexOf := make([]T, 0, n), map[int64]int{}
	for len(drawn) < n {
		position := random.Int64N(total)
		if earlier, again := indexOf[position]; again {
			if withReplacement {
				drawn = append(drawn, drawn[earlier])
			}
			continue
		}
		i, _ := slices.BinarySearch(ends, position+1)
		indexOf[position] = len(drawn)
		drawn, samples[i].Records = append(drawn, samples[i].Records[0]), samples[i].Records[1:]
	}
	return drawn
}
