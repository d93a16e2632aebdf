package parquetfile_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/formattest"
	"github.com/vonk/vonk/rdd/parquetfile"
)

type wide struct {
	ID    int64
	Noise []byte
	Count *int64
}

func drawWide(n int) []wide {
	all, random := make([]wide, n), rand.NewChaCha8([32]byte{})
	for i := range all {
		all[i] = wide{ID: int64(i), Noise: make([]byte, 1000)}
		_, _ = random.Read(all[i].Noise)
	}
	return all
}

func TestOnlyTheStructsColumnsAreFetched(t *testing.T) {
	path := write(t, parquetfile.Writer{RowGroupBytes: 1 << 20}, drawWide(4000)...)
	var fetched int64
	got, err := formattest.Read(t, path, parquetfile.Reader[struct{ ID int }]{}, formattest.Options{BytesRead: &fetched})
	if err != nil || len(got) != 4000 || got[3999].ID != 3999 || fetched > 200_000 {
		t.Errorf("fetched %d bytes of over 4 MB for %d records: %v", fetched, len(got), err)
	}
}

// perSplit yields how many records each split has.
type perSplit struct{ parquetfile.Reader[wide] }

func (p perSplit) Read(s format.Split, yield func(int) bool) error {
	n := 0
	err := p.Reader.Read(s, func(wide) bool { n++; return true })
	yield(n)
	return err
}

func TestSplitsShareTheRowGroups(t *testing.T) {
	path := write(t, parquetfile.Writer{RowGroupBytes: 100_000}, drawWide(2000)...)
	counts, err := formattest.Read[int](t, path, perSplit{}, formattest.Options{SplitSize: 700_000})
	if err != nil || len(counts) != 3 || counts[0]+counts[1]+counts[2] != 2000 || min(counts[0], counts[1], counts[2]) < 300 {
		t.Errorf("the splits have %v records: %v", counts, err)
	}
}

func TestAColumnThatIsMissingOrOfAnotherTypeFailsTheFile(t *testing.T) {
	path := write(t, parquetfile.Writer{}, drawWide(1)...)
	_, err := read[struct{ ID, Total int }](t, path)
	fails(t, err, "in.parquet", `no column "Total"`, "ID, Noise, Count")
	_, err = formattest.Read(t, path, parquetfile.Reader[struct{ ID time.Time }]{}, formattest.Options{Skipped: new(int64)})
	fails(t, err, `column "ID" is of kind int`, "time.Time")
	type lenient struct {
		Count, Total int `parquet:",optional"`
	}
	got, err := read[lenient](t, path)
	equal(t, got, err, []lenient{{}})
}

func TestAValueThatDoesNotFitIsNamedOrSkippedAndCounted(t *testing.T) {
	type narrow struct {
		Count int8
		ID    float32
	}
	for why, bad := range map[string]wide{
		`column "Count": 128 does not fit int8`: {Count: new(int64(128))},
		`column "Count": it is null`:            {},
		`column "ID": 1.6777217e+07 does not`:   {ID: 1<<24 + 1, Count: new(int64(1))},
	} {
		path := write(t, parquetfile.Writer{RowGroupBytes: 1}, wide{ID: 1, Count: new(int64(-128))}, bad, wide{ID: 3, Count: new(int64(3))})
		_, err := read[narrow](t, path)
		fails(t, err, "in.parquet", "row 2", why)
		var skipped int64
		got, err := formattest.Read(t, path, parquetfile.Reader[narrow]{}, formattest.Options{Skipped: &skipped})
		equal(t, got, err, []narrow{{-128, 1}, {3, 3}})
		equal(t, skipped, nil, 1)
	}
}

