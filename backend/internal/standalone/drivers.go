package standalone

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/vonk/vonk/actors"
)

// Version is the version of this protocol. Version 2 added the drivers that a cluster launches. A
// master or a worker of the first release states no version.
const Version = 2

// The environment variables of a driver that a cluster has launched.
const (
	// SettingsVariable holds the settings, as a JSON object of strings.
	SettingsVariable = "VONK_CONF"
	// SubmissionVariable holds the application's id, which is the same for every attempt.
	SubmissionVariable = "VONK_SUBMISSION"
	// AttemptVariable holds the number of the attempt, from 1.
	AttemptVariable = "VONK_ATTEMPT"
	// EventsVariable holds the path of an event log, from which the worker shows the attempt's pages later.
	EventsVariable = "VONK_DRIVER_EVENTS"
)

// DriverSetting holds the DriverKey of a launched driver. A driver of any release accepts this setting,
// and passes it on when it registers, so the master knows which attempt an application belongs to.
const DriverSetting = "executorEnv.VONK_DRIVER"

// SideFilesSetting is the one setting that lists several files.
const SideFilesSetting = "files"

// KilledReason is why an application has ended that someone has killed.
const KilledReason = "it was killed with vonk kill"

// DriverKey names one attempt at running the driver of a submitted application.
type DriverKey struct {
	App     string
	Attempt int
}

// Compare orders keys by application, and then by attempt.
func (k DriverKey) Compare(other DriverKey) int {
	return cmp.Or(cmp.Compare(k.App, other.App), cmp.Compare(k.Attempt, other.Attempt))
}

// Setting returns the value of DriverSetting.
func (k DriverKey) Setting() string { return fmt.Sprint(k.App, "/", k.Attempt) }

// LaunchedAs returns the attempt that an application belongs to, or zero if no cluster launched its driver.
func LaunchedAs(a ApplicationDescription) DriverKey {
	app, number, _ := strings.Cut(a.Settings[DriverSetting], "/")
	attempt, err := strconv.Atoi(number)
	if err != nil {
		return DriverKey{}
	}
	return DriverKey{app, attempt}
}

// DriverDescription is all that a cluster needs to launch a driver. Its JSON is a stored format.
type DriverDescription struct {
	Name string `json:"name"`
	// Token is random hex from the submitter. It names the files, and makes a repeated request harmless.
	Token    string `json:"token"`
	Platform string `json:"platform"`
	// Files has the program, unless that is the vonk command which the cluster already has.
	Files []DriverFile `json:"files,omitempty"`
	Args  []string     `json:"args,omitempty"`
	// Env holds NAME=value entries.
	Env      []string          `json:"env,omitempty"`
	Settings map[string]string `json:"settings,omitempty"`
	// Dir is the submitter's working folder. The driver starts there, if its machine has that folder.
	Dir string `json:"dir,omitempty"`

	Cores  int   `json:"cores"`
	Memory int64 `json:"memory"`
	// MaxAttempts is 1 for a driver that is not supervised.
	MaxAttempts int `json:"maxAttempts"`

	// These say what an executor will need at the least, so that drivers leave room for executors.
	ExecutorCores     int            `json:"executorCores"`
	ExecutorMemory    int64          `json:"executorMemory"`
	ExecutorResources map[string]int `json:"executorResources,omitempty"`
}

// DriverFile is a file that the submitter hands over.
type DriverFile struct {
	// Setting is the setting that names the file. It is empty for the program.
	Setting string `json:"setting,omitempty"`
	Name    string `json:"name"`
	// Hash is the SHA-256 of the content, in hex.
	Hash string `json:"hash"`
	// Path is where the submitter has the file.
	Path string `json:"-" msgpack:"-"`
}

// DriverExit is how a driver's process ended.
type DriverExit struct {
	// Code is negative if the process has no exit status.
	Code   int
	Reason string `json:"-"`
	// NeverRan says that no process was started, so another attempt would repeat nothing.
	NeverRan bool
}

// DriverReport is what a worker knows of a driver that it has launched. It is enough for a master that
// has no record of the application.
type DriverReport struct {
	DriverKey
	Driver DriverDescription `json:"-"`
	// Term is that of the master which asked for the launch.
	Term Term
	// Exit is nil until the process has ended.
	Exit *DriverExit `json:",omitempty"`
}

// DriverState describes an attempt at running a submitted driver.
type DriverState struct {
	Application string `json:"application"`
	Attempt     int    `json:"attempt"`
	// State is running, or else the attempt's outcome, with a Reason unless it succeeded.
	State   string    `json:"state"`
	Reason  string    `json:"reason,omitempty"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	// Worker is the id of the worker, or the name of the pod.
	Worker        string `json:"worker"`
	WorkerAddress string `json:"workerAddress,omitempty"`
	WorkerUI      string `json:"workerUI,omitempty"`
	// UI is the URL of the driver's pages while it runs.
	UI string `json:"ui,omitempty"`
}

// FileKeeper keeps the files of submitted applications on a master or a worker, and serves them to the
// other nodes. Its methods block.
type FileKeeper interface {
	// Keep makes sure of an intact copy of each file, which stays until Release. It fetches what it lacks
	// from the first of the sources that has the file.
	Keep(ctx context.Context, driver DriverDescription, sources []string) error
	Release(token string)
}

// DriverLauncher starts drivers for a Worker.
type DriverLauncher interface {
	FileKeeper
	// LaunchDriver must not block. It always sends the calling actor DriverExited. The driver ends when
	// kill is called or the actor stops. With atOnce, the driver gets no time to clean up.
	LaunchDriver(ctx actors.Context, launch LaunchDriver, masters []string) (kill func(atOnce bool))
}
