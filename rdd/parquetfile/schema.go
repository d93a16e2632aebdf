package parquetfile

import (
	"reflect"
	"slices"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/vonk/vonk/rdd/parquetfile/internal/column"
)

// position is a place in the schema of a file that is being written. Elements are added depth first.
type position struct {
	file *column.FileWriter
	path []string
	// definition counts the optional and repeated elements on the path, and repetition only the repeated
	// elements.
	definition, repetition int
}

func newRoot(file *column.FileWriter, fields int) position {
	file.Schema = []meta.SchemaElement{{Name: "record", NumChildren: thrift.New(int32(fields))}}
	return position{file: file}
}

// add appends an element below the position, and returns the element's position.
func (at position) add(name string, repetition meta.FieldRepetitionType, e meta.SchemaElement) position {
	e.Name, e.RepetitionType = name, thrift.New(repetition)
	for converted, logical := range convertedTypes { // for readers that know only ConvertedType
		if reflect.DeepEqual(logical, e.LogicalType.Value) {
			e.ConvertedType = thrift.New(converted)
		}
	}
	if decimal, ok := e.LogicalType.Value.(*meta.DecimalType); ok {
		e.ConvertedType, e.Scale, e.Precision = thrift.New(deprecated.Decimal), thrift.New(decimal.Scale), thrift.New(decimal.Precision)
	}
	at.file.Schema, at.path = append(at.file.Schema, e), append(slices.Clip(at.path), name)
	if repetition != meta.Required {
		at.definition++
	}
	if repetition == meta.Repeated {
		at.repetition++
	}
	return at
}

func optionalIf(optional bool) meta.FieldRepetitionType {
	if optional {
		return meta.Optional
	}
	return meta.Required
}

func group(fields int, logical meta.LogicalTypeValue) meta.SchemaElement {
	return meta.SchemaElement{NumChildren: thrift.New(int32(fields)), LogicalType: meta.LogicalType{Value: logical}}
}

// addGroup returns the position below which the fields go.
func (at position) addGroup(name string, optional bool, fields int) position {
	return at.add(name, optionalIf(optional), group(fields, nil))
}

// addList returns the position below which the field "element" goes.
func (at position) addList(name string, optional bool) position {
	return at.add(name, optionalIf(optional), group(1, new(meta.ListType))).add("list", meta.Repeated, group(1, nil))
}

// addMap returns the position below which the fields "key" and "value" go.
func (at position) addMap(name string, optional bool) position {
	return at.add(name, optionalIf(optional), group(1, new(meta.MapType))).add("key_value", meta.Repeated, group(2, nil))
}

// storedType is the type of a leaf that is being written.
type storedType struct {
	physical meta.Type
	logical  meta.LogicalTypeValue
	order    column.Order
	// length is for a FIXED_LEN_BYTE_ARRAY.
	length int
}

func (at position) addLeaf(name string, optional bool, t storedType) *column.Writer {
	e := meta.SchemaElement{Type: thrift.New(t.physical), LogicalType: meta.LogicalType{Value: t.logical}}
	if t.length > 0 {
		e.TypeLength = thrift.New(int32(t.length))
	}
	at = at.add(name, optionalIf(optional), e)
	return at.file.AddColumn(at.path, column.Leaf{Type: t.physical, Length: t.length, MaxDefinition: at.definition, MaxRepetition: at.repetition}, t.order)
}

// nullWriter returns a function that adds an entry without a value, at a definition level, to each column of a
// node. Call it just after the node's columns have been added. first is the index of the node's first column.
func (at position) nullWriter(first, definition int) func(repetition int) {
	columns := at.file.Columns()[first:]
	return func(repetition int) {
		for _, w := range columns {
			w.AddLevels(definition, repetition)
		}
	}
}
