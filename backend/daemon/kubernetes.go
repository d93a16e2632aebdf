package daemon

import (
	"context"

	"github.com/rs/zerolog"

	"github.com/vonk/vonk/backend/internal/kubernetes"
	"github.com/vonk/vonk/backend/internal/kubernetes/pods"
)

const (
	// KubernetesMasterVariable is the environment variable in which a driver on k8s:// finds its
	// master's secret and address.
	KubernetesMasterVariable = pods.MasterVariable
	// PodCommand is the first argument of the vonk command in a pod. The command then calls RunPod
	// with the second argument.
	PodCommand = kubernetes.PodCommand
)

// KubernetesMasterConfig describes the master of one driver on Kubernetes.
type KubernetesMasterConfig struct {
	// Ready is given the value for KubernetesMasterVariable, which holds a secret.
	Ready func(contact string)
	Log   zerolog.Logger
}

// RunKubernetesMaster creates and watches a driver's pods. When ctx ends, it deletes the pods and
// returns.
func RunKubernetesMaster(ctx context.Context, config KubernetesMasterConfig) error {
	return kubernetes.RunMaster(ctx, config.Ready, config.Log)
}

// RunPod runs the executor or the driver of this pod, with dir as its work folder, and returns the
// status to exit with.
func RunPod(ctx context.Context, dir string) (status int) { return kubernetes.RunPod(ctx, dir) }
