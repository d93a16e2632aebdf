package parquetfile_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"github.com/vonk/vonk/rdd/internal/formattest"
	"github.com/vonk/vonk/rdd/parquetfile"
)

// encoded has a column for each encoding that the library writes.
type encoded struct {
	Delta32  int32    `parquet:"Delta32,delta"`
	Delta64  int64    `parquet:"Delta64,delta"`
	Prefixed string   `parquet:"Prefixed,delta"`
	Lengths  string   `parquet:"Lengths"`
	Plain    *string  `parquet:"Plain,plain"`
	Words    []string `parquet:"Words,list,dict"`
	Split32  float32  `parquet:"Split32,split"`
	Split64  float64  `parquet:"Split64,split"`
	Few      int64    `parquet:"Few,dict"`
	Fixed    [3]byte  `parquet:"Fixed,delta"`
	Flag     bool
	Flags    []bool `parquet:"Flags,list"`
}

func drawEncoded(n int) (all []encoded) {
	random := rand.New(rand.NewPCG(5, 6))
	for i := range n {
		word := func() string { return fmt.Sprint("word ", random.IntN(1+i%700)) }
		all = append(all, encoded{
			int32(random.Uint32()), int64(i * i), word(), word(), maybe(random, word()), append([]string{}, list(random, word)...),
			random.Float32(), random.NormFloat64(), int64(i / 1500), [3]byte{1, byte(i)}, i%1000 > 900 && i%3 == 0,
			append([]bool{}, list(random, func() bool { return random.IntN(2) == 0 })...),
		})
	}
	return all
}

func TestEveryEncodingIsReadInBothVersionsOfPages(t *testing.T) {
	type untagged struct {
		Delta32           int32
		Delta64           int64
		Prefixed, Lengths string
		Plain             *string
		Words             []string
		Split32           float32
		Split64           float64
		Few               int64
		Fixed             [3]byte
		Flag              bool
		Flags             []bool
	}
	want := drawEncoded(3000)
	for version := 1; version <= 2; version++ {
		var file bytes.Buffer
		err := parquet.Write(&file, want, parquet.DataPageVersion(version), parquet.PageBufferSize(3000), parquet.Compression(&parquet.Snappy))
		if err != nil {
			t.Fatal(err)
		}
		got, err := read[untagged](t, formattest.File(t, "in.parquet", file.Bytes()))
		equal(t, len(got), err, len(want))
		equal(t, slices.EqualFunc(got, want, func(a untagged, b encoded) bool { return reflect.DeepEqual(encoded(a), b) }), nil, true)
	}
}

func TestAnotherReaderGetsWhatWasWrittenOverManyPages(t *testing.T) {
	type record struct {
		ID    int64
		Few   *int32
		Grows string // until its dictionary is full
		Words []string
		Flag  bool
	}
	type tagged struct {
		ID    int64
		Few   *int32
		Grows string
		Words []string `parquet:"Words,list"`
		Flag  bool
	}
	var want []record
	for i := range 30_000 {
		r := record{ID: int64(i), Grows: fmt.Sprintf("%0200d", i/3), Words: []string{"a", "b", "c"}[:1+i%3], Flag: i%7 == 0}
		if i > 10_000 && i%5 > 0 {
			r.Few = new(int32(i % 3))
		}
		want = append(want, r)
	}
	stored, err := formattest.Write(parquetfile.Writer{}, want)
	if err != nil {
		t.Fatal(err)
	}
	sameRecord := func(a, b record) bool {
		return a.ID == b.ID && (a.Few == nil) == (b.Few == nil) && (a.Few == nil || *a.Few == *b.Few) && a.Grows == b.Grows && slices.Equal(a.Words, b.Words) && a.Flag == b.Flag
	}
	theirs, err := parquet.Read[tagged](bytes.NewReader(stored), int64(len(stored)))
	equal(t, slices.EqualFunc(theirs, want, func(a tagged, b record) bool { return sameRecord(record(a), b) }), err, true)
	ours, err := read[record](t, formattest.File(t, "in.parquet", stored))
	equal(t, slices.EqualFunc(ours, want, sameRecord), err, true)
}

func TestAChunkLargerThanOneFetchIsReadOnce(t *testing.T) {
	want := drawWide(20_000)
	var fetched int64
	got, err := formattest.Read(t, write(t, parquetfile.Writer{}, want...), parquetfile.Reader[wide]{}, formattest.Options{BytesRead: &fetched})
	equal(t, slices.EqualFunc(got, want, func(a, b wide) bool { return a.ID == b.ID && bytes.Equal(a.Noise, b.Noise) }), err, true)
	if fetched > 20_500_000 {
		t.Errorf("fetched %d bytes of 20 MB", fetched)
	}
}

// handmade is a file of one column, v, whose pages a test spells out.
type handmade struct {
	leaf  meta.SchemaElement
	codec meta.CompressionCodec
	rows  int64
	keys  []meta.KeyValue
	pages []byte
}

