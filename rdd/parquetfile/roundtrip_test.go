package parquetfile_test

import (
	"math"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/formattest"
	"github.com/vonk/vonk/rdd/parquetfile"
)

type item struct {
	Name  string
	Sizes []*int16
}

type order struct {
	ID     int64
	Big    uint64
	Small  uint8
	Rate   float32
	Paid   *bool
	Placed time.Time `parquet:"placed_at"`
	Day    time.Time `parquet:",date"`
	Price  string    `parquet:",decimal(2:25)"`
	Raw    []byte
	Key    [2]byte
	From   netip.Addr
	Main   *item
	Items  []item
	Grid   [][]float64
	Notes  map[string][]string
}

// list is nil, empty or short.
func list[T any](random *rand.Rand, draw func() T) (all []T) {
	for n := range random.IntN(5) {
		if n == 0 {
			all = []T{}
		} else {
			all = append(all, draw())
		}
	}
	return all
}

func maybe[T any](random *rand.Rand, value T) *T { return []*T{nil, &value}[random.IntN(2)] }

func drawOrders(n int) (orders []order) {
	random := rand.New(rand.NewPCG(3, 4))
	word := func() string { return strings.Repeat("é", random.IntN(4)) }
	drawItem := func() item {
		return item{word(), list(random, func() *int16 { return maybe(random, int16(random.Uint32())) })}
	}
	for i := range n {
		o := order{
			ID: int64(i), Big: random.Uint64(), Small: uint8(random.Uint32()), Rate: random.Float32(), Paid: maybe(random, i%3 == 0),
			Placed: time.UnixMicro(random.Int64N(1e17) - 5e16).UTC(), Day: time.Date(1960, 1, i, 0, 0, 0, 0, time.UTC),
			Price: []string{"0.05", "-12345678901234567890123.45", "7.00"}[i%3], Raw: list(random, func() byte { return 0xff }),
			Key: [2]byte{byte(i), 1}, From: netip.AddrFrom4([4]byte{10, 0, 0, byte(i)}), Main: maybe(random, drawItem()),
			Items: list(random, drawItem), Grid: list(random, func() []float64 { return list(random, random.NormFloat64) }),
		}
		if keys := list(random, word); keys != nil {
			o.Notes = map[string][]string{}
			for _, key := range keys {
				o.Notes[key] = list(random, word)
			}
		}
		orders = append(orders, o)
	}
	return orders
}

func write[T any](t testing.TB, w parquetfile.Writer, records ...T) string {
	t.Helper()
	file, err := formattest.Write(w, records)
	if err != nil {
		t.Fatal(err)
	}
	return formattest.File(t, "in.parquet", file)
}

func read[T any](t testing.TB, path string) ([]T, error) {
	t.Helper()
	return formattest.Read(t, path, parquetfile.Reader[T]{}, formattest.Options{})
}

func equal[T any](t testing.TB, got T, err error, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateComparable(netip.Addr{}), cmpopts.EquateNaNs()); err != nil || diff != "" {
		t.Fatalf("%v (-want +got)\n%.3000s", err, diff)
	}
}

