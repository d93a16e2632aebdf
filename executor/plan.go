package executor

import (
	"sync"

	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/task"
)

// plan is a task.Plan, with its datasets and inputs indexed by id.
type plan struct {
	task.Plan
	datasets map[task.RDDID]task.Dataset
	inputs   map[task.ShuffleID]task.ShuffleInput
}

// lazyPlan is the plan of a set. The first task that needs it fetches and decodes it, which keeps
// that work out of the actor. If that task fails, the next task tries.
type lazyPlan struct {
	// encoded is nil if the plan is a shared block.
	encoded  []byte
	isShared bool

	mu      sync.Mutex
	decoded *plan
}

func (l *lazyPlan) get(t *Task) *plan {
	if l.isShared { // outside the lock, so that a task can be killed while it waits
		t.Share(PlanBlock(t.Set))
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.decoded == nil {
		l.decoded = l.decode(t)
	}
	return l.decoded
}

func (l *lazyPlan) decode(t *Task) *plan {
	encoded := l.encoded
	if l.isShared {
		var err error
		encoded, err = t.Blocks.ReadAll(PlanBlock(t.Set))
		t.Check(err)
	}
	decoded, err := codec.Unmarshal[task.Plan](encoded)
	t.Check(err)
	p := &plan{decoded, map[task.RDDID]task.Dataset{}, map[task.ShuffleID]task.ShuffleInput{}}
	for _, dataset := range p.Datasets {
		p.datasets[dataset.ID] = dataset
	}
	for _, input := range p.Inputs {
		p.inputs[input.Shuffle] = input
	}
	return p
}
