package rpcenv

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/vonk/vonk/actors"
)

// Client lets ordinary goroutines use a link to one endpoint. It is safe for concurrent use.
type Client struct {
	env    *Env
	agent  actors.Ref
	target string
}

// Dial opens a link to the endpoint of that name at address, where "" is this
// node. It does not wait: a failure to connect is the error of the first Ask.
func (e *Env) Dial(address, name string) (*Client, error) {
	ref, err := e.Spawn(fmt.Sprint("client-", e.nextSerial()), &agent{address: address, name: name, pending: map[uint64]pendingAsk{}})
	if err != nil {
		return nil, err
	}
	c := &Client{env: e, agent: ref, target: name}
	if address != "" {
		c.target += " at " + address
	}
	return c, nil
}

// Send sends a message that expects no reply.
func (c *Client) Send(msg any) { c.env.system.Send(c.agent, tell{msg}) }

// Close ends the link after the messages already sent.
func (c *Client) Close(ctx context.Context) error { return c.env.system.Stop(ctx, c.agent) }

// Ask sends a message and waits for the endpoint's Reply, which must be an R. It fails with
// ErrSilent after timeout. If the link ends first, it fails with the reason for that.
func Ask[R any](ctx context.Context, c *Client, msg any, timeout time.Duration) (R, error) {
	var none R
	reply, err := c.ask(ctx, msg, timeout)
	if err != nil {
		return none, fmt.Errorf("%s: %w", c.target, err)
	}
	typed, ok := reply.(R)
	if !ok {
		return none, fmt.Errorf("%s answered %T with %T, not %T", c.target, msg, reply, none)
	}
	return typed, nil
}

func (c *Client) ask(ctx context.Context, msg any, timeout time.Duration) (any, error) {
	inbox, err := c.env.system.NewInbox()
	if err != nil {
		return nil, err
	}
	defer inbox.Close()
	inbox.Watch(c.agent)
	inbox.Send(c.agent, ask{msg, timeout})
	next, err := inbox.Next(ctx)
	if err != nil {
		return nil, err
	}
	if a, ok := next.(answer); ok {
		return a.reply, a.err
	}
	return nil, ErrClosed
}

type (
	// tell is from Client.Send to the agent.
	tell struct{ msg any }
	// ask is from Ask's inbox to the agent.
	ask struct {
		msg     any
		timeout time.Duration
	}
	// answer is from the agent to Ask's inbox, once for each ask.
	answer struct {
		reply any
		err   error
	}
	// overdue is the agent's timer for the time-out of one ask.
	overdue struct {
		tag     uint64
		timeout time.Duration
	}
)

// agent is the actor that owns a Client's link. It matches replies to requests by their tags.
type agent struct {
	address, name string
	peer          actors.Ref
	lastTag       uint64
	pending       map[uint64]pendingAsk
	// ended is why the link ended, or nil.
	ended error
}

type pendingAsk struct {
	asker actors.Ref
	timer *actors.Timer
}

func (a *agent) Receive(ctx actors.Context, msg any) {
	switch m := msg.(type) {
	case actors.Started:
		a.peer = Connect(ctx, a.address, a.name)
	case tell:
		ctx.Send(a.peer, m.msg)
	case ask:
		a.onAsk(ctx, m)
	case overdue:
		a.finishAsk(ctx, m.tag, answer{err: fmt.Errorf("%w for %v", ErrSilent, m.timeout)})
	case Disconnected:
		a.onDisconnected(ctx, m)
	default:
		a.finishAsk(ctx, ctx.Tag(), answer{reply: msg})
	}
}

func (a *agent) onAsk(ctx actors.Context, m ask) {
	if a.ended != nil {
		ctx.Reply(answer{err: a.ended})
		return
	}
	a.lastTag++
	a.pending[a.lastTag] = pendingAsk{ctx.Sender(), ctx.After(m.timeout, overdue{a.lastTag, m.timeout})}
	ctx.SendTagged(a.peer, a.lastTag, m.msg)
}

func (a *agent) onDisconnected(ctx actors.Context, m Disconnected) {
	a.ended = m.Err
	for _, tag := range slices.Sorted(maps.Keys(a.pending)) {
		a.finishAsk(ctx, tag, answer{err: m.Err})
	}
}

func (a *agent) finishAsk(ctx actors.Context, tag uint64, outcome answer) {
	if q, waiting := a.pending[tag]; waiting {
		delete(a.pending, tag)
		q.timer.Cancel()
		ctx.Send(q.asker, outcome)
	}
}
