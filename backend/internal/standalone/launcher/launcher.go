// Package launcher starts a worker's executors and drivers as child processes. It also serves their logs,
// and the signals of fault plans.
package launcher

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/monitor/logs"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/standalone/appfiles"
	"github.com/vonk/vonk/backend/internal/standalone/executorprocess"
	"github.com/vonk/vonk/backend/internal/standalone/shuffleservice"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/scratch"
	"github.com/vonk/vonk/rpcenv"
)

// Config describes a ProcessLauncher.
type Config struct {
	// WorkDir holds logs, fetched files and scratch. If it is empty, executors
	// run the driver's files where they are, and print to standard error.
	WorkDir   string
	CacheSize int64
	// Echo copies the logs in WorkDir to standard error.
	Echo bool
	// Host is where executors listen. They advertise the worker's own host.
	Host   string
	Secret string
	// AllowFaults lets drivers signal their own executors, and give them orders.
	AllowFaults bool
	// Shuffles must be set if the worker has a shuffle service.
	Shuffles *shuffleservice.Service
}

// ProcessLauncher starts executors as child processes.
type ProcessLauncher struct {
	env    *rpcenv.Env
	config Config
	cache  *appfiles.Cache

	mu sync.Mutex
	// openLogs counts the open logs of each application.
	openLogs map[string]int
	// tails keeps the end of each executor's output when there is no work folder, oldest first.
	tails []executorTail
	// children holds the processes that are running.
	children map[standalone.ExecutorKey]*childHandle
}

// New returns the launcher for the worker on env.
func New(env *rpcenv.Env, config Config) *ProcessLauncher {
	l := &ProcessLauncher{env: env, config: config, openLogs: map[string]int{}, children: map[standalone.ExecutorKey]*childHandle{}}
	l.cache = appfiles.NewCache(env, filepath.Join(config.WorkDir, "cache"), config.CacheSize)
	env.Serve(logService, rpcenv.Answer(l.readLog))
	if config.AllowFaults {
		env.Serve(SignalService, rpcenv.Answer(l.signal))
	}
	return l
}

// Launch implements standalone.Launcher.
func (l *ProcessLauncher) Launch(ctx actors.Context, identity executor.Identity, app standalone.ApplicationDescription) (kill func()) {
	worker, key := ctx.Self(), standalone.ExecutorKey{App: identity.App, Executor: identity.ID}
	return ctx.Go(func(work context.Context) any {
		exit, err := l.run(work, identity, app, func() { l.env.System().Send(worker, standalone.ProcessStarted{ExecutorKey: key}) })
		if errors.As(err, &appfiles.UnreachableError{}) {
			exit = executor.Exit{Code: executor.ExitDriverUnreachable, Reason: err.Error()}
		} else if err != nil {
			exit = executor.Exit{Code: executor.ExitCannotStart, Reason: err.Error()}
		}
		// The result of ctx.Go would arrive late, by the length of every pause that the worker has
		// had.
		l.env.System().Send(worker, standalone.ProcessExited{ExecutorKey: key, Exit: exit})
		return nil
	})
}

func (l *ProcessLauncher) run(ctx context.Context, identity executor.Identity, app standalone.ApplicationDescription, started func()) (executor.Exit, error) {
	spec := executorprocess.ExecutorSpec{Identity: identity, Host: l.config.Host, Settings: app.Settings, Files: map[string]string{}, AllowFaults: l.config.AllowFaults}
	spec.Advertise, _, _ = net.SplitHostPort(identity.Worker)
	var child childProcess
	key := standalone.ExecutorKey{App: identity.App, Executor: identity.ID}
	scratchParent := app.LocalDir

	if l.config.WorkDir == "" {
		child.output = l.openTail(key)
	} else {
		home, err := scratch.Make(scratch.NewPath(l.config.WorkDir))
		if err != nil {
			return executor.Exit{}, err
		}
		defer func() { _ = home.Remove() }() // the next launch removes what is left
		if app, err = l.stage(ctx, app, home.Path()); err != nil {
			return executor.Exit{}, err
		}
		log, closeLog, err := l.openLog(key.App, logs.In(l.config.WorkDir).Path(key.App, key.Executor))
		if err != nil {
			return executor.Exit{}, err
		}
		defer closeLog()
		if l.config.Echo {
			log = io.MultiWriter(os.Stderr, log)
		}
		if child.output, child.dir, spec.Home = log, filepath.Join(home.Path(), "files"), home.Path(); scratchParent == "" {
			scratchParent = home.Path()
		}
	}
	for _, f := range app.Files {
		spec.Files[f.Name] = f.Path
	}
	if identity.ShuffleStore != "" {
		folder, err := l.config.Shuffles.Open(identity.ShuffleStore, scratch.NewPath(cmp.Or(app.LocalDir, l.config.WorkDir)))
		if err != nil {
			return executor.Exit{}, err
		}
		spec.ShuffleFolder, spec.ShuffleVersion = folder.Path(), blocks.FolderVersion
	}
	spec.Scratch = scratch.NewPath(scratchParent)
	defer os.RemoveAll(spec.Scratch) // for an executor that was killed

	encoded, err := json.Marshal(spec)
	if err != nil {
		return executor.Exit{}, err
	}
	child.env = slices.Concat(os.Environ(), app.Env, []string{executorprocess.SpecVariable + "=" + string(encoded), rpcenv.SecretVariable + "=" + l.config.Secret})
	child.args = commandLine(app)
	handle := &childHandle{ended: make(chan struct{})}
	defer l.removeChild(key)
	return child.run(ctx, handle, func() {
		l.addChild(key, handle)
		started()
	})
}

func commandLine(a standalone.ApplicationDescription) (args []string) {
	program := append([]string{a.Program.Path}, a.Args...)
	if len(a.Command) == 0 {
		return program
	}
	for _, word := range a.Command {
		if word == standalone.ProgramWord {
			args = append(args, program...)
		} else {
			args = append(args, word)
		}
	}
	return args
}

// stage puts the application's files under home, and returns the description with their new paths.
func (l *ProcessLauncher) stage(ctx context.Context, app standalone.ApplicationDescription, home string) (standalone.ApplicationDescription, error) {
	err := errors.Join(os.Mkdir(filepath.Join(home, "bin"), 0o700), os.Mkdir(filepath.Join(home, "files"), 0o700))
	provide := func(f *standalone.File, folder string) {
		if f.Path = filepath.Join(home, folder, filepath.Base(f.Name)); err == nil {
			err = l.cache.Provide(ctx, app.Driver, *f, f.Path, folder == "bin")
		}
	}
	provide(&app.Program, "bin")
	app.Files = slices.Clone(app.Files)
	for i := range app.Files {
		provide(&app.Files[i], "files")
	}
	return app, err
}
