package daemon

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/monitor/web"
	"github.com/vonk/vonk/rpcenv"
)

const (
	// TokenVariable is the environment variable with the token that the pages require when they are
	// not on loopback.
	TokenVariable = web.TokenVariable

	// closeWithin is a little more than a worker gives an executor to end.
	closeWithin = 12 * time.Second
	loopback    = "127.0.0.1"
)

// Node is what a master and a worker have in common.
type Node struct {
	// Host is the address to listen on, by default loopback. Advertise is the HOST[:PORT] that others
	// dial, if that differs from Host.
	Host, Advertise string
	// Port may be zero, for a free one.
	Port  int
	Pages Pages
	// Timeout is how long a peer may be silent. Zero is rpcenv.DefaultTimeout.
	Timeout time.Duration
	// AllowFaults lets applications run fault plans on their own executors.
	AllowFaults bool
	Log         zerolog.Logger
}

// Pages says where a process serves HTTP.
type Pages struct {
	// Host defaults to the Node's Host, or else to loopback.
	Host string
	// Port may be zero, for a free one. Tries is how many ports to try from there, if more than one.
	Port, Tries int
}

// process is a running Node.
type process struct {
	Node
	secret string
	// pages is the URL of the HTTP port.
	pages string
	// health is the error that /healthz reports, if any. failure is why the master or worker gave up.
	health, failure atomic.Pointer[error]
}

func newProcess(node Node, health error) *process {
	p := &process{Node: node}
	p.Host = cmp.Or(p.Host, loopback)
	p.setHealth(health)
	return p
}

func (p *process) setHealth(err error) { p.health.Store(&err) }
func (p *process) fail(err error)      { p.failure.Store(&err) }

// webConfig lets a process on a public Host start without a token, and then serve only /healthz.
// Setting Pages.Host asks for the pages, so the token is then required.
func (p *process) webConfig(env *rpcenv.Env) web.Config {
	config := web.Config{
		Host: cmp.Or(p.Pages.Host, p.Host), Port: p.Pages.Port, Tries: p.Pages.Tries,
		HealthAlone: p.Pages.Host == "", Health: func() error { return *p.health.Load() },
	}
	if config.Host == p.Host {
		config.Advertise, _, _ = net.SplitHostPort(env.Address())
	}
	return config
}

// run serves the endpoint that start spawns and the pages that addPages adds, until the endpoint stops
// or ctx ends.
func (p *process) run(ctx context.Context, addPages func(*web.Config, *rpcenv.Env), start func(*rpcenv.Env) (actors.Ref, error)) (err error) {
	if p.secret, err = rpcenv.LoadSecret(); err != nil {
		return err
	}
	env, err := rpcenv.New(rpcenv.Config{
		Bind: net.JoinHostPort(p.Host, fmt.Sprint(p.Port)), Advertise: p.Advertise, Secret: p.secret, Timeout: p.Timeout, Log: p.Log,
	})
	if err != nil {
		return fmt.Errorf("%w (see --host and --port)", err)
	}
	var endpoint actors.Ref
	defer func() {
		closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeWithin)
		defer cancel()
		// Stop the endpoint first, or it would take the closing of its own links for the loss of its
		// peers.
		_, _ = env.System().Stop(closing, endpoint), env.Close(closing) // it ends either way
	}()
	config := p.webConfig(env)
	addPages(&config, env)
	server, err := web.Serve(config)
	if err != nil {
		return fmt.Errorf("%w (see --ui-host and --ui-port)", err)
	}
	defer server.Close()
	p.pages = server.URL()

	// Both ports are open by now, so no peer hears of a process that then fails to listen.
	if endpoint, err = start(env); err != nil {
		return err
	}
	if p.Log.Info().Msgf("health at %s/healthz", p.pages); server.Locked() {
		p.Log.Warn().Msgf("no pages or metrics: off loopback %v, or use --ui-host 127.0.0.1", web.ErrNoToken)
	} else {
		p.Log.Info().Msgf("pages at %s/", p.pages)
	}
	err = env.System().Join(ctx, endpoint)
	if failure := p.failure.Load(); failure != nil {
		return *failure
	} else if ctx.Err() != nil {
		return nil
	}
	return err
}
