package rdd

import (
	"fmt"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/vonk/vonk/rdd/internal/filesource"
	"github.com/vonk/vonk/rdd/internal/textfile"
	"github.com/vonk/vonk/rdd/internal/where"
)

// ReadOption adjusts how files are read.
type ReadOption struct{ apply func(*filesource.Source) }

// MinPartitions divides the input into at least n partitions. By default there
// is one for each core, and more for input over files.maxPartitionBytes.
func MinPartitions(n int) ReadOption {
	return ReadOption{func(s *filesource.Source) {
		s.Layout.Partitions = n
		s.Dataset.RequirePartitions(n, 0)
	}}
}

// MorePaths reads further files, folders or globs after the first. A file that
// several paths name is read once.
func MorePaths(paths ...string) ReadOption {
	return ReadOption{func(s *filesource.Source) { s.Paths = append(s.Paths, paths...) }}
}

// Encoding decodes files that have no byte-order mark. It takes the names that web
// browsers do, such as "windows-1252", "latin1", "shift_jis" and "utf-16be", and also
// "utf-32le" and "utf-32be". Bytes that the encoding lacks become U+FFFD. A file that
// needs decoding is not divided.
func Encoding(name string) ReadOption {
	return ReadOption{func(s *filesource.Source) {
		found, err := textfile.EncodingNamed(name)
		if err != nil || found == encoding.Replacement {
			s.Dataset.Check(fmt.Errorf("the encoding %q is not known: name one such as utf-8, utf-16le, windows-1252 or shift_jis", name))
		}
		if s.Options.Encoding = found; found == unicode.UTF8 {
			s.Options.Encoding = nil
		}
	}}
}

// Where makes ReadFiles keep only the records that meet a condition, such as Where("price", ">=", 10).
// The result is the same as with Filter, but less is read: folders such as day=2024-01-31 that
// cannot match are not listed, and Parquet row groups and pages that cannot match are not fetched.
// If Where is given several times, a record must meet every condition.
//
// The operator is one of = != < <= > >= in. The value is a string, bool, number, time.Time or
// []byte, and for "in" a slice of such values. Bytes with a MarshalText method, such as a UUID, compare
// as their text. The column need not be a field of the record, and a dot reaches into a group,
// as in "device.os". A null matches nothing, and NaN only "!=".
//
// An unknown column, or a value of another type than the column's, fails the job. For plain
// text, the only columns are those in the files' paths.
func Where(column, op string, value any) ReadOption {
	condition, err := where.Parse(column, op, value)
	return ReadOption{func(s *filesource.Source) {
		if err != nil {
			s.Dataset.Check(fmt.Errorf("Where(%q, %q, ...): %w", column, op, err))
			return
		}
		s.Options.Conditions = append(s.Options.Conditions, condition)
	}}
}

// FileNameColumn gives every record a column of this name, with the absolute path or URL of its
// file. A field reads it as it does any other column.
func FileNameColumn(name string) ReadOption {
	return ReadOption{func(s *filesource.Source) {
		s.Dataset.Require(name != "", "FileNameColumn needs a name")
		s.NameColumn = name
	}}
}

// SkipBadRecords leaves out the records that cannot be parsed, and adds their number
// to a counter. A file that cannot be read on, such as a cut-off archive or one with
// a line over the limit, still fails the job: see SkipDamagedFiles.
func SkipBadRecords(skipped Counter) ReadOption {
	return ReadOption{func(s *filesource.Source) {
		s.Dataset.Require(skipped.a != nil, "SkipBadRecords needs a counter from NewCounter")
		s.Options.SkipBad, s.CountSkipped = true, skipped.add
	}}
}

// SkipDamagedFiles leaves out every record of a file that is damaged or cut off, and adds the
// number of such files to a counter. To find those files, an extra job first reads all of the input.
// A file that is whole, but lacks a column or has a column of another type, still fails the job.
func SkipDamagedFiles(skipped Counter) ReadOption {
	return ReadOption{func(s *filesource.Source) {
		s.Dataset.Require(skipped.a != nil, "SkipDamagedFiles needs a counter from NewCounter")
		s.CountDamaged = skipped.add
	}}
}

// Quarantine leaves out bad records as SkipBadRecords does, and keeps them as JSON Lines in the
// folder dir, each with its file, place, reason and text. The files that SkipDamagedFiles leaves
// out are listed there too. A record is kept once, however often its task or the program runs.
//
// The folder may be a bucket's URL, and may exist. It is never read as part of the input.
func Quarantine(dir string) ReadOption {
	return ReadOption{func(s *filesource.Source) {
		s.Dataset.Require(dir != "", "Quarantine needs a folder")
		s.Options.SkipBad, s.QuarantineDir = true, dir
	}}
}
