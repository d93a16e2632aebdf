package rdd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
)

// Collect returns all records, in partition order. They must fit in the driver,
// within driver.maxResultSize.
func (r RDD[T]) Collect(ctx context.Context) ([]T, error) {
	return act(ctx, "Collect", r, func(a *action) ([]T, error) { return gather(a, r, nil, -1) })
}

// Count returns the number of records.
func (r RDD[T]) Count(ctx context.Context) (int64, error) {
	return act(ctx, "Count", r, func(a *action) (total int64, _ error) {
		counts, err := countEach(a, &r.node.dataset, nil)
		for _, n := range counts {
			total += n
		}
		return total, err
	})
}

// Take returns the first n records. It tries one partition, and then four times
// as many each time until it has enough.
func (r RDD[T]) Take(ctx context.Context, n int) ([]T, error) {
	return act(ctx, "Take", r, func(a *action) ([]T, error) { return take(a, r, n) })
}

// ErrEmpty is in the error of an action that needs a record and finds none.
var ErrEmpty = errors.New("the RDD is empty")

// First returns the first record, or ErrEmpty.
func (r RDD[T]) First(ctx context.Context) (T, error) {
	return act(ctx, "First", r, func(a *action) (none T, _ error) {
		taken, err := take(a, r, 1)
		if err != nil || len(taken) == 0 {
			return none, cmp.Or(err, fmt.Errorf("%s: %w", a.name, ErrEmpty))
		}
		return taken[0], nil
	})
}

var errChanged = errors.New("the input was computed again and came out differently")

const makeRepeatable = "make the functions before it deterministic, or Checkpoint it"

// All streams the records to the driver in order, with a job for each partition,
// so only one partition has to fit there. An error is the last thing it yields.
func (r RDD[T]) All(ctx context.Context) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		ctx := ctx
		if d, _ := r.parts(); d.app != nil { // so that a cancellation between two jobs is not missed
			var leave func()
			ctx, leave = d.app.running.join(ctx)
			defer leave()
		}
		version := 0
		partitions, err := r.NumPartitions(ctx)
		for partition := 0; err == nil && partition < partitions; partition++ {
			var records []T
			records, err = act(ctx, "All", r, func(a *action) ([]T, error) {
				records, err := gather(a, r, []int{partition}, -1)
				if err == nil && partition > 0 && a.version != version {
					return nil, fmt.Errorf("%s: %w, and earlier partitions have been yielded: %s", a.name, errChanged, makeRepeatable)
				}
				version = a.version
				return records, err
			})
			if !yieldAll(records, func(record T) bool { return yield(record, nil) }) {
				return
			}
		}
		if err != nil {
			yield(none, err)
		}
	}
}

// NumPartitions returns the number of partitions. Like an action, it may have to
// list files or run the jobs that sorts and checkpoints need.
func (r RDD[T]) NumPartitions(ctx context.Context) (int, error) {
	return act(ctx, "NumPartitions", r, func(a *action) (int, error) {
		if err := a.fix(&r.node.dataset); err != nil {
			return 0, err
		}
		return r.node.layout().partitions, nil
	})
}

func take[T any](a *action, r RDD[T], n int) ([]T, error) {
	if n < 0 {
		return nil, fmt.Errorf("%s: cannot take %d records", a.name, n)
	}
	taken, err := gather(a, r, []int{}, 0)
	for from := 0; err == nil && len(taken) < n && from < r.node.layout().partitions; {
		to := min(max(4*from, 1), r.node.layout().partitions)
		var more []T
		before := a.version
		if more, err = gather(a, r, span(from, to), n-len(taken)); from > 0 && a.version != before {
			taken, from = taken[:0], 0 // they were taken from an input that has since been rolled back
			continue
		}
		taken, from = append(taken, more[:min(len(more), n-len(taken))]...), to
	}
	return taken, err
}

// gather collects up to limit records from each of some partitions, or of all if
// partitions is nil.
func gather[T any](a *action, r RDD[T], partitions []int, limit int) ([]T, error) {
	c, err := codec.For[T]()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", a.name, err)
	}
	records := []T{}
	if partitions != nil && len(partitions) == 0 {
		return records, a.fix(&r.node.dataset)
	}
	results, err := a.run(&r.node.dataset, partitions, taskAction{Kind: collectRecords, Limit: limit})
	if err != nil {
		return nil, err
	}
	var decoder codec.Reader
	var zero T
	for _, result := range results {
		for decoder.Reset(result); decoder.More(); {
			records = append(records, zero)
			c.Decode(&decoder, &records[len(records)-1])
		}
	}
	if decoder.Err != nil {
		return nil, fmt.Errorf("%s: %w", a.name, decoder.Err)
	}
	return records, nil
}

func (n *node[T]) collect(t *executor.Task, limit int) []byte {
	c, err := codec.For[T]()
	t.Check(err)
	most := n.app.settings.MaxResult
	var w codec.Writer
	record := new(T)
	for *record = range n.iterate(t, t.Partition) {
		c.Encode(&w, record)
		// A result over the limit is refused by its size, however much more there is.
		if limit--; limit == 0 || w.Err != nil || most > 0 && int64(len(w.Buf)) > most {
			break
		}
	}
	t.Check(executor.Hopeless(w.Err))
	return w.Buf
}

func countEach(a *action, d *dataset, partitions []int) ([]int64, error) {
	return decodeEach[int64](a.run(d, partitions, taskAction{Kind: countRecords}))
}

func (n *node[T]) count(t *executor.Task) []byte {
	var count int64
	n.iterate(t, t.Partition)(func(T) bool {
		count++
		return true
	})
	return encodeResult(t, count)
}

func encodeResult[R any](t *executor.Task, result R) []byte {
	encoded, err := codec.Marshal(result)
	t.Check(err)
	return encoded
}

func decodeEach[R any](results [][]byte, err error) ([]R, error) {
	decoded := make([]R, len(results))
	for i := 0; err == nil && i < len(results); i++ {
		decoded[i], err = codec.Unmarshal[R](results[i])
	}
	return decoded, err
}
