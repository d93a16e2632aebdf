package standalone

import "slices"

// retainedExecutors is how many ended executors a master can tell of.
const retainedExecutors = 2000

// From the pages of a master or a worker to its actor, within their process.
type (
	// RequestExecutorStates is answered by a Master with ExecutorStates.
	RequestExecutorStates struct{ App string }
	// ExecutorStates lists an application's living executors, and the latest to end.
	ExecutorStates []ExecutorState
	// RequestWorkerStatus is answered by a Worker with WorkerStatus.
	RequestWorkerStatus struct{}
)

// ExecutorState describes an executor, for people.
type ExecutorState struct {
	ExecutorDescription
	// A master says where it ran, and why it ended if it has.
	Worker, WorkerUI string
	Ended            bool
	Reason           string
	// A worker says for whom it runs.
	AppName, AppUI, Driver string
}

// WorkerStatus is what a worker knows, for people.
type WorkerStatus struct {
	WorkerDescription
	// Master is empty while it has none.
	Master, MasterUI string
	Draining         bool
	Executors        []ExecutorState
}

func (e *executorInfo) state() ExecutorState {
	return ExecutorState{ExecutorDescription: e.ExecutorDescription, Worker: e.worker.ID, WorkerUI: e.worker.UI}
}

// remember keeps where an executor ran, which is where its log is.
func (m *Master) remember(e *executorInfo, reason string) {
	state := e.state()
	state.Ended, state.Reason = true, reason
	m.ended = append(m.ended, state)
	m.ended = m.ended[max(len(m.ended)-retainedExecutors, 0):]
}

func (m *Master) executorStates(app string) (states ExecutorStates) {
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
	slices.SortFunc(states, func(a, b ExecutorState) int { return a.compare(b.ExecutorKey) })
	return states
}

func (w *Worker) status() WorkerStatus {
	status := WorkerStatus{WorkerDescription: w.config.Description, Draining: w.draining}
	if w.registered() {
		status.Master, status.MasterUI = w.master.Address, w.masterUI
	}
	for _, key := range w.keys() {
		p := w.executors[key]
		status.Executors = append(status.Executors, ExecutorState{ExecutorDescription: p.ExecutorDescription, AppName: p.appName, AppUI: p.appUI, Driver: p.driver})
	}
	return status
}
