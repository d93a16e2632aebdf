package rdd

import (
	"context"
	"errors"
	"fmt"

	"github.com/vonk/vonk/rdd/internal/app"
	"github.com/vonk/vonk/rdd/internal/option"
	"github.com/vonk/vonk/rdd/internal/replay"
	"github.com/vonk/vonk/rdd/internal/running"
)

// ErrStopped is the error of actions on a Context that was stopped.
var ErrStopped = running.ErrStopped

// Context is a running application: its schedulers, and its executors. It is
// safe for concurrent use.
type Context struct {
	replay replay.Context
	// driver is nil in the Context that a definition gets on an executor.
	driver *app.Driver
}

// NewContext starts an application. Options beat what vonk submit has set, which
// beats the defaults. On a cluster it returns once a master has accepted the
// application. Call Stop when done.
func NewContext(opts ...Option) (*Context, error) { return newContext(context.Background(), opts) }

func newContext(ctx context.Context, opts []Option) (*Context, error) {
	chosen := option.Chosen{Settings: map[string]string{}}
	for _, opt := range opts {
		chosen.Add(option.Option(opt))
	}
	driver, err := app.StartDriver(ctx, chosen)
	if err != nil {
		return nil, err
	}
	return &Context{replay.Context{Graph: driver.Graph}, driver}, nil
}

// Stop ends the application and removes its temporary files. Running actions
// return ErrStopped. It is safe to call twice, or concurrently. The application
// is reported as failed if its last action failed, and otherwise as succeeded.
func (sc *Context) Stop() error {
	if !sc.isMainProgram() {
		return errNotMainProgram
	}
	return sc.driver.Stop()
}

// StopWithError is Stop for a program that knows its own outcome. The master and the
// event log are told that the application failed with err or, if err is nil, that
// it succeeded. Main and Run do this with the error of their function.
func (sc *Context) StopWithError(err error) error {
	if !sc.isMainProgram() {
		return errNotMainProgram
	}
	return sc.driver.StopWithError(err)
}

var errNotMainProgram = errors.New("only the driver's main program can stop a context, not a definition or a task")

func (sc *Context) isMainProgram() bool { return sc.driver != nil && !sc.replay.Scope.IsOpen() }

// building returns where a source is made. A nil Context makes sources that fail.
func (sc *Context) building() replay.Context {
	if sc == nil {
		return replay.Context{}
	}
	return sc.replay
}

// DefaultParallelism returns the number of partitions that is used when nothing
// suggests another: the setting default.parallelism.
func (sc *Context) DefaultParallelism() int { return sc.replay.Graph.Settings.Parallelism }

// File returns where this process has a side file, which the setting "files"
// listed with that base name.
func (sc *Context) File(name string) (string, error) {
	path, ok := sc.replay.Graph.Files[name]
	if !ok {
		return "", fmt.Errorf("no side file is named %q: list it with --files, or in the setting files", name)
	}
	return path, nil
}
