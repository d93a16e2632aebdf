// Package executorprocess is the main function of an executor's process. Its launcher passes it
// an [ExecutorSpec] in the environment, and reads why it ended from its exit code and last line.
package executorprocess

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/vonk/vonk/backend/internal/monitor/web"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/scratch"
	"github.com/vonk/vonk/rpcenv"
)

const (
	// SpecVariable is the environment variable that holds the ExecutorSpec, as JSON. A process that
	// has it is an executor.
	SpecVariable = "VONK_EXECUTOR"
	// portRange is how many ports an executor tries, starting at a configured port.
	portRange = 16
	// shutdownWithin bounds the wait for links to close and tasks to end.
	shutdownWithin = 500 * time.Millisecond
)

// ExecutorSpec is what a worker tells the process that it starts.
type ExecutorSpec struct {
	Identity        executor.Identity
	Host, Advertise string
	// Scratch is the folder that the executor makes for scratch files. Home is the folder that the
	// worker has made for the executor, if any.
	Scratch, Home string
	// ShuffleFolder is the path of Identity.ShuffleStore, and ShuffleVersion is the worker's
	// blocks.FolderVersion.
	ShuffleFolder  string
	ShuffleVersion int
	// Files maps the name of each side file to its path.
	Files    map[string]string
	Settings map[string]string
	// AllowFaults has the executor take orders from its driver's fault plan.
	AllowFaults bool
}

// IsExecutor reports whether a worker started this process.
func IsExecutor() bool { return os.Getenv(SpecVariable) != "" }

// ExecutorSetup is what an executor makes of its application's settings.
type ExecutorSetup struct {
	Node rpcenv.Config
	// Port is the first port to try, or zero for any free port.
	Port    int
	Limits  executor.Limits
	Program executor.Program
	// Close is called last.
	Close func() error
}

// Run is the main function of an executor process. It never returns.
func Run(setUp func(ExecutorSpec) (ExecutorSetup, error)) {
	exit, err := runExecutor(setUp)
	if err != nil {
		exit = executor.Exit{Code: executor.ExitCannotStart, Reason: err.Error()}
	}
	if exit.Code != executor.ExitOK && QuietExitReason(exit.Code) == "" {
		fmt.Fprintf(os.Stderr, "\n%s%s\n", ExitPrefix, exit.Reason)
	}
	os.Exit(exit.Code)
}

func runExecutor(setUp func(ExecutorSpec) (ExecutorSetup, error)) (executor.Exit, error) {
	// If the worker is gone, a write to the broken output pipe must not end the process before it has
	// cleaned up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)

	var spec ExecutorSpec
	if err := json.Unmarshal([]byte(os.Getenv(SpecVariable)), &spec); err != nil {
		return executor.Exit{}, fmt.Errorf("reading %s: %w", SpecVariable, err)
	}
	// The executor runs tasks until it notices that its worker has died. By then the next worker may have started.
	for _, folder := range []string{spec.Home, spec.ShuffleFolder} {
		leave := scratch.Share(folder)
		defer leave()
	}
	setup, err := setUp(spec)
	if err != nil {
		return executor.Exit{}, err
	}
	defer func() { _ = setup.Close() }() // nobody is left to tell
	setup.Node.Advertise, setup.Node.Secret = spec.Advertise, os.Getenv(rpcenv.SecretVariable)
	// Programs that tasks start are not executors, and have no need of the secrets.
	if err := errors.Join(os.Unsetenv(SpecVariable), os.Unsetenv(rpcenv.SecretVariable), os.Unsetenv(web.TokenVariable)); err != nil {
		return executor.Exit{}, err
	}
	env, err := listen(setup, spec.Host)
	if err != nil {
		return executor.Exit{}, err
	}
	storeConfig := executor.StoreConfig(spec.Scratch, spec.Identity.Memory)
	storeConfig.Driver = spec.Identity.Driver
	store := blocks.NewManager(env, storeConfig)
	defer os.RemoveAll(spec.Home) // in case the worker is dead
	defer store.Close()
	if id := &spec.Identity; spec.ShuffleVersion == blocks.FolderVersion {
		store.UseFolder(blocks.NewFolder(spec.ShuffleFolder), blocks.FolderAddress(id.Worker, id.ShuffleStore))
	} else {
		id.ShuffleStore = ""
	}

	web.Offer(env)
	exits := make(chan executor.Exit, 2)
	config := executor.Config{Identity: spec.Identity, Limits: setup.Limits, Blocks: store, Program: executor.ServeProgress(env, setup.Program)}
	if spec.AllowFaults {
		config.Faults = executor.ServeFaults(env, config)
	} else {
		env.Serve(executor.FaultService, func([]byte) (rpcenv.Stream, error) {
			return nil, errors.New("its worker was not started with --allow-faults")
		})
	}
	ref, err := env.Spawn("executor", executor.NewBackend(config, func(exit executor.Exit) { exits <- exit }))
	if err != nil {
		return executor.Exit{}, err
	}
	go func() {
		if err := env.System().Join(context.Background(), ref); err != nil {
			exits <- executor.Exit{Code: 1, Reason: err.Error()}
		}
	}()
	var exit executor.Exit
	select {
	case exit = <-exits:
	case s := <-signals:
		exit = executor.Exit{Code: executor.ExitSignalled, Reason: s.String()}
	}
	setup.Node.Log.Info().Msgf("ending: %s", exit.Reason)
	ctx, cancel := context.WithTimeout(context.Background(), shutdownWithin)
	defer cancel()
	_ = env.Close(ctx) // the process ends either way
	return exit, nil
}

func listen(setup ExecutorSetup, host string) (*rpcenv.Env, error) {
	for port := setup.Port; ; port++ {
		setup.Node.Bind = net.JoinHostPort(host, fmt.Sprint(port))
		env, err := rpcenv.New(setup.Node)
		if !errors.Is(err, syscall.EADDRINUSE) || setup.Port == 0 || port == setup.Port+portRange-1 {
			return env, err
		}
	}
}
