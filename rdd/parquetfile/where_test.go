package parquetfile_test

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/formattest"
	"github.com/vonk/vonk/rdd/parquetfile"
)

// reading has a column of each kind that statistics treat differently. Each drifts with the
// row number, so that some row groups and pages can be skipped and some cannot.
type reading struct {
	Row    int64
	Signed *int32
	Narrow uint32
	Wide   uint64
	Float  *float64
	Single float32
	Text   string
	Raw    []byte
	Flag   bool
	At     time.Time `parquet:"At"`
	Probe  *probe
	Tags   []string
}

type probe struct{ Depth *int64 }

func drawReadings(random *rand.Rand, n int) (all []reading) {
	for i := range n {
		near := i - n/2 + random.IntN(n/50+1)
		r := reading{
			Row: int64(i), Narrow: uint32(1<<31 + near), Wide: 1<<63 + uint64(near), Single: float32(near/100) / 10, Flag: near > 0,
			Text: fmt.Sprintf("%s%07d", strings.Repeat("é", 31*(i*3/n)), near+n), At: time.UnixMicro(int64(near) * 1e9).UTC(),
			Raw:  append(bytes.Repeat([]byte{0xff}, 40*(i*3/n)), byte(near/200)),
			Tags: append([]string{}, "a", "b", "c")[:random.IntN(4)],
		}
		if i*10/n != 3 && random.IntN(9) > 0 { // a tenth of the rows, all together, are null
			r.Signed, r.Float, r.Probe = new(int32(near)), new(float64(near/500)), &probe{maybe(random, int64(near))}
		}
		if i*10/n%4 == 1 && random.IntN(100) == 0 {
			r.Float = new([]float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1)}[random.IntN(4)])
		}
		all = append(all, r)
	}
	return all
}

var operators = []string{"=", "!=", "<", "<=", ">", ">=", "in"}

// trial is a condition, and the Filter that means the same.
type trial struct {
	condition format.Condition
	keep      func(reading) bool
}

// drawTrial compares with values that some of the readings have. Get returns nil for a null.
func drawTrial[K cmp.Ordered, V any](t *testing.T, random *rand.Rand, all []reading, name string, get func(reading) *K, asValue func(K) V) trial {
	var keys []K
	var values []V
	for len(keys) < 3 {
		if key := get(all[random.IntN(len(all))]); key != nil {
			keys, values = append(keys, *key), append(values, asValue(*key))
		}
	}
	op := operators[random.IntN(len(operators))]
	condition := formattest.Where(t, name, "in", values)
	if op != "in" {
		condition = formattest.Where(t, name, op, values[0])
	}
	return trial{condition, func(r reading) bool {
		x := get(r)
		return x != nil && map[string]bool{
			"=": *x == keys[0], "!=": *x != keys[0], "<": *x < keys[0], "<=": *x <= keys[0], ">": *x > keys[0], ">=": *x >= keys[0], "in": slices.Contains(keys, *x),
		}[op]
	}}
}

func same[T any](v T) T { return v }

func drawTrials(t *testing.T, random *rand.Rand, all []reading) []trial {
	return []trial{
		drawTrial(t, random, all, "signed", func(r reading) *int32 { return r.Signed }, same),
		drawTrial(t, random, all, "Narrow", func(r reading) *uint32 { return &r.Narrow }, same),
		drawTrial(t, random, all, "Wide", func(r reading) *uint64 { return &r.Wide }, same),
		drawTrial(t, random, all, "Float", func(r reading) *float64 { return r.Float }, same),
		drawTrial(t, random, all, "Single", func(r reading) *float32 { return &r.Single }, same),
		drawTrial(t, random, all, "Text", func(r reading) *string { return &r.Text }, same),
		drawTrial(t, random, all, "Raw", func(r reading) *string { return new(string(r.Raw)) }, func(s string) []byte { return []byte(s) }),
		drawTrial(t, random, all, "Flag", func(r reading) *string { return new(fmt.Sprint(r.Flag)) }, func(s string) bool { return s == "true" }),
		drawTrial(t, random, all, "At", func(r reading) *int64 { return new(r.At.UnixMicro()) }, time.UnixMicro),
		drawTrial(t, random, all, "probe.depth", func(r reading) *int64 { return cmp.Or(r.Probe, &probe{}).Depth }, same),
	}
}

func TestWhereKeepsWhatTheSameFilterDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(17, 1))
	all := drawReadings(random, 3000)
	var theirs bytes.Buffer
	other := parquet.NewGenericWriter[reading](&theirs, parquet.PageBufferSize(600), parquet.MaxRowsPerRowGroup(1000))
	for i := range all { // the library ends a page only between calls
		if _, err := other.Write(all[i : i+1]); err != nil {
			t.Fatal(err)
		}
	}
	if err := other.Close(); err != nil {
		t.Fatal(err)
	}
	type record struct {
		Row  int
		Tags []string
	}
	for _, path := range []string{write(t, parquetfile.Writer{RowGroupBytes: 20_000}, all...), formattest.File(t, "in.parquet", theirs.Bytes())} {
		for range 12 {
			trials := drawTrials(t, random, all)
			for _, first := range trials {
				chosen := []trial{first, trials[random.IntN(len(trials))]}[:1+random.IntN(2)]
				o := formattest.Options{SplitSize: int64(random.IntN(2) * 50_000)}
				for _, c := range chosen {
					o.Conditions = append(o.Conditions, c.condition)
				}
				var want []record
				for _, r := range all {
					if chosen[0].keep(r) && chosen[len(chosen)-1].keep(r) {
						want = append(want, record{int(r.Row), r.Tags})
					}
				}
				got, err := formattest.Read(t, path, parquetfile.Reader[record]{}, o)
				if err != nil || !slices.EqualFunc(got, want, func(a, b record) bool { return a.Row == b.Row && slices.Equal(a.Tags, b.Tags) }) {
					t.Fatalf("%+v keeps %d rows, and Filter %d: %v", o.Conditions, len(got), len(want), err)
				}
			}
		}
	}
}

func where[T any](t *testing.T, path, column, op string, value any) ([]T, error) {
	t.Helper()
	return formattest.Read(t, path, parquetfile.Reader[T]{}, formattest.Options{Conditions: []format.Condition{formattest.Where(t, column, op, value)}})
}

func TestNaNMatchesOnlyNotEqualWhateverTheStatisticsSay(t *testing.T) {
	type sample struct{ X float64 }
	all := []sample{{1}, {math.NaN()}, {1}}
	var theirs bytes.Buffer
	if err := parquet.Write(&theirs, all); err != nil { // its bounds are 1 and 1
		t.Fatal(err)
	}
	for _, path := range []string{write(t, parquetfile.Writer{}, all...), formattest.File(t, "in.parquet", theirs.Bytes())} {
		got, err := where[sample](t, path, "X", "!=", 1)
		equal(t, got, err, all[1:2])
		got, err = where[sample](t, path, "X", ">", 1)
		equal(t, got, err, nil)
		got, err = where[sample](t, path, "X", "!=", math.NaN())
		equal(t, got, err, all)
		got, err = where[sample](t, path, "X", "in", []float64{math.NaN()})
		equal(t, got, err, nil)
	}
}

func TestNumbersOfAnyTypeAreComparedExactly(t *testing.T) {
	type price struct {
		Small  string `parquet:",decimal(2:9)"`
		Large  string `parquet:",decimal(2:30)"`
		Count  int64
		Single float32
	}
	all := []price{{"-0.10", "-100000000000000000000.10", 2, 0.1}, {"0.10", "0.10", 3, 0.2}, {"9.00", "100000000000000000000.10", 1<<53 + 1, 0.3}}
	path := write(t, parquetfile.Writer{RowGroupBytes: 1}, all...)
	for _, c := range []struct {
		column, op string
		value      any
		want       []price
	}{
		{"Small", "=", 0.1, all[1:2]}, {"Small", "<", "10", all}, {"Small", "in", []int{9, 10}, all[2:]}, {"Large", "<", 0, all[:1]},
		{"Large", ">", "100000000000000000000.09", all[2:]}, {"Count", "<", 2.5, all[:1]}, {"Count", ">", float64(1 << 53), all[2:]},
		{"Count", "<", uint64(math.MaxUint64), all}, {"Single", "=", 0.1, all[:1]}, {"Count", "in", []int{}, nil},
	} {
		got, err := where[price](t, path, c.column, c.op, c.value)
		equal(t, got, err, c.want)
	}
}

