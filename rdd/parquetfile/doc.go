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
// depth. A large file is divided between its row groups.
//
// A value arrives as the file has it, or not at all. A missing column or one of another
// type fails the job. A number that does not fit its field, or a null for a field that
// cannot be nil, makes a bad record. The error names file, row and column.
//
// After the name, a tag may have these options:
//
//	optional      a missing column, or a null, leaves the field zero
//	date          write a time.Time as a DATE
//	decimal(2:9)  write a string as a DECIMAL, with 2 of its 9 digits after the point
//
// If the columns are not known until the program runs, find them with [Schema], and
// use records of type format.Row.
//
// # How it works
//
// Package parquet-go reads the footer and codes the pages. Its own mapping to structs
// turns a missing column into zeros and narrows numbers in silence, so this package puts
// records together (assemble.go) and takes them apart (shred.go) itself.
//
// Parquet stores only the leaves of a record, a column for each, with two numbers for
// each value. The definition level counts how many of the optional and repeated steps on
// the way to the leaf are there, and so tells a null list from an empty one from a null
// element. The repetition level is the depth of the list that the value continues, and 0
// at the start of a row.
package parquetfile
