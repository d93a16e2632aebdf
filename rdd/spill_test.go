package rdd_test

import (
	"cmp"
	"fmt"
	"iter"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/rdd"
)

type textRow = rdd.Pair[int64, string]

// side describes an input of a join. Key is given a random number.
type side struct {
	rows, width int64
	key         func(i, random int64) int64
}

func (s side) rdd(sc *rdd.Context, seed uint64) rdd.RDD[textRow] {
	return rdd.Map(rdd.Range(sc, 0, s.rows, 2), func(i int64) textRow {
		return rdd.KV(s.key(i, rand.New(rand.NewPCG(seed, uint64(i))).Int64()), fmt.Sprintf("%0*d", s.width, i))
	})
}

func amongKeys(n int64) func(_, random int64) int64 {
	return func(_, random int64) int64 { return random % n }
}

func eachOwnKey(i, _ int64) int64 { return i }

// halfOnOneKey gives every other row the key 0.
func halfOnOneKey(i, _ int64) int64 { return i % 2 * i }

// digest sums up the records of each partition, in their order.
func digest[T any](t *testing.T, r rdd.RDD[T]) []string {
	return got(rdd.MapPartitions(r, func(_ tc, records iter.Seq[T], emit func(string) bool) error {
		var count, sum uint64
		var text []byte
		for record := range records {
			text, count = fmt.Append(text[:0], record), count+1
			for _, b := range text {
				sum = sum*31 + uint64(b)
			}
		}
		emit(fmt.Sprint(count, " records, ", sum))
		return nil
	}).Collect(t.Context())).ok(t)
}

// spillOf returns what has been spilled so far, as a multiple of what has been shuffled.
func spillOf(sc *rdd.Context) func() float64 {
	h := &history{}
	var shuffled int64
	rdd.DriverOf(sc).Env.System().Subscribe(func(e actors.Event) {
		if end, ok := e.Value.(dagscheduler.TaskEnd); ok {
			h.mu.Lock()
			defer h.mu.Unlock()
			h.spilled, shuffled = h.spilled+end.Metrics.SpillBytes, shuffled+end.Metrics.ShuffleWriteBytes
		}
	})
	return func() float64 {
		h.mu.Lock()
		defer h.mu.Unlock()
		return float64(h.spilled) / float64(shuffled)
	}
}

func TestAJoinSpillsAtMostThreeTimesItsInputAndKeepsItsOrder(t *testing.T) {
	type join func(t *testing.T, a, b rdd.RDD[textRow]) []string
	one := rdd.Partitions(1)
	full := func(t *testing.T, a, b rdd.RDD[textRow]) []string { return digest(t, rdd.FullJoin(a, b, one)) }
	for name, c := range map[string]struct {
		left, right side
		join        join
	}{
		"many to many":         {side{3000, 20, amongKeys(300)}, side{6000, 20, amongKeys(330)}, full},
		"many to one":          {side{30_000, 4, amongKeys(2200)}, side{2000, 100, eachOwnKey}, full},
		"one to one":           {side{6000, 20, eachOwnKey}, side{7000, 20, eachOwnKey}, full},
		"divided twice":        {side{20_000, 20, amongKeys(30_000)}, side{30_000, 20, amongKeys(30_000)}, full},
		"half on one key":      {side{40, 20, amongKeys(20)}, side{12_000, 20, halfOnOneKey}, full},
		"one key on the left":  {side{12_000, 20, halfOnOneKey}, side{30_000, 20, eachOwnKey}, full},
		"values over a frame":  {side{60, 3000, amongKeys(40)}, side{60, 5000, amongKeys(40)}, full},
		"nothing on the left":  {side{0, 1, eachOwnKey}, side{6000, 20, eachOwnKey}, full},
		"subtracting the keys": {side{9000, 20, amongKeys(9000)}, side{9000, 1, amongKeys(9000)}, func(t *testing.T, a, b rdd.RDD[textRow]) []string { return digest(t, rdd.SubtractByKey(a, b, one)) }},
		"an intersection": {side{9000, 1, amongKeys(9000)}, side{9000, 1, halfOnOneKey}, func(t *testing.T, a, b rdd.RDD[textRow]) []string {
			return digest(t, rdd.Intersection(rdd.Keys(a), rdd.Keys(b), one))
		}},
		"a cogroup": {side{9000, 20, halfOnOneKey}, side{12_000, 20, halfOnOneKey}, func(t *testing.T, a, b rdd.RDD[textRow]) []string { return digest(t, rdd.CoGroup(a, b, one)) }},
	} {
		t.Run(name, func(t *testing.T) {
			roomy, tight := start(t, "local[1]"), start(t, "local[1]", "executor.memory", "200k")
			spill := spillOf(tight)
			got(c.join(t, c.left.rdd(tight, 1), c.right.rdd(tight, 2)), nil).is(t, c.join(t, c.left.rdd(roomy, 1), c.right.rdd(roomy, 2)))
			if t.Logf("spilled %.2f times the input", spill()); spill() == 0 || spill() > 3 {
				t.Fail()
			}
		})
	}
}

func TestASortOfMoreRunsThanOneMergeTakesRewritesOnlySome(t *testing.T) {
	sc := start(t, "local[1]", "executor.memory", "100k")
	spill, rows := spillOf(sc), side{30_000, 20, amongKeys(5000)}.rdd(sc, 1)
	want := got(rows.Collect(t.Context())).ok(t)
	slices.SortStableFunc(want, func(a, b textRow) int { return cmp.Compare(a.Key, b.Key) })
	if !slices.Equal(got(rdd.SortByKey(rows, rdd.Partitions(1)).Collect(t.Context())).ok(t), want) {
		t.Error("the order is wrong")
	}
	if spill() < 1.05 || spill() > 1.8 {
		t.Errorf("spilled %.2f times the input", spill())
	}
}

