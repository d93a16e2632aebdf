package shuffle

import (
	"math"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/internal/keyhash"
	"github.com/vonk/vonk/executor/memory"
	"github.com/vonk/vonk/executor/task"
)

// aggregator is an Aggregator without its types.
type aggregator struct {
	// input is Entry[K, V], and combined is Entry[K, C].
	input    codec.Type
	combined *entryType
	// fold takes values V, and merge takes results C.
	fold, merge foldFunc
	copy        func(*codec.Arena, *untyped)
	fresh       bool
}

// foldFunc folds each value into the result whose index is the value's target. The
// target of a key's first value is the complement of that index.
type foldFunc func(results, values keyhash.Column, targets []int32)

// noTarget has a foldFunc skip a value.
const noTarget = math.MinInt32

//go:noinline
func (a aggregator) merger() aggregator {
	return aggregator{input: a.combined.entry.Type, combined: a.combined, fold: a.merge, merge: a.merge, fresh: true}
}

func writeCombined(t *executor.Task, a aggregator, feed func(*combiner)) {
	WriteMapOutput(t, a.combined.entry.codec, func(w *Writer[untyped]) {
		combineForMapOutput(t, a, feed, func(entries keyhash.Column, hashes []uint64) {
			for i, hash := range hashes {
				w.Write(PartitionOf(hash, w.Segments()), recordAt(entries, i))
			}
		})
	})
}

func combineForMapOutput(t *executor.Task, a aggregator, feed func(*combiner), write overflowFunc) {
	c := newCombiner(t, a, write)
	c.repeats = new(repeatMeter)
	feed(c)
	c.drain()
	c.flush()
}

// shuffleFeeder returns a function that decodes a reducer's input straight into a combiner's batch.
//
//go:noinline
func shuffleFeeder(t *executor.Task, id task.ShuffleID, partition int) func(*combiner) {
	return func(c *combiner) {
		next := c.batch.at(c.batch.len)
		decodeInto(t, c.aggregator.combined.entry.codec, Frames(t, id, partition), &t.Metrics.ShuffleReadRecords, &next, func(*untyped) bool {
			if c.batch.len++; c.measuresBatch || c.batch.len == c.batchLimit || c.keysAreLarge() {
				c.afterAdd()
			}
			next = c.batch.at(c.batch.len)
			return true
		})
	}
}

// aggregate yields the results a batch at a time, as indexes into a column of entries.
// It reports whether yield always asked for more.
func aggregate(t *executor.Task, a aggregator, feed func(*combiner), depth int, yield func(entries keyhash.Column, numbers []int32) bool) bool {
	spill := newHashSpill(t, a.combined, depth, part{})
	defer spill.remove()
	c := newCombiner(t, a, spill.addAll)
	if depth == maxSpillDepth {
		c.reserved = memory.Unlimited()
	}
	feed(c)
	if c.drain(); !spill.used() {
		defer c.reserved.Release()
		entries := c.allEntries()
		for numbers := range inRankOrder(a.combined.hasher, entries) {
			if !yield(entries, numbers) {
				return false
			}
		}
		return true
	}
	c.flush()
	for number := range spillParts {
		if !aggregate(t, a.merger(), func(merger *combiner) { spill.read(number)(merger.add) }, depth+1, yield) {
			return false
		}
	}
	return true
}
