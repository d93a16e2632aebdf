package blocks

import (
	"errors"
	"fmt"
	"io"
	"testing"
)

type failingFrames struct{ err error }

func (f failingFrames) Next() ([]byte, error) { return nil, f.err }
func (failingFrames) Close()                  {}

func TestAFailureThatWrapsEOFIsNotTheEndOfTheFrames(t *testing.T) {
	holder, id := newNode(t, 0), ID{Group: Group{Cache, 1}}
	frames := failingFrames{fmt.Errorf("marshaling: %w", io.EOF)}
	if err := holder.Create(id, 1).AppendAll(0, frames); !errors.Is(err, frames.err) {
		t.Errorf("writing gave %v", err)
	}
	holder.Provide(func(ID) Frames { return frames })
	if data, err := newNode(t, 0).Get(t.Context(), holder.Address(), id, 0); err == nil {
		t.Errorf("fetching gave %q and no error", data)
	}
}
