package blocks

import (
	"cmp"
	"fmt"
	"sync"
	"time"
)

// transfer is a shared block on its way to this node. Its frames can be read while it grows.
type transfer struct {
	id ID
	// ended is closed when the block is in the store, or the transfer has failed.
	ended chan struct{}

	mu sync.Mutex
	// writer is nil once the transfer has ended.
	writer *Writer
	frames int
	// place is this node's place in the tree, or -1 until the origin has said.
	place int
	// failure is an error of this node, which no other source would mend.
	failure error
	// grown is closed at the next frame, or at the end. It is nil unless a child is waiting.
	grown chan struct{}
	// arrivals has the virtual time at which each frame arrives. It is empty outside a simulation.
	arrivals []time.Time
}

func newTransfer(w *Writer) *transfer {
	return &transfer{id: w.id, ended: make(chan struct{}), writer: w, place: -1}
}

func (t *transfer) setPlace(place int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.place = place
}

// add appends a frame, which must not change afterwards. The arrival is zero outside a simulation.
func (t *transfer) add(frame []byte, arrival time.Time) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.failure == nil {
		t.failure = t.writer.Append(0, frame)
	}
	if t.failure != nil {
		return t.failure
	}
	if t.frames++; !arrival.IsZero() {
		t.arrivals = append(t.arrivals, arrival)
	}
	t.wakeChildren()
	return nil
}

// end stores the block, unless err or a failure of this node is set. It returns the error, if any.
func (t *transfer) end(err error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err = cmp.Or(t.failure, err); err == nil {
		err = t.writer.Commit()
	}
	t.writer.Abort()
	t.writer = nil
	t.wakeChildren()
	close(t.ended)
	return err
}

// cancel keeps the transfer from storing its block.
func (t *transfer) cancel() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.failure = fmt.Errorf("block %s has been removed", t.id)
}

func (t *transfer) wakeChildren() {
	if t.grown != nil {
		close(t.grown)
		t.grown = nil
	}
}

// frame returns frame i for the child at a place. If that frame has not arrived, it returns a channel
// to wait on. It returns neither once the transfer has ended.
func (t *transfer) frame(i, childPlace int) (frame []byte, grown <-chan struct{}, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.writer == nil:
		return nil, nil, nil
	case i < t.frames:
		frame, err = t.writer.frame(i)
		return frame, nil, err
	case t.place >= childPlace: // this node has taken over the address of the child's lost ancestor
		return nil, nil, fmt.Errorf("block %s is not there, and may be on its way from the node that asks", t.id)
	case t.grown == nil:
		t.grown = make(chan struct{})
	}
	return nil, t.grown, nil
}

func (t *transfer) count() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.frames
}

func (t *transfer) hasFailed() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.failure != nil
}

func (t *transfer) hasEnded() bool {
	select {
	case <-t.ended:
		return true
	default:
		return false
	}
}

// arrival returns the virtual time at which frame i arrives, or zero.
func (t *transfer) arrival(i int) time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	if i < 0 || i >= len(t.arrivals) {
		return time.Time{}
	}
	return t.arrivals[i]
}

func (t *transfer) lastArrival() time.Time { return t.arrival(t.count() - 1) }
