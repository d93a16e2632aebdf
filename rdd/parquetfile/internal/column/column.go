// Package column turns the pages of a Parquet column into batches of values, and back. It
// knows how values are stored, but not what they mean or which records they belong to.
//
// A file is a series of row groups, each with one chunk for every column. A chunk is a series
// of pages, of which the first may be a dictionary. A data page holds entries: each has a
// repetition level, a definition level and, unless it stands for a null, a value.
package column

import (
	"fmt"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/vonk/vonk/rdd/internal/textfile"
)

// Damaged returns the error for bytes that no Parquet writer would produce.
func Damaged(cause string, args ...any) error {
	return textfile.Damaged(fmt.Errorf("the file is damaged: "+cause, args...))
}

// Guard runs a call into parquet-go, which panics on some damaged input, and turns a panic into an error.
func Guard(call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = Damaged("%v", cause)
		}
	}()
	return call()
}

// Leaf says how a column is stored.
type Leaf struct {
	Type meta.Type
	// Length is the size of a FIXED_LEN_BYTE_ARRAY.
	Length int
	// An entry has a value if its definition level is MaxDefinition.
	MaxDefinition, MaxRepetition int
}

// width is the size of a plain value. It is zero for BOOLEAN and BYTE_ARRAY.
func (l Leaf) width() int {
	switch l.Type {
	case meta.Int32, meta.Float:
		return 4
	case meta.Int64, meta.Double:
		return 8
	case meta.Int96:
		return 12
	case meta.FixedLenByteArray:
		return l.Length
	}
	return 0
}

// HasBytes reports whether the column's values are in Values.Bytes.
func (l Leaf) HasBytes() bool {
	return l.Type == meta.ByteArray || l.Type == meta.FixedLenByteArray || l.Type == meta.Int96
}

// Values holds values of one column, in the slice that suits its type.
type Values struct {
	// Numbers has a BOOLEAN as 0 or 1, an INT32 or INT64, or the bits of a FLOAT or DOUBLE as a float64.
	Numbers []int64
	// Bytes has a BYTE_ARRAY, FIXED_LEN_BYTE_ARRAY or INT96.
	Bytes []string
}

// Len returns the number of values.
func (v *Values) Len() int { return len(v.Numbers) + len(v.Bytes) }

func (v *Values) reset() { v.Numbers, v.Bytes = v.Numbers[:0], v.Bytes[:0] }

// Batch holds the entries of some whole rows. Its strings may be kept, but its slices are reused.
type Batch struct {
	Values
	// Definitions is empty if the column is outside any list, and has no null in this batch.
	// Repetitions is empty if the column is outside any list.
	Definitions, Repetitions []uint8
}