func leafOf(t meta.Type, repetition meta.FieldRepetitionType, logical meta.LogicalTypeValue) meta.SchemaElement {
	return meta.SchemaElement{Name: "v", Type: thrift.New(t), RepetitionType: thrift.New(repetition), LogicalType: meta.LogicalType{Value: logical}}
}

func encodeThrift[T any](t *testing.T, v T) []byte {
	t.Helper()
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &v)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

// page returns a page of version 1. Change may alter its header.
func page(t *testing.T, entries int, body string, change ...func(*meta.PageHeader)) []byte {
	t.Helper()
	header := meta.PageHeader{
		UncompressedPageSize: int32(len(body)), CompressedPageSize: int32(len(body)),
		DataPageHeader: thrift.New(meta.DataPageHeader{NumValues: int32(entries), DefinitionLevelEncoding: meta.RLE, RepetitionLevelEncoding: meta.RLE}),
	}
	for _, f := range change {
		f(&header)
	}
	return append(encodeThrift(t, header), body...)
}

func (h handmade) path(t *testing.T) string {
	t.Helper()
	size := int64(len(h.pages))
	footer := encodeThrift(t, meta.FileMetaData{
		Schema: []meta.SchemaElement{{Name: "root", NumChildren: thrift.New(int32(1))}, h.leaf}, KeyValueMetadata: h.keys,
		RowGroups: []meta.RowGroup{{NumRows: h.rows, Columns: []meta.ColumnChunk{{MetaData: meta.ColumnMetaData{
			Codec: h.codec, NumValues: h.rows, DataPageOffset: 4, TotalCompressedSize: size, TotalUncompressedSize: size,
		}}}}},
	})
	return formattest.File(t, "in.parquet", slices.Concat([]byte("PAR1"), h.pages, binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), []byte("PAR1")))
}

func plain[T int32 | int64](values ...T) string {
	encoded, _ := binary.Append(nil, binary.LittleEndian, values)
	return string(encoded)
}

// sized puts its length before a run of levels.
func sized(runs string) string { return plain(int32(len(runs))) + runs }

type one[T any] struct{ V T }

func TestRarePagesThatTheFormatAllowsAreRead(t *testing.T) {
	optional := leafOf(meta.Int32, meta.Optional, nil)
	onlyLevels := func(h *meta.PageHeader) {
		h.Type, h.DataPageHeader.Valid = meta.DataPageV2, false
		h.DataPageHeaderV2 = thrift.New(meta.DataPageHeaderV2{NumValues: 2, NumNulls: 2, NumRows: 2, DefinitionLevelsByteLength: 2})
	}
	packed := make([]byte, 100)
	size, _ := lz4.CompressBlock([]byte(sized("\x03\x02")+plain[int32](7)), packed, nil)
	framed := string(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, 10), uint32(size))) + string(packed[:size])
	seven := []one[*int]{{}, {new(7)}}
	for name, c := range map[string]struct {
		codec meta.CompressionCodec
		pages []byte
		want  []one[*int]
	}{
		"nulls with nothing to decompress": {meta.Snappy, page(t, 2, "\x04\x00", onlyLevels), []one[*int]{{}, {}}},
		"pages with no entries, and an index page": {meta.Uncompressed, slices.Concat(page(t, 0, ""), page(t, 2, sized("\x03\x02")+plain[int32](7)),
			page(t, 0, "ab", func(h *meta.PageHeader) { h.Type = meta.IndexPage }), page(t, 0, "")), seven},
		"levels packed from the highest bit": {meta.Uncompressed, page(t, 2, "\x40"+plain[int32](7),
			func(h *meta.PageHeader) { h.DataPageHeader.V.DefinitionLevelEncoding = meta.BitPacked }), seven},
		"a last run without its padding": {meta.Uncompressed, page(t, 2, sized("\x41\x02")+plain[int32](7)), seven},
		"long statistics in a header": {meta.Uncompressed, page(t, 2, sized("\x03\x02")+plain[int32](7),
			func(h *meta.PageHeader) { h.DataPageHeader.V.Statistics.Max = make([]byte, 100_000) }), seven},
		"Hadoop's LZ4": {meta.Lz4, page(t, 2, framed, func(h *meta.PageHeader) { h.UncompressedPageSize = 10 }), seven},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := read[one[*int]](t, handmade{leaf: optional, codec: c.codec, rows: 2, pages: c.pages}.path(t))
			equal(t, got, err, c.want)
		})
	}
}

func TestAListMayGoOnInTheNextPage(t *testing.T) {
	got, err := read[one[[]int]](t, handmade{leaf: leafOf(meta.Int32, meta.Repeated, nil), rows: 2, pages: slices.Concat(
		page(t, 2, sized("\x03\x02")+sized("\x04\x01")+plain[int32](1, 2)),
		page(t, 2, sized("\x03\x01")+sized("\x04\x01")+plain[int32](3, 4)),
		page(t, 1, sized("\x02\x01")+sized("\x02\x01")+plain[int32](5)),
	)}.path(t))
	equal(t, got, err, []one[[]int]{{[]int{1, 2, 3}}, {[]int{4, 5}}})
}

