package format

// Condition is what one rdd.Where asks of a column. A null never meets it.
type Condition struct {
	Column string
	// Op is one of = != < <= > >= in.
	Op string
	// Values has one value. For "in" it has any number of values, in ascending order. They are all numbers
	// (Int, Float, or Decimal for a uint64 that no Int holds), or all String, Bytes, Bool or Time.
	Values []Value
}

// Filterer is a Reader that takes rdd.Where. Its Read yields only the records that meet all
// of the split's Conditions.
type Filterer interface {
	// CheckCondition refuses a condition that does not suit the record type, before any task starts.
	CheckCondition(c Condition) error
}

// ColumnFinder is a Filterer whose files do not list their columns, so a misspelt column looks like a column
// that is always null. The engine first searches the input for each condition's column. The job fails if the
// input has other columns, but not the condition's.
type ColumnFinder interface {
	// FindColumn reports whether the record type or any record of the split has the column.
	// If not, it returns some of the columns that it saw.
	FindColumn(s Split, column string) (found bool, others []string, err error)
}
