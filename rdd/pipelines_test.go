package rdd_test

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/vonk/vonk/rdd"
)

// Every operation here turns rows into rows, so that any can follow any other.
type (
	row  = rdd.Pair[string, int64]
	rows = rdd.RDD[row]
	tc   = *rdd.TaskContext
)

// operands is what an operation gets beside its input.
type operands struct {
	other rows
	n     int
	dir   string
}

func (o operands) partitions() rdd.ShuffleOption { return rdd.Partitions(o.n) }

// operation is a transformation, and the same on plain slices. Neither may depend
// on the order of its input.
type operation struct {
	run   func(r rows, o operands) rows
	model func(a, b []row) []row
}

func compareRows(a, b row) int {
	return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Value, b.Value))
}
func rekey(r row) row                    { return rdd.KV(fmt.Sprint("k", r.Value%97), r.Value+1) }
func even(r row) bool                    { return r.Value%2 == 0 }
func repeat(r row) []row                 { return slices.Repeat([]row{r}, int(r.Value%3)) }
func unchanged(a, _ []row) []row         { return a }
func mix(p rdd.Pair[int64, int64]) int64 { return (3*p.Key + p.Value) % 1000 }

func orSeven(v rdd.Optional[int64]) int64 {
	if v.Present {
		return v.Value
	}
	return 7
}

func each(f func(row) []row) func(a, _ []row) []row {
	return func(a, _ []row) (out []row) {
		for _, r := range a {
			out = append(out, f(r)...)
		}
		return out
	}
}

var (
	rekeyed  = each(func(r row) []row { return []row{rekey(r)} })
	filtered = each(func(r row) []row { return slices.Repeat([]row{r}, int(1-r.Value%2)) })
)

func grouped(a []row) map[string][]int64 {
	groups := map[string][]int64{}
	for _, r := range a {
		groups[r.Key] = append(groups[r.Key], r.Value)
	}
	return groups
}

func summed(a, _ []row) (out []row) {
	for key, values := range grouped(a) {
		out = append(out, rdd.KV(key, total(slices.Values(values))))
	}
	return out
}

func joined(keepLeft, keepRight bool) func(a, b []row) []row {
	return func(a, b []row) (out []row) {
		lefts, rights := grouped(a), grouped(b)
		for _, r := range a {
			for _, w := range rights[r.Key] {
				out = append(out, rdd.KV(r.Key, mix(rdd.KV(r.Value, w))))
			}
			if keepLeft && rights[r.Key] == nil {
				out = append(out, rdd.KV(r.Key, mix(rdd.KV(r.Value, int64(7)))))
			}
		}
		for _, r := range b {
			if keepRight && lefts[r.Key] == nil {
				out = append(out, rdd.KV(r.Key, mix(rdd.KV(int64(7), r.Value))))
			}
		}
		return out
	}
}

func setOf(a []row) map[row]bool {
	set := map[row]bool{}
	for _, r := range a {
		set[r] = true
	}
	return set
}

func without(a []row, drop func(row) bool) []row { return slices.DeleteFunc(slices.Clone(a), drop) }
func sumOf(values []int64) int64                 { return total(slices.Values(values)) }
func sorted(a []row) []row                       { return slices.SortedFunc(slices.Values(a), compareRows) }
func appendOne(s []int64, v int64) []int64       { return append(s, v) }
func appendAll(s, more []int64) []int64          { return append(s, more...) }

