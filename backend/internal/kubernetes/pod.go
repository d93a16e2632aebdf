package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"

	"github.com/vonk/vonk/backend/internal/standalone/launcher"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

// PodCommand is the vonk command that pods run. It hands its argument to RunPod.
const PodCommand = "kubernetes-pod"

const (
	// What a pod's manifest sets.
	executorVariable = "VONK_POD_EXECUTOR"
	addressVariable  = "VONK_POD_IP"
	launchVariable   = "VONK_POD_LAUNCH"

	exitPrefix = "vonk pod: "
)

// RunPod runs a pod's executor or driver in workDir until it ends, or ctx does. The exit code
// and the last line of the log tell the Master, or vonk wait, how it went.
func RunPod(ctx context.Context, workDir string) (exitCode int) {
	exit, err := runPod(ctx, workDir)
	if err != nil {
		exit = executor.Exit{Code: executor.ExitCannotStart, Reason: err.Error()}
	}
	if exit.Code == executor.ExitOK {
		return exit.Code
	}
	fmt.Fprintf(os.Stderr, "\n%s%s\n", exitPrefix, joinWords("", exit.Reason))
	return max(exit.Code, 1) // a process that was killed has no exit code
}

// writable is W_OK, for access(2).
const writable = 2

func runPod(ctx context.Context, workDir string) (exit executor.Exit, _ error) {
	if err := syscall.Access(workDir, writable); errors.Is(err, syscall.EACCES) {
		return exit, fmt.Errorf("the scratch volume at %s cannot be written: give the pod template a securityContext with an fsGroup, or mount its other volumes read-only", workDir)
	}
	if parcelDir, isDriver := strings.CutPrefix(os.Getenv(launchVariable), driverLaunch); isDriver {
		return runDriver(ctx, workDir, parcelDir)
	}
	return runExecutor(ctx, workDir)
}

func runExecutor(ctx context.Context, workDir string) (exit executor.Exit, _ error) {
	l, err := decodeLaunch(os.Getenv(launchVariable))
	if err != nil {
		return exit, err
	}
	id, err := strconv.Atoi(os.Getenv(executorVariable))
	if err = errors.Join(err, os.Unsetenv(launchVariable)); err != nil {
		return exit, err
	}
	app, host, secret := l.Application, os.Getenv(addressVariable), os.Getenv(rpcenv.SecretVariable)
	env, err := rpcenv.New(rpcenv.Config{Bind: net.JoinHostPort(host, "0"), Secret: secret, Timeout: l.Timeout})
	if err != nil {
		return exit, err
	}
	defer env.Kill(nil) // the node's only peer, the executor, has ended

	k := &podWorker{
		launcher: launcher.New(env, launcher.Config{WorkDir: workDir, Host: host, Secret: secret, Echo: true}),
		identity: executor.Identity{
			App: l.App, ID: task.ExecutorID(id), Host: podName(l.App, task.ExecutorID(id)),
			Cores: app.ExecutorCores, Memory: app.ExecutorMemory, Driver: app.Driver, Worker: env.Address(),
		},
		app: app,
	}
	ref, err := env.Spawn(executor.WorkerEndpointName, k)
	if err != nil {
		return exit, err
	}
	defer context.AfterFunc(ctx, func() { env.System().Send(ref, terminate{}) })()
	err = env.System().Join(context.WithoutCancel(ctx), ref)
	return k.exit, err
}
