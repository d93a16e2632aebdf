package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// untilSignal returns a context that ends at SIGINT or SIGTERM. A second signal ends the
// process at once.
func untilSignal(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// untilSignalAfterDrain is untilSignal, but the first SIGTERM only closes drain.
func untilSignalAfterDrain(parent context.Context) (_ context.Context, drain <-chan struct{}, stop context.CancelFunc) {
	ctx, stop := context.WithCancel(parent)
	signals, draining := make(chan os.Signal, 2), make(chan struct{})
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		defer stop()
		defer signal.Stop(signals)
		if <-signals == syscall.SIGTERM {
			close(draining)
			<-signals
		}
	}()
	return ctx, draining, stop
}
