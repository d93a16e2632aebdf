// Package parquetfile reads and writes Apache Parquet files as structs.
//
//	type Order struct {
//		ID     int64
//		Placed time.Time `parquet:"placed_at"`
//		Coupon *string   // nil where the file has null
//		Items  []Item
//	}
//
//	orders := rdd.ReadFiles[Order](sc, "orders/", parquetfile.Reader[Order]{})
//	err := orders.Save(ctx, "copy/", parquetfile.Writer{}, rdd.Compress("zstd"))
//
// A field reads the column with its name, in any letter case, and the other columns
// are never fetched. Slices are lists, maps are maps and structs are groups, at any
// depth. A large file is divided between its row groups. With rdd.Where, the row groups
// and pages whose statistics rule out a match are not fetched either.
//
// The strings, slices and pointers of a record share allocations with those of its
// neighbours. The engine copies what it keeps; a function that keeps a few of many
// records for long should copy them too.
//
// A value arrives as the file has it, or not at all. A missing column or one of another
// type fails the job. A number that does not fit its field, or a null for a field that
// cannot be nil, makes a bad record. The error names file, row and column.
//
// After the name, a tag may have these options:
//
//	optional      a missing column, or a null, leaves the field zero
//	date          write a time.Time as a DATE
//	zoneless      write a time.Time as what its clock shows, in no zone
//	decimal(2:9)  write a string as a DECIMAL, with 2 of its 9 digits after the point
//
// If the columns are not known until the program runs, find them with [Schema], and
// use records of type format.Row.
//
// # How it works
//
// Parquet stores only the leaves of a record, a column for each, with two numbers for
// each value. The definition level counts how many of the optional and repeated steps on
// the way to the leaf are there, and so tells a null list from an empty one from a null
// element. The repetition level is the depth of the list that the value continues, and 0
// at the start of a row.
//
// A scan (scan.go) reads some hundred rows at a time. Package column decodes each leaf's
// part of that batch into a typed slice. The levels say which variables exist (levels.go),
// and one loop for each leaf then sets its field in all of them (assemble.go, set.go).
// Conditions choose the row groups and pages first (skip.go, pageindex.go), and then the
// rows (filter.go). Writing takes each record apart by its fields' offsets (shred.go), and
// package column encodes a page at a time.
//
// The library parquet-go supplies the footer's types and the rarer encodings. Its own
// reader is not used: that turns a missing column into zeros, narrows numbers in silence,
// and allocates whatever a damaged page claims.
package parquetfile
