package blocks

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/vonk/vonk/executor/scratch"
	"github.com/vonk/vonk/rpcenv"
)

var testGroup = Group{Shuffle, 1}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newNode(t *testing.T, memory int64) *Manager {
	env, err := rpcenv.New(rpcenv.Config{Bind: ":0", Secret: "a secret for tests only"})
	ok(t, err)
	m := NewManager(env, Config{Dir: scratch.NewPath(t.TempDir()), Memory: memory})
	t.Cleanup(func() {
		env.Kill(io.EOF)
		ok(t, m.Close())
	})
	return m
}

// fill writes a block of three segments, the last one empty, and returns the
// frames of each.
func fill(t *testing.T, s *Store, part int64, longest int) (frames [3][][]byte) {
	random := rand.NewChaCha8([32]byte{byte(part)})
	w := s.Create(ID{testGroup, part}, 3)
	for i := range 10 {
		frame := make([]byte, 1+int(random.Uint64()%uint64(longest)))
		_, _ = random.Read(frame)
		frames[i%2] = append(frames[i%2], frame)
		ok(t, w.Append(i%2, frame))
	}
	ok(t, w.Commit())
	return frames
}

func drain(next func() ([]byte, error)) (frames [][]byte, _ error) {
	for {
		frame, err := next()
		if errors.Is(err, io.EOF) {
			return frames, nil
		} else if err != nil {
			return nil, err
		}
		frames = append(frames, frame)
	}
}

func TestFramesComeBackInOrderFromMemoryFilesAndPeers(t *testing.T) {
	holder, peer := newNode(t, 1<<20), newNode(t, 0)
	written := [][3][][]byte{fill(t, holder.Store, 0, 10), fill(t, holder.Store, 1, 600_000), fill(t, holder.Store, 2, 1000)}
	for _, reader := range []*Manager{holder, peer} {
		for segment := range 3 {
			f := reader.Fetch(t.Context(), holder.Address(), testGroup, []int64{0, 1, 2, 99}, segment)
			for part := range 3 {
				if got, err := drain(f.Next); err != nil || !slices.EqualFunc(got, written[part][segment], bytes.Equal) {
					t.Fatalf("part %d, segment %d: %d frames, %v", part, segment, len(got), err)
				}
			}
			if _, err := f.Next(); err == nil || !strings.Contains(err.Error(), "shuffle-1-99 is not there") {
				t.Fatalf("the missing block gave %v", err)
			}
			f.Close()
		}
	}
}

func TestDamageToAnyByteOfAFileIsAnErrorNeverOtherData(t *testing.T) {
	s := newNode(t, 0).Store
	written := fill(t, s, 0, 8)
	path := s.lookup(ID{testGroup, 0}).path
	whole, err := os.ReadFile(path)
	ok(t, err)
	damaged := map[string][]byte{"zeroed": make([]byte, len(whole))}
	for i := range whole {
		damaged[fmt.Sprint("cut at ", i)] = whole[:i]
		flipped := bytes.Clone(whole)
		flipped[i] ^= 1
		damaged[fmt.Sprint("flipped at ", i)] = flipped
	}
	for how, data := range damaged {
		ok(t, os.WriteFile(path, data, 0o600))
		for segment, want := range written {
			r, err := s.Open(ID{testGroup, 0}, segment)
			if err != nil {
				continue
			}
			if got, err := drain(r.Next); err == nil && !slices.EqualFunc(got, want, bytes.Equal) {
				t.Fatalf("%s: segment %d read as %v", how, segment, got)
			}
			r.Close()
		}
	}
}

// brokenAfter is a stream that ends early, as a dropped connection does.
type brokenAfter struct {
	rpcenv.Stream
	chunks int
}

func (b *brokenAfter) Next() ([]byte, error) {
	if b.chunks--; b.chunks < 0 {
		return nil, io.EOF
	}
	return b.Stream.Next()
}

func TestABrokenFetchResumesWithoutAGapOrARepeat(t *testing.T) {
	holder, peer := newNode(t, 0), newNode(t, 0)
	written := fill(t, holder.Store, 0, 200_000)
	holder.env.Serve(serviceName, func(request []byte) (rpcenv.Stream, error) {
		stream, err := holder.serve(request)
		return &brokenAfter{stream, 2}, err
	})
	got, err := peer.Get(t.Context(), holder.Address(), ID{testGroup, 0}, 1)
	if err != nil || !bytes.Equal(got, bytes.Join(written[1], nil)) {
		t.Fatalf("got %d bytes, %v", len(got), err)
	}
}

func TestRemovedAndAbortedBlocksLeaveNoFile(t *testing.T) {
	s := newNode(t, 0).Store
	fill(t, s, 0, 10)
	w := s.Create(ID{testGroup, 1}, 1)
	ok(t, w.Append(0, make([]byte, 2*smallBlock)))
	w.Abort()
	s.RemoveGroup(testGroup)
	if left, _ := filepath.Glob(filepath.Join(s.config.Dir, "*")); len(left) > 0 {
		t.Fatalf("left: %v", left)
	}
	ok(t, s.Close())
	if err := s.Put(ID{testGroup, 2}, make([]byte, 2*smallBlock)); !errors.Is(err, errClosed) {
		t.Fatalf("after Close: %v", err)
	}
}

func TestAFullDiskIsNamed(t *testing.T) {
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Skip("this system has no /dev/full")
	}
	defer full.Close()
	w := newNode(t, 0).Create(ID{testGroup, 0}, 1)
	w.file = full
	if err := w.Append(0, make([]byte, FrameSize)); err == nil || !strings.Contains(err.Error(), "the scratch disk is full") {
		t.Fatalf("got %v", err)
	}
}
