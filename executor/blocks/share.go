package blocks

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/vonk/vonk/rpcenv"
)

const (
	sourceService = "block-source"
	// fanOut is how many nodes each node passes a shared block on to.
	fanOut = 2
)

// shares distributes blocks that every executor needs. The origin arranges the requesting
// nodes in a tree, in the order of their requests, and each node fetches from its parent. So
// the origin sends a block twice, however large the cluster.
type shares struct {
	mu sync.Mutex
	// requesters holds, at the origin, the addresses of the nodes that have asked for each block.
	requesters map[ID][]string
	// fetching holds the blocks that this node is fetching. Each channel is closed when its
	// fetch ends.
	fetching map[ID]chan struct{}
}

type sourceRequest struct {
	Block ID
	Asker string
}

// Share copies a block from origin to this node, unless it is here already. The block must
// have a single segment.
func (m *Manager) Share(ctx context.Context, origin string, id ID) error {
	for !m.Has(id) {
		done, first := m.shares.begin(id)
		if first {
			defer m.shares.end(id)
			return m.fetchShared(ctx, origin, id)
		}
		select {
		case <-done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (m *Manager) fetchShared(ctx context.Context, origin string, id ID) error {
	if m.Has(id) { // another fetch has finished since the caller checked
		return nil
	}
	source, err := rpcenv.Call[string](ctx, m.env, origin, sourceService, sourceRequest{id, m.Address()})
	if err != nil {
		return err
	}
	if err = m.copyFrom(ctx, source, id); err != nil && source != origin {
		return m.copyFrom(ctx, origin, id)
	}
	return err
}

func (m *Manager) copyFrom(ctx context.Context, address string, id ID) error {
	f, w := m.Fetch(ctx, address, id.Group, []int64{id.Part}, 0), m.Create(id, 1)
	defer f.Close()
	defer w.Abort()
	for {
		frame, err := f.Next()
		if errors.Is(err, io.EOF) {
			return w.Commit()
		} else if err == nil {
			err = w.Append(0, frame)
		}
		if err != nil {
			return err
		}
	}
}

// serveSource runs at the origin, and returns the address that the requester should fetch from.
func (m *Manager) serveSource(r sourceRequest) (string, error) {
	s := &m.shares
	s.mu.Lock()
	defer s.mu.Unlock()
	source, earlier := m.Address(), s.requesters[r.Block]
	// A node that asks a second time is sent to the origin. A new place in the tree could make
	// it fetch from its own descendant.
	if m.Has(r.Block) && !slices.Contains(earlier, r.Asker) {
		if s.requesters[r.Block] = append(earlier, r.Asker); len(earlier) >= fanOut {
			source = earlier[len(earlier)/fanOut-1]
		}
	}
	return source, nil
}

// Forget stops the origin from naming a lost node as a source. A deleted pod's address does
// not refuse connections, so a node that was sent there would wait for the time-out.
func (m *Manager) Forget(address string) {
	m.shares.mu.Lock()
	defer m.shares.mu.Unlock()
	for id, requesters := range m.shares.requesters {
		m.shares.requesters[id] = slices.DeleteFunc(requesters, func(requester string) bool { return requester == address })
	}
}

// RemoveGroup drops all blocks of a group, and forgets which nodes have asked for them.
func (m *Manager) RemoveGroup(group Group) {
	if m.Store.RemoveGroup(group); group.Kind == Broadcast {
		m.shares.mu.Lock()
		defer m.shares.mu.Unlock()
		maps.DeleteFunc(m.shares.requesters, func(id ID, _ []string) bool { return id.Group == group })
	}
}

func (s *shares) begin(id ID) (done <-chan struct{}, first bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if first = s.fetching[id] == nil; first {
		s.fetching[id] = make(chan struct{})
	}
	return s.fetching[id], first
}

func (s *shares) end(id ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.fetching[id])
	delete(s.fetching, id)
}

// await holds a child's request back while this node is still fetching the block.
func (s *shares) await(id ID) {
	s.mu.Lock()
	done := s.fetching[id]
	s.mu.Unlock()
	if done != nil {
		<-done
	}
}
