// Package csvfile reads and writes CSV and TSV files.
//
// Declare a struct with a field for each column that you need, and pass a [Reader] to
// rdd.ReadFiles, or a [Writer] to RDD.Save:
//
//	type Sale struct {
//		Item     string
//		Price    float64   `csv:"unit price"`
//		Day      time.Time
//		Discount *int      // nil where the cell is empty
//		Note     string    `csv:",optional"` // the column may be missing
//	}
//
//	sales := rdd.ReadFiles(sc, "sales/", csvfile.Reader[Sale]{})
//	err := sales.Save(ctx, "out", csvfile.Writer{})
//
// A field is a string, bool, number, [time.Time], []byte (as base64), a type with
// MarshalText and UnmarshalText, or a pointer to one of these. Embedded structs give their
// own fields, and the tag `csv:"-"` leaves one out.
//
// # Files as people save them
//
// The header is the first line that holds the struct's columns, in any order and letter
// case, with commas, tabs, semicolons or bars between them. What is above it is ignored, as
// are blank rows, other columns, and spaces around a cell. Common spellings of dates and
// numbers are understood, but nothing is guessed: 01/02/2024 or 1,234 fails the job with
// the line, the field and the option that settles it.
//
// A line end within quotes is part of the cell, wherever a file is divided among tasks. That
// costs a quick first pass over a divided file, to learn which splits start within quotes.
//
// # Without a struct
//
// [Header] reads a file's columns. Given those, Reader and Writer work with [format.Row].
package csvfile
