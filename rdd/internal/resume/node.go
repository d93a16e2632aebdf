package resume

import (
	"cmp"
	"context"
	"slices"

	"github.com/vonk/vonk/executor/task"
)

// Call is one call of a definition.
type Call struct {
	// Shape covers the definition's name, and Args its arguments, values of OnDriver and broadcasts.
	Shape, Args Digest
	// Accumulators has the ids of the accumulators that the call's functions may use, in an order that is the
	// same in each run.
	Accumulators []int64
}

// Dataset describes a dataset to the journal.
type Dataset struct {
	ID   task.RDDID
	Name string
	// Call is nil for a dataset that was made outside any definition.
	Call *Call
	// Shape covers the operation, its place in the call and the record type, and Detail the operation's own arguments.
	Shape, Detail Digest
	// Inputs are the datasets whose records this dataset is made of. Prerequisites also has those that only
	// decide its layout.
	Inputs, Prerequisites []*Node
	// IsOpaque says that the dataset is a source whose records may change while its input looks the same.
	IsOpaque bool
	// OrderID, unless it is zero, is the id under which the dataset reports the order of its input, like an accumulator.
	OrderID int64
}

// origin splits what a key covers, so that the log can say which part has changed.
type origin struct{ Shape, Args, Input Digest }

// Node is a dataset as it is known across runs. It outlives the dataset.
type Node struct {
	// outside, if set, names a step outside any definition that the dataset descends from. Nobody can know what
	// the functions of such a step have captured, so the dataset has no key.
	outside string

	key          Digest
	origin       origin
	id           task.RDDID
	name         string
	inputs       []*Node
	accumulators []int64
	isCheckpoint bool
	// quarantine may be set for a source.
	quarantine *quarantine
	// whyReadAgain is set if this run does not accept the earlier reading of some source behind the dataset.
	whyReadAgain string
	// hasOutdatedInput says that a Save of an earlier run has changed the files of some source behind the dataset.
	hasOutdatedInput bool

	facts *facts
	// basis is valid if basisVersion is the graph's version.
	basis        Digest
	basisVersion int
	reliance     reliance
}

// HasKey reports whether anything that is made from the dataset can be reused. A nil Node has no key.
func (n *Node) HasKey() bool { return n != nil && n.outside == "" }

// Key is the same for the same dataset in each run.
func (n *Node) Key() Digest { return n.key }

// graph is the datasets that this run has met.
type graph struct {
	byID     map[task.RDDID]*Node
	datasets occurrences
	// edges has the inputs of the datasets of earlier runs.
	edges map[Digest][]Digest
	// needed has the datasets that an action of an earlier run was still reading when that run ended.
	needed map[Digest]bool
	// withUpdatesLeft has the nodes whose earlier accumulator updates have not all been restored.
	withUpdatesLeft []*Node
	// quarantines and quarantined are by source. The latter has the names of the files that any run has stored.
	quarantines map[Digest]*quarantine
	quarantined map[Digest]map[string]bool

	facts map[Digest]*facts
	// version rises when a basis may have changed, and rollbacks when a fact of this run has changed.
	version, rollbacks int
	hasWarnedOfOutside bool
}

func newGraph() graph {
	return graph{
		byID: map[task.RDDID]*Node{}, datasets: occurrences{}, edges: map[Digest][]Digest{}, needed: map[Digest]bool{},
		quarantines: map[Digest]*quarantine{}, quarantined: map[Digest]map[string]bool{}, facts: map[Digest]*facts{}, version: 1,
	}
}

