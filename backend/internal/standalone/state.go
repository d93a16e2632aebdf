package standalone

import (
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
