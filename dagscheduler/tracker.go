package dagscheduler

import "github.com/vonk/vonk/executor/task"

// MapOutputTracker knows where each map partition's output is. It is plain state of the
// DAGScheduler, not an actor. It keeps nothing for each reducer of a large shuffle: the
// reducers' sizes and offsets stay in the index of each output.
type MapOutputTracker struct {
	// epoch rises whenever outputs are dropped or a map stage attempt ends. Each task set
	// carries the epoch in which it was submitted, so the scheduler can tell when a task's
	// report is out of date.
	epoch    int64
	shuffles map[task.ShuffleID]*shuffleOutputs
	// anyChanged says that some shuffle has a version above zero.
	anyChanged bool
}

type shuffleOutputs struct {
	// maps is indexed by map partition. A nil holder marks a missing output.
	maps    []mapOutput
	present int
	holders map[task.ExecutorID]*holder
	// sizes has the task.Result.Sizes of each map partition. It is nil if the maps report no sizes.
	sizes [][]byte

	// version rises when outputs that may have been read are replaced by different ones.
	version int
	// read says that some stage was submitted to read this version. readers holds the shuffles
	// that those stages write.
	read    bool
	readers map[task.ShuffleID]struct{}
}

type mapOutput struct {
	holder *holder
	task   task.ID
	// fingerprint is kept when the output is lost, to be compared with the fingerprint of the
	// recomputed output.
	fingerprint uint64
}

// holder is an executor that holds outputs of one shuffle.
type holder struct {
	location task.Location
	host     string
	// partitions lists the map partitions that were registered here. Some may since have moved
	// or been dropped.
	partitions []int
}

func newMapOutputTracker() *MapOutputTracker {
	return &MapOutputTracker{shuffles: map[task.ShuffleID]*shuffleOutputs{}}
}

func (t *MapOutputTracker) outputs(shuffle *ShuffleDependency) *shuffleOutputs {
	o := t.shuffles[shuffle.ID]
	if o == nil {
		o = &shuffleOutputs{
			maps: make([]mapOutput, shuffle.Parent.Partitions), holders: map[task.ExecutorID]*holder{}, readers: map[task.ShuffleID]struct{}{},
		}
		t.shuffles[shuffle.ID] = o
	}
	return o
}

func (t *MapOutputTracker) available(shuffle *ShuffleDependency) bool {
	o := t.outputs(shuffle)
	return o.present == len(o.maps)
}

func (t *MapOutputTracker) missing(shuffle *ShuffleDependency) (partitions []int) {
	for partition, output := range t.outputs(shuffle).maps {
		if output.holder == nil {
			partitions = append(partitions, partition)
		}
	}
	return partitions
}

// register records a map output in place of the partition's earlier output. If the earlier
// output still exists and has another fingerprint, the new output is ignored. register reports
// whether the shuffle now differs from what a stage has read, which calls for a rollback.
func (t *MapOutputTracker) register(shuffle *ShuffleDependency, m CompletionEvent) (changed bool) {
	o, partition, at := t.outputs(shuffle), m.Partition, m.Location
	earlier := o.maps[partition]
	differs := earlier.fingerprint != 0 && earlier.fingerprint != m.Result.Fingerprint
	if differs && earlier.holder != nil {
		return false
	}
	if m.Result.Sizes != nil {
		if o.sizes == nil {
			o.sizes = make([][]byte, len(o.maps))
		}
		o.sizes[partition] = m.Result.Sizes
	}
	h := o.holders[at.Executor]
	if h == nil {
		h = &holder{location: at, host: at.Host()}
		o.holders[at.Executor] = h
	}
	if earlier.holder == nil {
		o.present++
	}
	o.maps[partition] = mapOutput{h, m.Task, m.Result.Fingerprint}
	h.partitions = append(h.partitions, partition)
	return differs && o.read
}

// unregister drops the output that the task writer wrote. If another task's output has
// replaced it already, the replacement stays.
func (t *MapOutputTracker) unregister(shuffle task.ShuffleID, partition int, writer task.ID) {
	t.epoch++
	if o := t.shuffles[shuffle]; o != nil && partition < len(o.maps) && o.maps[partition].task == writer {
		o.drop(partition)
	}
}

func (t *MapOutputTracker) unregisterExecutor(executor task.ExecutorID) (dropped int) {
	t.epoch++
	for _, o := range t.shuffles { // the order does not matter: the shuffles are independent
		h := o.holders[executor]
		if h == nil {
			continue
		}
		delete(o.holders, executor)
		for _, partition := range h.partitions {
			if o.maps[partition].holder == h {
				o.drop(partition)
				dropped++
			}
		}
	}
	return dropped
}

func (o *shuffleOutputs) drop(partition int) {
	if o.maps[partition].holder != nil {
		o.maps[partition].holder = nil
		o.present--
	}
}

func (t *MapOutputTracker) locate(shuffle *ShuffleDependency) task.ShuffleInput {
	o := t.outputs(shuffle)
	input := task.ShuffleInput{Shuffle: shuffle.ID, Maps: make([]task.MapOutput, len(o.maps))}
	index := map[*holder]int{nil: task.Missing}
	for partition, output := range o.maps {
		i, listed := index[output.holder]
		if !listed {
			i = len(input.Holders)
			index[output.holder] = i
			input.Holders = append(input.Holders, output.holder.location)
		}
		input.Maps[partition] = task.MapOutput{Holder: i, Task: output.task}
	}
	return input
}
