package rdd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/faultlab"
	"github.com/vonk/vonk/backend/ui"
	"github.com/vonk/vonk/backend/ui/report"
	"github.com/vonk/vonk/rdd/internal/probe"
	"github.com/vonk/vonk/rdd/internal/settings"
)

// ErrStopped is the error of actions on a Context that was stopped.
var ErrStopped = errors.New("context stopped")

// stopWithin bounds how long Stop waits for executors. It is a little more than
// a worker gives a process before it kills it.
const stopWithin = 12 * time.Second

// localStopWithin bounds the wait for tasks in this process that ignore their kill.
const localStopWithin = 2 * time.Second

// Context is a running application: its schedulers, and its executors. It is
// safe for concurrent use.
type Context struct {
	app *application
	// scope is set on the Context that a definition is given.
	scope *scope
}

// application is what all Contexts of an application share. The one that
// rebuilds definitions for executors has settings and files only.
type application struct {
	settings *settings.Settings
	// files maps the name of each side file to its path.
	files map[string]string
	log   zerolog.Logger
	// logTail is the end of the driver's log, for its pages.
	logTail ui.LogTail

	driver *backend.Driver
	// plan is the one that the application started with.
	plan   fault.Plan
	faults *faultlab.Lab
	// recorder is nil if nobody could read a report.
	recorder *report.Recorder
	// monitor is nil if there are no pages and no event log.
	monitor *ui.Monitor
	// probe is nil unless an option gave one.
	probe        *probe.Probe
	progress     *ui.Progress
	closers      []io.Closer
	loose        looseDatasets
	accumulators accumulators
	checkpoints  checkpoints
	running      runningActions
	// lastID numbers datasets, broadcasts and accumulators, and lastCall the calls of definitions.
	lastID, lastCall atomic.Int64
	// failure is a Fail outside any definition, until an action reports it.
	failure atomic.Pointer[error]

	// life ends when Stop begins, and Stop waits for the actions to return.
	life    context.Context
	end     context.CancelCauseFunc
	mu      sync.Mutex
	actions sync.WaitGroup
	stop    func() error
}

// NewContext starts an application. Options beat what vonk submit has set, which
// beats the defaults. On a cluster it returns once a master has accepted the
// application. Call Stop when done.
func NewContext(opts ...Option) (*Context, error) { return newContext(context.Background(), opts) }

func newContext(ctx context.Context, opts []Option) (*Context, error) {
	chosen := choose(opts)
	s, err := resolve(chosen.Settings)
	if err != nil {
		return nil, err
	}
	app := &application{settings: s, probe: chosen.Probe}
	app.log = ui.NewLogger(s.LogLevel, &app.logTail)
	if app.plan, err = faultPlan(s, chosen.Plan); err != nil {
		return nil, err
	}
	if err := app.start(ctx); err != nil {
		return nil, cmp.Or(err, app.close())
	}
	if app.probe != nil {
		app.probe.Driver, app.probe.Settings = app.driver, s
	}
	app.life, app.end = context.WithCancelCause(context.Background())
	app.stop = sync.OnceValue(app.shutDown)
	return &Context{app: app}, nil
}

// Stop ends the application and removes its temporary files. Running actions
// return ErrStopped. It is safe to call twice, or concurrently.
func (sc *Context) Stop() error {
	if !sc.app.onDriver() || sc.scope.isOpen() {
		return errors.New("only the driver's main program can stop a context, not a definition or a task")
	}
	return sc.app.stop()
}

func (app *application) onDriver() bool { return app != nil && app.driver != nil }

func (app *application) shutDown() error {
	app.mu.Lock()
	app.end(ErrStopped)
	app.mu.Unlock()

	patience := stopWithin
	if app.settings.Master.Kind == settings.Local {
		patience = localStopWithin
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if app.settings.Master.Kind == settings.Sim { // where real time means nothing
		ctx = context.WithoutCancel(ctx)
	}
	app.faults.Close()
	if app.recorder != nil {
		app.recorder.Stopping()
	}
	err := app.driver.Stop(ctx, ErrStopped)
	app.actions.Wait()
	app.accumulators.show(app.monitor, true)
	return errors.Join(err, app.checkpoints.removeAll(), app.close(), app.report())
}

func (app *application) close() (err error) {
	for _, closer := range app.closers {
		err = errors.Join(err, closer.Close())
	}
	return err
}

// DefaultParallelism returns the number of partitions that is used when nothing
// suggests another: the setting default.parallelism.
func (sc *Context) DefaultParallelism() int { return sc.app.settings.Parallelism }

// File returns where this process has a side file, which the setting "files"
// listed with that base name.
func (sc *Context) File(name string) (string, error) {
	path, ok := sc.app.files[name]
	if !ok {
		return "", fmt.Errorf("no side file is named %q: list it with --files, or in the setting files", name)
	}
	return path, nil
}
