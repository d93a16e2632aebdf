package formattest

import (
	"bytes"
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/vonk/vonk/rdd/format"
)

// Sample is a record with a field of each type that a condition can compare. Each may be null.
type Sample struct {
	ID     int
	Int    *int64
	Uint   *uint64
	Small  *int8
	Float  *float64
	Single *float32
	Text   *string
	Bool   *bool
	Time   *time.Time
	Bytes  []byte
}

// The values of a Sample's fields lie close together, at the limits where rounding would show.
var (
	sampleInts    = []int64{math.MinInt64, -1, 0, 1 << 53, 1<<53 + 1, math.MaxInt64 - 1, math.MaxInt64}
	sampleUints   = []uint64{0, 1<<53 + 1, math.MaxInt64, math.MaxInt64 + 1, math.MaxUint64 - 1, math.MaxUint64}
	sampleSmalls  = []int8{-128, 0, 7, 127}
	sampleFloats  = []float64{-1e300, -2.5, 0, 1e-9, 0.1, 0.3, 0.30000000000000004, 3, 1 << 53, 1e25}
	sampleSingles = []float32{-1.1, 0, 0.1, 3, math.MaxFloat32}
	sampleTexts   = []string{"", " a", "007", "7", "A", "a", "a\"\n,", "null", "é"}
	sampleBytes   = [][]byte{{}, {0}, {0, 1}, {255}}
	sampleTimes   = []time.Time{
		time.Date(1969, 12, 31, 0, 0, 0, 0, time.UTC), time.Date(2024, 1, 31, 12, 0, 0, 0, time.UTC),
		time.Date(2024, 1, 31, 13, 0, 0, 0, time.FixedZone("", 3600)), time.Date(2024, 1, 31, 12, 0, 0, 1, time.UTC),
	}
)

func orNull[V any](r *rand.Rand, values []V) *V {
	if r.IntN(5) == 0 {
		return nil
	}
	return &values[r.IntN(len(values))]
}

// Samples returns records whose IDs are their indexes.
func Samples(r *rand.Rand, n int) []Sample {
	samples := make([]Sample, n)
	for i := range samples {
		samples[i] = Sample{
			ID: i, Int: orNull(r, sampleInts), Uint: orNull(r, sampleUints), Small: orNull(r, sampleSmalls), Float: orNull(r, sampleFloats),
			Single: orNull(r, sampleSingles), Text: orNull(r, sampleTexts), Bool: orNull(r, []bool{false, true}), Time: orNull(r, sampleTimes),
		}
		if b := orNull(r, sampleBytes); b != nil {
			samples[i].Bytes = *b
		}
	}
	return samples
}

// sampleCondition returns a random condition on a Sample, and the filter that means the same in Go.
// The prefix comes before the column's name. The float32 field is left out unless single is set.
func sampleCondition(t testing.TB, r *rand.Rand, prefix string, single bool) (format.Condition, func(Sample) bool) {
	t.Helper()
	switch choice := r.IntN(9); {
	case choice == 0:
		return conditionOn(t, r, prefix+"Int", func(s Sample) *int64 { return s.Int }, sampleInts, cmp.Compare)
	case choice == 1:
		return conditionOn(t, r, prefix+"uint", func(s Sample) *uint64 { return s.Uint }, sampleUints, cmp.Compare)
	case choice == 2:
		return conditionOn(t, r, prefix+"SMALL", func(s Sample) *int8 { return s.Small }, sampleSmalls, cmp.Compare)
	case choice == 3:
		return conditionOn(t, r, prefix+"Text", func(s Sample) *string { return s.Text }, sampleTexts, cmp.Compare)
	case choice == 4:
		return conditionOn(t, r, prefix+"Time", func(s Sample) *time.Time { return s.Time }, sampleTimes, time.Time.Compare)
	case choice == 5:
		rank := map[bool]int{true: 1}
		return conditionOn(t, r, prefix+"Bool", func(s Sample) *bool { return s.Bool }, []bool{false, true}, func(a, b bool) int { return rank[a] - rank[b] })
	case choice == 6:
		c, keep := randomCondition(t, r, prefix+"Bytes", sampleBytes, bytes.Compare)
		return c, func(s Sample) bool { return s.Bytes != nil && keep(s.Bytes) }
	case choice == 7 && single:
		return conditionOn(t, r, prefix+"Single", func(s Sample) *float32 { return s.Single }, sampleSingles, cmp.Compare)
	}
	return conditionOn(t, r, prefix+"Float", func(s Sample) *float64 { return s.Float }, sampleFloats, cmp.Compare)
}

func conditionOn[V any](
	t testing.TB, r *rand.Rand, column string, field func(Sample) *V, values []V, compare func(a, b V) int,
) (format.Condition, func(Sample) bool) {
	c, keep := randomCondition(t, r, column, values, compare)
	return c, func(s Sample) bool { return field(s) != nil && keep(*field(s)) }
}

// WhereEqualsFilter holds a way of reading the samples to Filter, for many random conditions. The
// function read returns the IDs of the records that it gets.
func WhereEqualsFilter(t *testing.T, samples []Sample, prefix string, single bool, read func(Options) ([]int, error)) {
	t.Helper()
	const rounds = 150
	r, kept := rand.New(rand.NewPCG(3, 4)), 0
	for range rounds {
		o, want := Options{SplitSize: r.Int64N(3) * 3000}, slices.Clone(samples)
		for range 1 + r.IntN(2) {
			c, keep := sampleCondition(t, r, prefix, single)
			o.Conditions, want = append(o.Conditions, c), slices.DeleteFunc(want, func(s Sample) bool { return !keep(s) })
		}
		got, err := read(o)
		if kept += len(got); err != nil || !slices.EqualFunc(got, want, func(id int, s Sample) bool { return id == s.ID }) {
			t.Fatalf("%+v: got %d records and %v, want %d", o.Conditions, len(got), err, len(want))
		}
	}
	if kept < rounds*len(samples)/10 {
		t.Errorf("the conditions kept only %d records in all", kept)
	}
}

// IDs makes a function for WhereEqualsFilter.
func IDs[T any](t *testing.T, path string, reader format.Reader[T], id func(T) int) func(Options) ([]int, error) {
	return func(o Options) (ids []int, err error) {
		records, err := Read(t, path, reader, o)
		for _, record := range records {
			ids = append(ids, id(record))
		}
		return ids, err
	}
}
