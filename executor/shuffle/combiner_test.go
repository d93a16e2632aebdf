package shuffle

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/internal/keyhash"
	"github.com/vonk/vonk/executor/memory"
)

func newTask(t *testing.T, bytes int64) *executor.Task {
	return &executor.Task{Context: t.Context(), Memory: memory.NewBudget(bytes, 1).Open()}
}

// trail sums up a list of numbers. Joining trails is associative and not commutative.
type trail struct{ Sum, Scale uint64 }

func trailOf(n int) trail { return trail{uint64(n), 31} }

func (a trail) join(b trail) trail { return trail{a.Sum*b.Scale + b.Sum, a.Scale * b.Scale} }

func trails[K comparable]() Aggregator[K, int, trail] {
	keyed, _ := NewKeyed[K, trail]()
	return Aggregator[K, int, trail]{Combined: keyed, Create: trailOf, Add: func(a trail, n int) trail { return a.join(trailOf(n)) }, Merge: trail.join}
}

func numbered[K any](keys []K) iter.Seq[Entry[K, int]] {
	return func(yield func(Entry[K, int]) bool) {
		for i, key := range keys {
			if !yield(Entry[K, int]{key, i}) {
				return
			}
		}
	}
}

func keysBy[K any](n int, key func(int) K) []K {
	keys := make([]K, n)
	for i := range keys {
		keys[i] = key(i)
	}
	return keys
}

// mergeInOrder lists the keys as they first come.
func mergeInOrder[K comparable](entries []Entry[K, trail]) (merged []Entry[K, trail]) {
	places := make(map[K]int, len(entries))
	for _, e := range entries {
		if at, seen := places[e.Key]; seen {
			merged[at].Value = merged[at].Value.join(e.Value)
		} else {
			places[e.Key], merged = len(merged), append(merged, e)
		}
	}
	return merged
}

func byRank[K comparable](entries []Entry[K, trail]) []Entry[K, trail] {
	keyed := trails[K]().Combined
	slices.SortStableFunc(entries, func(a, b Entry[K, trail]) int {
		return cmp.Compare(rankOf(keyed.Hash(&a.Key)), rankOf(keyed.Hash(&b.Key)))
	})
	return entries
}

func expected[K comparable](keys []K) []Entry[K, trail] {
	return mergeInOrder(keysBy(len(keys), func(i int) Entry[K, trail] { return Entry[K, trail]{keys[i], trailOf(i)} }))
}

// mapSide returns what a map task would write.
func mapSide[K comparable, V, C any](task *executor.Task, a Aggregator[K, V, C], input iter.Seq[Entry[K, V]]) (written []Entry[K, C]) {
	combineForMapOutput(task, untypedAggregator(&a), feeder(input), func(entries keyhash.Column, _ []uint64) {
		written = append(written, unsafe.Slice((*Entry[K, C])(entries.First), entries.Len)...)
	})
	return written
}

func agreesWithAMap[K comparable](t *testing.T, name string, key func(int) K) {
	t.Run(name, func(t *testing.T) {
		for _, n := range []int{0, 1, 2, 129, 20_000} {
			keys := keysBy(n, key)
			want := byRank(expected(keys))
			if !slices.Equal(slices.Collect(Aggregate(newTask(t, 1<<30), trails[K](), numbered(keys))), want) {
				t.Errorf("a reducer is wrong on %d records", n)
			}
			if !slices.Equal(byRank(mergeInOrder(mapSide(newTask(t, 256<<10), trails[K](), numbered(keys)))), want) {
				t.Errorf("a map task that is short of memory is wrong on %d records", n)
			}
		}
	})
}

func TestKeysOfEveryKindAreCombinedInOrderAndComeOutByRank(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	agreesWithAMap(t, "dense", func(int) int { return r.IntN(5000) - 2500 })
	agreesWithAMap(t, "rising", func(i int) int { return i / 2 })
	agreesWithAMap(t, "falling", func(i int) int { return 1e12 - i/2 })
	agreesWithAMap(t, "sparse", func(int) int { return r.IntN(5000) << 40 })
	agreesWithAMap(t, "dense, then outliers", func(i int) int { return r.IntN(300) << (i / 4000 * r.IntN(2) * 3) })
	agreesWithAMap(t, "both ends of int64", func(int) int64 { return math.MaxInt64 - 100 + r.Int64N(200) })
	agreesWithAMap(t, "opposite integers", func(i int) uint64 { return r.Uint64N(200) + uint64(i/10_000)<<63 })
	agreesWithAMap(t, "strings", func(int) string { return fmt.Sprintf("%0*d", r.IntN(20), r.IntN(500)) })
	agreesWithAMap(t, "two strings", func(int) [2]string {
		return [2]string{fmt.Sprint(r.IntN(20)), fmt.Sprintf("%0*d", r.IntN(16), r.IntN(20))}
	})
	agreesWithAMap(t, "two integers", func(int) [2]int { return [2]int{r.IntN(100), r.IntN(100)} })
	agreesWithAMap(t, "two fields", func(int) struct{ A, B int } { return struct{ A, B int }{r.IntN(100), r.IntN(100)} })
	agreesWithAMap(t, "a float and a string", func(int) Entry[float64, string] {
		return Entry[float64, string]{math.Copysign(float64(r.IntN(50)), float64(r.IntN(2)-1)), fmt.Sprint(r.IntN(50))}
	})
	words := byRank(expected(keysBy(3000, func(i int) string { return fmt.Sprint(i) })))
	agreesWithAMap(t, "by rank, again and again", func(i int) string { return words[i%len(words)].Key })
	agreesWithAMap(t, "by rank, with a repeat between batches", func(i int) string { return words[(i-i/batchSize)%len(words)].Key })
	agreesWithAMap(t, "no fields", func(int) struct{} { return struct{}{} })
}

