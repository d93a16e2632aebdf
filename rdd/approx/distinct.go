package approx

import (
	"slices"

	"github.com/axiomhq/hyperloglog"
)

// maxExact is how many hashes a distinct lists before it becomes a sketch.
const maxExact = 1024

// distinct is a set of hashes. The same set always has the same encoding, so a map output that is
// computed again keeps its fingerprint. The library's own form for small sets does not promise that.
type distinct struct {
	// Hashes is sorted. It is nil once Sketch is set.
	Hashes []uint64
	Sketch *hyperloglog.Sketch
}

func (d distinct) add(hash uint64) distinct {
	if d.Sketch != nil {
		d.Sketch.InsertHash(hash)
		return d
	}
	at, found := slices.BinarySearch(d.Hashes, hash)
	switch {
	case found:
	case len(d.Hashes) < maxExact:
		d.Hashes = slices.Insert(d.Hashes, at, hash)
	default:
		d = distinct{Sketch: hyperloglog.NewNoSparse()}.merge(d).add(hash)
	}
	return d
}

func (d distinct) merge(other distinct) distinct {
	if d.Sketch == nil && other.Sketch != nil {
		d, other = other, d
	}
	if other.Sketch != nil {
		_ = d.Sketch.Merge(other.Sketch) // fails only if the precisions differ
	}
	for _, hash := range other.Hashes {
		d = d.add(hash)
	}
	return d
}

func (d distinct) count() int64 {
	if d.Sketch == nil {
		return int64(len(d.Hashes))
	}
	return max(int64(d.Sketch.Estimate()), maxExact+1)
}