var operations = map[string]operation{
	"Map": {func(r rows, _ operands) rows { return rdd.Map(r, rekey) }, rekeyed},
	"TryMap": {func(r rows, _ operands) rows {
		return rdd.TryMap(r, func(_ tc, x row) (row, error) { return rekey(x), nil })
	}, rekeyed},
	"MapPartitions": {func(r rows, _ operands) rows {
		return rdd.MapPartitions(r, func(_ tc, in iter.Seq[row], emit func(row) bool) error {
			in(func(x row) bool { return emit(rekey(x)) })
			return nil
		})
	}, rekeyed},
	"FlatMap": {func(r rows, _ operands) rows { return rdd.FlatMap(r, repeat) }, each(repeat)},
	"FlatMapSeq": {func(r rows, _ operands) rows {
		return rdd.FlatMapSeq(r, func(x row) iter.Seq[row] { return slices.Values(repeat(x)) })
	}, each(repeat)},
	"TryFlatMap": {func(r rows, _ operands) rows {
		return rdd.TryFlatMap(r, func(_ tc, x row) ([]row, error) { return repeat(x), nil })
	}, each(repeat)},
	"FlatMapValues": {func(r rows, _ operands) rows {
		return rdd.FlatMapValues(r, func(v int64) []int64 { return slices.Repeat([]int64{v}, int(v%3)) })
	}, each(repeat)},
	"Filter": {func(r rows, _ operands) rows { return r.Filter(even) }, filtered},
	"TryFilter": {func(r rows, _ operands) rows {
		return r.TryFilter(func(_ tc, x row) (bool, error) { return even(x), nil })
	}, filtered},
	"KeyBy and Values": {func(r rows, _ operands) rows {
		return rdd.KeyBy(rdd.Values(r), func(v int64) string { return fmt.Sprint(v) })
	}, each(func(r row) []row { return []row{{Key: fmt.Sprint(r.Value), Value: r.Value}} })},
	"Zip and Keys": {func(r rows, _ operands) rows {
		return rdd.Zip(rdd.Keys(r), rdd.Values(r))
	}, unchanged},
	"Glom":  {func(r rows, _ operands) rows { return rdd.FlatMap(rdd.Glom(r), slices.Clone) }, unchanged},
	"Union": {func(r rows, o operands) rows { return r.Union(o.other) }, func(a, b []row) []row { return slices.Concat(a, b) }},
	"SortBy and ZipWithIndex": {func(r rows, o operands) rows {
		return rdd.Map(rdd.ZipWithIndex(rdd.SortBy(r, compareRows, o.partitions())), func(p rdd.Pair[row, int64]) row { return rdd.KV(p.Key.Key, p.Value) })
	}, func(a, _ []row) (out []row) {
		for i, r := range sorted(a) {
			out = append(out, rdd.KV(r.Key, int64(i)))
		}
		return out
	}},
	"RandomSplit": {func(r rows, _ operands) rows {
		splits := r.RandomSplit([]float64{1, 0, 2}, 5)
		return splits[0].Union(splits[1:]...)
	}, unchanged},
	"Sample": {func(r rows, _ operands) rows {
		return r.Sample(1, 1).Union(r.Sample(0, 1), r.SampleWithReplacement(0, 1))
	}, unchanged},
	"SortWithinPartitions": {func(r rows, _ operands) rows { return rdd.SortWithinPartitions(r, compareRows) }, unchanged},
	"Coalesce":             {func(r rows, o operands) rows { return r.Coalesce(o.n) }, unchanged},
	"Repartition":          {func(r rows, o operands) rows { return r.Repartition(o.n) }, unchanged},
	"Cartesian": {func(r rows, o operands) rows {
		few := o.other.Filter(func(x row) bool { return x.Value < 5 }).Coalesce(2)
		return rdd.Map(rdd.Cartesian(r, few), func(p rdd.Pair[row, row]) row { return rdd.KV(p.Key.Key, p.Value.Value) })
	}, func(a, b []row) []row {
		few := without(b, func(x row) bool { return x.Value >= 5 })
		return each(func(left row) []row {
			return each(func(x row) []row { return []row{{Key: left.Key, Value: x.Value}} })(few, nil)
		})(a, nil)
	}},
	"Pipe": {func(r rows, _ operands) rows {
		return rdd.Map(rdd.Pipe(r.Coalesce(2), "cat"), func(line string) (x row) {
			_, _ = fmt.Sscan(line, &x.Key, &x.Value)
			return x
		})
	}, unchanged},
	"Cache":          {func(r rows, _ operands) rows { return r.Cache() }, unchanged},
	"Persist(disk)":  {func(r rows, _ operands) rows { return r.Persist(rdd.DiskOnly) }, unchanged},
	"Persist(both)":  {func(r rows, _ operands) rows { return r.Persist(rdd.MemoryAndDisk) }, unchanged},
	"Checkpoint":     {func(r rows, o operands) rows { return r.Checkpoint(o.dir) }, unchanged},
	"SortByKey":      {func(r rows, _ operands) rows { return rdd.SortByKey(r, rdd.Descending()) }, unchanged},
	"PartitionBy(h)": {func(r rows, o operands) rows { return rdd.PartitionBy(r, rdd.HashPartitioner[string](o.n)) }, unchanged},
	"PartitionBy(r)": {func(r rows, o operands) rows { return rdd.PartitionBy(r, rdd.RangePartitioner[string](o.n)) }, unchanged},
	"PartitionBy(c)": {func(r rows, o operands) rows {
		return rdd.PartitionBy(r, rdd.CustomPartitioner(o.n, func(key string) int { return len(key) % o.n }))
	}, unchanged},
	"ReduceByKey": {func(r rows, _ operands) rows { return rdd.ReduceByKey(r, add) }, summed},
	"FoldByKey":   {func(r rows, o operands) rows { return rdd.FoldByKey(r, 0, add, o.partitions()) }, summed},
	"AggregateByKey": {func(r rows, _ operands) rows {
		return rdd.MapValues(rdd.AggregateByKey(r, make([]int64, 0, 4), appendOne, appendAll), sumOf)
	}, summed},
	"CombineByKey": {func(r rows, o operands) rows {
		return rdd.MapValues(rdd.CombineByKey(r, func(v int64) []int64 { return []int64{v} }, appendOne, appendAll, o.partitions()), sumOf)
	}, summed},
	"GroupByKey": {func(r rows, _ operands) rows { return rdd.MapValues(rdd.GroupByKey(r), sumOf) }, summed},
	"MapGroups": {func(r rows, o operands) rows {
		return rdd.MapGroups(r, func(_ tc, key string, values iter.Seq[int64], emit func(row) bool) error {
			emit(rdd.KV(key, 2*total(values)-total(values)))
			return nil
		}, o.partitions())
	}, summed},
	"CoGroup": {func(r rows, o operands) rows {
		return rdd.MapValues(rdd.CoGroup(r, o.other), func(p rdd.Pair[[]int64, []int64]) int64 { return sumOf(p.Key) + 2*sumOf(p.Value) })
	}, func(a, b []row) []row { return summed(slices.Concat(a, b, b), nil) }},
	"Join":          {func(r rows, o operands) rows { return rdd.MapValues(rdd.Join(r, o.other), mix) }, joined(false, false)},
	"BroadcastJoin": {func(r rows, o operands) rows { return rdd.MapValues(rdd.BroadcastJoin(r, o.other), mix) }, joined(false, false)},
	"LeftJoin": {func(r rows, o operands) rows {
		return rdd.MapValues(rdd.LeftJoin(r, o.other, o.partitions()), func(p rdd.Pair[int64, rdd.Optional[int64]]) int64 { return mix(rdd.KV(p.Key, orSeven(p.Value))) })
	}, joined(true, false)},
	"RightJoin": {func(r rows, o operands) rows {
		return rdd.MapValues(rdd.RightJoin(o.other, r), func(p rdd.Pair[rdd.Optional[int64], int64]) int64 { return mix(rdd.KV(orSeven(p.Key), p.Value)) })
	}, func(a, b []row) []row { return joined(false, true)(b, a) }},
	"FullJoin": {func(r rows, o operands) rows {
		return rdd.MapValues(rdd.FullJoin(r, o.other), func(p rdd.Pair[rdd.Optional[int64], rdd.Optional[int64]]) int64 {
			return mix(rdd.KV(orSeven(p.Key), orSeven(p.Value)))
		})
	}, joined(true, true)},
	"Distinct": {func(r rows, _ operands) rows { return rdd.Distinct(r) }, func(a, _ []row) []row { return slices.Collect(maps.Keys(setOf(a))) }},
	"Subtract": {func(r rows, o operands) rows { return rdd.Subtract(r, o.other) }, func(a, b []row) []row {
		set := setOf(b)
		return without(a, func(r row) bool { return set[r] })
	}},
	"SubtractByKey": {func(r rows, o operands) rows { return rdd.SubtractByKey(r, o.other) }, func(a, b []row) []row {
		keys := grouped(b)
		return without(a, func(r row) bool { return keys[r.Key] != nil })
	}},
	"Intersection": {func(r rows, o operands) rows { return rdd.Intersection(r, o.other) }, func(a, b []row) []row {
		set := setOf(b)
		return without(slices.Collect(maps.Keys(setOf(a))), func(r row) bool { return !set[r] })
	}},
}

