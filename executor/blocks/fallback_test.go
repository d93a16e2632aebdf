package blocks

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"
)

// oneFile is a fallback storage that has room for one file, and counts the requests for it.
type oneFile struct {
	data     []byte
	requests atomic.Int64
}

func (s *oneFile) Write(_ context.Context, _ string, fill func(io.Writer) error) error {
	var file bytes.Buffer
	err := fill(&file)
	s.data = file.Bytes()
	return err
}

func (s *oneFile) Open(context.Context, string) (int64, RangeReader, error) {
	if s.requests.Add(1); s.data == nil {
		return 0, nil, fs.ErrNotExist
	}
	return int64(len(s.data)), func(_ context.Context, offset, length int64) (io.ReadCloser, error) {
		s.requests.Add(1)
		return io.NopCloser(io.NewSectionReader(bytes.NewReader(s.data), offset, length)), nil
	}, nil
}

func (s *oneFile) RemoveAll(context.Context, string) error {
	s.data = nil
	return nil
}

// moveThree moves the blocks 7, 3 and 5, and returns their frames by part.
func moveThree(t *testing.T, m *Manager, storage *oneFile, longest int) (address string, frames map[int64][3][][]byte) {
	frames = map[int64][3][][]byte{}
	for _, part := range []int64{7, 3, 5} {
		frames[part] = fill(t, m.Store, part, longest)
	}
	m.UseFallback(storage)
	address, n, err := m.MoveToFallback(t.Context(), Move{From: m.Address(), Group: testGroup, Parts: []int64{7, 3, 5}, Segments: 3, File: "0"})
	if ok(t, err); n != 3 {
		t.Fatalf("%d blocks were moved", n)
	}
	m.RemoveGroup(testGroup)
	return address, frames
}

func readMoved(t *testing.T, m *Manager, address string, want map[int64][3][][]byte, segment int, parts ...int64) error {
	t.Helper()
	f := m.Fetch(t.Context(), address, testGroup, parts, segment)
	defer f.Close()
	for _, part := range parts {
		frames, err := drain(f.Next)
		if err != nil {
			return err
		} else if !reflect.DeepEqual(frames, want[part][segment]) {
			t.Fatalf("segment %d of block %d came back with other frames", segment, part)
		}
	}
	return nil
}

func TestAReducerReadsAllMovedBlocksWithOneRequest(t *testing.T) {
	m, storage := newNode(t, 0), &oneFile{}
	address, frames := moveThree(t, m, storage, 2*FrameSize)
	for segment := range 3 {
		ok(t, readMoved(t, m, address, frames, segment, 7, 3, 5))
	}
	if n := storage.requests.Load(); n != 4 {
		t.Errorf("%d requests; want two for the index, and one for each segment that is not empty", n)
	}
	for _, parts := range [][]int64{{7, 3, 5}, {3}, {7, 5}, {5, 7}} {
		ok(t, readMoved(t, m, address, frames, 1, parts...))
		sizes, want := make([]int64, 3), make([]int64, 3)
		ok(t, m.AddSizes(t.Context(), address, testGroup, parts, sizes))
		for _, part := range parts {
			for segment := range want {
				want[segment] += int64(len(slices.Concat(frames[part][segment]...)))
			}
		}
		if !slices.Equal(sizes, want) {
			t.Errorf("blocks %v have the sizes %v, want %v", parts, sizes, want)
		}
	}
	if readMoved(t, m, address, frames, 2, 4) == nil {
		t.Error("read a block that was never moved")
	}
	if ok(t, m.RemoveFromFallback(t.Context(), testGroup)); readMoved(t, m, address, frames, 0, 7) == nil {
		t.Error("read a file that was removed")
	}
}

func TestAnyDamageToAMovedFileIsAnError(t *testing.T) {
	m, storage := newNode(t, 1<<20), &oneFile{}
	address, frames := moveThree(t, m, storage, 4)
	whole := storage.data
	emptySection := len(whole) - bundleFooterSize - 3*(partSize+sectionEntrySize+frameHeaderSize) // never read
	for i := range whole {
		flipped := slices.Clone(whole)
		flipped[i] ^= 1
		for _, storage.data = range [][]byte{flipped, whole[:i]} {
			m.RemoveGroup(testGroup)
			noticed := readMoved(t, m, address, frames, 0, 7, 3, 5) != nil || readMoved(t, m, address, frames, 1, 7, 3, 5) != nil
			if !noticed && (len(storage.data) == i || i < emptySection || i >= emptySection+3*frameHeaderSize) {
				t.Fatalf("damage at byte %d of %d went unnoticed", i, len(storage.data))
			}
		}
	}
}

func TestAMovedFileStoredByVersion1IsRead(t *testing.T) {
	m, storage := newNode(t, 1<<20), &oneFile{}
	address, frames := moveThree(t, m, storage, 4)
	var err error
	storage.data, err = os.ReadFile("../../test/compat/testdata/stored/fallback-1")
	ok(t, err)
	for segment := range 3 {
		ok(t, readMoved(t, m, address, frames, segment, 7, 3, 5))
	}
}
