package standalone

import (
	"maps"
	"slices"
	"time"

	"github.com/vonk/vonk/executor/task"
)

// The states of an application.
const (
	Waiting  = "waiting"
	Running  = "running"
	Finished = "finished"
	Failed   = "failed"
	Killed   = "killed"
	// Lost is an application whose driver went away without a word.
	Lost = "lost"
)

// MasterState is what a master knows, for people.
type MasterState struct {
	// Master is the address that answered. Whoever asked fills it in.
	Master string `json:"master"`
	// Recovering says that workers and executors may be missing from the lists.
	Recovering  bool          `json:"recovering"`
	AllowFaults bool          `json:"allowFaults,omitempty"`
	Workers     []WorkerState `json:"workers"`
	// Applications lists the latest that have ended, and then the living.
	Applications []ApplicationState `json:"applications"`
}

// WorkerState describes a living worker.
type WorkerState struct {
	ID            string         `json:"id"`
	Address       string         `json:"address"`
	Platform      string         `json:"platform"`
	Cores         int            `json:"cores"`
	CoresUsed     int            `json:"coresUsed"`
	Memory        int64          `json:"memory"`
	MemoryUsed    int64          `json:"memoryUsed"`
	Rack          string         `json:"rack,omitempty"`
	Resources     task.Resources `json:"resources,omitempty"`
	ResourcesUsed task.Resources `json:"resourcesUsed,omitempty"`
	Draining      bool           `json:"draining"`
	AllowFaults   bool           `json:"allowFaults,omitempty"`
	UI            string         `json:"ui,omitempty"`
}

// ApplicationState describes an application.
type ApplicationState struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	State string `json:"state"`
	// Reason says why it is waiting, or why it ended.
	Reason     string    `json:"reason,omitempty"`
	Registered time.Time `json:"registered"`
	Executors  int       `json:"executors"`
	Cores      int       `json:"cores"`
	Ended      time.Time `json:"ended,omitzero"`
	// Driver is its address, and UI the URL of its pages while it lives.
	Driver string `json:"driver"`
	UI     string `json:"ui,omitempty"`
}

func (r appRecord) state() ApplicationState {
	return ApplicationState{ID: r.ID, Name: r.Name, State: r.State, Reason: r.Reason, Registered: r.Registered, Ended: r.Ended, Driver: r.Driver}
}

func (w *workerInfo) state() WorkerState {
	used := task.Resources{}
	for name, addresses := range w.Resources {
		used[name] = without(addresses, without(addresses, w.taken[name]))
	}
	return WorkerState{
		ID: w.ID, Address: w.Address, Platform: w.Platform, Rack: w.Rack, Draining: w.draining,
		Cores: w.Cores, CoresUsed: w.Cores - w.freeCores, Memory: w.Memory, MemoryUsed: w.Memory - w.freeMemory,
		Resources: w.Resources, ResourcesUsed: used, AllowFaults: w.AllowFaults, UI: w.UI,
	}
}

func (m *Master) state() MasterState {
	state := MasterState{Recovering: m.recovery != nil, AllowFaults: m.config.AllowFaults, Workers: []WorkerState{}, Applications: []ApplicationState{}}
	for _, w := range slices.SortedFunc(maps.Values(m.workerByAddress), byID) {
		state.Workers = append(state.Workers, w.state())
	}
	for _, ended := range m.finished {
		state.Applications = append(state.Applications, ended.state())
	}
	for _, app := range m.apps {
		a := app.record.state()
		a.UI = app.UI
		if a.State, a.Executors, a.Cores = Running, len(app.executors), app.cores; a.Executors == 0 && !app.dormant() {
			a.State = Waiting
			a.Reason, _ = m.whyNoExecutor(app)
		}
		state.Applications = append(state.Applications, a)
	}
	return state
}
