package cluster

import "github.com/vonk/vonk/backend/internal/kubernetes/pods"

// Submission is what the vonk command needs to have a cluster launch a driver. Package deploy makes it from
// settings, and package daemon sends it.
type Submission struct {
	// Masters is empty for Kubernetes, which Pods then leads to.
	Masters []string
	Pods    PodSettings
	// Application says what the executors need. Its Args, Env and Settings are the driver's. Its Platform is empty
	// unless the program is already built.
	Application ApplicationDescription
	// SettingFiles has the path of each file that a setting names for the driver to read, by the setting's key.
	SettingFiles map[string]string

	// Cores and Memory, in bytes, are the driver's.
	Cores  int
	Memory int64
	// MaxAttempts is 1 for a driver that is not supervised.
	MaxAttempts int
	DriverPod   DriverPodSettings
}

// DriverPodSettings says what a driver's pod is like.
type DriverPodSettings = pods.DriverSettings