func TestAConditionThatDoesNotSuitTheFileFailsIt(t *testing.T) {
	path := write(t, parquetfile.Writer{}, drawOrders(3)...)
	for _, c := range []struct {
		column string
		value  any
		want   string
	}{
		{"Total", 1, `no column "Total", which a condition names, among: ID, Big`}, {"Main.Colour", 1, `no column "Main.Colour"`},
		{"ID", "7", `column "ID" compares values of kind int with the string "7"`}, {"placed_at", "2024-01-31", "kind time"},
		{"Price", "cheap", `kind decimal with the string "cheap"`}, {"Items.Name", "a", `"Items" is a list`}, {"Main", "a", "is a group"},
	} {
		_, err := where[struct{ Small int }](t, path, c.column, "=", c.value)
		fails(t, err, "in.parquet", c.want)
	}
	got, err := where[struct {
		ID    int
		Total int `parquet:",optional"`
	}](t, path, "Total", "!=", 1)
	equal(t, got, err, nil)
}

func TestARowThatAConditionExcludesIsNoBadRecord(t *testing.T) {
	path := write(t, parquetfile.Writer{}, wide{ID: 1}, wide{ID: 2, Count: new(int64(5))}, wide{ID: 3})
	type counted struct{ Count int }
	got, err := where[counted](t, path, "ID", "=", 2)
	equal(t, got, err, []counted{{5}})
	_, err = where[counted](t, path, "ID", ">=", 2)
	fails(t, err, "row 3", "it is null")
}

// watched notes the bytes that are fetched from a split.
type watched struct {
	format.Split
	fetched []bool
}

func (w watched) ReadAt(p []byte, offset int64) (int, error) {
	for i := range p {
		w.fetched[int(offset)+i] = true
	}
	return w.Split.ReadAt(p, offset)
}

type watching struct {
	parquetfile.Reader[wide]
	fetched []bool
}

func (w watching) Read(s format.Split, yield func(wide) bool) error {
	return w.Reader.Read(watched{s, w.fetched}, yield)
}

func TestNothingIsFetchedOfTheRowGroupsAndPagesThatAreSkipped(t *testing.T) {
	const first, last = 7000, 7100
	all := drawWide(14_000)
	stored, err := formattest.Write(parquetfile.Writer{RowGroupBytes: 5 << 20}, all)
	if err != nil {
		t.Fatal(err)
	}
	reader := watching{fetched: make([]bool, len(stored))}
	got, err := formattest.Read[wide](t, formattest.File(t, "in.parquet", stored), reader, formattest.Options{
		Conditions: []format.Condition{formattest.Where(t, "ID", ">=", first), formattest.Where(t, "ID", "<=", last)},
	})
	equal(t, got, err, all[first:last+1])

	file, err := parquet.OpenFile(bytes.NewReader(stored), int64(len(stored)))
	if err != nil {
		t.Fatal(err)
	}
	groupStart, skipped := int64(0), 0
	for _, group := range file.RowGroups() {
		for _, chunk := range group.ColumnChunks() {
			pages, _ := chunk.OffsetIndex()
			for i := range pages.NumPages() {
				start, end := groupStart+pages.FirstRowIndex(i), groupStart+group.NumRows()
				if i+1 < pages.NumPages() {
					end = groupStart + pages.FirstRowIndex(i+1)
				}
				wanted := start <= last && first < end
				if fetched := slices.Contains(reader.fetched[pages.Offset(i):][:pages.CompressedPageSize(i)], true); fetched != wanted {
					t.Errorf("the page of rows %d to %d in column %d: fetched is %v", start, end, chunk.Column(), fetched)
				} else if !fetched {
					skipped++
				}
			}
		}
		groupStart += group.NumRows()
	}
	if len(file.RowGroups()) != 3 || skipped != 6*3 {
		t.Errorf("%d pages were skipped, in %d row groups", skipped, len(file.RowGroups()))
	}
}
