package standalone

import (
	"runtime"

	"github.com/vonk/vonk/executor/task"
)

// Platform is the operating system and processor of this binary.
const Platform = runtime.GOOS + "/" + runtime.GOARCH

// ProgramWord stands in a command for the driver's binary and its arguments.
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
	// Resources lists no address of a name twice.
	Resources task.Resources `json:",omitempty"`
	// AllowFaults repeats that of its LauncherConfig, for drivers to see.
	AllowFaults bool `json:",omitempty"`
	// UI is the URL of its pages, if it has any.
	UI string `json:"-"`
}

// ExecutorDescription is what an executor holds of its worker, and how far it is.
type ExecutorDescription struct {
	ExecutorKey
	Cores     int
	Memory    int64
	Resources task.Resources `json:",omitempty"`
	// Running says that it has registered with its driver, and Killed that it has
	// been told to end.
	Running, Killed bool
}

// Belief is what a client knows of its executors.
type Belief struct {
	// Executors lists, in order, those whose end it has not heard of.
	Executors []task.ExecutorID
	// Unwanted lists those among them whose end it has asked for.
	Unwanted []task.ExecutorID
	// NextExecutor is above every id that a master has told it.
	NextExecutor task.ExecutorID
}

// ApplicationDescription is what an application needs.
type ApplicationDescription struct {
	Name string
	// Driver is where executors register, and workers fetch files.
	Driver string
	// UI is the URL of the driver's pages, if it has any.
	UI string `json:"-"`
	// MaxCores caps the application. Zero takes all that there is.
	MaxCores int
	// ExecutorLimit is how many executors it wants at present, which may be none.
	// It is nil without dynamic allocation.
	ExecutorLimit *int
	// ExecutorCores is the size of an executor. With zero, each worker runs one
	// with all the cores that it gives the application.
	ExecutorCores  int
	ExecutorMemory int64
	// ExecutorResources is how many addresses of each name an executor needs.
	ExecutorResources map[string]int
	// TaskCores is what one task takes, so fewer are of no use. Zero means one.
	TaskCores int

	// Command starts an executor. With ProgramWord it wraps the driver's binary,
	// and without it replaces that.
	Command []string
	// Args are the driver's own arguments, so that flags agree.
	Args []string
	// Env holds NAME=value entries, added to the worker's environment.
	Env []string
	// Program is the driver's binary, built for Platform.
	Program  File
	Platform string
	Files    []File

	// LocalDir is where scratch goes. Empty leaves that to the worker.
	LocalDir string
	// Settings reach the executor as they are.
	Settings map[string]string
}

// AllocationUnit is the cores in which an application is served: a whole executor if it has
// set the size, and otherwise a task. No core is given that no task could use.
func AllocationUnit(a ApplicationDescription) int {
	task := max(a.TaskCores, 1)
	return max(a.ExecutorCores/task, 1) * task
}

// File is something that the driver serves to workers.
type File struct {
	Name string
	// Path is where the driver has it.
	Path string
	// Hash is the SHA-256 of the content, in hex.
	Hash string
}