var operationNames = slices.Sorted(maps.Keys(operations))

type (
	rowSource struct {
		Rows       []row
		Partitions int
	}
	// pipelineSteps is applied in one call, so RDDs cross between calls too.
	pipelineSteps struct {
		Input, Other rows
		Names        []string
		N            int
		Dir          string
	}
)

var parallelRows = rdd.Define("rows", func(sc *rdd.Context, s rowSource) rows { return rdd.Parallelize(sc, s.Rows, s.Partitions) })

var applySteps = rdd.Define("steps", func(_ *rdd.Context, s pipelineSteps) rows {
	for _, name := range s.Names {
		s.Input = operations[name].run(s.Input, operands{s.Other, s.N, s.Dir})
	}
	return s.Input
})

// randomRows has a few very common keys among many rare ones.
func randomRows(random *rand.Rand, n, common int) (data []row) {
	for range n {
		key := random.IntN(400)
		if random.IntN(100) < common {
			key = random.IntN(2)
		}
		data = append(data, rdd.KV(fmt.Sprint("k", key), random.Int64N(200)))
	}
	return data
}

// randomPipeline returns an RDD, what it should hold, and how it was made.
func randomPipeline(sc *rdd.Context, seed uint64, dir string) (r rows, want []row, story string) {
	return randomPipelineOn(parallelRows, sc, seed, dir)
}

