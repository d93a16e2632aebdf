package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/pflag"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/standalone"
	"github.com/vonk/vonk/backend/ui"
	"github.com/vonk/vonk/backend/ui/web"
	"github.com/vonk/vonk/rpcenv"
)

const (
	// closeWithin is a little more than a worker gives an executor to end.
	closeWithin = 12 * time.Second
	// uiTries is how many ports are tried when none was asked for.
	uiTries = 16
)

// daemon is what a master and a worker have in common.
type daemon struct {
	flags           *pflag.FlagSet
	host, advertise string
	uiHost          string
	port, uiPort    uint16
	timeout         time.Duration
	logLevel        string
	allowFaults     bool

	log    zerolog.Logger
	secret string
	// pages is the URL of the HTTP port.
	pages string
	// sick is what /healthz reports, and failure why the endpoint gave up.
	sick, failure atomic.Pointer[error]
}

func newDaemon(flags *pflag.FlagSet, port, uiPort uint16) *daemon {
	d := &daemon{flags: flags}
	flags.StringVar(&d.host, "host", "127.0.0.1", "the `ADDRESS` to listen on")
	flags.StringVar(&d.advertise, "advertise", "", "the `HOST[:PORT]` that others dial, if that is not --host")
	flags.Uint16Var(&d.port, "port", port, "the `PORT` to listen on; 0 takes a free one")
	flags.Uint16Var(&d.uiPort, "ui-port", uiPort, "the `PORT` of the pages, /metrics and /healthz; by default the first free one from there")
	flags.StringVar(&d.uiHost, "ui-host", "", "their `ADDRESS`, if that is not --host; off loopback, all but /healthz need "+web.TokenVariable)
	flags.DurationVar(&d.timeout, "timeout", rpcenv.DefaultTimeout, "how long a peer may be silent")
	flags.StringVar(&d.logLevel, "log-level", "info", "log from `LEVEL` up: debug, info, warn or error")
	flags.BoolVar(&d.allowFaults, "allow-faults", false, "let applications run fault plans on their own executors")
	return d
}

func (d *daemon) checkFlags() error {
	level, err := zerolog.ParseLevel(d.logLevel)
	if err != nil {
		return fmt.Errorf("--log-level %q: use debug, info, warn or error", d.logLevel)
	}
	if d.timeout < 500*time.Millisecond {
		return errors.New("--timeout must be at least 500ms")
	}
	d.log = ui.NewLogger(level)
	return nil
}

func (d *daemon) setHealth(err error) { d.sick.Store(&err) }
func (d *daemon) fail(err error)      { d.failure.Store(&err) }

// webConfig lets a daemon on a public --host go on without a token, for the sake of
// its /healthz. Asking for --ui-host is asking for the pages.
func (d *daemon) webConfig(env *rpcenv.Env) web.Config {
	config := web.Config{Host: cmp.Or(d.uiHost, d.host), Port: int(d.uiPort), HealthAlone: d.uiHost == "", Health: func() error { return *d.sick.Load() }}
	if config.Host == d.host {
		config.Advertise, _, _ = net.SplitHostPort(env.Address())
	}
	if !d.flags.Changed("ui-port") {
		config.Tries = uiTries
	}
	return config
}

// run serves the endpoint that start spawns and the pages that show adds, until it stops
// or a signal comes. If there is a drain message, the first SIGTERM only sends the endpoint that.
func (d *daemon) run(show func(*web.Config, *rpcenv.Env), start func(*rpcenv.Env) (actors.Ref, error), drain *standalone.Drain) (err error) {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(signals)
	if d.secret, err = rpcenv.LoadSecret(); err != nil {
		return err
	}
	env, err := rpcenv.New(rpcenv.Config{
		Bind: net.JoinHostPort(d.host, fmt.Sprint(d.port)), Advertise: d.advertise, Secret: d.secret, Timeout: d.timeout, Log: d.log,
	})
	if err != nil {
		return fmt.Errorf("%w (see --host and --port)", err)
	}
	var endpoint actors.Ref
	defer func() {
		signal.Stop(signals)
		closing, cancel := context.WithTimeout(context.Background(), closeWithin)
		defer cancel()
		// The endpoint goes first, or it would take its own links' end for its peers'.
		_, _ = env.System().Stop(closing, endpoint), env.Close(closing) // the process ends either way
	}()

	config := d.webConfig(env)
	show(&config, env)
	server, err := web.Serve(config)
	if err != nil {
		return fmt.Errorf("%w (see --ui-host and --ui-port)", err)
	}
	defer server.Close()
	d.pages = server.URL()
	// Both ports are had by now, so nobody hears of a daemon that is about to fail.
	if endpoint, err = start(env); err != nil {
		return err
	}
	if d.log.Info().Msgf("health at %s/healthz", d.pages); server.Locked() {
		d.log.Warn().Msgf("no pages or metrics: off loopback %v, or use --ui-host 127.0.0.1", web.ErrNoToken)
	} else {
		d.log.Info().Msgf("pages at %s/", d.pages)
	}

	stopped := make(chan error, 1)
	go func() { stopped <- env.System().Join(context.Background(), endpoint) }()
	for {
		select {
		case err := <-stopped:
			if failure := d.failure.Load(); failure != nil {
				return *failure
			}
			return err
		case s := <-signals:
			if s != syscall.SIGTERM || drain == nil {
				return nil
			}
			env.System().Send(endpoint, *drain)
			drain = nil
		}
	}
}
