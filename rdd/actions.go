package rdd

import (
	"context"
	"iter"
	"unsafe"

	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/results"
)

// Collect returns all records, in partition order. They must fit in the driver,
// within driver.maxResultSize.
//
//go:noinline
func (r RDD[T]) Collect(ctx context.Context) ([]T, error) {
	all, err := results.Collect(ctx, r.h)
	return records.Values[T](all), err
}

// Count returns the number of records.
//
//go:noinline
func (r RDD[T]) Count(ctx context.Context) (int64, error) { return results.Count(ctx, r.h) }

// Take returns the first n records. It tries one partition, and then four times
// as many each time until it has enough.
//
//go:noinline
func (r RDD[T]) Take(ctx context.Context, n int) ([]T, error) {
	taken, err := results.Take(ctx, r.h, n)
	return records.Values[T](taken), err
}

// ErrEmpty is in the error of an action that needs a record and finds none.
var ErrEmpty = results.ErrEmpty

// First returns the first record, or ErrEmpty.
//
//go:noinline
func (r RDD[T]) First(ctx context.Context) (first T, err error) {
	err = results.First(ctx, r.h, records.Pointer(unsafe.Pointer(&first)))
	return first, err
}

// All streams the records to the driver in order, with a job for each partition,
// so only one partition has to fit there. An error is the last thing it yields.
//
//go:noinline
func (r RDD[T]) All(ctx context.Context) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if err := results.Stream(ctx, r.h, func(record records.Pointer) bool { return yield(*(*T)(unsafe.Pointer(record)), nil) }); err != nil {
			var none T
			yield(none, err)
		}
	}
}

// NumPartitions returns the number of partitions. Like an action, it may have to
// list files or run the jobs that sorts and checkpoints need.
//
//go:noinline
func (r RDD[T]) NumPartitions(ctx context.Context) (int, error) {
	return results.NumPartitions(ctx, r.h)
}

// ShuffleSizes runs only the map side of the last shuffle that r comes from, and
// returns the bytes that each partition will read. Later jobs reuse the output.
//
//go:noinline
func (r RDD[T]) ShuffleSizes(ctx context.Context) ([]int64, error) {
	return results.ShuffleSizes(ctx, r.h)
}
