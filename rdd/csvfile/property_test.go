package csvfile_test

import (
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/vonk/vonk/rdd/csvfile"
	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/formattest"
)

// exactly tells apart what == would not, such as 0 and -0, or the offsets of one instant.
var exactly = []cmp.Option{
	cmp.Comparer(func(a, b float64) bool { return fmt.Sprint(a) == fmt.Sprint(b) }),
	cmp.Comparer(func(a, b float32) bool { return fmt.Sprint(a) == fmt.Sprint(b) }),
	cmp.Comparer(func(a, b netip.Addr) bool { return a == b }),
	cmp.Comparer(func(a, b time.Time) bool { return a.Equal(b) && a.Hour() == b.Hour() && a.Minute() == b.Minute() }),
}

type random struct{ *rand.Rand }

func seeded(seed uint64) random { return random{rand.New(rand.NewPCG(seed, 0))} }

func pick[T any](r random, choices ...T) T { return choices[r.IntN(len(choices))] }

func maybe[T any](r random, value T) *T { return pick(r, nil, &value) }

func (r random) text(pieces int) string {
	var b strings.Builder
	for range r.IntN(pieces + 1) {
		b.WriteString(pick(r, "a", "é", "1", ",", ",", ";", "\t", "|", " ", `"`, `"`, "\n", "\r", "\r\n", `\`, `\N`, "\ufeff", "\xff", "=", "'", "-", "sep="))
	}
	return b.String()
}

// dividesAlike reads any text as two columns, skipping what it can.
func dividesAlike(t *testing.T, text string, options uint8, sizes ...int64) {
	t.Helper()
	type pair struct{ A, B *string }
	r := csvfile.Reader[pair]{Quoting: csvfile.Quoting(options % 3), KeepSpaces: options&4 != 0, NoHeader: options&8 != 0}
	path := formattest.File(t, "in.csv", []byte(text))
	outcome := func(size int64) []any {
		var skipped int64
		records, err := formattest.Read(t, path, r, formattest.Options{SplitSize: size, Skipped: &skipped, MaxRecordBytes: 60})
		return []any{records, skipped, fmt.Sprint(err)}
	}
	want := outcome(0)
	for _, size := range sizes {
		if diff := cmp.Diff(want, outcome(size)); diff != "" {
			t.Fatalf("%q with options %d in splits of %d (-whole +divided)\n%s", text, options, size, diff)
		}
	}
}

func TestAnySplitSizeGivesTheSameRecordsOfAnyText(t *testing.T) {
	for seed := range uint64(100) {
		r := seeded(seed)
		text := pick(r, "a,b\n", "\"title\r\nb;a\r\n")
		for range 4 {
			text += pick(r, r.text(6), `x, "`+strings.ReplaceAll(r.text(6), `"`, `""`)+`"`) + pick(r, "\n", "\r\n", "\r")
		}
		dividesAlike(t, text, uint8(seed), 1, 2+r.Int64N(20))
	}
}

func FuzzAnySplitSizeGivesTheSameRecords(f *testing.F) {
	f.Add("a,b\r\n\"x\r\n\"\"y\",z\r\n1,\"2\"3\n", uint8(0), uint8(3))
	f.Add("\ufeffsep=;\n\"t\nb;a\n\"\\\"\n\"; \"\n\"", uint8(1), uint8(0))
	f.Fuzz(func(t *testing.T, text string, options, size uint8) {
		dividesAlike(t, text, options, 1+int64(size)+int64(len(text)/50))
	})
}

func TestCellsThatLookLikeRowsStayWholeAcrossBuffersAndSplits(t *testing.T) {
	type note struct {
		ID   int
		Text string
	}
	r := seeded(1)
	notes := make([]note, 60)
	for i := range notes {
		notes[i] = note{i, strings.Repeat(pick(r, "7,x\r\n", "7,\"x\"\n"), pick(r, 1, 10, 100, 100, 100, 15_000))}
	}
	file, err := formattest.Write(csvfile.Writer{}, notes)
	if err != nil {
		t.Fatal(err)
	}
	path := formattest.File(t, "in.csv", file)
	for _, size := range []int64{0, 30_011, 200_003} {
		if got, err := formattest.Read(t, path, csvfile.Reader[note]{}, formattest.Options{SplitSize: size}); err != nil || !slices.Equal(got, notes) {
			t.Errorf("in splits of %d: got %d records, %v", size, len(got), err)
		}
	}
}

type celsius float32

type Small struct {
	I8  int8
	I16 int16
	I32 *int32
	U8  uint8
	U16 uint16
	U32 uint32
}

type everything struct {
	S  string
	PS *string
	Small
	I    int
	I64  int64
	U    uint
	U64  *uint64
	B    *bool
	F    float64
	C    *celsius
	At   time.Time
	Host netip.Addr
	Raw  []byte
}

func (r random) everything() everything {
	n := r.Uint64()
	zone := time.FixedZone("", pick(r, 0, 19800, r.IntN(100_000)-50_000))
	return everything{
		r.text(4), maybe(r, r.text(2)), Small{int8(n), int16(n), maybe(r, int32(n)), uint8(n), uint16(n), uint32(n)},
		int(n), int64(n), uint(n), maybe(r, n), maybe(r, n%2 == 0),
		pick(r, math.Float64frombits(n), float64(n%9999)/1000, math.Inf(-1)), maybe(r, celsius(r.NormFloat64())),
		time.Unix(int64(n)>>pick(r, 20, 31), r.Int64N(1e9)).In(zone), pick(r, netip.Addr{}, netip.IPv6Loopback()), pick(r, nil, []byte("a"+r.text(3))),
	}
}

func (r random) writer() csvfile.Writer {
	return csvfile.Writer{Separator: pick(r, 0, '\t', ';', '|'), EscapeFormulas: r.IntN(3) == 0}
}

func TestStructsRoundTripExactly(t *testing.T) {
	for seed := range uint64(60) {
		r := seeded(seed)
		records := []everything{r.everything(), r.everything(), r.everything()}
		w := r.writer()
		w.NoHeader = r.IntN(3) == 0
		reader := readerFor[everything](w)
		if r.IntN(3) == 0 {
			w.Separator = pick(r, ':', ' ', '-', '.', '\x01')
			reader.Separator = w.Separator
		}
		file, err := formattest.Write(w, records)
		if err != nil {
			t.Fatal(err)
		}
		reads(t, string(file), reader, records...)
	}
}

// roundTrips writes a table, and checks that its columns are found again and that another
// parser sees as many cells.
func roundTrips(t *testing.T, w csvfile.Writer, header csvfile.Header, rows []format.Row) {
	t.Helper()
	file, err := formattest.Write(w, rows)
	if err != nil {
		t.Fatal(err)
	}
	reads(t, string(file), readerFor[format.Row](w), rows...)
	if !w.EscapeFormulas {
		reads(t, string(file), header, w.Columns)
	}
	other := csv.NewReader(strings.NewReader(string(file)))
	if other.FieldsPerRecord = len(w.Columns); w.Separator != 0 {
		other.Comma = w.Separator
	}
	if all, err := other.ReadAll(); err != nil || len(all) != 1+len(rows) {
		t.Errorf("encoding/csv reads %q as %q, %v", file, all, err)
	}
}

func TestRowsAndTheirColumnsRoundTripExactly(t *testing.T) {
	for seed := range uint64(200) {
		r := seeded(seed)
		w := r.writer()
		for i := range 1 + r.IntN(3) {
			w.Columns = append(w.Columns, named(r.text(2)+string(rune('x'+i))+r.text(1))...)
		}
		var rows []format.Row
		for range r.IntN(4) {
			row := make(format.Row, len(w.Columns))
			for i := range row {
				row[i] = pick(r, format.Value{}, format.Value{Kind: format.String, Text: r.text(4)})
			}
			rows = append(rows, row)
		}
		roundTrips(t, w, csvfile.Header{}, rows)
	}
}

// Whatever columns Header finds, Reader finds them too, and what it reads survives a round trip. The way back
// names the header's line, since a header with a number may be refused as ambiguous once its bad rows are gone.
func FuzzAFileWithoutAStructConverts(f *testing.F) {
	for _, text := range sameTable {
		f.Add(text)
	}
	f.Add(`,"`)
	f.Add("item,2,\n\"pear,count\nfig,1,\n")
	f.Add("Sales\nitem,pri\x00ce\nfig,1\npear,2\n")
	f.Fuzz(func(t *testing.T, text string) {
		found, err := read(t, text, csvfile.Header{})
		if err != nil || found == nil {
			return
		}
		r := csvfile.Reader[format.Row]{Columns: found[0]}
		rows, err := formattest.Read(t, formattest.File(t, "in.csv", []byte(text)), r, formattest.Options{Skipped: new(int64)})
		if err != nil {
			mentions(t, err, "quote")
		}
		// A header below a title may have a zero byte. In the first line, that byte marks a file that is not text.
		if !slices.ContainsFunc(found[0], func(c format.Column) bool { return strings.Contains(c.Name, "\x00") }) {
			roundTrips(t, csvfile.Writer{Columns: found[0]}, csvfile.Header{HeaderLine: 1}, rows)
		}
	})
}
