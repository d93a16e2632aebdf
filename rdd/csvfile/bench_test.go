package csvfile_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"reflect"
	"testing"
	"time"

	"github.com/vonk/vonk/rdd/csvfile"
	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/formattest"
)

type order struct {
	ID       int64
	Customer string
	Address  string
	Price    float64
	Count    int
	At       time.Time
	Paid     bool
}

func orders(b *testing.B) ([]order, []byte) {
	r := seeded(1)
	records := make([]order, 100_000)
	for i := range records {
		records[i] = order{
			int64(i), fmt.Sprint("customer-", r.IntN(1e6)), fmt.Sprint(r.IntN(200), " Long Street", pick(r, "", ", Old Town")),
			float64(r.IntN(1e5)) / 100, r.IntN(20), time.Unix(1.7e9+r.Int64N(1e8), 0).UTC(), i%3 == 0,
		}
	}
	file, err := formattest.Write(csvfile.Writer{}, records)
	if err != nil {
		b.Fatal(err)
	}
	b.SetBytes(int64(len(file)))
	b.ReportAllocs()
	return records, file
}

// discarding keeps no records, so that only the reading is measured.
type discarding struct {
	csvfile.Reader[order]
	surveyOnly bool
}

func (d discarding) Read(s format.Split, _ func(order) bool) error {
	if d.surveyOnly {
		return nil
	}
	return d.Reader.Read(s, func(order) bool { return true })
}

func benchmarkRead(b *testing.B, r discarding, splitSize int64) {
	_, file := orders(b)
	path := formattest.File(b, "orders.csv", file)
	for b.Loop() {
		if _, err := formattest.Read(b, path, r, formattest.Options{SplitSize: splitSize}); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkRead(b *testing.B)   { benchmarkRead(b, discarding{}, 0) }
func BenchmarkSurvey(b *testing.B) { benchmarkRead(b, discarding{surveyOnly: true}, 4<<20) }

// For comparison: this only cuts the cells, and converts none.
func BenchmarkEncodingCSV(b *testing.B) {
	_, file := orders(b)
	for b.Loop() {
		r := csv.NewReader(bytes.NewReader(file))
		r.ReuseRecord = true
		for err := error(nil); err == nil; {
			_, err = r.Read()
		}
	}
}

func BenchmarkWrite(b *testing.B) {
	records, _ := orders(b)
	for b.Loop() {
		e, err := csvfile.Writer{}.NewEncoder(io.Discard, reflect.TypeFor[order]())
		for i := 0; err == nil && i < len(records); i++ {
			err = e.Encode(&records[i])
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}
