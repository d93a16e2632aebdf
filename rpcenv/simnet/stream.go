package simnet

import (
	"context"
	"fmt"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/rpcenv/internal/wire"
)

func (p *port) Open(ctx context.Context, address, service string, request []byte) (wire.Stream, error) {
	n := p.network
	n.mu.Lock()
	target := n.listeners[address]
	n.mu.Unlock()
	peer := ""
	if target != nil {
		peer = target.node.Name
	}
	there := n.fateOf(Transmission{From: p.node.Name, To: peer, Stream: true})
	back := n.fateOf(Transmission{From: peer, To: p.node.Name, Stream: true})

	// An outage delays both directions at the same time, so the delays do not add up.
	wait := max(there.Delay, back.Delay)
	if there.Drop || back.Drop || wait >= p.node.Timeout {
		actors.Spend(ctx, p.node.Timeout)
		return nil, fmt.Errorf("%w for %v", wire.ErrSilent, p.node.Timeout)
	}
	actors.Spend(ctx, 2*latency+wait)
	if target == nil {
		return nil, wire.ErrRefused
	}
	n.mu.Lock()
	target.sent.Streams++
	p.sent.StreamBytes += int64(len(request))
	n.mu.Unlock()
	source, err := target.node.Serve(service, request)
	if err != nil {
		return nil, err
	}
	return pacedStream{source, ctx, target, p}, nil
}

func (p *port) IsDistant(string) bool {
	p.network.mu.Lock()
	defer p.network.mu.Unlock()
	return p.network.bandwidth > 0
}

type pacedStream struct {
	wire.Stream
	ctx      context.Context
	from, to *port
}

func (s pacedStream) Next() ([]byte, error) {
	chunk, err := s.Stream.Next()
	actors.Spend(s.ctx, s.from.sendChunk(s.to, len(chunk), s.from.network.sim.ElapsedFor(s.ctx)))
	return chunk, err
}
