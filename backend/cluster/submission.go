package cluster

import (
	"github.com/vonk/vonk/backend/internal/kubernetes/pods"
	"github.com/vonk/vonk/backend/internal/standalone"
)

// Submission is what the vonk command needs to have a cluster launch a driver. Package deploy makes it from
// settings, and package daemon sends it.
type Submission struct {
	// Masters is empty for Kubernetes, which Pods then leads to.
	Masters   []string
	Pods      PodSettings
	Driver    DriverDescription
	DriverPod DriverPodSettings
}

type (
	// DriverDescription is a driver's arguments, settings and files, and what it needs.
	DriverDescription = standalone.DriverDescription
	// DriverFile is a file that is handed over with a driver.
	DriverFile = standalone.DriverFile
	// DriverPodSettings says what a driver's pod is like.
	DriverPodSettings = pods.DriverSettings
)
