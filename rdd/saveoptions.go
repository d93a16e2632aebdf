package rdd

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vonk/vonk/rdd/internal/fields"
	"github.com/vonk/vonk/rdd/internal/output"
)

// SaveOption adjusts how files are written.
type SaveOption struct{ apply func(*saveOptions) }

type saveOptions struct {
	mode            output.Mode
	hasSeveralModes bool
	compression     string
	partitionBy     []string
	replaceBelow    []string
	// unsortable says why the records cannot be set aside while another folder is written.
	unsortable error
}

func collectSaveOptions(opts []SaveOption) (o saveOptions) {
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(&o)
		}
	}
	return o
}

func (o *saveOptions) setMode(mode output.Mode) {
	o.hasSeveralModes = o.hasSeveralModes || o.mode != output.New && o.mode != mode
	o.mode = mode
}

// Overwrite lets Save replace a folder, with all that is in it. The old contents stay
// until every new part is written, so they may be the job's input, and they survive
// if it fails.
func Overwrite() SaveOption { return SaveOption{func(o *saveOptions) { o.setMode(output.Overwrite) }} }

// Append lets Save add files to a folder, under names that no job has used. It writes
// no empty files. A table with other partition columns is refused before anything is
// written, and so is one whose oldest or newest file shows other columns or types.
func Append() SaveOption { return SaveOption{func(o *saveOptions) { o.setMode(output.Append) }} }

// ReplacePartitions is like Append, but the folders that the job writes to lose their old
// contents. It needs PartitionedBy. With columns, which must be the first of those, it
// replaces all below them: ReplacePartitions("day") replaces whole days.
func ReplacePartitions(columns ...string) SaveOption {
	columns = slices.Clone(columns)
	return SaveOption{func(o *saveOptions) {
		o.setMode(output.ReplacePartitions)
		o.replaceBelow = columns
	}}
}

// PartitionedBy puts each record in a folder named for its values, as Hive and Spark do:
// day=2024-01-31/country=NL/part-00000.parquet. Those columns are left out of the files.
// The format is CSV, JSON Lines or Parquet, and the columns are named as by its tags.
//
// Each task writes a file in every folder for which it has records. To get fewer and
// larger files, first bring the records of a folder together, as with SortBy.
func PartitionedBy(columns ...string) SaveOption {
	columns = slices.Clone(columns)
	return SaveOption{func(o *saveOptions) { o.partitionBy = columns }}
}

// Compress packs each file with "gzip" or "zstd", or with "none". A format that
// compresses inside its files, as Parquet does, may know more.
func Compress(codec string) SaveOption {
	return SaveOption{func(o *saveOptions) { o.compression = codec }}
}

// check returns how many partition columns name a folder that ReplacePartitions replaces.
func (o saveOptions) check() (replaceDepth int, _ error) {
	isSame := func(a, b string) bool { return fields.Key(a) == fields.Key(b) }
	switch depth := len(o.replaceBelow); {
	case o.hasSeveralModes:
		return 0, errors.New("give only one of Overwrite, Append and ReplacePartitions")
	case o.unsortable != nil:
		return 0, fmt.Errorf("PartitionedBy sorts the records by folder, so it must be able to store them: %w", o.unsortable)
	case o.mode == output.ReplacePartitions && len(o.partitionBy) == 0:
		return 0, errors.New("ReplacePartitions needs PartitionedBy, to name the table's partition columns")
	case depth == 0:
		return len(o.partitionBy), nil
	case depth > len(o.partitionBy) || !slices.EqualFunc(o.replaceBelow, o.partitionBy[:depth], isSame):
		return 0, fmt.Errorf("ReplacePartitions names %s, and must name the first of the partition columns %s", strings.Join(o.replaceBelow, ", "), strings.Join(o.partitionBy, ", "))
	default:
		return depth, nil
	}
}
