package results

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/planner"
	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/replay"
	"github.com/vonk/vonk/rdd/internal/resume"
)

// ErrEmpty is rdd.ErrEmpty.
var ErrEmpty = errors.New("the RDD is empty")

// InputChanged returns the error of a step or an action that has used records which a rollback has
// since replaced. The consequence is a clause that starts with a conjunction.
func InputChanged(name, consequence string) error {
	return fmt.Errorf("%s: the input was computed again and came out differently, %s: "+
		"make the functions before it deterministic, or Checkpoint it", name, consequence)
}

// noLimit is the limit that collects all records.
const noLimit = -1

// Collect is RDD.Collect. Like the other actions, it returns no records with an error.
func Collect(ctx context.Context, on replay.Handle) (all *records.Slice, _ error) {
	err := planner.Run(ctx, "Collect", on, func(a *planner.Action, d *lineage.Dataset) (err error) {
		all, _, err = collectRemembered(a, d, nil, func() []int { return nil })
		return err
	})
	return all, err
}

// collectRemembered is CollectFrom for the whole of an action, whose own arguments are in args. It calls choose
// for the partitions once the dataset is planned.
func collectRemembered(a *planner.Action, d *lineage.Dataset, args resume.Hash, choose func() []int) (_ *records.Slice, isReused bool, _ error) {
	if _, err := d.Type.Codec(); err != nil {
		return nil, false, fmt.Errorf("%s: %w", a.Name(), err)
	}
	results, isReused, err := a.Remember(d, args, func() ([][]byte, error) { return collectEncoded(a, d, choose(), noLimit) })
	collected := records.NewSlice(d.Type)
	if err == nil {
		err = decodeInto(collected, a, d, results)
	}
	if err != nil {
		return nil, false, err
	}
	return collected, isReused, nil
}

// CollectFrom returns the records of some partitions, or of all if partitions is nil.
func CollectFrom(p lineage.Planner, d *lineage.Dataset, partitions []int) (*records.Slice, error) {
	collected := records.NewSlice(d.Type)
	if err := collectInto(collected, p, d, partitions, noLimit); err != nil {
		return nil, err
	}
	return collected, nil
}

// collectInto appends up to limit records from each partition.
func collectInto(collected *records.Slice, p lineage.Planner, d *lineage.Dataset, partitions []int, limit int) error {
	if _, err := d.Type.Codec(); err != nil {
		return fmt.Errorf("%s: %w", p.Name(), err)
	}
	results, err := collectEncoded(p, d, partitions, limit)
	if err != nil {
		return err
	}
	return decodeInto(collected, p, d, results)
}

func collectEncoded(p lineage.Planner, d *lineage.Dataset, partitions []int, limit int) ([][]byte, error) {
	if partitions != nil && len(partitions) == 0 {
		return nil, p.Plan(d)
	}
	return runJob(p, d, partitions, resultTask{Kind: collectTask, Limit: limit})
}

func decodeInto(collected *records.Slice, p lineage.Planner, d *lineage.Dataset, results [][]byte) error {
	c, err := d.Type.Codec()
	if err != nil {
		return err
	}
	var decoder codec.Reader
	for _, result := range results {
		for decoder.Reset(result); decoder.More(); {
			c.Decode(&decoder, collected.Add())
		}
	}
	if decoder.Err != nil {
		return fmt.Errorf("%s: %w", p.Name(), decoder.Err)
	}
	return nil
}

func collectPartition(t *executor.Task, d *lineage.Dataset, limit int) []byte {
	c, maxBytes := d.Type.CodecIn(t), d.Graph.Settings.MaxResult
	var w codec.Writer
	d.Read(t, t.Partition, records.ByAddress(func(record records.Pointer) bool {
		c.Encode(&w, record)
		limit--
		// A result over the limit is refused by its size, however many more records there are.
		return limit != 0 && w.Err == nil && (maxBytes <= 0 || int64(len(w.Buf)) <= maxBytes)
	}))
	t.Check(executor.Hopeless(w.Err))
	return w.Buf
}

// Take is RDD.Take.
func Take(ctx context.Context, on replay.Handle, n int) (taken *records.Slice, _ error) {
	err := planner.Run(ctx, "Take", on, func(a *planner.Action, d *lineage.Dataset) (err error) {
		taken, err = take(a, d, n)
		return err
	})
	return taken, err
}

// First is RDD.First. It sets a variable of the record type.
func First(ctx context.Context, on replay.Handle, first records.Pointer) error {
	return planner.Run(ctx, "First", on, func(a *planner.Action, d *lineage.Dataset) error {
		taken, err := take(a, d, 1)
		if err != nil || taken.Len() == 0 {
			return cmp.Or(err, fmt.Errorf("%s: %w", a.Name(), ErrEmpty))
		}
		d.Type.Assign(first, taken.At(0))
		return nil
	})
}

func take(a *planner.Action, d *lineage.Dataset, n int) (*records.Slice, error) {
	if n < 0 {
		return nil, fmt.Errorf("%s: cannot take %d records", a.Name(), n)
	}
	if d.Graph.Journal() == nil {
		return takeInRounds(a, d, n)
	}
	results, _, err := a.Remember(d, resume.Hash{}.Number(int64(n)), func() ([][]byte, error) {
		taken, err := takeInRounds(a, d, n)
		if err != nil {
			return nil, err
		}
		encoded, err := d.Type.MarshalAll(taken)
		return [][]byte{encoded}, err
	})
	if err != nil {
		return nil, err
	}
	return d.Type.UnmarshalAll(results[0])
}

func takeInRounds(a *planner.Action, d *lineage.Dataset, n int) (*records.Slice, error) {
	taken, err := CollectFrom(a, d, []int{})
	for from := 0; err == nil && taken.Len() < n && from < d.Layout().Partitions; {
		to, version := min(max(4*from, 1), d.Layout().Partitions), a.Version
		err = collectInto(taken, a, d, planner.PartitionRange(from, to), n-taken.Len())
		if taken.Truncate(n); from > 0 && a.Version != version {
			taken.Truncate(0) // the earlier records came from an input that has since been rolled back
			to = 0
		}
		from = to
	}
	if err != nil {
		return nil, err
	}
	return taken, nil
}

// Stream is RDD.All. It runs a job for each partition, until yield returns false.
func Stream(ctx context.Context, on replay.Handle, yield records.Yield) error {
	if g := on.Dataset().Graph; g.OnDriver() { // so that a cancellation between two jobs is not missed
		var release func()
		ctx, release = g.Driver.Actions.Cancellable(ctx)
		defer release()
	}
	version, hasVersion := 0, false
	partitions, err := NumPartitions(ctx, on)
	for partition := 0; err == nil && partition < partitions; partition++ {
		var collected *records.Slice
		err = planner.Run(ctx, "All", on, func(a *planner.Action, d *lineage.Dataset) (err error) {
			var isReused bool
			if collected, isReused, err = collectRemembered(a, d, resume.Hash{}.Number(int64(partition)), func() []int { return []int{partition} }); isReused {
				return nil // the journal sees to it that later partitions fit
			} else if err == nil && hasVersion && a.Version != version {
				return InputChanged(a.Name(), "and earlier partitions have been yielded")
			}
			version, hasVersion = a.Version, true
			return err
		})
		if err == nil && !collected.Each(yield) {
			break
		}
	}
	return err
}
