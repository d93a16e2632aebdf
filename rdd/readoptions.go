package rdd

import (
	"fmt"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/vonk/vonk/rdd/internal/textfile"
)

// ReadOption adjusts how files are read.
type ReadOption struct{ apply func(*fileSource) }

// MinPartitions divides the input into at least n partitions. By default there
// is one for each core, and more for input over files.maxPartitionBytes.
func MinPartitions(n int) ReadOption {
	return ReadOption{func(s *fileSource) {
		s.layout.Partitions = n
		s.dataset.checkCount(n, 0)
	}}
}

// MorePaths reads further files, folders or globs after the first. A file that
// several paths name is read once.
func MorePaths(paths ...string) ReadOption {
	return ReadOption{func(s *fileSource) { s.paths = append(s.paths, paths...) }}
}

// Encoding decodes files that have no byte-order mark. It takes the names that web
// browsers do, such as "windows-1252", "latin1", "shift_jis" and "utf-16be", and also
// "utf-32le" and "utf-32be". Bytes that the encoding lacks become U+FFFD. A file that
// needs decoding is not divided.
func Encoding(name string) ReadOption {
	return ReadOption{func(s *fileSource) {
		found, err := textfile.EncodingNamed(name)
		if err != nil || found == encoding.Replacement {
			s.dataset.check(fmt.Errorf("the encoding %q is not known: name one such as utf-8, utf-16le, windows-1252 or shift_jis", name))
		}
		if s.options.Encoding = found; found == unicode.UTF8 {
			s.options.Encoding = nil
		}
	}}
}

// SkipBadRecords leaves out the records that cannot be parsed, and adds their number
// to a counter. A file that cannot be read on, such as a cut-off archive or one with
// a line over the limit, still fails the job.
func SkipBadRecords(skipped Counter) ReadOption {
	return ReadOption{func(s *fileSource) {
		s.dataset.require(skipped.sum.cell != nil, "SkipBadRecords needs a counter from NewCounter")
		s.options.SkipBad, s.skipped = true, skipped
	}}
}
