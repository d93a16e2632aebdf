package parquetfile

import (
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/parquetfile/internal/column"
)

const secondsPerDay = 24 * 60 * 60

// vector holds a batch of a leaf's values, in the slice that suits the leaf's Kind: ints for
// Bool and Int, and texts for every kind that a format.Value holds as Text.
type vector struct {
	ints   []int64
	floats []float64
	times  []time.Time
	texts  []string
	// faults has the values that could not be decoded.
	faults []fault
}

// fault is an error in one of a series of values or rows.
type fault struct {
	index int
	err   error
}

// cell copies the i-th value into a cell of the given kind.
func (v *vector) cell(kind format.Kind, i int, cell *format.Value) {
	switch cell.Kind = kind; kind {
	case format.Null:
	case format.Bool:
		cell.Bool = v.ints[i] != 0
	case format.Int:
		cell.Int = v.ints[i]
	case format.Float:
		cell.Float = v.floats[i]
	case format.Date, format.Time:
		cell.Time = v.times[i]
	default:
		cell.Text = v.texts[i]
	}
}

// decoder converts stored values to their logical type, in a vector. A vector must always be used with the
// same decoder, since some decoders alias the stored values and others overwrite the vector's slices.
type decoder func(stored *column.Values, out *vector)

func resize[T any](list []T, n int) []T { return slices.Grow(list[:0], n)[:n] }

func decodeAsStored(stored *column.Values, out *vector) {
	out.ints, out.texts = stored.Numbers, stored.Bytes
}

func decodeFloats(stored *column.Values, out *vector) {
	out.floats = unsafecast.Slice[float64](stored.Numbers)
}

func decodeUint32s(stored *column.Values, out *vector) {
	out.ints = resize(out.ints, len(stored.Numbers))
	for i, n := range stored.Numbers {
		out.ints[i] = int64(uint32(n))
	}
}

func decodeUUIDs(stored *column.Values, out *vector) {
	out.texts = resize(out.texts, len(stored.Bytes))
	for i, value := range stored.Bytes {
		var id uuid.UUID
		copy(id[:], value)
		out.texts[i] = id.String()
	}
}

func decodeDates(stored *column.Values, out *vector) {
	times := resize(out.times, len(stored.Numbers))
	for i, days := range stored.Numbers {
		times[i] = time.Unix(days*secondsPerDay, 0).UTC()
	}
	out.times = times
}

func timestampDecoder(unit time.Duration) decoder {
	return func(stored *column.Values, out *vector) {
		times := resize(out.times, len(stored.Numbers))
		for i, count := range stored.Numbers {
			switch unit { // each case divides by a constant, which is several times quicker
			case time.Millisecond:
				times[i] = time.UnixMilli(count).UTC()
			case time.Microsecond:
				times[i] = time.UnixMicro(count).UTC()
			default:
				times[i] = time.Unix(0, count).UTC()
			}
		}
		out.times = times
	}
}

func timeOfDayDecoder(unit time.Duration) decoder {
	return func(stored *column.Values, out *vector) {
		out.texts = resize(out.texts, len(stored.Numbers))
		for i, count := range stored.Numbers {
			if out.texts[i] = "24:00:00"; time.Duration(count)*unit != 24*time.Hour {
				out.texts[i] = time.Time{}.Add(time.Duration(count) * unit).Format("15:04:05.999999999")
			}
		}
	}
}

// decodeInt96s decodes timestamps that are stored as nanoseconds of the day and a Julian day. It computes in
// microseconds, since nanoseconds since 1970 would overflow in 2262. Microseconds overflow only where Spark's
// own computation did when writing, and the two overflows cancel out.
func decodeInt96s(stored *column.Values, out *vector) {
	const julianDayOf1970 = 2_440_588
	out.times = resize(out.times, len(stored.Bytes))
	for i, value := range stored.Bytes {
		nanos := int64(binary.LittleEndian.Uint64([]byte(value[:8])))
		days := int64(int32(binary.LittleEndian.Uint32([]byte(value[8:])))) - julianDayOf1970
		out.times[i] = time.UnixMicro(days*secondsPerDay*1e6 + nanos/1000).Add(time.Duration(nanos % 1000)).UTC()
	}
}

func decodeFloat16s(stored *column.Values, out *vector) {
	out.floats = resize(out.floats, len(stored.Bytes))
	for i, value := range stored.Bytes {
		out.floats[i] = fromFloat16(uint16(value[0]) | uint16(value[1])<<8)
	}
}

func fromFloat16(bits uint16) (x float64) {
	switch exponent, fraction := int(bits>>10&31), float64(bits&1023); {
	case exponent == 0:
		x = math.Ldexp(fraction, -24)
	case exponent < 31:
		x = math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		x = math.Inf(1)
	default:
		x = math.NaN()
	}
	if bits>>15 == 1 {
		return -x
	}
	return x
}
