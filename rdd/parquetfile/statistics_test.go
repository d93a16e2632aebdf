package parquetfile_test

import (
	"bytes"
	"math"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/vonk/vonk/rdd/internal/formattest"
	"github.com/vonk/vonk/rdd/parquetfile"
)

func openWithLibrary[T any](t *testing.T, w parquetfile.Writer, records ...T) *parquet.File {
	t.Helper()
	stored, err := formattest.Write(w, records)
	if err != nil {
		t.Fatal(err)
	}
	file, err := parquet.OpenFile(bytes.NewReader(stored), int64(len(stored)))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestStatisticsFollowEachTypesOrderAndAreCutShort(t *testing.T) {
	type extremes struct {
		Signed   int32
		Unsigned uint32
		Wide     uint64
		Zero     float64
		NaN      float64
		Decimal  string `parquet:",decimal(0:19)"`
		Text     string
		Empty    string
		Raw      []byte
		Highest  []byte
		Missing  *int
	}
	long := "a" + strings.Repeat("é", 1000)
	file := openWithLibrary(t, parquetfile.Writer{},
		extremes{-1, 1, 1, 0, 1, "-1", long, "", bytes.Repeat([]byte{1}, 100), nil, nil},
		extremes{1, math.MaxUint32, math.MaxUint64, 0, math.NaN(), "1", long + "z", "b", []byte("a" + strings.Repeat("\xff", 100)), bytes.Repeat([]byte{0xff}, 100), nil})
	zeros, ones := strings.Repeat("\x00", 8), strings.Repeat("\xff", 9)
	want := [][]string{
		{ones[:4], "\x01" + zeros[:3]}, {"\x01" + zeros[:3], ones[:4]}, {"\x01" + zeros[:7], ones[:8]}, {zeros[:7] + "\x80", zeros}, nil,
		{ones, zeros + "\x01"}, {long[:63], long[:61] + "ê"}, {"", "b"}, {strings.Repeat("\x01", 64), "b"}, nil, nil,
	}
	var got [][]string
	var nulls []int64
	for i, chunk := range file.Metadata().RowGroups[0].Columns {
		s := chunk.MetaData.Statistics
		if got, nulls = append(got, nil), append(nulls, s.NullCount); s.MinValue != nil || s.MaxValue != nil {
			got[i] = []string{string(s.MinValue), string(s.MaxValue)}
			pages := file.ColumnIndexes()[i]
			equal(t, []string{string(pages.MinValues[0]), string(pages.MaxValues[0])}, nil, got[i])
		}
	}
	equal(t, got, nil, want)
	equal(t, nulls, nil, []int64{9: 1, 10: 2})
}
