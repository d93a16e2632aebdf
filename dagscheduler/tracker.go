package dagscheduler

import (
	"slices"

	"github.com/vonk/vonk/executor/task"
)

// MapOutputTracker knows where each map partition's output is. It is plain state of the
// DAGScheduler, not an actor. It keeps nothing for each reducer of a large shuffle: the
// reducers' sizes and offsets stay in the index of each output.
type MapOutputTracker struct {
	// epoch rises whenever outputs are dropped or a map stage attempt ends. Each task set
	// carries the epoch in which it was submitted, so the scheduler can tell when a task's
	// report is out of date.
	epoch    int64
	shuffles map[task.ShuffleID]*shuffleOutputs
	// changes counts the rollbacks. Until the first, every shuffle has version zero.
	changes int
}

type shuffleOutputs struct {
	// maps is indexed by map partition. A nil holder marks a missing output.
	maps              []mapOutput
	present, reducers int
	holders           map[holderID]*holder
	// sizes has the task.Result.Sizes of each map partition. It is nil if the maps report no sizes.
	sizes [][]byte
	// summaries is the same for task.Result.Summary.
	summaries [][]byte

	// version rises when outputs that may have been read are replaced by different ones.
	version int
	// read says that some stage was submitted to read this version. readers holds the shuffles
	// that those stages write.
	read    bool
	readers map[task.ShuffleID]struct{}
	// beyondReach lists the datasets at which the plans of this shuffle's maps have stopped. The
	// shuffles behind those datasets do not have this shuffle among their readers yet.
	beyondReach []*RDD
}

type mapOutput struct {
	holder *holder
	// The attempt task wrote the output, on the executor writer.
	task   task.ID
	writer task.ExecutorID
	// fingerprint is kept when the output is lost, to be compared with the fingerprint of the
	// recomputed output.
	fingerprint uint64
}

// holderID names an executor or, if store is set, a store that outlives executors.
type holderID struct {
	executor task.ExecutorID
	store    string
}

func holderAt(at task.Location) holderID {
	if at.Store != "" {
		return holderID{store: at.Store}
	}
	return holderID{executor: at.Executor}
}

// holder holds outputs of one shuffle.
type holder struct {
	id            holderID
	address, host string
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
			reducers: shuffle.Reducers,
			maps:     make([]mapOutput, shuffle.Parent.Partitions), holders: map[holderID]*holder{}, readers: map[task.ShuffleID]struct{}{},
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
	o, partition, at := t.outputs(shuffle), m.Partition, m.outputAt()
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
	if m.Result.Summary != nil {
		if o.summaries == nil {
			o.summaries = make([][]byte, len(o.maps))
		}
		o.summaries[partition] = m.Result.Summary
	}
	if earlier.holder == nil {
		o.present++
	}
	o.maps[partition] = mapOutput{task: m.Task, writer: at.Executor, fingerprint: m.Result.Fingerprint}
	o.place(partition, at, m.Location.Host())
	return differs && o.read
}

// place makes the holder at a location the holder of a partition's output.
func (o *shuffleOutputs) place(partition int, at task.Location, host string) {
	id := holderAt(at)
	h := o.holders[id]
	if h == nil {
		h = &holder{id: id, address: at.Address, host: host}
		o.holders[id] = h
	}
	o.maps[partition].holder, h.partitions = h, append(h.partitions, partition)
}

// move gives outputs a new holder. It skips the outputs that were dropped or replaced meanwhile.
// A holder that is left with no output of the shuffle stops being one of its holders.
func (t *MapOutputTracker) move(from holderID, m OutputsMoved) (partitions []int) {
	o := t.shuffles[m.Shuffle]
	if o == nil || o.holders[from] == nil {
		return nil
	}
	h, moved := o.holders[from], map[task.ID]bool{}
	for _, id := range m.Tasks {
		moved[id] = true
	}
	h.partitions = slices.DeleteFunc(h.partitions, func(partition int) bool {
		if o.maps[partition].holder == h && moved[o.maps[partition].task] {
			o.place(partition, m.To, m.To.Host())
			partitions = append(partitions, partition)
		}
		return o.maps[partition].holder != h
	})
	if len(h.partitions) == 0 {
		delete(o.holders, from)
	}
	return partitions
}

// unregister drops an output that could not be fetched. If the output has been replaced, or has
// moved to another holder, it stays.
func (t *MapOutputTracker) unregister(failed *task.FetchFailure) {
	t.epoch++
	o := t.shuffles[failed.Shuffle]
	if o == nil || failed.Map >= len(o.maps) {
		return
	}
	if output := o.maps[failed.Map]; output.task == failed.Task && output.holder == o.holders[holderAt(*failed.Holder)] {
		o.drop(failed.Map)
	}
}

// unregisterHolder drops all outputs of a holder, and counts them by the executor that wrote them.
func (t *MapOutputTracker) unregisterHolder(id holderID) (dropped map[task.ExecutorID]int) {
	t.epoch++
	dropped = map[task.ExecutorID]int{}
	for _, o := range t.shuffles { // the order does not matter: the shuffles are independent
		h := o.holders[id]
		if h == nil {
			continue
		}
		delete(o.holders, id)
		for _, partition := range h.partitions {
			if o.maps[partition].holder == h {
				o.drop(partition)
				dropped[o.maps[partition].writer]++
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
	index := map[task.Location]int{}
	for partition, output := range o.maps {
		i := task.Missing
		if h := output.holder; h != nil {
			at := task.Location{Executor: output.writer, Address: h.address, Store: h.id.store}
			if _, listed := index[at]; !listed {
				index[at], input.Holders = len(input.Holders), append(input.Holders, at)
			}
			i = index[at]
		}
		input.Maps[partition] = task.MapOutput{Holder: i, Task: output.task}
	}
	return input
}
