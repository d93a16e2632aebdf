package steps

import (
	"fmt"
	"math/rand/v2"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/replay"
)

// Random gives a partition the same random numbers each time that it is computed.
func Random(seed uint64, partition int) *rand.Rand {
	// Neighbouring seeds must not give related streams.
	scrambled := rand.NewPCG(seed, uint64(partition))
	return rand.New(rand.NewPCG(scrambled.Uint64(), scrambled.Uint64()))
}

// readParent gives yield the records of the step's input.
func readParent(c *Context, yield records.Yield) {
	c.Dataset.Parents[0].Read(c.Task, c.Partition, records.ByAddress(yield))
}

// repeatRandomly adds a step that emits each record as often as times says. It gets the records from read.
func repeatRandomly(op string, in replay.Handle, seed uint64, detail string, read func(*Context, records.Yield), times func(*rand.Rand) int) replay.Handle {
	h := replay.Derive(op, nil, in)
	d := h.Dataset()
	d.Detail = fmt.Sprint(detail, ", seed ", seed)
	d.Compute = func(t *executor.Task, partition int, out records.Consumer) {
		c := &Context{Task: t, Dataset: d, Partition: partition}
		random, copyOf, yield := Random(seed, partition), d.Type.Copier(t), d.Type.Untyped(out)
		read(c, func(record records.Pointer) bool {
			for n := times(random); n > 0 && c.BeginEmit(); n-- {
				if n > 1 && copyOf != nil { // later steps may change each repeat
					c.EndEmit(yield(copyOf(record)))
				} else {
					c.EndEmit(yield(record))
				}
			}
			return !c.Stopped
		})
		c.CheckNotRecovered()
		t.CheckKilled()
	}
	return h.KeepingKeys()
}

// keepBetween keeps the records whose random number lies in a range.
func keepBetween(op string, in replay.Handle, from, to float64, seed uint64, read func(*Context, records.Yield)) replay.Handle {
	return repeatRandomly(op, in, seed, fmt.Sprint(from, " to ", to), read, func(random *rand.Rand) int {
		if x := random.Float64(); x >= from && x < to {
			return 1
		}
		return 0
	})
}

// Sample is RDD.Sample.
func Sample(in replay.Handle, fraction float64, seed uint64) replay.Handle {
	h := keepBetween("Sample", in, 0, fraction, seed, readParent)
	h.Dataset().Require(fraction >= 0 && fraction <= 1, "the fraction must be from 0 to 1, not %v", fraction)
	return h
}

// SampleWithReplacement is RDD.SampleWithReplacement.
func SampleWithReplacement(in replay.Handle, mean float64, seed uint64) replay.Handle {
	h := repeatRandomly("SampleWithReplacement", in, seed, fmt.Sprint(mean), readParent, func(random *rand.Rand) (n int) {
		for at := random.ExpFloat64(); at < mean; at += random.ExpFloat64() {
			n++
		}
		return n
	})
	h.Dataset().Require(mean >= 0 && mean <= 1e6, "the mean must be from 0 to a million, not %v", mean)
	return h
}

// Reservoir picks n records from the partition of a step's parent, each with the same chance. It picks
// fewer if n would take more than about maxBytes. With keptType as the type of their first field, it keeps
// only that field. It also returns the number of all records. Observe, if set, sees each record.
func Reservoir(c *Context, keptType *records.Type, n int, maxBytes int64, random *rand.Rand, observe func(records.Pointer)) (picked *records.Slice, seen int64) {
	t := c.Task
	keptCodec, err := keptType.Codec()
	t.Check(executor.Hopeless(err))
	var arena codec.Arena
	var copies int64
	picked = records.NewSlice(keptType)
	c.Dataset.Parents[0].Read(t, c.Partition, records.ByAddress(func(record records.Pointer) bool {
		if observe != nil {
			observe(record)
		}
		at := seen
		if seen++; at < int64(n) {
			picked.Add()
		} else if at = random.Int64N(seen); at >= int64(n) {
			return true
		}
		keptType.Assign(picked.At(int(at)), record)
		keptCodec.Clone(&arena, picked.At(int(at)))
		if copies++; picked.Len() > 1 && int64(arena.Size())/copies*int64(picked.Len()) > maxBytes {
			picked.Shuffle(random)
			n = picked.Len() / 2
			picked.Truncate(n)
		}
		return true
	}))
	t.Check(executor.Hopeless(arena.Err))
	return picked, seen
}
