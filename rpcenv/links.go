package rpcenv

import (
	"cmp"
	"fmt"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/rpcenv/internal/link"
	"github.com/vonk/vonk/rpcenv/internal/wire"
)

// Connect opens a link from the calling endpoint to the named endpoint at address, where "" is
// this node. It does not wait: messages can be sent at once, and a failure to connect arrives
// as Disconnected. The link ends when either endpoint stops.
func Connect(ctx actors.Context, address, name string) actors.Ref {
	e := envOf(ctx)
	number := e.nextSerial()
	if e.isLocal(address) {
		peer := actors.Ref{Name: name}
		// Spawn fails only if the node has ended, and then there is nobody to tell.
		_, _ = e.system.Spawn(linkName(number), &localLink{env: e, ends: [2]actors.Ref{ctx.Self(), peer}})
		return peer
	}
	peer := actors.Ref{Name: name, Address: address, Link: number}
	config := e.linkConfig(ctx.Self(), peer)
	config.Dial = func() wire.Conn {
		return e.port.Dial(address, link.Receiver{System: e.system, Link: actors.Ref{Name: linkName(number)}})
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	_, _ = e.startLink(number, config)
	return peer
}

// Disconnect ends the link to a remote peer after the messages already sent. Only the peer
// gets a Disconnected. Messages from the peer may still be in the caller's mailbox.
func Disconnect(ctx actors.Context, peer actors.Ref) { envOf(ctx).toLink(peer, link.Finish(nil)) }

func envOf(ctx actors.Context) *Env {
	t, ok := ctx.Transport().(transport)
	if !ok {
		panic("rpcenv: " + ctx.Self().Name + " was not spawned on an Env")
	}
	return t.env
}

func linkName(number uint64) string { return fmt.Sprint("link-", number) }

func (e *Env) linkConfig(local, peer actors.Ref) link.Config {
	return link.Config{
		Local:          local,
		Hello:          wire.Hello{Version: wire.Version, From: local.Name, To: peer.Name, Address: e.Address(), Timeout: e.config.Timeout},
		MaxMessageSize: e.config.MaxMessageSize,
		Deliver: func(tag uint64, name string, body []byte) error {
			msg, err := decode(name, body)
			if err == nil {
				e.system.Post(actors.Envelope{From: peer, To: local, Tag: tag, Message: msg})
			}
			return err
		},
		Disconnected: func(err error) { e.system.Send(local, Disconnected{Peer: peer, Err: err}) },
		Interceptor:  func() link.Interceptor { return e.interceptorFor(peer) },
	}
}

// startLink spawns the actor for this node's end of a link. The caller holds the lock.
func (e *Env) startLink(number uint64, config link.Config) (actors.Ref, error) {
	config.Ended = func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.links, number)
		delete(e.accepted, config.Hello.Link)
	}
	ref, err := e.system.Spawn(linkName(number), link.New(config))
	if err == nil {
		e.links[number] = ref
	}
	return ref, err
}

func (e *Env) toLink(peer actors.Ref, msg any) {
	e.mu.Lock()
	ref, open := e.links[peer.Link]
	e.mu.Unlock()
	if open {
		e.system.Send(ref, msg)
	}
}

// transport implements actors.Transport by passing each envelope to the actor of its link.
type transport struct{ env *Env }

// Carry encodes the message during the sender's call of Send, so the sender cannot change it
// meanwhile. A message that cannot be sent ends the link, because dropping only that message
// would leave a gap in the sequence.
func (t transport) Carry(envelope actors.Envelope) {
	name, body, err := encode(envelope.Message)
	if limit := t.env.config.MaxMessageSize; err == nil && len(body) > limit {
		err = fmt.Errorf("a %s message of %d bytes is over the limit of %d", name, len(body), limit)
	}
	if err != nil {
		t.env.toLink(envelope.To, link.Finish(err))
		return
	}
	t.env.toLink(envelope.To, link.Send(envelope.Tag, name, body, envelope.Message))
}

// acceptor receives the frames of one incoming connection. The first Open frame tells it which
// link the connection belongs to, and it then forwards every frame to that link.
type acceptor struct {
	env  *Env
	link *link.Receiver
}

func (a *acceptor) Received(conn wire.Conn, f wire.Frame) {
	if a.link == nil {
		if f.Kind != wire.Open || f.Hello == nil {
			return
		}
		ref, err := a.env.accept(conn, *f.Hello)
		if err != nil {
			conn.Send(wire.Frame{Kind: wire.Reject, Reason: err.Error()})
			conn.Close()
			return
		}
		a.link = &link.Receiver{System: a.env.system, Link: ref}
	}
	a.link.Received(conn, f)
}

func (a *acceptor) Closed(conn wire.Conn, err error) {
	if a.link != nil {
		a.link.Closed(conn, err)
	}
}

// accept returns the actor of the link that hello names, and starts the actor if the link is
// new. It refuses to resume a link that has ended on this node.
func (e *Env) accept(conn wire.Conn, hello wire.Hello) (actors.Ref, error) {
	if hello.Version != wire.Version {
		return actors.Ref{}, fmt.Errorf("it speaks version %d of the protocol, not %d", wire.Version, hello.Version)
	}
	number := e.nextSerial()
	e.mu.Lock()
	defer e.mu.Unlock()
	if ref, known := e.accepted[hello.Link]; known {
		return ref, nil
	}
	if hello.Resume {
		return actors.Ref{}, ErrClosed
	}
	local, running := e.system.Lookup(hello.To)
	if !running {
		return actors.Ref{}, noEndpoint(hello.To)
	}
	config := e.linkConfig(local, actors.Ref{Name: hello.From, Address: cmp.Or(hello.Address, conn.Peer()), Link: number})
	config.Hello.Link = hello.Link
	ref, err := e.startLink(number, config)
	if err == nil {
		e.accepted[hello.Link] = ref
	}
	return ref, err
}

func noEndpoint(name string) error { return fmt.Errorf("no endpoint named %q runs there", name) }

// localLink is a link between two endpoints on the same node. Their messages go directly, so
// it only tells each endpoint when the other stops.
type localLink struct {
	env    *Env
	ends   [2]actors.Ref
	reason error
}

func (l *localLink) Receive(ctx actors.Context, msg any) {
	switch m := msg.(type) {
	case actors.Started:
		l.reason = ErrClosed
		if _, running := l.env.system.Lookup(l.ends[1].Name); !running {
			l.reason = noEndpoint(l.ends[1].Name)
		}
		ctx.Watch(l.ends[0])
		ctx.Watch(l.ends[1])
	case actors.Terminated:
		for _, end := range l.ends {
			if end != m.Actor {
				ctx.Send(end, Disconnected{Peer: m.Actor, Err: l.reason})
			}
		}
		ctx.Stop()
	}
}
