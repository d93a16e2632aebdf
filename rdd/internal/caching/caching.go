// Package caching reads the partitions of persisted datasets in tasks, and keeps those that
// a task has had to compute.
package caching

import (
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/cache"
	"github.com/vonk/vonk/executor/shuffle"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rdd/internal/readonly"
	"github.com/vonk/vonk/rdd/internal/records"
)

// Partition is one partition of a persisted dataset, as a task sees it.
type Partition struct {
	Task   *executor.Task
	RDD    task.RDDID
	Number int
	Type   *records.Type
	// WatchAs, if set, names the dataset for the checks of package readonly.
	WatchAs string
	// Compute gives the records if no cache has them.
	Compute func(records.Consumer)
}

// Read takes the records from this executor's cache or another's. Otherwise it
// computes them, and keeps them here.
func (p Partition) Read(out records.Consumer) {
	t, dataset := p.Task, p.Task.Dataset(p.RDD)
	key := cache.Key{RDD: p.RDD, Version: dataset.Version, Partition: p.Number}
	holder, isKnown := dataset.Holder(p.Number)
	// The driver forgets what an executor has cached when a fetch from that executor fails.
	remindDriver := func() {
		if !isKnown {
			t.Cache.Note(key, true)
		}
	}
	if kept, ok := t.Cache.Get(key).(*inMemory); ok {
		remindDriver()
		p.readMemory(kept, p.Type.Untyped(out))
	} else if segment, err := t.Blocks.Open(key.Block(), 0); err == nil {
		defer segment.Close()
		remindDriver()
		p.Type.Decode(t, framesOnDisk(t, key, segment), &t.Metrics.InputRecords, out)
	} else if !isKnown || holder.Executor == t.Identity.ID || !p.readRemote(key, holder, out) {
		f := &filler{task: t, key: key, storage: dataset.Storage, recordType: p.Type, codec: p.Type.CodecIn(t)}
		f.fill(p.Compute, p.Type.Untyped(out))
	}
}

// readRemote reports false if the holder gives nothing. If the holder stops halfway, it
// is too late to compute the partition instead, and the stage has to run again.
func (p Partition) readRemote(key cache.Key, holder task.Location, out records.Consumer) bool {
	t, block := p.Task, key.Block()
	fetch := t.Blocks.Fetch(t, holder.Address, block.Group, []int64{block.Part}, 0)
	defer t.EndFetch(fetch)
	next := func() ([]byte, error) {
		frame, err := fetch.Next()
		if err != nil && !errors.Is(err, io.EOF) {
			t.CheckKilled()
			t.Misses = append(t.Misses, task.CacheMiss{RDD: key.RDD, Partition: key.Partition, Executor: holder.Executor, Unreachable: errors.Is(err, blocks.ErrUnreachable)})
		}
		return frame, err
	}
	frame, err := next()
	if err != nil {
		return errors.Is(err, io.EOF)
	}
	p.Type.Decode(t, func(yield func([]byte) bool) {
		for ; err == nil; frame, err = next() {
			if t.Metrics.InputBytes += int64(len(frame)); !yield(frame) {
				return
			}
		}
		if !errors.Is(err, io.EOF) {
			t.Abort(&task.Failure{Kind: task.FetchFailed, Message: fmt.Sprintf("cannot fetch a cached partition from executor %d: %v", holder.Executor, err)})
		}
	}, &t.Metrics.InputRecords, out)
	return true
}

// framesOnDisk removes a block that it cannot read, so that a retry computes the partition.
func framesOnDisk(t *executor.Task, key cache.Key, segment *blocks.Segment) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		frame, err := segment.Next()
		for ; err == nil; frame, err = segment.Next() {
			if !yield(frame) {
				return
			}
		}
		if !errors.Is(err, io.EOF) {
			t.Blocks.Remove(key.Block())
			t.Cache.Note(key, false)
			t.Check(err)
		}
	}
}

// inMemory is a cached partition.
type inMemory struct {
	codec   records.Codec
	records shuffle.UntypedVector
}

// Frames implements cache.Records.
func (m *inMemory) Frames() blocks.Frames {
	return records.Frames(m.codec, m.records.Len(), m.records.At)
}

func (p Partition) readMemory(m *inMemory, yield records.Yield) {
	t := p.Task
	if !m.codec.Canonical() {
		yield = p.throughCopy(yield)
	}
	if p.WatchAs != "" && m.codec.Mutable() {
		yield = p.watching(m.codec, yield)
	}
	for i := range m.records.Len() {
		t.Poll()
		m.records.Prefetch(m.codec, i)
		if t.Metrics.InputRecords++; !yield(m.records.At(i)) {
			return
		}
	}
}

// throughCopy is for a type with its own marshaler. A later step may encode the record at the
// address that it is given, and a marshaler may write to its receiver, which tasks share.
func (p Partition) throughCopy(yield records.Yield) records.Yield {
	copied := p.Type.New()
	return func(record records.Pointer) bool {
		p.Type.Assign(copied, record)
		return yield(copied)
	}
}

func (p Partition) watching(c records.Codec, yield records.Yield) records.Yield {
	what := "a cached record of " + p.WatchAs
	return func(record records.Pointer) bool {
		done := readonly.Watch(p.Task, c, record, what)
		more := yield(record)
		done()
		return more
	}
}
