package rdd

import (
	"context"
	"slices"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/output"
	"github.com/vonk/vonk/rdd/internal/results"
)

// SaveAsTextFile is Save in the format Text, with no options.
//
//go:noinline
func (r RDD[T]) SaveAsTextFile(ctx context.Context, dir string) error {
	return save(ctx, "SaveAsTextFile", r.h, dir, Text{}, nil)
}

// Save writes each partition as a file part-NNNNN, with the format's extension, in
// the folder dir. The folder must not exist, unless Overwrite, Append or ReplacePartitions is
// given. It may be a bucket's URL, and otherwise the driver and all executors must see
// it at the same path.
//
// The folder gets a file _SUCCESS when it is whole. A job that fails leaves nothing, and
// what a killed job leaves is undone by the next Save to the folder. While one job writes
// to a folder, another is refused.
//
//go:noinline
func (r RDD[T]) Save(ctx context.Context, dir string, writer format.Writer, opts ...SaveOption) error {
	return save(ctx, "Save", r.h, dir, writer, opts)
}

func save(ctx context.Context, op string, h handle, dir string, writer format.Writer, opts []SaveOption) error {
	var o results.SaveOptions
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(&o)
		}
	}
	return results.Save(ctx, op, h, dir, writer, o)
}

// SaveOption adjusts how files are written.
type SaveOption struct{ apply func(*results.SaveOptions) }

// Overwrite lets Save replace a folder, with all that is in it. The old contents stay
// until every new part is written, so they may be the job's input, and they survive
// if it fails.
func Overwrite() SaveOption {
	return SaveOption{func(o *results.SaveOptions) { o.SetMode(output.Overwrite) }}
}

// Append lets Save add files to a folder, under names that no job has used. It writes
// no empty files. A table with other partition columns is refused before anything is
// written, and so is a table whose oldest or newest file shows other columns or types.
func Append() SaveOption {
	return SaveOption{func(o *results.SaveOptions) { o.SetMode(output.Append) }}
}

// ReplacePartitions is like Append, but the folders that the job writes to lose their old
// contents. It needs PartitionedBy. Given the first few partition columns, it replaces
// everything below their folders: ReplacePartitions("day") replaces whole days.
func ReplacePartitions(columns ...string) SaveOption {
	columns = slices.Clone(columns)
	return SaveOption{func(o *results.SaveOptions) {
		o.SetMode(output.ReplacePartitions)
		o.ReplaceBelow = columns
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
	return SaveOption{func(o *results.SaveOptions) { o.PartitionBy = columns }}
}

// Compress packs each file with "gzip" or "zstd", or with "none". A format that
// compresses inside its files, as Parquet does, may know more.
func Compress(codec string) SaveOption {
	return SaveOption{func(o *results.SaveOptions) { o.Compression = codec }}
}
