package standalone

import (
	"runtime"

	"github.com/vonk/vonk/executor/task"
)

// Platform is the operating system and processor of this binary.
const Platform = runtime.GOOS + "/" + runtime.GOARCH

// ProgramWord is the placeholder, in ApplicationDescription.Command, for the driver's binary and its
// arguments.
const ProgramWord = "{program}"

// WorkerDescription is what a worker offers.
type WorkerDescription struct {
	// ID is new for each worker process.
	ID       string
	Address  string
	Cores    int
	Memory   int64
	Platform string
	Rack     string `json:",omitempty"`
	// Resources holds distinct addresses for each name.
	Resources task.Resources `json:",omitempty"`
	// AllowFaults repeats the setting of the worker's launcher, for drivers to see.
	AllowFaults bool `json:",omitempty"`
	// Version is zero for a worker that cannot launch drivers.
	Version int `json:",omitempty"`
	// UI is the URL of the worker's pages, if it has any.
	UI string `json:"-"`
}

// ExecutorDescription is an executor's share of its worker, and the executor's state.
type ExecutorDescription struct {
	ExecutorKey
	Cores     int
	Memory    int64
	Resources task.Resources `json:",omitempty"`
	// Running says that the executor has registered with its driver. Killed says that the executor has
	// been told to end.
	Running, Killed bool
}

// KnownExecutors is what a client knows of its executors. A master compares that with its own records
// when the client registers again.
type KnownExecutors struct {
	// Executors lists, in order, the executors that the client has not been told have ended.
	Executors []task.ExecutorID
	// Unwanted lists those of Executors that the client has asked the master to kill.
	Unwanted []task.ExecutorID
	// NextExecutor is above every executor id that a master has told the client.
	NextExecutor task.ExecutorID
}

// ApplicationDescription is what an application needs.
type ApplicationDescription struct {
	Name string
	// Driver is where executors register, and workers fetch files.
	Driver string
	// UI is the URL of the driver's pages, if it has any.
	UI string `json:"-"`
	// MaxCores caps the application's cores. Zero means no cap.
	MaxCores int
	// ExecutorLimit is how many executors the application wants at present, which may be none. It is
	// nil without dynamic allocation.
	ExecutorLimit *int
	// ExecutorCores is the size of an executor. With zero, each worker runs one
	// with all the cores that it gives the application.
	ExecutorCores  int
	ExecutorMemory int64
	// ExecutorResources is how many addresses of each name an executor needs.
	ExecutorResources map[string]int
	// TaskCores is how many cores one task takes. Zero means one.
	TaskCores int

	// Command starts an executor. If it holds the word {program}, it wraps the driver's binary.
	// Otherwise it runs in place of that binary.
	Command []string
	// Args are the driver's own arguments, so that executors parse the same flags.
	Args []string
	// Env holds NAME=value entries, added to the worker's environment.
	Env []string
	// Program is the driver's binary, built for Platform.
	Program  File
	Platform string
	Files    []File

	// LocalDir is where scratch files go. If it is empty, the worker chooses.
	LocalDir string
	// Settings reach the executor as they are.
	Settings map[string]string
}

// WantsShuffleService reports whether workers should serve the application's map output. The wish
// travels in Settings, which a master of any release passes on.
func WantsShuffleService(a ApplicationDescription) bool {
	return a.Settings["shuffle.service.enabled"] == "true"
}

// AllocationUnit returns how many cores the application is given at a time: a whole executor's if
// ExecutorCores is set, and otherwise a task's. The unit is a whole number of tasks, so no core is
// given that no task could use.
func AllocationUnit(a ApplicationDescription) int {
	task := max(a.TaskCores, 1)
	return max(a.ExecutorCores/task, 1) * task
}

// File is a binary or a side file that the driver serves to workers.
type File struct {
	Name string
	// Path is the file's path on the driver.
	Path string
	// Hash is the SHA-256 of the content, in hex.
	Hash string
}
