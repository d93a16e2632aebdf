package rdd_test

import (
	"bytes"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/vonk/vonk/rdd"
)

func TestStepsThatKeepRecordsCopyThem(t *testing.T) {
	sc := start(t, local)
	reused := rdd.MapPartitions(rdd.Range(sc, 0, 2, 1), func(_ tc, numbers iter.Seq[int64], emit func([]int64) bool) error {
		buffer := make([]int64, 1)
		for buffer[0] = range numbers {
			emit(buffer)
		}
		return nil
	})
	got(rdd.Glom(reused).First(t.Context())).is(t, [][]int64{{0}, {1}})
	got(rdd.Values(rdd.Cartesian(rdd.Range(sc, 0, 2, 1), reused)).Collect(t.Context())).is(t, [][]int64{{0}, {1}, {0}, {1}})
}

func TestResultsThatRepeatAValueEachHaveTheirOwn(t *testing.T) {
	sc := start(t, local)
	two := rdd.Parallelize(sc, []rdd.Pair[int, []int]{rdd.KV(0, []int{1}), rdd.KV(0, []int{1})}, 1)
	bump := func(p rdd.Pair[[]int, []int]) int {
		p.Key[0]++
		p.Value[0]++
		return p.Key[0] + p.Value[0]
	}
	got(rdd.Map(rdd.Values(rdd.Join(two, two)), bump).Collect(t.Context())).is(t, []int{4, 4, 4, 4})
	got(rdd.Map(rdd.Cartesian(rdd.Values(two), rdd.Values(two)), bump).Collect(t.Context())).is(t, []int{4, 4, 4, 4})
}

type wordSet struct{ words map[string]bool }

func (s wordSet) MarshalBinary() ([]byte, error) {
	return []byte(strings.Join(slices.Collect(maps.Keys(s.words)), " ")), nil
}

func (s *wordSet) UnmarshalBinary(data []byte) error {
	s.words = map[string]bool{}
	for word := range strings.FieldsSeq(string(data)) {
		s.words[word] = true
	}
	return nil
}

var knownWords = rdd.Define("known-words", func(sc *rdd.Context, words []string) rdd.RDD[string] {
	known := rdd.NewBroadcast(sc, wordSet{map[string]bool{"a": true, "b": true, "c": true}})
	return rdd.Parallelize(sc, words, 4).Filter(func(word string) bool { return known.Value().words[word] })
})

func TestAMarshalerWithNoFixedOrderIsNotTakenForAChange(t *testing.T) {
	got(knownWords(start(t, sim), strings.Fields("a x b y c z a")).Count(t.Context())).is(t, 4)
}

func TestUnpersistDoesNotHarmARunningJob(t *testing.T) {
	r := rdd.Range(start(t, local, "executor.memory", "64k"), 0, 4000, 16)
	for range 40 {
		got(r.Persist(rdd.DiskOnly).Count(t.Context())).is(t, 4000)
		var dropping sync.WaitGroup
		watched := r.Filter(func(n int64) bool {
			if n == 1000 {
				dropping.Go(func() { r.Unpersist() })
			}
			return true
		})
		got(watched.Count(t.Context())).is(t, 4000)
		dropping.Wait()
	}
}

func TestValuesThatGrowLateOrAreFewAndLargeStillSpill(t *testing.T) {
	sc := start(t, "local[1]", "executor.memory", "4m")
	history := record(sc)
	for _, sizes := range []struct{ small, large, bytes int64 }{{9000, 2000, 8000}, {0, 60, 1 << 18}} {
		r := rdd.Map(rdd.Range(sc, 0, sizes.small+sizes.large, 1), func(n int64) rdd.Pair[int64, string] {
			return rdd.KV(n, strings.Repeat("x", int(min(max(n-sizes.small+1, 0), 1)*sizes.bytes)))
		})
		inPlace := rdd.MapValues(rdd.ReduceByKey(r, func(a, _ string) string { return a }), func(s string) int { return len(s) })
		got(inPlace.Count(t.Context())).is(t, sizes.small+sizes.large)
		if history.take().spilled == 0 {
			t.Errorf("%+v: nothing spilled", sizes)
		}
	}
}

func TestASortOfLargeRecordsSamplesFewOfThem(t *testing.T) {
	sc := start(t, local, "driver.maxResultSize", "10m")
	blobs := rdd.Map(rdd.Range(sc, 0, 200, 1), func(n int64) []byte { return bytes.Repeat([]byte{byte(n)}, 64<<10) })
	got(rdd.SortBy(blobs, bytes.Compare, rdd.Partitions(2)).Count(t.Context())).is(t, 200)
}

// flushing has a marshaler that writes to its receiver, as a sketch does that first empties its buffer.
type flushing struct{ flushes int }

func (f *flushing) MarshalBinary() ([]byte, error) {
	f.flushes++
	return nil, nil
}

func (*flushing) UnmarshalBinary([]byte) error { return nil }

func TestPersistingARecordDoesNotChangeItForTheNextStep(t *testing.T) {
	sc := start(t, local)
	for _, level := range []rdd.StorageLevel{rdd.MemoryOnly, rdd.DiskOnly} {
		kept := rdd.Map(rdd.Range(sc, 0, 2, 1), func(int64) flushing { return flushing{} }).Persist(level)
		got(rdd.Map(kept, func(f flushing) int { return f.flushes }).Collect(t.Context())).is(t, []int{0, 0})
	}
}

func TestAnIteratorThatRecoversFromALaterStepsPanicFailsTheJob(t *testing.T) {
	numbers := rdd.FlatMapSeq(rdd.Range(start(t, local), 0, 4, 1), func(n int64) iter.Seq[int64] {
		return func(yield func(int64) bool) {
			defer func() { _ = recover() }()
			yield(n)
		}
	})
	refuseTwo := func(n int64) int64 {
		if n == 2 {
			panic("two")
		}
		return n
	}
	const want = "recovered from the panic of a later step"
	got(rdd.Reduce(numbers, func(a, b int64) int64 { return a + refuseTwo(b) }).Run(t.Context())).fails(t, "FlatMapSeq at records_test.go", want)
	got(rdd.Map(numbers, refuseTwo).Collect(t.Context())).fails(t, want)
	got(numbers.Take(t.Context(), 2)).is(t, []int64{0, 1})
}
