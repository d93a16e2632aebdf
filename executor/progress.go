package executor

import (
	"context"
	"sync"

	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

const progressService = "progress"

// ServeProgress lets FetchProgress see the tasks that run on env. The result takes the place of program
// in the executor's Config.
func ServeProgress(env *rpcenv.Env, program Program) Program {
	p := &observedProgram{Program: program, running: map[task.ID]*Task{}}
	env.Serve(progressService, rpcenv.Answer(p.progress))
	return p
}

// FetchProgress returns the records and bytes that each running task of the executor at address has read
// and written so far. Executors send nothing unasked, so progress costs nothing while nobody looks.
func FetchProgress(ctx context.Context, env *rpcenv.Env, address string) (map[task.ID]task.Metrics, error) {
	return rpcenv.Call[map[task.ID]task.Metrics](ctx, env, address, progressService, struct{}{})
}

// observedProgram knows which tasks are running.
type observedProgram struct {
	Program
	mu      sync.Mutex
	running map[task.ID]*Task
}

func (p *observedProgram) Run(t *Task) []byte {
	p.mu.Lock()
	p.running[t.ID] = t
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.running, t.ID)
	}()
	return p.Program.Run(t)
}

func (p *observedProgram) progress(struct{}) (map[task.ID]task.Metrics, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	all := make(map[task.ID]task.Metrics, len(p.running))
	for id, t := range p.running {
		all[id] = peekCounters(&t.Metrics)
	}
	return all, nil
}

// peekCounters reads a task's counters while the task adds to them, without synchronization. An atomic add
// would slow every record, and a task that is busy in the user's code cannot be asked for a copy. Go's
// memory model guarantees that such a read of one machine word gives a value which the word has held. The
// values are only displayed.
//
//go:norace
func peekCounters(m *task.Metrics) task.Metrics {
	return task.Metrics{
		InputBytes: m.InputBytes, InputRecords: m.InputRecords, ShuffleReadBytes: m.ShuffleReadBytes, ShuffleReadRecords: m.ShuffleReadRecords,
		OutputBytes: m.OutputBytes, OutputRecords: m.OutputRecords, SpillBytes: m.SpillBytes,
	}
}
