package dagscheduler

import "github.com/vonk/vonk/executor/task"

// MapOutputTracker knows where each map partition's output is. It is plain state
// of the DAGScheduler, and keeps nothing for each reducer: those sizes and
// offsets stay in the index of each output.
type MapOutputTracker struct {
	// epoch rises whenever outputs are dropped or a map stage attempt ends. Task
	// sets carry it, so what their tasks report can be told from older news.
	epoch    int64
	shuffles map[task.ShuffleID]*shuffleOutputs
}

type shuffleOutputs struct {
	// maps is indexed by map partition. A nil holder marks a missing output.
	maps    []mapOutput
	present int
	holders map[task.ExecutorID]*holder
}

type mapOutput struct {
	holder *holder
	task   task.ID
}

type holder struct {
	location task.Location
	// partitions may also list outputs that have since moved or gone.
	partitions []int
}

func newMapOutputTracker() *MapOutputTracker {
	return &MapOutputTracker{shuffles: map[task.ShuffleID]*shuffleOutputs{}}
}

func (t *MapOutputTracker) outputs(shuffle *ShuffleDependency) *shuffleOutputs {
	o := t.shuffles[shuffle.ID]
	if o == nil {
		o = &shuffleOutputs{maps: make([]mapOutput, shuffle.Parent.Partitions), holders: map[task.ExecutorID]*holder{}}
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

// register replaces any earlier output of the partition.
func (t *MapOutputTracker) register(shuffle *ShuffleDependency, partition int, at task.Location, writer task.ID) {
	o := t.outputs(shuffle)
	h := o.holders[at.Executor]
	if h == nil {
		h = &holder{location: at}
		o.holders[at.Executor] = h
	}
	if o.maps[partition].holder == nil {
		o.present++
	}
	o.maps[partition] = mapOutput{h, writer}
	h.partitions = append(h.partitions, partition)
}

// unregister keeps an output that has replaced the one named.
func (t *MapOutputTracker) unregister(shuffle task.ShuffleID, partition int, writer task.ID) {
	t.epoch++
	if o := t.shuffles[shuffle]; o != nil && o.maps[partition].task == writer {
		o.drop(partition)
	}
}

func (t *MapOutputTracker) unregisterExecutor(executor task.ExecutorID) {
	t.epoch++
	for _, o := range t.shuffles { // in any order: each is changed by itself
		h := o.holders[executor]
		if h == nil {
			continue
		}
		delete(o.holders, executor)
		for _, partition := range h.partitions {
			if o.maps[partition].holder == h {
				o.drop(partition)
			}
		}
	}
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