func fails(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

func TestStructsRoundTripExactlyWithAnyCodecAndSplitSize(t *testing.T) {
	want := drawOrders(120)
	for i, codec := range []string{"", "gzip", "ZSTD", "brotli", "lz4", "none"} {
		path := write(t, parquetfile.Writer{Codec: codec, RowGroupBytes: 3000}, want...)
		for _, size := range []int64{0, 701 + 1999*int64(i)} {
			got, err := formattest.Read(t, path, parquetfile.Reader[order]{}, formattest.Options{SplitSize: size})
			equal(t, got, err, want)
		}
	}
}

func TestAFileMayHaveNoRows(t *testing.T) {
	got, err := read[order](t, write[order](t, parquetfile.Writer{}))
	equal(t, got, err, nil)
}

func rowsOf(t testing.TB, path string) ([]format.Column, []format.Row, error) {
	t.Helper()
	found, err := formattest.Read(t, path, parquetfile.Schema{}, formattest.Options{})
	if err != nil {
		return nil, nil, err
	}
	columns := format.Union(found...)
	rows, err := formattest.Read(t, path, parquetfile.Reader[format.Row]{Columns: columns}, formattest.Options{})
	return columns, rows, err
}

func TestARowOfEveryKindRoundTripsWithItsColumns(t *testing.T) {
	day := time.Date(1969, 2, 28, 0, 0, 0, 0, time.UTC)
	row := format.Row{
		{Kind: format.String, Text: "a"}, {Kind: format.Bool, Bool: true}, {Kind: format.Int, Int: math.MinInt64},
		{Kind: format.Float, Float: math.NaN()}, {Kind: format.Decimal, Text: "-0.50"}, {Kind: format.Date, Time: day},
		{Kind: format.Time, Time: day.Add(1)}, {Kind: format.Bytes, Text: "\xff"}, {Kind: format.JSON, Text: `{"a":[1]}`},
	}
	var columns []format.Column
	for _, v := range row {
		columns = append(columns, format.Column{Name: v.Kind.String(), Kind: v.Kind})
	}
	columns[4].Precision, columns[4].Scale = 9, 2
	want := []format.Row{row, make(format.Row, len(row))}
	found, got, err := rowsOf(t, write(t, parquetfile.Writer{Columns: columns, Nanoseconds: true}, want...))
	equal(t, found, err, columns)
	equal(t, got, err, want)
}

func TestANestedColumnOfARowIsJSON(t *testing.T) {
	type nested struct{ ByID map[int][]item }
	_, got, err := rowsOf(t, write(t, parquetfile.Writer{}, nested{map[int][]item{7: {{"a", []*int16{nil, new(int16(2))}}}, 8: {}}}, nested{}))
	equal(t, got, err, []format.Row{{{Kind: format.JSON, Text: `{"7":[{"Name":"a","Sizes":[null,2]}],"8":[]}`}}, {{}}})
}

func writeError[T any](record T) error {
	_, err := formattest.Write(parquetfile.Writer{}, []T{record})
	return err
}

func TestWhatWouldChangeOrBeLostIsNotWritten(t *testing.T) {
	type tree struct{ Below []tree }
	fails(t, writeError(order{Price: "1", Placed: time.Unix(0, 1)}), "field Placed", "finer than a microsecond")
	fails(t, writeError(order{Price: "1", Day: time.Unix(60, 0)}), "field Day", "not a date")
	fails(t, writeError(order{Price: "1.005"}), "field Price", "does not fit")
	fails(t, writeError(item{Name: "caf\xe9"}), "field Name", "not UTF-8")
	fails(t, writeError(tree{}), "contains itself")
	fails(t, writeError(struct{ C chan int }{}), "field C", "nothing for chan int")
	fails(t, writeError(struct {
		N int `parquet:",date"`
	}{}), "the options are")
	_, err := parquetfile.Writer{}.WithCompression("rar")
	fails(t, err, `"rar"`, "snappy")
}

func TestListsMapsAndGroupsStaySuchWhenCopiedAsRows(t *testing.T) {
	type exotic struct {
		Order order
		ByDay map[int32][]time.Time `parquet:",zoneless"`
		Odd   []float64
	}
	var want []exotic
	for i, o := range drawOrders(60) {
		o.Placed = time.UnixMicro(int64(i)).UTC()
		want = append(want, exotic{o, map[int32][]time.Time{-1: {o.Placed}, 7: nil}, []float64{math.NaN(), math.Inf(-1), 1e300}})
	}
	columns, rows, err := rowsOf(t, write(t, parquetfile.Writer{}, want...))
	equal(t, len(rows), err, len(want))
	copied := write(t, parquetfile.Writer{Columns: columns}, rows...)
	got, err := read[exotic](t, copied)
	equal(t, got, err, want)
	again, _, err := rowsOf(t, copied)
	equal(t, again, err, columns)

	_, err = formattest.Write(parquetfile.Writer{Columns: columns[:1]}, []format.Row{{{Kind: format.JSON, Text: `{"Colour":1}`}}})
	fails(t, err, `column "Order"`, `no field "Colour"`)
}

func TestATimeMayHaveNoZoneOrBeTruncated(t *testing.T) {
	type shift struct {
		Local []time.Time `parquet:",zoneless"`
		Fine  time.Time
	}
	morning := time.Date(1969, 3, 1, 9, 30, 0, 1999, time.FixedZone("", 3600))
	_, got, err := rowsOf(t, write(t, parquetfile.Writer{TruncateTimes: true}, shift{[]time.Time{morning}, morning}))
	equal(t, got, err, []format.Row{{{Kind: format.JSON, Text: `["1969-03-01T09:30:00.000001"]`}, {Kind: format.Time, Time: morning.Add(-999)}}})

	zoned, zoneless := format.Column{Name: "at", Kind: format.Time}, format.Column{Name: "at", Kind: format.Time, Zoneless: true}
	equal(t, format.Union([]format.Column{zoned}, []format.Column{zoneless}), nil, []format.Column{{Name: "at", Kind: format.JSON}})
}
