package blocks

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/rpcenv"
)

var sharedBlock = ID{Group: Group{Broadcast, 1}}

const sharedFrames = 12

// source is the origin of sharedBlock. It counts the frames that it relays.
type source struct {
	*Manager
	data []byte
	sent atomic.Int64
	// Frames from holdFrom on are held back until release is called.
	holdFrom int
	released chan struct{}
	release  func()
}

func newSource(t *testing.T, holdFrom int) *source {
	s := &source{Manager: newNode(t, 0), data: make([]byte, sharedFrames*FrameSize-5), holdFrom: holdFrom, released: make(chan struct{})}
	s.release = sync.OnceFunc(func() { close(s.released) })
	t.Cleanup(s.release)
	_, _ = rand.NewChaCha8([32]byte{}).Read(s.data)
	ok(t, s.Put(sharedBlock, s.data))
	s.env.Serve(relayService, func(request []byte) (rpcenv.Stream, error) {
		stream, err := s.serveRelay(request)
		return heldRelay{stream.(*relay), s}, err
	})
	return s
}

type heldRelay struct {
	*relay
	source *source
}

func (h heldRelay) Next() ([]byte, error) {
	if h.announced != nil {
		h.source.sent.Add(1)
	} else if h.request.Next >= h.source.holdFrom {
		select {
		case <-h.source.released:
		case <-time.After(keepAlive):
			return relayHeader(waitingMark, 0), nil
		}
	}
	return h.relay.Next()
}

// start has a node ask for the block, and waits until the node has all the frames that are not held back.
func (s *source) start(ctx context.Context, node *Manager) <-chan error {
	ended := make(chan error, 1)
	go func() { ended <- node.Share(ctx, s.Address(), sharedBlock) }()
	for {
		if t := node.shares.transferOf(sharedBlock); t != nil && (t.count() >= s.holdFrom || t.hasEnded()) {
			return ended
		}
		time.Sleep(time.Millisecond)
	}
}

func (s *source) wantCopy(t *testing.T, node *Manager, err error) {
	t.Helper()
	if got, readErr := node.ReadAll(sharedBlock); err != nil || readErr != nil || !bytes.Equal(got, s.data) {
		t.Errorf("got %d bytes, %v, %v", len(got), err, readErr)
	}
}

func (s *source) wantSent(t *testing.T, frames int) {
	t.Helper()
	if sent := s.sent.Load(); sent != int64(frames) {
		t.Errorf("the origin sent %d frames, not %d", sent, frames)
	}
}

func TestASharedBlockLeavesItsOriginOnlyOnce(t *testing.T) {
	origin := newSource(t, sharedFrames+1)
	share := func(node *Manager) { origin.wantCopy(t, node, node.Share(t.Context(), origin.Address(), sharedBlock)) }
	var nodes []*Manager
	var tasks sync.WaitGroup
	for i := range 9 {
		node := newNode(t, 0)
		if i%3 == 0 {
			node.config.Dir = ""
		}
		nodes = append(nodes, node)
		tasks.Go(func() { share(node) })
		tasks.Go(func() { share(node) })
	}
	tasks.Wait()
	origin.wantSent(t, sharedFrames)

	for _, node := range nodes {
		node.env.Kill(io.EOF)
	}
	share(newNode(t, 0))
	origin.wantSent(t, 2*sharedFrames)
}

func TestFramesReachAGrandchildBeforeItsAncestorsHaveTheBlock(t *testing.T) {
	for _, holdFrom := range []int{2, 7} { // before and after a node's frames go to a file
		origin := newSource(t, holdFrom)
		var nodes []*Manager
		var ended []<-chan error
		for range 4 {
			node := newNode(t, 0)
			nodes, ended = append(nodes, node), append(ended, origin.start(t.Context(), node))
		}
		if nodes[0].Has(sharedBlock) || nodes[3].shares.transferOf(sharedBlock).count() != holdFrom {
			t.Fatal("the frames were not relayed while the rest was held back")
		}
		origin.release()
		for i, node := range nodes {
			origin.wantCopy(t, node, <-ended[i])
		}
		origin.wantSent(t, sharedFrames)
	}
}

func TestOnlyTheChildOfAFailedNodeChangesItsSourceAndNoFrameComesTwice(t *testing.T) {
	const holdFrom = 7
	for how, fail := range map[string]func(*Manager){
		"dies":           func(m *Manager) { m.env.Kill(io.EOF) },
		"stalls":         func(m *Manager) { t.Cleanup(m.env.Isolate()) },
		"loses the disk": func(m *Manager) { m.shares.transferOf(sharedBlock).cancel() },
	} {
		origin, parent, grandchild := newSource(t, holdFrom), newNode(t, 0), newNode(t, 0)
		env, err := rpcenv.New(rpcenv.Config{Bind: ":0", Secret: "a secret for tests only", Timeout: 2 * time.Second})
		ok(t, err)
		defer env.Kill(io.EOF)
		child := NewManager(env, Config{})
		origin.start(t.Context(), parent)
		childEnded := origin.start(t.Context(), child)
		_, err = origin.serveJoin(joinRequest{sharedBlock, "the child's sibling"})
		ok(t, err)
		grandchildEnded := origin.start(t.Context(), grandchild)

		var resumedAt atomic.Int64
		origin.env.Serve(relayService, func(request []byte) (rpcenv.Stream, error) {
			r, _ := codec.Unmarshal[relayRequest](request)
			if r.Place > 1 {
				t.Errorf("when the parent %s, the grandchild turns to the origin", how)
			} else if r.Place == 1 {
				resumedAt.Store(int64(r.Next))
			}
			return origin.serveRelay(request)
		})
		fail(parent)
		origin.release()
		origin.wantCopy(t, child, <-childEnded)
		origin.wantCopy(t, grandchild, <-grandchildEnded)
		if resumedAt.Load() < holdFrom {
			t.Errorf("when the parent %s, the child resumes at frame %d", how, resumedAt.Load())
		}
	}
}