func TestADamagedPageIsRefusedWithoutAllocatingWhatItClaims(t *testing.T) {
	const huge = "\xfe\xff\xff\xff\x07"
	encoding := func(e meta.Encoding) func(*meta.PageHeader) {
		return func(h *meta.PageHeader) { h.DataPageHeader.V.Encoding = e }
	}
	dictionary := func(values int32) []byte {
		return page(t, 0, plain[int32](1), func(h *meta.PageHeader) {
			h.Type, h.DictionaryPageHeader = meta.DictionaryPage, thrift.New(meta.DictionaryPageHeader{NumValues: values})
		})
	}
	for name, h := range map[string]handmade{
		"its full size":       {codec: meta.Gzip, pages: page(t, 1, "abcd", func(h *meta.PageHeader) { h.UncompressedPageSize = math.MaxInt32 })},
		"its stored size":     {pages: page(t, 1, "abcd", func(h *meta.PageHeader) { h.CompressedPageSize = math.MaxInt32 })},
		"its entries":         {pages: page(t, math.MaxInt32, "abcd")},
		"Snappy's size":       {codec: meta.Snappy, pages: page(t, 1, huge)},
		"LZ4's matches":       {codec: meta.Lz4Raw, pages: page(t, 1, "\x1f\x00\xff\xff")},
		"a count of deltas":   {pages: page(t, 1, "\x80\x01\x04"+huge+"\x00", encoding(meta.DeltaBinaryPacked))},
		"a dictionary's size": {pages: dictionary(math.MaxInt32)},
		"a run of indexes":    {pages: slices.Concat(dictionary(1), page(t, 1, "\x01"+huge+"\x01", encoding(meta.RLEDictionary)))},
		"too few rows":        {pages: page(t, 0, "")},
		"too many rows":       {pages: slices.Concat(page(t, 1, "abcd"), page(t, 1, "abcd"))},
	} {
		t.Run(name, func(t *testing.T) {
			h.leaf, h.rows = leafOf(meta.Int32, meta.Required, nil), 1
			path := h.path(t)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := formattest.Read(t, path, parquetfile.Reader[one[int]]{}, formattest.Options{Skipped: new(int64)})
			runtime.ReadMemStats(&after)
			if fails(t, err, "in.parquet", `column "v"`, "damaged"); after.TotalAlloc-before.TotalAlloc > 8<<20 {
				t.Errorf("%d bytes were allocated", after.TotalAlloc-before.TotalAlloc)
			}
		})
	}
}

func TestSparksOldCalendarIsCorrectedOrRefused(t *testing.T) {
	spark := func(pairs ...string) (keys []meta.KeyValue) {
		for pair := range slices.Chunk(pairs, 2) {
			keys = append(keys, meta.KeyValue{Key: "org.apache.spark." + pair[0], Value: pair[1]})
		}
		return keys
	}
	day := func(year int, month time.Month, day int) one[time.Time] {
		return one[time.Time]{time.Date(year, month, day, 0, 0, 0, 0, time.UTC)}
	}
	dates := handmade{leaf: leafOf(meta.Int32, meta.Required, new(meta.DateType)), rows: 4, pages: page(t, 4, plain[int32](-719164, -354280, -141428, -141427))}
	corrected := []one[time.Time]{day(1, 1, 1), day(1000, 1, 1), day(1582, 10, 4), day(1582, 10, 15)}
	for _, dates.keys = range [][]meta.KeyValue{spark("version", "2.4.8"), spark("version", "3.5.1", "legacyDateTime", "")} {
		got, err := read[one[time.Time]](t, dates.path(t))
		equal(t, got, err, corrected)
	}
	dates.keys = spark("version", "3.5.1", "legacyINT96", "")
	got, err := read[one[time.Time]](t, dates.path(t))
	equal(t, got, err, []one[time.Time]{day(0, 12, 30), day(1000, 1, 6), day(1582, 10, 14), day(1582, 10, 15)})

	milliseconds := &meta.TimestampType{IsAdjustedToUTC: true, Unit: meta.TimeUnit{Value: new(meta.MilliSeconds)}}
	times := handmade{leaf: leafOf(meta.Int64, meta.Required, milliseconds), rows: 2, pages: page(t, 2, plain[int64](0, -719164*86_400_000+1))}
	times.keys = spark("version", "3.5.1", "legacyDateTime", "", "timeZone", "UTC")
	got, err = read[one[time.Time]](t, times.path(t))
	equal(t, got, err, []one[time.Time]{day(1970, 1, 1), {day(1, 1, 1).V.Add(time.Millisecond)}})
	times.keys[2].Value = "Europe/Amsterdam"
	_, err = read[one[time.Time]](t, times.path(t))
	fails(t, err, "row 2", "old calendar", "CORRECTED")
}
