package parquetfile

import (
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go/deprecated"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/vonk/vonk/rdd/format"
)

// leafType is what a leaf's annotation says of its values, beside their Kind.
type leafType struct {
	decode decoder
	// binary says that the stored bytes may be read into a []byte.
	binary bool
	// isUUID marks a leaf of the kind String that is stored as 16 bytes.
	isUUID bool
	// unsigned64 marks a leaf of the kind Decimal that holds uint64s.
	unsigned64 bool
	// oldCalendar says that decode corrects early dates: see calendar.go.
	oldCalendar bool
	order       statisticsOrder
}

// statisticsOrder says whether the minimum and maximum in a leaf's statistics bound its decoded values.
type statisticsOrder uint8

const (
	// unordered leaves have no order in the format, or one that some writers have got wrong.
	unordered statisticsOrder = iota
	// typeOrdered leaves are ordered by their logical type, but only if the footer declares that order.
	typeOrdered
	// signedOrdered leaves are signed numbers, which even the earliest writers ordered correctly.
	signedOrdered
)

// setType gives a leaf its Kind and its leafType.
func (n *node) setType(e *meta.SchemaElement, footer *meta.FileMetaData) error {
	stored, logical := e.Type.V, logicalTypeOf(e)
	if stored < meta.Boolean || stored > meta.FixedLenByteArray || stored == meta.FixedLenByteArray && e.TypeLength.V <= 0 {
		return fmt.Errorf("its type %d, of length %d, is unknown", stored, e.TypeLength.V)
	}
	if allowed := storedTypesOf(logical); allowed != nil && !slices.Contains(allowed, stored) {
		return fmt.Errorf("it is a %v that is stored as %v", logical, stored)
	}
	n.setStoredType(stored)
	switch logical := logical.(type) {
	case nil:
		if n.binary && e.ConvertedType.Valid { // an INTERVAL
			n.order = unordered
		}
	case *meta.NullType:
		n.Kind = format.Null
	case *meta.StringType, *meta.EnumType:
		n.Kind = format.String
	case *meta.JsonType:
		n.Kind = format.JSON
	case *meta.UUIDType:
		n.Kind, n.decode, n.isUUID = format.String, decodeUUIDs, true
	case *meta.Float16Type:
		if n.stored.Length == 2 {
			n.Kind, n.leafType = format.Float, leafType{decode: decodeFloat16s, order: typeOrdered}
		}
	case *meta.IntType:
		if !logical.IsSigned && stored == meta.Int32 {
			n.leafType = leafType{decode: decodeUint32s, order: typeOrdered}
		} else if !logical.IsSigned {
			n.Kind, n.Precision, n.leafType = format.Decimal, 20, leafType{decode: n.decodeDecimals, order: typeOrdered, unsigned64: true}
		}
	case *meta.DecimalType:
		n.Kind, n.Precision, n.Scale = format.Decimal, int(logical.Precision), int(logical.Scale)
		if n.decode, n.binary = n.decodeDecimals, false; n.stored.HasBytes() {
			n.order = unordered
		}
		return checkDecimal(n.Column)
	case *meta.DateType:
		n.Kind, n.decode = format.Date, decodeDates
	case *meta.TimestampType:
		n.Kind, n.Zoneless, n.decode = format.Time, !logical.IsAdjustedToUTC, timestampDecoder(logical.Unit.Value.Duration())
	case *meta.TimeType:
		n.Kind, n.leafType = format.String, leafType{decode: timeOfDayDecoder(logical.Unit.Value.Duration())}
	default:
		n.order = unordered
	}
	n.correctOldCalendar(footer.KeyValueMetadata)
	return nil
}

