package dagscheduler

import (
	"slices"

	"github.com/vonk/vonk/executor/task"
)

// A loop that caches each round can put all its rounds in the lineage of one stage. So planning
// stops shortly behind a fully cached dataset, and each round costs the same.

// stepsBehindCache is how far a stage reaches behind a fully cached dataset. A task whose cached
// partition has just been evicted computes the partition from those steps. If it needs more, the
// stage runs again with needsAllParents.
const stepsBehindCache = 32

// reach is the part of a stage's narrow lineage that an attempt is planned with.
type reach struct {
	// Tasks can compute the datasets in computable. They can read those in cacheOnly, whose
	// inputs are left out, only from a cache.
	computable, cacheOnly []*RDD
}

func (d *DAGScheduler) reachOfStage(s *stage) reach { return d.reachOf(s.rdd, s.needsAllParents) }

func (d *DAGScheduler) reachOf(root *RDD, ignoreCache bool) (found reach) {
	var level []*RDD
	seen := map[task.RDDID]bool{}
	walkNarrow(root, func(r *RDD) bool {
		if seen[r.ID] = true; !ignoreCache && d.fullyCached(r) {
			level = append(level, r)
			return false
		}
		found.computable = append(found.computable, r)
		return true
	})
	for steps := 0; steps < stepsBehindCache && len(level) > 0; steps++ {
		var parents []*RDD
		for _, r := range level {
			for _, dep := range r.Narrow {
				if !seen[dep.Parent.ID] {
					seen[dep.Parent.ID], parents = true, append(parents, dep.Parent)
				}
			}
		}
		found.computable, level = append(found.computable, level...), parents
	}
	found.cacheOnly = level
	return found
}

// shuffles lists the shuffles that a task could read, sorted by id.
func (r reach) shuffles() (found []*ShuffleDependency) {
	for _, dataset := range r.computable {
		found = append(found, dataset.Shuffles...)
	}
	slices.SortFunc(found, func(a, b *ShuffleDependency) int { return int(a.ID - b.ID) })
	return slices.Compact(found)
}

// listDistantReaders adds each shuffle to the readers of the shuffles that its stage did not
// reach. Only a rollback pays for that.
func (t *MapOutputTracker) listDistantReaders() {
	for id, o := range t.shuffles { // the order does not matter: the ids go into sets
		for _, beyond := range o.beyondReach {
			for _, input := range shufflesRead(beyond) {
				if read := t.shuffles[input.ID]; read != nil {
					read.readers[id] = struct{}{}
				}
			}
		}
		o.beyondReach = nil
	}
}

// inputVersion sums the versions of all shuffles behind a dataset, in reach or not.
func (t *MapOutputTracker) inputVersion(r *RDD) (version int) {
	if t.changes == 0 {
		return 0
	}
	for _, shuffle := range shufflesRead(r) {
		version += t.outputs(shuffle).version
	}
	return version
}
