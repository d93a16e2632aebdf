package master

import (
	"maps"
	"slices"

	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/executor/task"
)

// retainedExecutors is how many ended executors a master remembers for its pages.
const retainedExecutors = 2000

func (r appRecord) state() standalone.ApplicationState {
	return standalone.ApplicationState{ID: r.ID, Name: r.Name, State: r.State, Outcome: r.outcome(), Reason: r.Reason, Registered: r.Registered, Ended: r.Ended, Driver: r.Driver}
}

func (w *workerInfo) state() standalone.WorkerState {
	used := task.Resources{}
	for name, addresses := range w.Resources {
		used[name] = without(addresses, without(addresses, w.taken[name]))
	}
	return standalone.WorkerState{
		ID: w.ID, Address: w.Address, Platform: w.Platform, Rack: w.Rack, Draining: w.draining,
		Cores: w.Cores, CoresUsed: w.Cores - w.freeCores, Memory: w.Memory, MemoryUsed: w.Memory - w.freeMemory,
		Resources: w.Resources, ResourcesUsed: used, AllowFaults: w.AllowFaults, UI: w.UI, Version: w.Version,
	}
}

// State returns the answer to RequestMasterState. Do not call it while the actor handles a message.
func (m *Master) State() standalone.MasterState {
	state := standalone.MasterState{Recovering: m.recovery != nil, AllowFaults: m.config.AllowFaults, Workers: []standalone.WorkerState{}, Applications: []standalone.ApplicationState{}}
	state.Outcomes, state.Version = maps.Clone(m.outcomes), standalone.Version
	for _, w := range slices.SortedFunc(maps.Values(m.workerByAddress), byID) {
		state.Workers = append(state.Workers, w.state())
	}
	state.LostWorkers, state.WorkersLost = m.lostWorkers(), m.losses.total
	for _, ended := range m.finished {
		state.Applications = append(state.Applications, ended.state())
	}
	for _, app := range m.apps {
		a := app.record.state()
		a.UI, a.Memory = app.UI, int64(len(app.executors))*app.ExecutorMemory
		if a.State, a.Executors, a.Cores = standalone.Running, len(app.executors), app.cores; a.Executors == 0 && !app.dormant() {
			if a.State = standalone.Waiting; m.recovery == nil { // until then, the application's needs may be unknown
				a.Needs = app.needs()
			}
			a.Reason, _ = m.whyNoExecutor(app)
		}
		state.Applications = append(state.Applications, a)
	}
	m.addSubmissions(&state)
	return state
}

func (e *executorInfo) state() standalone.ExecutorState {
	return standalone.ExecutorState{ExecutorDescription: e.ExecutorDescription, Worker: e.worker.ID, WorkerUI: e.worker.UI}
}

// retainExecutor remembers on which worker an ended executor ran, because its log is there.
func (m *Master) retainExecutor(e *executorInfo, reason string) {
	state := e.state()
	state.Ended, state.Reason = true, reason
	m.ended = append(m.ended, state)
	m.ended = m.ended[max(len(m.ended)-retainedExecutors, 0):]
}

func (m *Master) executorStates(app string) (states standalone.ExecutorStates) {
	for _, part := range m.partsOf(app) {
		states = append(states, m.executorStates(part)...)
	}
	for _, e := range m.ended {
		if e.App == app {
			states = append(states, e)
		}
	}
	if living := m.findApp(func(a *appInfo) bool { return a.record.ID == app }); living != nil {
		for _, e := range living.inOrder() {
			states = append(states, e.state())
		}
	}
	m.markGoneWorkers(states)
	slices.SortFunc(states, func(a, b standalone.ExecutorState) int { return a.Compare(b.ExecutorKey) })
	return states
}