// Identify gives a dataset its node. For a source, readInput returns a digest of the input. It gets a key for the
// source that does not depend on that input.
func (j *Journal) Identify(ctx context.Context, d Dataset, readInput func(source Digest) (Digest, error)) (*Node, error) {
	if d.Call == nil {
		return &Node{outside: d.Name}, nil
	}
	shape, args := Hash{}.Digest(d.Call.Shape).Digest(d.Shape), Hash{}.Digest(d.Call.Args).Digest(d.Detail)
	var input, parents Hash
	for _, p := range d.Prerequisites {
		if !p.HasKey() {
			return p, nil
		}
		shape, args, input, parents = shape.Digest(p.origin.Shape), args.Digest(p.origin.Args), input.Digest(p.origin.Input), parents.Digest(p.key)
	}
	asked := parents.Digest(shape.Sum()).Digest(args.Sum()).Sum()
	j.mu.Lock()
	number := j.datasets.take(asked)
	j.mu.Unlock()
	source := Hash{}.Digest(asked).Number(number).Sum()
	key := source
	if readInput != nil {
		read, err := readInput(source)
		if err != nil {
			j.mu.Lock()
			defer j.mu.Unlock()
			j.datasets.free(asked, number)
			return nil, err
		}
		key, input = Hash{}.Digest(source).Digest(read).Sum(), input.Digest(read)
	}
	n := &Node{key: key, origin: origin{shape.Sum(), args.Sum(), input.Sum()}, id: d.ID, name: d.Name, inputs: d.Inputs, accumulators: d.Call.Accumulators}
	if d.OrderID != 0 {
		n.accumulators = append(slices.Clip(n.accumulators), d.OrderID)
	}
	j.mu.Lock()
	n.quarantine, n.hasOutdatedInput = j.quarantines[source], j.outdatedSources[source]
	if j.add(n); d.IsOpaque {
		j.readOpaque(n)
	}
	if j.mu.Unlock(); n.quarantine != nil {
		j.checkQuarantine(ctx, n)
	}
	return n, nil
}

// add needs mu.
func (j *Journal) add(n *Node) {
	n.facts, j.byID[n.id] = j.factsOf(n.key), n
	if len(j.updates[n.key]) > 0 {
		j.withUpdatesLeft = append(j.withUpdatesLeft, n)
	}
	if len(n.inputs) > 0 {
		e := edge{Dataset: n.key}
		for _, input := range n.inputs {
			e.Inputs, n.whyReadAgain = append(e.Inputs, input.key), cmp.Or(n.whyReadAgain, input.whyReadAgain)
			n.hasOutdatedInput = n.hasOutdatedInput || input.hasOutdatedInput
		}
		j.news.Edges = append(j.news.Edges, e)
	}
}

// walk calls visit for a node and its ancestors. It does not look behind a node for which visit returns false, and
// that is also how visit avoids a node that it has seen.
func (n *Node) walk(visit func(*Node) bool) {
	for stack := []*Node{n}; len(stack) > 0; {
		top := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; visit(top) {
			stack = append(stack, top.inputs...)
		}
	}
}

// earlierUpdate is an update that an earlier run has stored.
type earlierUpdate struct {
	update
	stamp stamp
	// hasOtherLayout says that this run may divide the dataset in another way.
	hasOtherLayout bool
}

// storedUpdates needs mu.
func (j *Journal) storedUpdates(changed []task.Update) (stored []update) {
	for _, u := range changed {
		n := j.byID[u.RDD]
		if n == nil {
			continue
		}
		sums := map[int][]byte{}
		for _, sum := range u.Sums {
			if place := slices.Index(n.accumulators, sum.Accumulator); place >= 0 {
				sums[place] = sum.Value
			}
		}
		stored = append(stored, update{n.key, u.Partition, u.Complete, sums})
	}
	return stored
}

// restoreUpdates gives the accumulators what they had got from the known datasets when an entry was stored. It needs mu.
func (j *Journal) restoreUpdates(upTo stamp) {
	j.withUpdatesLeft = slices.DeleteFunc(j.withUpdatesLeft, func(n *Node) bool {
		left := j.updates[n.key]
		for ; len(left) > 0 && left[0].stamp.compare(upTo) <= 0; left = left[1:] {
			restored := task.Update{RDD: n.id, Partition: left[0].Partition, Complete: left[0].Complete}
			for place, id := range n.accumulators {
				if value, isSet := left[0].Sums[place]; isSet {
					restored.Sums = append(restored.Sums, task.Sum{Accumulator: id, Value: value})
				}
			}
			j.config.Accumulators.Restore(restored, left[0].hasOtherLayout)
		}
		j.updates[n.key] = left
		return len(left) == 0
	})
}