// The library's own mapping of structs is a second writer, with other spellings than ours.
func TestTheFilesOfAnotherWriterAreRead(t *testing.T) {
	type theirs struct {
		Bare  []int32           `parquet:"bare"`
		List  []string          `parquet:"list,list"`
		Map   map[string]int64  `parquet:"map"`
		Delta int64             `parquet:"delta,delta"`
		At    int64             `parquet:"at,timestamp(millisecond)"`
		Cents int64             `parquet:"cents,decimal(2:12)"`
		ID    [16]byte          `parquet:"id,uuid"`
		Pairs []struct{ A int } `parquet:"pairs"`
	}
	type ours struct {
		Bare  []int
		List  []string
		Map   map[string]uint8
		Delta int
		At    time.Time
		Cents float64
		ID    string
		Pairs []struct{ A int }
	}
	var file bytes.Buffer
	pairs := []struct{ A int }{{1}, {2}}
	if err := parquet.Write(&file, []theirs{{[]int32{1, 2}, []string{"a"}, map[string]int64{"k": 3}, -4, -1, 1010, [16]byte{15: 1}, pairs}}); err != nil {
		t.Fatal(err)
	}
	got, err := read[ours](t, formattest.File(t, "in.parquet", file.Bytes()))
	equal(t, got, err, []ours{{[]int{1, 2}, []string{"a"}, map[string]uint8{"k": 3}, -4, time.UnixMilli(-1).UTC(), 10.1, "00000000-0000-0000-0000-000000000001", pairs}})
}

func TestACutOffFileIsRefused(t *testing.T) {
	file, err := os.ReadFile(write(t, parquetfile.Writer{}, drawOrders(5)...))
	if err != nil {
		t.Fatal(err)
	}
	for _, size := range []int{1, 8, len(file) / 2, len(file) - 1} {
		_, err := formattest.Read(t, formattest.File(t, "cut.parquet", file[:size]), parquetfile.Reader[order]{}, formattest.Options{Skipped: new(int64)})
		fails(t, err, "cut.parquet", "cut off")
	}
}

func TestAFooterThatClaimsAHugeListIsRefused(t *testing.T) {
	const footer = "\x15\x02\x19\xfc\xff\xff\xff\xff\x07\x00" // the version, and a schema of 2^31-1 elements
	_, err := read[order](t, formattest.File(t, "in.parquet", []byte("PAR1"+footer+"\x0a\x00\x00\x00PAR1")))
	fails(t, err, "this is not Parquet")
}

func TestAFooterMayBeLongerThanTheFirstRead(t *testing.T) {
	want := drawWide(100)
	got, err := read[wide](t, write(t, parquetfile.Writer{RowGroupBytes: 1}, want...))
	equal(t, got, err, want)
}

// Our pages carry checksums.
func TestAChangedByteInAPageIsNoticed(t *testing.T) {
	want := drawWide(3)
	file, err := formattest.Write(parquetfile.Writer{Codec: "none"}, want)
	if err != nil {
		t.Fatal(err)
	}
	file[bytes.Index(file, want[1].Noise)+500]++
	_, err = read[wide](t, formattest.File(t, "in.parquet", file))
	fails(t, err, "damaged", `column "Noise"`)
}

// No bytes may make the reader panic or hang, and what it accepts is the same in splits.
func FuzzRead(f *testing.F) {
	for _, codec := range []string{"none", "snappy", "lz4"} {
		file, err := formattest.Write(parquetfile.Writer{Codec: codec}, drawOrders(4))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		path := formattest.File(t, "in.parquet", file)
		_, _, _ = rowsOf(t, path)
		if whole, err := read[order](t, path); err == nil {
			divided, err := formattest.Read(t, path, parquetfile.Reader[order]{}, formattest.Options{SplitSize: int64(len(file)/3 + 1)})
			equal(t, divided, err, whole)
		}
	})
}

type sale struct {
	ID    int64
	Item  string
	Price float64
	At    time.Time
}

func drawSales() (sales []sale) {
	for i := range int64(200_000) {
		sales = append(sales, sale{i, fmt.Sprint("item ", i%1000), float64(i) / 100, time.Unix(i, 0)})
	}
	return sales
}

func BenchmarkRead(b *testing.B) {
	sales := drawSales()
	path := write(b, parquetfile.Writer{}, sales...)
	for b.Loop() {
		if _, err := read[sale](b, path); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.N*len(sales))/b.Elapsed().Seconds(), "records/s")
}

func BenchmarkWrite(b *testing.B) {
	sales := drawSales()
	for b.Loop() {
		if _, err := formattest.Write(parquetfile.Writer{}, sales); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.N*len(sales))/b.Elapsed().Seconds(), "records/s")
}
