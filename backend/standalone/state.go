package standalone

import (
	"fmt"
	"time"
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
	Workers []WorkerState `json:"workers"`
	// Applications lists the latest that have ended, and then the living.
	Applications []ApplicationState `json:"applications"`
}

// WorkerState describes a living worker.
type WorkerState struct {
	ID         string `json:"id"`
	Address    string `json:"address"`
	Platform   string `json:"platform"`
	Cores      int    `json:"cores"`
	CoresUsed  int    `json:"coresUsed"`
	Memory     int64  `json:"memory"`
	MemoryUsed int64  `json:"memoryUsed"`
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
}

func (a ApplicationState) obituary() string {
	return fmt.Sprintf("the master removed application %s: %s", a.ID, a.Reason)
}

func (m *Master) state() MasterState {
	state := MasterState{Workers: []WorkerState{}, Applications: append([]ApplicationState{}, m.finished...)}
	for _, w := range m.workers {
		state.Workers = append(state.Workers, WorkerState{
			ID: w.ID, Address: w.Address, Platform: w.Platform,
			Cores: w.Cores, CoresUsed: w.Cores - w.freeCores, Memory: w.Memory, MemoryUsed: w.Memory - w.freeMemory,
		})
	}
	for _, app := range m.apps {
		a := ApplicationState{ID: app.id, Name: app.Name, State: Running, Registered: app.registered, Executors: len(app.executors), Cores: app.cores}
		if a.Executors == 0 {
			a.State = Waiting
			a.Reason, _ = m.whyNoExecutor(app)
		}
		state.Applications = append(state.Applications, a)
	}
	return state
}
