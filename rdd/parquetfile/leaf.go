package parquetfile

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/vonk/vonk/rdd/format"
)

const secondsPerDay = 24 * 60 * 60

// decoder sets the field of the cell that the leaf's Kind names, to what the stored value means.
type decoder func(v *parquet.Value, cell *format.Value)

// setType gives a leaf its Kind and decoder. It panics, within open's guard, if the
// annotation does not suit the way the values are stored.
func (n *node) setType(t parquet.Type, e *meta.SchemaElement) {
	stored := parquet.Kind(e.Type.V)
	if t.Kind() != stored && !is[*meta.NullType](t) {
		panic(fmt.Sprintf("column %q is a %v that is stored as %v", n.path, t, stored))
	}
	n.Kind, n.decode = physical(stored)
	n.binary = n.Kind == format.Bytes
	if _, ok := e.LogicalType.Value.(*meta.Float16Type); ok && e.TypeLength.V == 2 {
		n.Kind, n.decode, n.binary = format.Float, decodeFloat16, false
	}
	switch logical := logicalTypeOf(t).(type) {
	case *meta.NullType:
		n.Kind = format.Null
	case *meta.StringType, *meta.EnumType:
		n.Kind = format.String
	case *meta.JsonType:
		n.Kind = format.JSON
	case *meta.UUIDType:
		n.Kind, n.decode = format.String, func(v *parquet.Value, cell *format.Value) {
			var id uuid.UUID
			copy(id[:], v.ByteArray())
			cell.Text = id.String()
		}
	case *meta.IntType:
		if !logical.IsSigned && stored == parquet.Int32 {
			n.decode = func(v *parquet.Value, cell *format.Value) { cell.Int = int64(v.Uint32()) }
		} else if !logical.IsSigned {
			n.Kind, n.Precision = format.Decimal, 20
			n.decode = func(v *parquet.Value, cell *format.Value) { cell.Text = strconv.FormatUint(v.Uint64(), 10) }
		}
	case *meta.DecimalType:
		n.Kind, n.Precision, n.Scale, n.binary = format.Decimal, int(logical.Precision), int(logical.Scale), false
		if err := checkDecimal(n.Column); err != nil {
			panic(err)
		}
		n.decode = func(v *parquet.Value, cell *format.Value) { cell.Text = decimalText(v, n.Scale) }
	case *meta.DateType:
		n.Kind, n.decode = format.Date, func(v *parquet.Value, cell *format.Value) {
			cell.Time = time.Unix(int64(v.Int32())*secondsPerDay, 0).UTC()
		}
	case *meta.TimestampType:
		unit := int64(logical.Unit.Value.Duration())
		n.Kind, n.decode = format.Time, func(v *parquet.Value, cell *format.Value) {
			cell.Time = time.Unix(v.Int64()/(1e9/unit), v.Int64()%(1e9/unit)*unit).UTC()
		}
	case *meta.TimeType:
		count, unit := n.decode, logical.Unit.Value.Duration()
		n.Kind, n.decode = format.String, func(v *parquet.Value, cell *format.Value) {
			count(v, cell)
			cell.Int, cell.Text = 0, time.Time{}.Add(time.Duration(cell.Int)*unit).Format("15:04:05.999999999")
		}
	}
}

func physical(stored parquet.Kind) (format.Kind, decoder) {
	switch stored {
	case parquet.Boolean:
		return format.Bool, func(v *parquet.Value, cell *format.Value) { cell.Bool = v.Boolean() }
	case parquet.Int32:
		return format.Int, func(v *parquet.Value, cell *format.Value) { cell.Int = int64(v.Int32()) }
	case parquet.Int64:
		return format.Int, func(v *parquet.Value, cell *format.Value) { cell.Int = v.Int64() }
	case parquet.Int96:
		return format.Time, decodeInt96
	case parquet.Float:
		return format.Float, func(v *parquet.Value, cell *format.Value) { cell.Float = float64(v.Float()) }
	case parquet.Double:
		return format.Float, func(v *parquet.Value, cell *format.Value) { cell.Float = v.Double() }
	}
	return format.Bytes, decodeBytes
}

func decodeBytes(v *parquet.Value, cell *format.Value) { cell.Text = string(v.ByteArray()) }

// decodeInt96 takes nanoseconds of the day, and a Julian day. Nanoseconds since 1970 would
// overflow in 2262. Microseconds overflow only where Spark's did in writing, and undo that.
func decodeInt96(v *parquet.Value, cell *format.Value) {
	const julianDayOf1970 = 2_440_588
	words := v.Int96()
	nanos, days := int64(words[1])<<32|int64(words[0]), int64(int32(words[2]))-julianDayOf1970
	cell.Time = time.UnixMicro(days*secondsPerDay*1e6 + nanos/1000).Add(time.Duration(nanos % 1000)).UTC()
}

func decodeFloat16(v *parquet.Value, cell *format.Value) {
	var stored [2]byte
	copy(stored[:], v.ByteArray())
	bits := binary.LittleEndian.Uint16(stored[:])
	switch exponent, fraction := int(bits>>10&31), float64(bits&1023); {
	case exponent == 0:
		cell.Float = math.Ldexp(fraction, -24)
	case exponent < 31:
		cell.Float = math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		cell.Float = math.Inf(1)
	default:
		cell.Float = math.NaN()
	}
	if bits>>15 == 1 {
		cell.Float = -cell.Float
	}
}
