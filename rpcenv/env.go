package rpcenv

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/rpcenv/internal/link"
	"github.com/vonk/vonk/rpcenv/internal/secret"
	"github.com/vonk/vonk/rpcenv/internal/tcp"
	"github.com/vonk/vonk/rpcenv/internal/wire"
)

// The defaults of Config.
const (
	DefaultTimeout        = 15 * time.Second
	DefaultMaxMessageSize = 128 << 20
)

// SecretVariable is the environment variable that holds the cluster secret.
const SecretVariable = secret.Variable

// LoadSecret returns the cluster secret: VONK_SECRET if that is set, and
// otherwise the file vonk/secret in os.UserConfigDir, made on first use.
func LoadSecret() (string, error) { return secret.Load() }

// NewSecret returns a random secret, for a cluster of one's own.
func NewSecret() string { return secret.New() }

// Network is what an Env connects through. Package simnet provides the only one
// besides TCP.
type Network = wire.Network

// Config describes an Env. The zero value does not listen, but can connect.
type Config struct {
	// Name identifies the node in traces and on a simulated network.
	Name string
	// Bind is the host:port to listen on. An empty host means loopback, and port
	// 0 a free one.
	Bind string
	// Advertise is the host or host:port that peers dial, if it differs from Bind.
	Advertise string
	// Secret is the cluster secret. It defaults to the result of LoadSecret.
	Secret string
	// Timeout is how long a peer may be silent before its links and streams fail.
	Timeout time.Duration
	// MaxMessageSize bounds an encoded message. A larger message ends its link.
	MaxMessageSize int
	Log            zerolog.Logger
	Network        Network
}

// Env is one node: an actor system that is attached to a network.
type Env struct {
	config Config
	system *actors.System
	port   wire.Port
	faults faults

	mu sync.Mutex
	// serial numbers links and helper actors.
	serial uint64
	// links maps Ref.Link to the link's actor on this node.
	links map[uint64]actors.Ref
	// accepted maps wire.Hello.Link to the link's actor on this node, for links that peers
	// opened. It lets a dialer that reconnects find its link again.
	accepted map[uint64]actors.Ref
	services map[string]Service
}

// New starts a node.
func New(config Config) (*Env, error) {
	config.Timeout = cmp.Or(config.Timeout, DefaultTimeout)
	config.MaxMessageSize = cmp.Or(config.MaxMessageSize, DefaultMaxMessageSize)
	if config.Network == nil {
		config.Network = tcp.New()
	}
	e := &Env{config: config, links: map[uint64]actors.Ref{}, accepted: map[uint64]actors.Ref{}, services: map[string]Service{}}
	e.system = actors.NewSystem(actors.Config{Name: config.Name, Log: config.Log, World: config.Network.World(), Transport: transport{e}})
	var err error
	e.port, err = wire.Attach(config.Network, wire.Node{
		Name: config.Name, Bind: config.Bind, Advertise: config.Advertise, Secret: config.Secret,
		Timeout: config.Timeout, Log: config.Log,
		Accept: func() wire.Receiver { return &acceptor{env: e} }, Serve: e.serveRemote,
		System: e.system, Kill: e.Kill,
	})
	if err != nil {
		e.system.Kill(err)
		return nil, err
	}
	return e, nil
}

// Address returns what peers dial, or "" if the node does not listen.
func (e *Env) Address() string { return e.port.Address() }

// System returns the node's actor system.
func (e *Env) System() *actors.System { return e.system }

// Spawn starts an endpoint.
func (e *Env) Spawn(name string, endpoint actors.Actor) (actors.Ref, error) {
	return e.system.Spawn(name, endpoint)
}

// Close ends the links once the peers have received what was already sent, and then stops the
// endpoints. So an endpoint that sends a last message on Stopped must be stopped before Close.
// If ctx ends, or the node is paused, Close drops the remaining messages.
func (e *Env) Close(ctx context.Context) error {
	defer e.port.Close()
	if e.system.Paused() {
		return e.system.Shutdown(ctx)
	}
	open := e.openLinks()
	for _, l := range open {
		e.system.Send(l, link.Finish(nil))
	}
	for _, l := range open {
		if e.system.Join(ctx, l) != nil {
			break
		}
	}
	return e.system.Shutdown(ctx)
}

func (e *Env) openLinks() (open []actors.Ref) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, number := range slices.Sorted(maps.Keys(e.links)) {
		open = append(open, e.links[number])
	}
	return open
}

// Kill ends the node as a crash would, without notifying its endpoints or peers.
func (e *Env) Kill(cause error) {
	e.system.Kill(cause)
	e.port.Close()
}

func (e *Env) isLocal(address string) bool { return address == "" || address == e.Address() }

func (e *Env) nextSerial() uint64 {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.serial++
	return e.serial
}
