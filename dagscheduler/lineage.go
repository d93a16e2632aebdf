package dagscheduler

import (
	"slices"

	"github.com/vonk/vonk/executor/task"
)

// RDD is a dataset as the scheduler sees it. It never changes once submitted.
type RDD struct {
	ID task.RDDID
	// Name says what made the dataset and where: "Map at main.go:31".
	Name       string
	Origin     task.Origin
	Partitions int
	// Narrow lists the parents that are computed in the same task.
	Narrow []NarrowDependency
	// Shuffles lists the shuffles that the dataset reads.
	Shuffles []*ShuffleDependency
	// Hosts lists, if it is not nil, where each partition is best read.
	Hosts [][]string
	// Checkpoint is the folder that holds the dataset, if it is read from one.
	Checkpoint string
}

// NarrowDependency is a parent of which each partition needs only a few.
type NarrowDependency struct {
	Parent *RDD
	// Needs returns the parent's partitions that one partition reads, as a range.
	// If it is nil, each reads the one with its own number.
	Needs func(partition int) (from, to int)
}

// ShuffleDependency is a parent whose records are divided among all partitions.
type ShuffleDependency struct {
	ID     task.ShuffleID
	Parent *RDD
	// Name says what the shuffle is for, and names its map stage.
	Name string
	// Origin is where an executor finds the code that writes the shuffle.
	Origin   task.Origin
	Reducers int
}

// walkNarrow visits root and what it narrowly depends on, each once. It does
// not go on from a dataset for which visit returns false.
func walkNarrow(root *RDD, visit func(*RDD) bool) {
	seen := map[task.RDDID]bool{root.ID: true}
	for queue := []*RDD{root}; len(queue) > 0; queue = queue[1:] {
		if !visit(queue[0]) {
			continue
		}
		for _, dep := range queue[0].Narrow {
			if !seen[dep.Parent.ID] {
				seen[dep.Parent.ID] = true
				queue = append(queue, dep.Parent)
			}
		}
	}
}

// shufflesRead lists the shuffles that a task of root could read, by id.
func shufflesRead(root *RDD) (found []*ShuffleDependency) {
	walkNarrow(root, func(r *RDD) bool {
		found = append(found, r.Shuffles...)
		return true
	})
	slices.SortFunc(found, func(a, b *ShuffleDependency) int { return int(a.ID - b.ID) })
	return slices.Compact(found)
}
