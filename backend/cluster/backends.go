package cluster

import (
	"github.com/rs/zerolog"

	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/internal/kubernetes/pods"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/standalone/client"
	"github.com/vonk/vonk/backend/internal/standalone/inprocess"
)

const (
	// DefaultPort is where a master listens unless told otherwise.
	DefaultPort = standalone.DefaultPort
	// KubernetesScheme starts the master URL of Kubernetes.
	KubernetesScheme = pods.Scheme
	// Platform is the operating system and processor of this binary.
	Platform = standalone.Platform
	// SettingsVariable is the environment variable in which vonk submit hands a
	// program its settings, as a JSON object of strings.
	SettingsVariable = standalone.SettingsVariable
)

type (
	// ApplicationDescription is what an application needs of a master.
	ApplicationDescription = standalone.ApplicationDescription
	// File is a binary or a side file that the driver serves to workers.
	File = standalone.File
	// PodSettings says where an application's pods go, and what they are like.
	PodSettings = pods.Settings
)

// ParseURL returns the addresses in vonk://host:port[,host:port]. The scheme may
// also be spark, and a port may be left out.
func ParseURL(url string) (addresses []string, _ error) { return standalone.ParseURL(url) }

// NewStandalone returns the backend of vonk://, which registers with whichever of
// the masters leads.
func NewStandalone(masters []string, app ApplicationDescription) backend.SchedulerBackend {
	return &client.Backend{Masters: masters, Application: app}
}

// LocalConfig describes the workers of a local cluster.
type LocalConfig struct {
	Workers int
	// Cores and Memory, in bytes, are what each worker offers.
	Cores  int
	Memory int64
}

// NewLocalCluster returns the backend of local-cluster[...]: a master and workers on
// loopback in this process, with executors that are processes of their own.
func NewLocalCluster(config LocalConfig, app ApplicationDescription) backend.SchedulerBackend {
	return inprocess.NewLocalCluster(config.Workers, config.Cores, config.Memory, app)
}

// KubernetesConfig describes the backend of k8s://.
type KubernetesConfig struct {
	Pods PodSettings
	// Log is told of pods that may have been left behind.
	Log zerolog.Logger
}

// NewKubernetes returns the backend of k8s://. It fails unless vonk submit has started this process,
// and a Kubernetes master for it.
func NewKubernetes(config KubernetesConfig, app ApplicationDescription) (backend.SchedulerBackend, error) {
	b, err := pods.NewBackend(app, config.Pods, config.Log)
	if err != nil {
		return nil, err
	}
	return b, nil
}
