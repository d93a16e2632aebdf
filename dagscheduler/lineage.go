package dagscheduler

import "github.com/vonk/vonk/executor/task"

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
	// Slices has what each partition reads of the first shuffle. It is nil if each reads the reducer with its number.
	Slices []task.Slice
	// Hosts lists the preferred hosts of each partition. It is nil if there are none.
	Hosts [][]string
	// Checkpoint is the folder that holds the dataset, if the dataset is read from a checkpoint.
	Checkpoint string
}

// NarrowDependency is a dependency in which each partition reads only a few partitions of the
// parent, so no shuffle is needed.
type NarrowDependency struct {
	Parent *RDD
	// Needs returns the range of the parent's partitions that one partition reads. If Needs is
	// nil, each partition reads the parent's partition with the same number.
	Needs func(partition int) (from, to int)
}

// ShuffleDependency is a dependency in which the parent's records are divided among all
// partitions. It is the boundary between two stages.
type ShuffleDependency struct {
	ID     task.ShuffleID
	Parent *RDD
	// Name says what the shuffle is for, and names its map stage.
	Name string
	// Origin is where an executor finds the code that writes the shuffle.
	Origin   task.Origin
	Reducers int
}

// walkNarrow visits root and its ancestors through narrow dependencies, each once. These are
// the datasets of one stage. If visit returns false, the walk skips that dataset's parents.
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

// shufflesRead lists the shuffles that a task of root could read if nothing were cached, sorted by id.
func shufflesRead(root *RDD) []*ShuffleDependency {
	var all reach
	walkNarrow(root, func(r *RDD) bool {
		all.computable = append(all.computable, r)
		return true
	})
	return all.shuffles()
}
