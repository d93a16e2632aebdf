package daemon

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"github.com/vonk/vonk/backend/internal/kubernetes"
	"github.com/vonk/vonk/backend/internal/kubernetes/pods"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/rpcenv"
)

const (
	// KubernetesMasterVariable is the environment variable in which a driver on k8s:// finds its
	// master's secret and address.
	KubernetesMasterVariable = pods.MasterVariable
	// PodCommand is the first argument of the vonk command in a pod. The command then calls RunPod
	// with the second argument.
	PodCommand = kubernetes.PodCommand

	// driverTimeout is longer than any likely network.timeout. A driver that dies is still noticed at
	// once, because its connection closes.
	driverTimeout = time.Hour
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
	secret := rpcenv.NewSecret()
	env, err := rpcenv.New(rpcenv.Config{Bind: loopback + ":0", Secret: secret, Timeout: driverTimeout, Log: config.Log})
	if err != nil {
		return err
	}
	defer func() {
		closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = env.Close(closing) // the pods are gone, so a driver has nothing left to hear
	}()
	master, err := env.Spawn(standalone.MasterName, kubernetes.NewMaster(secret))
	if err != nil {
		return err
	}
	config.Ready(secret + "@" + env.Address())
	defer context.AfterFunc(ctx, func() { env.System().Send(master, kubernetes.Shutdown{}) })()
	return env.System().Join(context.WithoutCancel(ctx), master)
}

// RunPod runs the executor of this pod, with dir as its work folder, and returns the
// status to exit with.
func RunPod(ctx context.Context, dir string) (status int) { return kubernetes.RunPod(ctx, dir) }
