package blocks

import (
	"bytes"
	"io"
	"sync"
	"testing"
)

func TestAFetchFromAPeerThatIsJustClosingEndsWithAllOrAnError(t *testing.T) {
	peer := newNode(t, 0)
	for round := range 20 {
		holder := newNode(t, 0)
		want := bytes.Join(fill(t, holder.Store, 0, 100_000)[1], nil)
		fetch := func() error {
			got, err := peer.Get(t.Context(), holder.Address(), ID{testGroup, 0}, 1)
			if err == nil && !bytes.Equal(got, want) {
				t.Errorf("got %d bytes of %d, and no error", len(got), len(want))
			}
			return err
		}
		if round%2 == 0 { // so that the peer has a connection, which is about to be stale
			ok(t, fetch())
		}
		var racing sync.WaitGroup
		racing.Go(func() { _ = fetch() })
		racing.Go(func() { _ = fetch() })
		holder.env.Kill(io.EOF)
		if racing.Wait(); fetch() == nil {
			t.Fatal("a closed node served a block")
		}
	}
}