func (n *node) setStoredType(stored meta.Type) {
	switch stored {
	case meta.Boolean:
		n.Kind, n.leafType = format.Bool, leafType{decode: decodeAsStored, order: signedOrdered}
	case meta.Int32, meta.Int64:
		n.Kind, n.leafType = format.Int, leafType{decode: decodeAsStored, order: signedOrdered}
	case meta.Float, meta.Double:
		n.Kind, n.leafType = format.Float, leafType{decode: decodeFloats, order: signedOrdered}
	case meta.Int96:
		n.Kind, n.leafType = format.Time, leafType{decode: decodeInt96s}
	default:
		n.Kind, n.leafType = format.Bytes, leafType{decode: decodeAsStored, order: typeOrdered, binary: true}
	}
}

// storedTypesOf returns nil if an annotation suits every type.
func storedTypesOf(logical meta.LogicalTypeValue) []meta.Type {
	switch logical := logical.(type) {
	case *meta.StringType, *meta.EnumType, *meta.JsonType, *meta.UUIDType, *meta.Float16Type:
		return []meta.Type{meta.ByteArray, meta.FixedLenByteArray}
	case *meta.DecimalType:
		return []meta.Type{meta.Int32, meta.Int64, meta.ByteArray, meta.FixedLenByteArray}
	case *meta.IntType:
		return []meta.Type{meta.Int32, meta.Int64}
	case *meta.DateType:
		return []meta.Type{meta.Int32}
	case *meta.TimestampType:
		return typesWithUnit(logical.Unit, meta.Int64)
	case *meta.TimeType:
		return typesWithUnit(logical.Unit, meta.Int32, meta.Int64)
	case *meta.ListType, *meta.MapType:
		return []meta.Type{}
	}
	return nil
}

// typesWithUnit returns the types, or an empty list if the unit is unknown.
func typesWithUnit(unit meta.TimeUnit, types ...meta.Type) []meta.Type {
	if unit.Value == nil {
		return []meta.Type{}
	}
	return types
}

var (
	milliseconds = meta.TimeUnit{Value: new(meta.MilliSeconds)}
	microseconds = meta.TimeUnit{Value: new(meta.MicroSeconds)}
)

// convertedTypes maps each deprecated ConvertedType to the LogicalType that replaced it.
var convertedTypes = map[deprecated.ConvertedType]meta.LogicalTypeValue{
	deprecated.UTF8: new(meta.StringType), deprecated.Enum: new(meta.EnumType), deprecated.Json: new(meta.JsonType),
	deprecated.Bson: new(meta.BsonType), deprecated.Date: new(meta.DateType), deprecated.List: new(meta.ListType), deprecated.Map: new(meta.MapType),

	deprecated.TimeMillis:      &meta.TimeType{IsAdjustedToUTC: true, Unit: milliseconds},
	deprecated.TimeMicros:      &meta.TimeType{IsAdjustedToUTC: true, Unit: microseconds},
	deprecated.TimestampMillis: &meta.TimestampType{IsAdjustedToUTC: true, Unit: milliseconds},
	deprecated.TimestampMicros: &meta.TimestampType{IsAdjustedToUTC: true, Unit: microseconds},

	deprecated.Int8: &meta.IntType{BitWidth: 8, IsSigned: true}, deprecated.Uint8: &meta.IntType{BitWidth: 8},
	deprecated.Int16: &meta.IntType{BitWidth: 16, IsSigned: true}, deprecated.Uint16: &meta.IntType{BitWidth: 16},
	deprecated.Int32: &meta.IntType{BitWidth: 32, IsSigned: true}, deprecated.Uint32: &meta.IntType{BitWidth: 32},
	deprecated.Int64: &meta.IntType{BitWidth: 64, IsSigned: true}, deprecated.Uint64: &meta.IntType{BitWidth: 64},
}

// logicalTypeOf returns nil for an element with no annotation.
func logicalTypeOf(e *meta.SchemaElement) meta.LogicalTypeValue {
	switch {
	case e.LogicalType.Value != nil || !e.ConvertedType.Valid:
		return e.LogicalType.Value
	case e.ConvertedType.V == deprecated.Decimal:
		return &meta.DecimalType{Scale: e.Scale.V, Precision: e.Precision.V}
	}
	return convertedTypes[e.ConvertedType.V]
}
