package blocks

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"
)

// fileOf returns the file of a block, or the file that a block in memory would have.
func fileOf(t *testing.T, s *Store, id ID) []byte {
	b := s.lookup(id)
	if b.path == "" {
		return append(b.data[:b.size:b.size], b.footer(id)...)
	}
	file, err := os.ReadFile(b.path)
	ok(t, err)
	return file
}

func readBlockFile(file []byte, id ID, segment int) ([][]byte, error) {
	r, err := openSegment(bytes.NewReader(file), int64(len(file)), id, segment)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return drain(r.Next)
}

func TestABlocksFileIsReadWithoutItsStore(t *testing.T) {
	for _, memory := range []int64{0, 1 << 20} {
		s, id := newNode(t, memory).Store, ID{testGroup, 4}
		written := fill(t, s, id.Part, 100)
		file := fileOf(t, s, id)
		for segment, want := range written {
			if got, err := readBlockFile(file, id, segment); err != nil || !slices.EqualFunc(got, want, bytes.Equal) {
				t.Errorf("memory %d, segment %d: %d frames, %v", memory, segment, len(got), err)
			}
		}
		if _, err := readBlockFile(file, ID{testGroup, 5}, 0); err == nil {
			t.Error("the file passed for another block")
		}
	}
}

func TestDamageToABlocksFileIsAnErrorInSomeSegmentAndOtherDataInNone(t *testing.T) {
	s, id := newNode(t, 0).Store, ID{testGroup, 0}
	written := fill(t, s, 0, 8)
	whole := fileOf(t, s, id)
	for i := range whole {
		flipped := bytes.Clone(whole)
		flipped[i] ^= 1
		for _, file := range [][]byte{whole[:i], whole[i+1:], flipped} {
			noticed := false
			for segment, want := range written {
				got, err := readBlockFile(file, id, segment)
				if noticed = noticed || err != nil; err == nil && !slices.EqualFunc(got, want, bytes.Equal) {
					t.Fatalf("damage at %d: segment %d read as %v", i, segment, got)
				}
			}
			// The offset of an empty segment's extents is the only field that nothing depends on.
			if unused := len(whole) - footerSize - entrySize; !noticed && i != unused {
				t.Fatalf("damage at %d went unnoticed", i)
			}
		}
	}
}

func TestAMapOutputStoredByVersion1IsRead(t *testing.T) {
	file, err := os.ReadFile("../../test/compat/testdata/stored/map-output-1")
	ok(t, err)
	id := ID{Group{Shuffle, 3}, 7}
	for segment, want := range []string{"ash elm", "", "oak"} {
		if got, err := readBlockFile(file, id, segment); err != nil || string(bytes.Join(got, []byte(" "))) != want {
			t.Errorf("segment %d: %q, %v", segment, got, err)
		}
	}
	footer := file[len(file)-footerSize:]
	order.PutUint32(footer[12:], 2)
	order.PutUint32(footer[16:], footerSum(id, footer[:16]))
	if _, err := readBlockFile(file, id, 0); err == nil || !strings.Contains(err.Error(), "has version 2") {
		t.Errorf("a later version gave %v", err)
	}
}