// heapMeter finds the most that is live on the heap whenever it is asked, beyond what was at its start.
type heapMeter struct{ start, most int64 }

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func (m *heapMeter) measure() { m.most = max(m.most, liveHeap()-m.start) }

// drain measures at every 16th record, and returns the numbers of the records.
func drain[T any](t *testing.T, m *heapMeter, r rdd.RDD[T], number func(T) int64) []int64 {
	seen := 0
	return got(rdd.Map(r, func(record T) int64 {
		if seen++; seen%16 == 1 {
			m.measure()
		}
		return number(record)
	}).Collect(t.Context())).ok(t)
}

func TestOperatorsHoldOnlyAFewLargeRecordsBeyondTheirBudget(t *testing.T) {
	const budget, recordSize, records = 1 << 20, 192 << 10, 48
	type rows = rdd.RDD[textRow]
	one, ascending := rdd.Partitions(1), slices.Collect(func(yield func(int64) bool) {
		for i := range int64(records) {
			yield(i)
		}
	})
	key := func(row textRow) int64 { return row.Key }
	inOrder := func(numbers []int64) []int64 { return slices.Sorted(slices.Values(numbers)) }
	swap := func(row textRow) rdd.Pair[string, int64] { return rdd.KV(row.Value, row.Key) }
	value := func(p rdd.Pair[string, int64]) int64 { return p.Value }
	for name, run := range map[string]func(*testing.T, *heapMeter, rows) []int64{
		"SortByKey": func(t *testing.T, m *heapMeter, r rows) []int64 { return drain(t, m, rdd.SortByKey(r, one), key) },
		"SortBy": func(t *testing.T, m *heapMeter, r rows) []int64 {
			return drain(t, m, rdd.SortBy(r, func(a, b textRow) int { return strings.Compare(a.Value, b.Value) }, one), key)
		},
		"Join": func(t *testing.T, m *heapMeter, r rows) []int64 {
			return inOrder(drain(t, m, rdd.Join(r, r, one), func(p rdd.Pair[int64, rdd.Pair[string, string]]) int64 { return p.Key }))
		},
		"Join by large keys": func(t *testing.T, m *heapMeter, r rows) []int64 {
			return inOrder(drain(t, m, rdd.Values(rdd.Join(rdd.Map(r, swap), rdd.Map(r, swap), one)), func(p rdd.Pair[int64, int64]) int64 { return p.Value }))
		},
		"GroupByKey": func(t *testing.T, m *heapMeter, r rows) []int64 {
			return inOrder(drain(t, m, rdd.GroupByKey(r, one), func(p rdd.Pair[int64, []string]) int64 { return p.Key }))
		},
		"ReduceByKey": func(t *testing.T, m *heapMeter, r rows) []int64 {
			return inOrder(drain(t, m, rdd.ReduceByKey(r, func(a, _ string) string { return a }, one), key))
		},
		"ReduceByKey of large keys": func(t *testing.T, m *heapMeter, r rows) []int64 {
			return inOrder(drain(t, m, rdd.ReduceByKey(rdd.Map(r, swap), add, one), value))
		},
		"ReduceByKey of keys that point into large records": func(t *testing.T, m *heapMeter, r rows) []int64 {
			starts := rdd.Map(r.Repartition(1), func(row textRow) rdd.Pair[string, int64] {
				if row.Key%16 == 1 {
					m.measure()
				}
				return rdd.KV(row.Value[:4], row.Key)
			})
			return inOrder(drain(t, m, rdd.ReduceByKey(starts, add, one), value))
		},
	} {
		t.Run(name, func(t *testing.T) {
			sc := start(t, "local[1]", "executor.memory", fmt.Sprint(budget, "b"))
			m := &heapMeter{start: liveHeap()}
			input := rdd.Map(rdd.Range(sc, 0, records, 1), func(i int64) textRow {
				if i%16 == 15 {
					m.measure()
				}
				return rdd.KV(i*7%records, fmt.Sprintf("%04d", i*7%records)+strings.Repeat("x", recordSize))
			})
			got(run(t, m, input), nil).is(t, ascending)
			if t.Logf("%.1f records were live", float64(m.most)/recordSize); m.most > budget+4*recordSize {
				t.Fail()
			}
		})
	}
}

func TestASortByLargeKeysSendsTheDriverOnlySomeOfThem(t *testing.T) {
	const records = 32 // which come to twice the limit of a result
	sc := start(t, local, "executor.memory", "32m", "driver.maxResultSize", "16m")
	numbers := rdd.Map(rdd.Range(sc, 0, records, records), func(i int64) string {
		return fmt.Sprintf("%02d", i*7%records) + strings.Repeat("x", 1<<20-16)
	})
	starts := rdd.Map(rdd.Sort(numbers, rdd.Partitions(4)), func(text string) string { return text[:2] })
	partitions := got(rdd.Glom(starts).Collect(t.Context())).ok(t)
	if all := slices.Concat(partitions...); len(all) != records || !slices.IsSorted(all) ||
		slices.ContainsFunc(partitions, func(p []string) bool { return len(p) == 0 || len(p) > records/2 }) {
		t.Fatalf("got %v", partitions)
	}
}
