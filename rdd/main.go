package rdd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/vonk/vonk/executor/callsite"
	"github.com/vonk/vonk/executor/memory"
	"github.com/vonk/vonk/rdd/internal/app"
	"github.com/vonk/vonk/rdd/internal/replay"
	"github.com/vonk/vonk/rdd/internal/settings"
)

// Init is where executors branch off. Call it at the top of main or TestMain,
// after parsing flags. In the driver it returns at once. An executor is the same
// binary, started with the same arguments, and there it never returns.
//
// Programs that only use local[N] and sim need not call it.
func Init() {
	replay.CloseDefinitions(callsite.Caller())
	app.RunIfExecutor()
}

// Main is the whole of a typical program's main. It calls Run, and if that fails
// prints the error and exits: with 2 for a bad setting, and otherwise with 1.
func Main(run func(ctx context.Context, sc *Context) error, opts ...Option) {
	err := Run(run, opts...)
	if err == nil {
		return
	}
	fmt.Fprintf(os.Stderr, "%s: %v\n", filepath.Base(app.StartArgs[0]), err)
	if errors.Is(err, ErrSetting) {
		os.Exit(2)
	}
	os.Exit(1)
}

// Run calls Init, makes a Context, calls run and stops the Context. SIGINT, SIGHUP and
// SIGTERM cancel run's ctx, and a second signal ends the process at once.
// On local[N] it also sets the garbage collector's limit from executor.memory.
func Run(run func(ctx context.Context, sc *Context) error, opts ...Option) (err error) {
	Init()
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stopListening := signal.NotifyContext(context.Background(), signals...)
	defer stopListening()
	context.AfterFunc(ctx, stopListening)
	sc, err := newContext(ctx, opts)
	if err != nil {
		return err
	}
	defer func() {
		if panicked := recover(); panicked != nil {
			_ = sc.StopWithError(fmt.Errorf("panic: %v", panicked)) // the panic matters more
			panic(panicked)
		}
		err = cmp.Or(err, sc.StopWithError(err))
	}()
	if s := sc.replay.Graph.Settings; s.Master.Kind == settings.Local {
		defer memory.SteerCollector(s.ExecutorMemory)()
	}
	return run(ctx, sc)
}
