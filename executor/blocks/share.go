package blocks

import (
	"context"
	"errors"
	"sync"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/rpcenv"
)

// shares is a node's state of the blocks that every executor needs. The origin of such a block
// gives each node that asks a place in a tree (tree.go). A node copies the block from its parent
// (transfer.go), and relays each frame to its children as soon as the frame has arrived (relay.go).
type shares struct {
	mu     sync.Mutex
	groups map[Group]map[int64]*share
}

// share is the state of one block: a tree at the origin, and the latest transfer at other nodes.
type share struct {
	tree     tree
	transfer *transfer
}

// Share copies a block from origin to this node, unless it is here already. The block must
// have a single segment.
func (m *Manager) Share(ctx context.Context, origin string, id ID) error {
	for ctx.Err() == nil {
		t, isNew := m.beginTransfer(id)
		if t == nil {
			return nil
		} else if isNew {
			err := m.receive(ctx, origin, t)
			if !t.hasFailed() {
				err = markUnreachable(err)
			}
			return err
		}
		select {
		case <-t.ended:
			if m.Has(id) {
				spendUntil(ctx, m.timeUntil(t.lastArrival()))
				return nil
			}
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// beginTransfer returns the transfer that brings or has brought a block, and starts one if
// needed. It returns nil for a block that was stored here in another way.
func (m *Manager) beginTransfer(id ID) (_ *transfer, isNew bool) {
	s := &m.shares
	s.mu.Lock()
	defer s.mu.Unlock()
	var latest *transfer
	if known := s.groups[id.Group][id.Part]; known != nil {
		latest = known.transfer
	}
	if latest != nil && !latest.hasEnded() || m.Has(id) {
		return latest, false
	}
	t := newTransfer(m.createKeeping(id))
	s.of(id).transfer = t
	return t, true
}

// receive runs a new transfer. If ctx ends midway, the transfer goes on in the background, since
// this node's children and its other tasks are waiting for the same frames.
func (m *Manager) receive(ctx context.Context, origin string, t *transfer) error {
	var joined joinReply
	err := withRetries(ctx, func() (progressed bool, err error) {
		joined, err = rpcenv.Call[joinReply](ctx, m.env, origin, joinService, joinRequest{t.id, m.Address()})
		return false, err
	})
	switch {
	case err != nil:
		return t.end(err)
	case joined.IsWhole:
		for _, frame := range joined.Frames {
			err = errors.Join(err, t.add(frame, m.clockOf(ctx)))
		}
		return t.end(err)
	}
	t.setPlace(joined.Place)
	if err = m.copyFromFirst(ctx, joined.Ancestors, origin, t); err != nil && ctx.Err() != nil {
		go func() { _ = t.end(m.copyFromFirst(context.Background(), joined.Ancestors, origin, t)) }() // after a failure, the next Share starts again
		return err
	}
	return t.end(err)
}

// copyFromFirst completes a transfer from the nearest ancestor that works, or else from the origin.
// Each source carries on at the frame where the source before it failed.
func (m *Manager) copyFromFirst(ctx context.Context, ancestors []string, origin string, t *transfer) error {
	for _, ancestor := range ancestors {
		if err := m.copyFrom(ctx, ancestor, t); err == nil || ctx.Err() != nil || t.hasFailed() {
			return err
		}
	}
	return withRetries(ctx, func() (progressed bool, err error) {
		before := t.count()
		if err = m.copyFrom(ctx, origin, t); t.hasFailed() {
			return false, nil // no retry helps, and transfer.end returns the cause
		}
		return t.count() > before, err
	})
}

// withRetries repeats a request whose connection has dropped. Progress resets the count of retries.
func withRetries(ctx context.Context, request func() (progressed bool, _ error)) error {
	for try := 0; ; try++ {
		progressed, err := request()
		if progressed {
			try = 0
		}
		if err == nil || try == retries || !isRetryable(ctx, err) {
			return err
		}
		if err := actors.Sleep(ctx, retryWait<<try); err != nil {
			return err
		}
	}
}

// RemoveGroup drops all blocks of a group, also those that Share is still copying.
func (m *Manager) RemoveGroup(group Group) {
	m.Store.RemoveGroup(group)
	m.fallback.forget(group)
	s := &m.shares
	s.mu.Lock()
	parts := s.groups[group]
	delete(s.groups, group)
	s.mu.Unlock()
	for part, removed := range parts {
		if removed.transfer != nil {
			removed.transfer.cancel()
			m.Remove(ID{group, part}) // the transfer may have ended just now
		}
	}
}

// of returns the state of a block, which it adds if needed. The caller holds the lock.
func (s *shares) of(id ID) *share {
	if s.groups == nil {
		s.groups = map[Group]map[int64]*share{}
	}
	if s.groups[id.Group] == nil {
		s.groups[id.Group] = map[int64]*share{}
	}
	if s.groups[id.Group][id.Part] == nil {
		s.groups[id.Group][id.Part] = &share{}
	}
	return s.groups[id.Group][id.Part]
}

// transferOf returns nil unless this node has copied the block, or is copying it.
func (s *shares) transferOf(id ID) *transfer {
	s.mu.Lock()
	defer s.mu.Unlock()
	if known := s.groups[id.Group][id.Part]; known != nil {
		return known.transfer
	}
	return nil
}
