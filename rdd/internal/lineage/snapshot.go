package lineage

import (
	"slices"

	"github.com/vonk/vonk/executor/task"
)

// Rollbacks lists the shuffles that have come out differently, in order and with repeats. The
// list only grows, so its length at some moment tells the version of every shuffle at that moment.
type Rollbacks []task.ShuffleID

// Snapshot describes records that a job of the planner has taken off the executors: a checkpoint,
// or the small side of a BroadcastJoin. The DAGScheduler cannot roll those back.
type Snapshot struct {
	// name says which step took the snapshot, and rollbacks is how many there had been by then.
	name      string
	rollbacks int
	// of is the dataset that was read. It is nil if shuffles and earlier stand in for that dataset.
	of       *Dataset
	shuffles []task.ShuffleID
	earlier  []*Snapshot
}

// NewSnapshot describes the records of a dataset that the planner's latest job has read for a step.
func NewSnapshot(p Planner, step, of *Dataset) *Snapshot {
	return &Snapshot{name: step.Name(), rollbacks: len(p.Rollbacks()), of: of}
}

// Detached returns an equal snapshot that keeps no dataset alive.
func (s *Snapshot) Detached() *Snapshot {
	var roots []*Snapshot
	seen := map[reading]bool{}
	for queue := []*Snapshot{s}; len(queue) > 0; queue = queue[1:] {
		shuffles, inner := queue[0].sources(seen)
		root := &Snapshot{name: s.name, rollbacks: queue[0].rollbacks, shuffles: shuffles}
		for _, snapshot := range inner {
			if snapshot.of == nil {
				root.earlier = append(root.earlier, snapshot)
			} else {
				queue = append(queue, snapshot)
			}
		}
		roots = append(roots, root)
	}
	roots[0].earlier = append(roots[0].earlier, roots[1:]...)
	return roots[0]
}

// reading is a dataset as it was after some number of rollbacks.
type reading struct {
	dataset   *Dataset
	rollbacks int
}

// sources returns the shuffles and the other snapshots that s was made from. It does not look behind
// those snapshots, nor at the readings that have been seen.
func (s *Snapshot) sources(seen map[reading]bool) (shuffles []task.ShuffleID, inner []*Snapshot) {
	if s.of == nil {
		return s.shuffles, s.earlier
	}
	for queue := []*Dataset{s.of}; len(queue) > 0; queue = queue[1:] {
		d := queue[0]
		if seen[reading{d, s.rollbacks}] {
			continue
		}
		seen[reading{d, s.rollbacks}] = true
		layout := d.Layout()
		if layout.Shuffled {
			shuffles = append(shuffles, d.ShuffleID())
		}
		if layout.Snapshot != nil {
			inner = append(inner, layout.Snapshot)
		}
		queue = append(queue, d.Parents...)
	}
	return shuffles, inner
}

// OutdatedSnapshot takes a planned dataset that a job has read after some rollbacks. If the job has
// mixed two versions of a shuffle, it returns the name of the step that kept the older version.
func OutdatedSnapshot(d *Dataset, rollbacks Rollbacks) (name string, found bool) {
	if len(rollbacks) == 0 {
		return "", false
	}
	changed, firstReader := map[task.ShuffleID]bool{}, map[task.ShuffleID]*Snapshot{}
	for _, id := range rollbacks {
		changed[id] = true
	}
	seen, visited := map[reading]bool{}, map[*Snapshot]bool{}
	for queue := []*Snapshot{{rollbacks: len(rollbacks), of: d}}; len(queue) > 0; queue = queue[1:] {
		s := queue[0]
		if visited[s] {
			continue
		}
		visited[s] = true
		shuffles, inner := s.sources(seen)
		for _, id := range shuffles {
			older, newer := s, firstReader[id]
			if !changed[id] {
				continue
			} else if newer == nil {
				firstReader[id] = s
				continue
			} else if older.rollbacks > newer.rollbacks {
				older, newer = newer, older
			}
			if slices.Contains(rollbacks[older.rollbacks:newer.rollbacks], id) {
				return older.name, true
			}
		}
		queue = append(queue, inner...)
	}
	return "", false
}