func randomPipelineOn(source func(*rdd.Context, rowSource) rows, sc *rdd.Context, seed uint64, dir string) (r rows, want []row, story string) {
	random := rand.New(rand.NewPCG(seed, 0))
	sizes := []int{0, 1, 30, 600, 600, 600}
	want = randomRows(random, sizes[random.IntN(len(sizes))], 40)
	second := randomRows(random, sizes[random.IntN(len(sizes))]/3, 2)
	r, other := source(sc, rowSource{want, 1 + random.IntN(5)}), source(sc, rowSource{second, 1 + random.IntN(5)})
	if random.IntN(2) == 0 {
		other = applySteps(sc, pipelineSteps{Input: other, Names: []string{"PartitionBy(h)"}, N: 1 + random.IntN(4)})
	}
	for range 1 + random.IntN(3) {
		steps := pipelineSteps{Input: r, Other: other, N: 1 + random.IntN(4), Dir: dir}
		for i := random.IntN(3); i >= 0 && len(want) < 2000; i-- {
			name := operationNames[random.IntN(len(operationNames))]
			steps.Names, want = append(steps.Names, name), operations[name].model(want, second)
		}
		r, story = applySteps(sc, steps), story+strings.Join(steps.Names, ", ")+"; "
	}
	return r, sorted(want), fmt.Sprintf("seed %d: %s", seed, story)
}

func holds(t *testing.T, r rows, want []row, story string) {
	t.Helper()
	// The second action reads what the first has cached and shuffled.
	for range 2 {
		if data, err := r.Collect(t.Context()); err != nil || !slices.Equal(sorted(data), want) {
			t.Fatalf("%s gave %d rows, not these %d, and the error %v\n%s", story, len(data), len(want), err, r.Lineage())
		}
	}
}

func TestRandomPipelinesAgreeWithPlainSlices(t *testing.T) {
	for i, settings := range [][2]string{{local, "1g"}, {sim, "1g"}, {local, "24k"}, {sim, "16k"}} {
		t.Run(settings[0]+settings[1], func(t *testing.T) {
			t.Parallel()
			sc, dir := start(t, settings[0], "executor.memory", settings[1]), t.TempDir()
			history := record(sc)
			for seed := range uint64(*pipelines) {
				r, want, story := randomPipeline(sc, 4*seed+uint64(i), dir)
				holds(t, r, want, story)
			}
			if spilled := history.take().spilled > 0; spilled != (settings[1] != "1g") {
				t.Errorf("spilled: %v", spilled)
			}
		})
	}
}

func TestTheOrderOfRecordsDoesNotDependOnMemory(t *testing.T) {
	roomy, tight, dir := start(t, local), start(t, local, "executor.memory", "24k"), t.TempDir()
	for seed := range uint64(2 * *pipelines) {
		a, _, story := randomPipeline(roomy, 2<<32+seed, dir)
		b, _, _ := randomPipeline(tight, 2<<32+seed, dir)
		if !slices.Equal(got(a.Collect(t.Context())).ok(t), got(b.Collect(t.Context())).ok(t)) {
			t.Fatal(story)
		}
	}
}

func TestEachOperationRunsOnEveryMaster(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	a, b := randomRows(random, 300, 30), randomRows(random, 100, 2)
	onEveryMaster(t, func(t *testing.T, sc *rdd.Context) {
		steps := pipelineSteps{Input: parallelRows(sc, rowSource{a, 3}), Other: parallelRows(sc, rowSource{b, 2}), N: 2, Dir: t.TempDir()}
		for _, name := range operationNames {
			steps.Names = []string{name}
			holds(t, applySteps(sc, steps), sorted(operations[name].model(a, b)), name)
			steps.Input.Unpersist()
		}
	})
}
