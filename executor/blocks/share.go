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

// shares spreads blocks that every executor needs. The origin arranges those who
// ask in a tree, in order of asking, and each fetches from its parent. So the
// origin sends a block twice, however large the cluster.
type shares struct {
	mu sync.Mutex
	// askers holds, at the origin, the addresses that have asked for each block.
	askers map[ID][]string
	// arriving holds the blocks being fetched. Each channel closes when that is over.
	arriving map[ID]chan struct{}
}

type sourceRequest struct {
	Block ID
	Asker string
}

// Share makes sure that this node has a block of one segment that origin has.
func (m *Manager) Share(ctx context.Context, origin string, id ID) error {
	for !m.Has(id) {
		done, first := m.shares.begin(id)
		if first {
			defer m.shares.end(id)
			return m.bringIn(ctx, origin, id)
		}
		select {
		case <-done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (m *Manager) bringIn(ctx context.Context, origin string, id ID) error {
	if m.Has(id) { // since the caller looked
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

func (m *Manager) serveSource(r sourceRequest) (string, error) {
	s := &m.shares
	s.mu.Lock()
	defer s.mu.Unlock()
	source, earlier := m.Address(), s.askers[r.Block]
	// One that asks again may be its parent's ancestor, so it gets the origin.
	if m.Has(r.Block) && !slices.Contains(earlier, r.Asker) {
		if s.askers[r.Block] = append(earlier, r.Asker); len(earlier) >= fanOut {
			source = earlier[len(earlier)/fanOut-1]
		}
	}
	return source, nil
}

// Forget keeps an origin from naming a node that is gone as a source. A pod's address
// goes with it, so whoever asked there would get no refusal, and wait.
func (m *Manager) Forget(address string) {
	m.shares.mu.Lock()
	defer m.shares.mu.Unlock()
	for id, askers := range m.shares.askers {
		m.shares.askers[id] = slices.DeleteFunc(askers, func(asker string) bool { return asker == address })
	}
}

// RemoveGroup also forgets who has asked for the blocks.
func (m *Manager) RemoveGroup(group Group) {
	if m.Store.RemoveGroup(group); group.Kind == Broadcast {
		m.shares.mu.Lock()
		defer m.shares.mu.Unlock()
		maps.DeleteFunc(m.shares.askers, func(id ID, _ []string) bool { return id.Group == group })
	}
}

func (s *shares) begin(id ID) (done <-chan struct{}, first bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if first = s.arriving[id] == nil; first {
		s.arriving[id] = make(chan struct{})
	}
	return s.arriving[id], first
}

func (s *shares) end(id ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.arriving[id])
	delete(s.arriving, id)
}

// await holds a child's request back while this node is still fetching the block.
func (s *shares) await(id ID) {
	s.mu.Lock()
	done := s.arriving[id]
	s.mu.Unlock()
	if done != nil {
		<-done
	}
}