// spread keeps integer keys out of the array.
func spread(n int) int { return n * 1_000_003 }

const (
	trialRecords = trialWindows * meterWindow
	lateRecords  = trialRecords + 2*meterWindow
)

func TestCombiningIsGivenUpWhenFewKeysRepeat(t *testing.T) {
	const records, every = 2 * trialRecords, 64
	keys := keysBy(records, func(i int) int { return spread(i - i%every/(every-1)) })
	written := mapSide(newTask(t, 1<<30), trails[int](), numbered(keys))
	if combined := records - len(written); combined != trialRecords/every {
		t.Errorf("%d repeats were combined, want only the %d of the trial", combined, trialRecords/every)
	}
	if !slices.Equal(mergeInOrder(written), expected(keys)) {
		t.Error("values are lost or out of order")
	}
}

func TestKeysThatRepeatAreWrittenOnce(t *testing.T) {
	const records = 2 * lateRecords
	r := rand.New(rand.NewPCG(1, 2))
	for name, key := range map[string]func(int) int{
		"few keys":                     func(int) int { return r.IntN(1000) },
		"many keys":                    func(int) int { return r.IntN(records) },
		"sorted pairs":                 func(i int) int { return i / 2 },
		"two rounds":                   func(i int) int { return i % lateRecords },
		"few keys after distinct ones": func(i int) int { return min(i, lateRecords+i%1000) },
		"pairs after distinct keys":    func(i int) int { return min(i, lateRecords/2+i/2) },
	} {
		keys := keysBy(records, func(i int) int { return spread(key(i)) })
		if written, want := mapSide(newTask(t, 1<<30), trails[int](), numbered(keys)), expected(keys); !slices.Equal(written, want) {
			t.Errorf("%s: the %d entries are not those of the %d keys", name, len(written), len(want))
		}
	}
}

func TestValuesStayInOrderIfMemoryRunsOutWhileCombiningIsGivenUp(t *testing.T) {
	keys := keysBy(2*lateRecords, func(i int) string { return fmt.Sprint(min(i-i%64/63, lateRecords+i%5000)) })
	if !slices.Equal(mergeInOrder(mapSide(newTask(t, 16<<20), trails[string](), numbered(keys))), expected(keys)) {
		t.Error("values are lost or out of order")
	}
}

func TestGivingUpDoesNotDependOnHowInputIsBufferedAndCopiesValues(t *testing.T) {
	keyed, _ := NewKeyed[int, []int]()
	sum := func(a, b []int) []int { a[0] += b[0]; return a }
	a := Aggregator[int, []int, []int]{Combined: keyed, Create: func(v []int) []int { v[0]++; return v }, Add: sum, Merge: sum, Copy: Copier[[]int]()}
	const records = lateRecords + meterWindow/2
	run := func(buffered int64) []Entry[int, []int] {
		task, shared := newTask(t, 1<<50), []int{1}
		return mapSide(task, a, func(yield func(Entry[int, []int]) bool) {
			for i := range records {
				if i%1001 == 0 {
					task.Buffered += buffered // which ends a batch early
				}
				if yield(Entry[int, []int]{spread(min(i, lateRecords+i%7)), shared}); shared[0] != 1 {
					t.Fatalf("record %d was changed in place", i)
				}
			}
		})
	}
	first, second := run(0), run(1<<47)
	if !slices.EqualFunc(first, second, func(a, b Entry[int, []int]) bool { return a.Key == b.Key && a.Value[0] == b.Value[0] }) {
		t.Errorf("the outputs differ, with %d and %d entries", len(first), len(second))
	}
	if len(first) != records {
		t.Errorf("%d entries: combining was never given up", len(first))
	}
}

func TestACombinerHandsOverEveryValueInOrder(t *testing.T) {
	keys := keysBy(50_000, func(n int) int { return spread(n % 9000) })
	var written []Entry[int, trail]
	keep := func(entries []Entry[int, trail]) { written = append(written, entries...) }
	c := NewCombiner(newTask(t, 256<<10), trails[int](), keep)
	for e := range numbered(keys) {
		c.Add(e.Key, e.Value)
	}
	overflowed := len(written)
	c.Finish(keep)
	if overflowed == 0 || !slices.Equal(byRank(mergeInOrder(written)), byRank(expected(keys))) {
		t.Errorf("the result is wrong, after %d entries overflowed", overflowed)
	}
}
