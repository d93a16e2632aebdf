package rpcenv

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/fault/inject"
	"github.com/vonk/vonk/rpcenv/internal/link"
	"github.com/vonk/vonk/rpcenv/internal/wire"
)

// faults is the state of the network faults that a node injects by itself, because a real
// network cannot be told to fail.
type faults struct {
	fate atomic.Pointer[func(inject.Transmission) inject.Fate]
	// outage is nil unless the node is isolated.
	outage atomic.Pointer[outage]

	mu         sync.Mutex
	isolations int
}

type outage struct {
	spared []string
	over   chan struct{}
}

// Intercept lets f decide the fate of each frame that the node's links send or receive. From
// and To of a transmission are addresses, not node names. Intercept is for a real network:
// package simnet has its own.
func (e *Env) Intercept(f func(inject.Transmission) inject.Fate) { e.faults.fate.Store(&f) }

func (e *Env) interceptorFor(peer actors.Ref) link.Interceptor {
	fate := e.faults.fate.Load()
	if fate == nil {
		return nil
	}
	return func(f wire.Frame, incoming bool) inject.Fate {
		t := inject.Transmission{From: e.Address(), To: peer.Address, Message: f.Type, Value: f.Value, Resend: f.Resend}
		if incoming {
			if t.From, t.To = t.To, t.From; f.Kind == wire.Data && !f.More {
				t.Value, _ = decode(f.Type, f.Body) // a failure to decode is reported by the link
			}
		}
		return (*fate)(t)
	}
}

// Reset drops the connections of the node's links. The links reconnect, and endpoints do not notice.
func (e *Env) Reset() {
	for _, l := range e.openLinks() {
		e.system.Send(l, link.Reset())
	}
}

// Isolate stalls the node's incoming and outgoing streams, in real time, until heal is called.
// Streams of the spared services keep working, so that the order to heal can still arrive.
func (e *Env) Isolate(spared ...string) (heal func()) {
	f := &e.faults
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.isolations++; f.isolations == 1 {
		f.outage.Store(&outage{spared, make(chan struct{})})
	}
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if f.isolations--; f.isolations == 0 {
			close(f.outage.Swap(nil).over)
		}
	}
}

func (e *Env) gated(ctx context.Context, service string, open func() (Stream, error)) (Stream, error) {
	s := &gatedStream{env: e, ctx: ctx, service: service}
	err := s.wait()
	if err == nil {
		s.Stream, err = open()
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// gatedStream is a stream that blocks while its node is isolated.
type gatedStream struct {
	Stream
	env     *Env
	ctx     context.Context
	service string
}

func (s *gatedStream) Next() ([]byte, error) {
	if err := s.wait(); err != nil {
		return nil, err
	}
	return s.Stream.Next()
}

func (s *gatedStream) wait() error {
	o, timeout := s.env.faults.outage.Load(), s.env.config.Timeout
	if o == nil || slices.Contains(o.spared, s.service) {
		return nil
	}
	select {
	case <-o.over:
		return nil
	case <-s.ctx.Done():
		return context.Cause(s.ctx)
	case <-time.After(timeout):
		return fmt.Errorf("%w for %v", ErrSilent, timeout)
	}
}
