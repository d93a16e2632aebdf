package blocks

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
)

func TestALargeFrameIsSentInPiecesAndNeverWholeIfDamaged(t *testing.T) {
	holder, reader, id := newNode(t, 0), newNode(t, 0), ID{testGroup, 0}
	frames := [][]byte{noise(10), noise(5*smallBlock + 1), noise(smallBlock + 1), noise(20)}
	w := holder.Create(id, 2)
	for _, frame := range frames {
		ok(t, w.Append(0, frame))
	}
	ok(t, errors.Join(w.Append(1, frames[1]), w.Commit()))

	sending := &response{store: holder.Store, request: request{Group: testGroup, Parts: []int64{0}}}
	defer sending.Close()
	for chunk, err := sending.Next(); !errors.Is(err, io.EOF); chunk, err = sending.Next() {
		if ok(t, err); len(chunk) > 2*FrameSize {
			t.Fatalf("a chunk has %d bytes", len(chunk))
		}
	}
	fetch := reader.Fetch(t.Context(), holder.Address(), testGroup, []int64{0}, 0)
	defer fetch.Close()
	for i, want := range frames {
		if frame, err := fetch.Next(); err != nil || !bytes.Equal(frame, want) {
			t.Fatalf("frame %d has %d bytes: %v", i, len(frame), err)
		}
	}

	ok(t, holder.Corrupt(Shuffle))
	damaged := reader.Fetch(t.Context(), holder.Address(), testGroup, []int64{0}, 1)
	defer damaged.Close()
	if frame, err := damaged.Next(); err == nil || !strings.Contains(err.Error(), "checksum") {
		t.Fatalf("got %d bytes: %v", len(frame), err)
	}
}