func TestATransferOutlivesTheTaskThatStartedIt(t *testing.T) {
	origin, parent, child := newSource(t, 7), newNode(t, 0), newNode(t, 0)
	task, kill := context.WithCancel(t.Context())
	killed, childEnded := origin.start(task, parent), origin.start(t.Context(), child)
	kill()
	if err := <-killed; !errors.Is(err, context.Canceled) {
		t.Fatalf("the killed task got %v", err)
	}
	origin.env.Serve(joinService, func([]byte) (rpcenv.Stream, error) { return nil, errors.New("a transfer has started again") })
	origin.release()
	origin.wantCopy(t, child, <-childEnded)
	origin.wantCopy(t, parent, parent.Share(t.Context(), origin.Address(), sharedBlock))
}

func TestABlockThatIsRemovedOnItsWayLeavesNothing(t *testing.T) {
	origin, node := newSource(t, 7), newNode(t, 0)
	ended := origin.start(t.Context(), node)
	node.RemoveGroup(sharedBlock.Group)
	origin.release()
	err := <-ended
	if left, _ := filepath.Glob(filepath.Join(node.config.Dir, "broadcast*")); err == nil || node.Has(sharedBlock) || len(left)+len(node.shares.groups) > 0 {
		t.Fatalf("got %v, and the files %v", err, left)
	}
}

func TestAWaitingNodeKeepsItsChildrenAndRefusesItsAncestors(t *testing.T) {
	node := newNode(t, 0)
	waiting, _ := node.beginTransfer(sharedBlock)
	waiting.setPlace(3)
	for place, isServed := range map[int]bool{7: true, 3: false, 1: false} {
		r := &relay{manager: node, request: relayRequest{Block: sharedBlock, Place: place}, transfer: waiting}
		if chunk, err := r.Next(); (err == nil) != isServed || isServed && !bytes.Equal(chunk, relayHeader(waitingMark, 0)) {
			t.Errorf("place %d got %v, %v", place, chunk, err)
		}
	}
}

func TestTheOriginSendsSmallBlocksItselfUpToItsLimit(t *testing.T) {
	origin := newNode(t, 1<<20)
	origin.config.MaxDirect = 3000
	for size, want := range map[int]int{100: 50, 900: 3, 3000: 1} {
		id, direct := ID{Group: Group{Call, int64(size)}}, 0
		ok(t, origin.Put(id, make([]byte, size)))
		for asker := range 50 {
			reply, err := origin.serveJoin(joinRequest{id, fmt.Sprint(asker)})
			if ok(t, err); len(reply.Ancestors) == 0 {
				direct++
			}
		}
		if direct != want {
			t.Errorf("the origin sends %d bytes to %d nodes, not %d", size, direct, want)
		}
	}
}

func TestTheTreeHasChainsForLargeBlocksAndFillsThePlacesOfLostNodes(t *testing.T) {
	var nodes tree
	for i := range 10 {
		nodes.join(fmt.Sprint(i))
	}
	want := func(place int, size int64, ancestors ...string) {
		t.Helper()
		if got := nodes.ancestors(place, size); !slices.Equal(got, ancestors) {
			t.Errorf("place %d of a block of %d bytes has the ancestors %q", place, size, got)
		}
	}
	want(0, 1)
	want(9, 1, "4", "1", "0")
	want(7, 3*bytesPerLink, "6", "2", "1")
	want(9, 1<<30, "8", "7", "6")
	nodes.leave("4")
	nodes.leave("1")
	want(9, 1, "0")
	if again, fresh := nodes.join("9"), nodes.join("new"); again != 9 || fresh != 1 {
		t.Errorf("got the places %d and %d", again, fresh)
	}
	want(9, 1, "new", "0")
}

func TestDamageToKeptFramesIsNoticedAndSparesTheirOwner(t *testing.T) {
	s, frames := newStore(Config{}), [][]byte{[]byte("one"), []byte("two")}
	ok(t, s.PutFrames(sharedBlock, frames))
	if got, err := s.ReadAll(sharedBlock); err != nil || string(got) != "onetwo" {
		t.Fatalf("got %q, %v", got, err)
	}
	ok(t, s.Corrupt(Broadcast))
	if _, err := s.ReadAll(sharedBlock); !errors.Is(err, errChecksum) || string(frames[0]) != "one" {
		t.Fatalf("got %v, and the frames are %q", err, frames)
	}
}
