package jsonfile_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/formattest"
	"github.com/vonk/vonk/rdd/jsonfile"
)

type order struct {
	ID       int64     `json:"id"`
	Customer string    `json:"customer"`
	At       time.Time `json:"at"`
	Price    float64   `json:"price"`
	Paid     bool      `json:"paid"`
	Address  struct {
		Street string `json:"street"`
		Floor  int    `json:"floor"`
	} `json:"address"`
	Tags []string `json:"tags"`
}

// orders returns records, and the path of a file that holds them.
func orders(b *testing.B) ([]order, string) {
	r := rand.New(rand.NewPCG(1, 2))
	records := make([]order, 50_000)
	for i := range records {
		o := &records[i]
		o.ID, o.Customer, o.At = int64(i), fmt.Sprint("customer-", r.IntN(1e6)), time.Unix(1.7e9+r.Int64N(1e8), 0).UTC()
		o.Price, o.Paid, o.Tags = float64(r.IntN(1e5))/100, i%3 == 0, []string{"gift", "café"}[:i%3]
		o.Address.Street, o.Address.Floor = fmt.Sprint(r.IntN(200), " Long Street, Old Town"), r.IntN(9)
	}
	file, err := formattest.Write(jsonfile.Writer{}, records)
	if err != nil {
		b.Fatal(err)
	}
	b.SetBytes(int64(len(file)))
	b.ReportAllocs()
	return records, formattest.File(b, "orders.jsonl", file)
}

// discarding keeps no records, so that only the reading is measured.
type discarding[T any] struct{ jsonfile.Reader[T] }

func (d discarding[T]) Read(s format.Split, _ func(T) bool) error {
	return d.Reader.Read(s, func(T) bool { return true })
}

func benchmarkRead[T any](b *testing.B, r format.Reader[T], conditions ...format.Condition) {
	_, path := orders(b)
	for b.Loop() {
		if _, err := formattest.Read(b, path, r, formattest.Options{Conditions: conditions}); err != nil {
			b.Fatal(err)
		}
	}
}

func orderColumns(b *testing.B) []format.Column {
	_, path := orders(b)
	found, err := formattest.Read(b, path, jsonfile.Keys{}, formattest.Options{})
	if err != nil {
		b.Fatal(err)
	}
	return format.Union(found...)
}

func BenchmarkRead(b *testing.B)     { benchmarkRead(b, discarding[order]{}) }
func BenchmarkReadMaps(b *testing.B) { benchmarkRead(b, discarding[map[string]any]{}) }
func BenchmarkKeys(b *testing.B)     { benchmarkRead(b, jsonfile.Keys{}) }

func BenchmarkReadTwoFields(b *testing.B) {
	benchmarkRead(b, discarding[struct {
		Customer string
		Price    float64
	}]{})
}

func BenchmarkReadWhere(b *testing.B) {
	benchmarkRead(b, discarding[order]{}, formattest.Where(b, "address.floor", "=", 3))
}

func BenchmarkReadRows(b *testing.B) {
	benchmarkRead(b, discarding[format.Row]{jsonfile.Reader[format.Row]{Columns: orderColumns(b)}})
}

func benchmarkWrite[T any](b *testing.B, w jsonfile.Writer, records []T) {
	for b.Loop() {
		e, err := w.NewEncoder(io.Discard, reflect.TypeFor[T]())
		for i := 0; err == nil && i < len(records); i++ {
			err = e.Encode(&records[i])
		}
		if err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkWrite(b *testing.B) {
	records, _ := orders(b)
	benchmarkWrite(b, jsonfile.Writer{}, records)
}

func BenchmarkWriteRows(b *testing.B) {
	columns := orderColumns(b)
	_, path := orders(b)
	rows, err := formattest.Read(b, path, jsonfile.Reader[format.Row]{Columns: columns}, formattest.Options{})
	if err != nil {
		b.Fatal(err)
	}
	benchmarkWrite(b, jsonfile.Writer{Columns: columns}, rows)
}
