package standalone

import (
	"time"

	"github.com/vonk/vonk/executor/task"
)

// The states of an application. Finished says that the driver has stopped the application, whatever the
// outcome.
const (
	Waiting  = "waiting"
	Running  = "running"
	Finished = "finished"
	Failed   = "failed"
	Killed   = "killed"
	// Lost is the state of an application whose driver went away without unregistering.
	Lost = "lost"
)

// The outcomes of an application, besides Failed and Killed.
const (
	Succeeded = "succeeded"
	// Unknown is the outcome of an application whose driver did not tell the master how it ended.
	Unknown = "unknown"
)

// ClusterMode is the deploy mode of an application whose driver the cluster launches.
const ClusterMode = "cluster"

// Outcomes lists every outcome.
var Outcomes = []string{Succeeded, Failed, Killed, Unknown}

// MasterState is a snapshot of a master's workers and applications, for display.
type MasterState struct {
	// Master is the address of the master that answered. The asker fills it in.
	Master string `json:"master"`
	// Recovering says that workers and executors may be missing from the lists.
	Recovering  bool          `json:"recovering"`
	AllowFaults bool          `json:"allowFaults,omitempty"`
	Workers     []WorkerState `json:"workers"`
	// LostWorkers lists the workers that were lost most recently, oldest first. WorkersLost counts all that
	// were lost since this master took the lead.
	LostWorkers []LostWorker `json:"lostWorkers,omitempty"`
	WorkersLost int          `json:"workersLost,omitempty"`
	// Applications lists the applications that ended most recently, and then the live ones.
	Applications []ApplicationState `json:"applications"`
	// Drivers lists the attempts of those applications whose driver the cluster launches, in order.
	Drivers []DriverState `json:"drivers,omitempty"`
	// Version is that of the cluster's protocol, or zero for a master of the first release.
	Version int `json:"version,omitempty"`
	// Outcomes counts the applications that have ended since this master took the lead.
	Outcomes map[string]int `json:"outcomes,omitempty"`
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
	// Version is as in MasterState.
	Version int `json:"version,omitempty"`
}

// LostWorker describes a worker that went away without draining.
type LostWorker struct {
	ID      string    `json:"id"`
	Address string    `json:"address"`
	Lost    time.Time `json:"lost"`
	Reason  string    `json:"reason"`
	// Executors counts the executors that were lost with the worker.
	Executors int `json:"executors"`
	// Rejoined says that the worker was only out of reach, and is registered again.
	Rejoined bool `json:"rejoined,omitempty"`
}

// Condition returns one word for people: lost or rejoined.
func (w LostWorker) Condition() string {
	if w.Rejoined {
		return "rejoined"
	}
	return Lost
}

// ApplicationState describes an application.
type ApplicationState struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	State string `json:"state"`
	// Outcome is empty until the application has ended. It is then succeeded, failed, killed or unknown.
	Outcome string `json:"outcome,omitempty"`
	// Reason says why the application is waiting, or why it ended.
	Reason     string    `json:"reason,omitempty"`
	Registered time.Time `json:"registered"`
	Executors  int       `json:"executors"`
	Cores      int       `json:"cores"`
	// Memory is the total of the executors, in bytes.
	Memory int64 `json:"memory"`
	// Needs is the least that an executor of a waiting application needs: "2 cores and 1.0 GiB".
	Needs string    `json:"needs,omitempty"`
	Ended time.Time `json:"ended,omitzero"`
	// DeployMode is "cluster" if the cluster launches the driver, and otherwise empty.
	DeployMode string `json:"deployMode,omitempty"`
	// Driver is the driver's address, and UI is the URL of the driver's pages while it runs.
	Driver string `json:"driver"`
	UI     string `json:"ui,omitempty"`
}

// Condition returns one word for people: the state, or failed if the application has finished with a
// failure.
func (a ApplicationState) Condition() string {
	if a.State == Finished && a.Outcome == Failed {
		return Failed
	}
	return a.State
}

// ExecutorState describes an executor, for display.
type ExecutorState struct {
	ExecutorDescription
	// A master fills in these: where the executor ran, and why it ended if it has.
	Worker, WorkerUI string
	Ended            bool
	Reason           string
	// WorkerGone says that the worker is no longer registered. WorkerUI is then empty.
	WorkerGone bool
	// A worker fills in these, about the executor's application.
	AppName, AppUI, Driver string
}

// WorkerStatus is a snapshot of a worker and its executors, for display.
type WorkerStatus struct {
	WorkerDescription
	// Master is empty while the worker has no master.
	Master, MasterUI string
	Draining         bool
	Executors        []ExecutorState
	// Drivers lists the drivers that are running.
	Drivers []DriverReport
	// Serving lists the applications whose map output the worker serves.
	Serving []string
}
