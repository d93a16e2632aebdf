package simnet

import (
	"slices"
	"sort"
	"time"
)

// Traffic is what one node has sent to other nodes.
type Traffic struct {
	// Streams counts the streams that the node has served.
	Streams int64
	// StreamBytes is what the node has sent on streams: its requests, and its answers.
	StreamBytes int64
	// MessageBytes is the size of the encoded messages that the node has sent, and resent.
	MessageBytes int64
}

// Traffic returns what each node has sent so far, by name. It includes nodes that have ended.
func (n *Network) Traffic() map[string]Traffic {
	n.mu.Lock()
	defer n.mu.Unlock()
	all := make(map[string]Traffic, len(n.sent))
	for node, sent := range n.sent {
		all[node] = *sent
	}
	return all
}

// LimitBandwidth lets each node send at most bytesPerSecond on its streams, and receive as much.
// Zero lifts the limit. Streams get the bandwidth in the order in which their work started, and
// work that is cancelled does not give its part back.
//
// A node's messages queue behind each other at the same rate, but never behind a stream. On a
// real network, too, a long transfer does not hold up a heartbeat.
func (n *Network) LimitBandwidth(bytesPerSecond int64) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.bandwidth = bytesPerSecond
}

// timeFor returns how long size bytes take at the limited bandwidth.
func (n *Network) timeFor(size int) time.Duration {
	return time.Duration(float64(size) * float64(time.Second) / float64(n.bandwidth))
}

// sendMessage counts a frame, and returns when its last byte has left. The caller holds the lock.
func (p *port) sendMessage(size int, now time.Duration) time.Duration {
	if p.sent.MessageBytes += int64(size); p.network.bandwidth <= 0 {
		return now
	}
	p.messagesSentBy = max(p.messagesSentBy, now) + p.network.timeFor(size)
	return p.messagesSentBy
}

// sendChunk counts a chunk of a stream that is ready at start, and returns how long it takes to arrive.
func (p *port) sendChunk(to *port, size int, start time.Duration) time.Duration {
	n := p.network
	n.mu.Lock()
	defer n.mu.Unlock()
	if p.sent.StreamBytes += int64(size); n.bandwidth <= 0 {
		return time.Duration(size) * perByte
	}
	now, length := n.sim.Elapsed(), n.timeFor(size)
	p.sending.forget(now)
	to.receiving.forget(now)
	return max(p.sending.reserve(start, length), to.receiving.reserve(start, length)) - start
}

// schedule holds the periods in which one direction of a node's connection is busy, in order and
// with gaps between them. Work runs at a single instant and reserves all its future transfers,
// so work that starts later must be able to use the gaps.
type schedule []period

type period struct{ from, to time.Duration }

// reserve takes the first free time after start, of the given total length, and returns its end.
func (s *schedule) reserve(start, length time.Duration) time.Duration {
	if length == 0 {
		return start
	}
	busy := *s
	first := sort.Search(len(busy), func(i int) bool { return busy[i].to >= start })
	merged, end, next := period{from: start}, start, first
	for ; next < len(busy) && busy[next].from < end+length; next++ {
		length -= max(busy[next].from-end, 0)
		merged.from, end = min(merged.from, busy[next].from), busy[next].to
	}
	end += length
	if merged.to = end; next < len(busy) && busy[next].from == end {
		merged.to = busy[next].to
		next++
	}
	*s = slices.Replace(busy, first, next, merged)
	return end
}

// forget drops the periods that are over.
func (s *schedule) forget(now time.Duration) {
	for len(*s) > 0 && (*s)[0].to <= now {
		*s = (*s)[1:]
	}
}
