package blocks

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/sim"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/rpcenv"
	"github.com/vonk/vonk/rpcenv/simnet"
)

// simulatedPair is a holder and a reader on a simulated network.
type simulatedPair struct {
	world          *sim.Sim
	network        *simnet.Network
	holder, reader *Manager
}

func newSimulatedPair(t *testing.T, bandwidth int64) simulatedPair {
	p := simulatedPair{world: sim.New(sim.Config{})}
	p.network = simnet.New(p.world)
	p.network.LimitBandwidth(bandwidth)
	node := func(name string) *Manager {
		env, err := rpcenv.New(rpcenv.Config{Name: name, Bind: ":1", Network: p.network})
		ok(t, err)
		t.Cleanup(func() { env.Kill(io.EOF) })
		return NewManager(env, Config{})
	}
	p.holder, p.reader = node("holder"), node("reader")
	return p
}

// get fetches the test group's first block, on the virtual clock.
func (p simulatedPair) get(t *testing.T) (data []byte, failure error) {
	_, err := p.reader.env.Spawn("task", actors.Func(func(ctx actors.Context, msg any) {
		if _, started := msg.(actors.Started); started {
			ctx.Go(func(work context.Context) any {
				data, failure = p.reader.Get(work, p.holder.Address(), ID{testGroup, 0}, 0)
				return nil
			})
		}
	}))
	ok(t, errors.Join(err, p.world.Run(0)))
	return data, failure
}

func text(size int) (data []byte) {
	for i := 0; len(data) < size; i++ {
		data = fmt.Appendf(data, "customer %d has ordered the usual\n", i)
	}
	return data[:size]
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestMapOutputIsCompressedWhereThatPays(t *testing.T) {
	const size = 4 << 20
	for name, c := range map[string]struct {
		bandwidth   int64
		data        []byte
		least, most int64
	}{
		"text":                 {1e8, text(size), 1, size / 3},
		"noise":                {1e8, noise(size), size, size + size/1000},
		"text after noise":     {1e8, append(noise(size/8), text(size-size/8)...), size / 8, size / 2},
		"text on a free route": {0, text(size), size, size + size/1000},
	} {
		p := newSimulatedPair(t, c.bandwidth)
		ok(t, p.holder.Put(ID{testGroup, 0}, c.data))
		if got, err := p.get(t); err != nil || !bytes.Equal(got, c.data) {
			t.Fatalf("%s: got %d bytes, %v", name, len(got), err)
		}
		if sent := p.network.Traffic()["holder"].StreamBytes; sent < c.least || sent > c.most {
			t.Errorf("%s: sent %d bytes", name, sent)
		}
	}
}

// inPieces cuts a stream's chunks, as a network may.
type inPieces struct {
	io.Closer
	source io.Reader
}

func (p inPieces) Next() ([]byte, error) {
	piece := make([]byte, 1001)
	n, err := p.source.Read(piece)
	return piece[:n], err
}

func TestACompressedFetchResumesAfterABreakWithinAChunk(t *testing.T) {
	p, data := newSimulatedPair(t, 1e8), slices.Concat(text(1<<20), noise(1<<18))
	ok(t, p.holder.Put(ID{testGroup, 0}, data))
	p.holder.env.Serve(serviceName, func(request []byte) (rpcenv.Stream, error) {
		stream, err := p.holder.serve(request)
		return &brokenAfter{inPieces{stream, rpcenv.NewReader(stream)}, 80}, err
	})
	if got, err := p.get(t); err != nil || !bytes.Equal(got, data) {
		t.Fatalf("got %d bytes, %v", len(got), err)
	}
	if streams := p.network.Traffic()["holder"].Streams; streams < 4 {
		t.Fatalf("only %d streams were opened", streams)
	}
}

func TestAFetchOfVeryManyBlocksMakesFewRequests(t *testing.T) {
	p := newSimulatedPair(t, 1e8)
	var parts []int64
	for part := range int64(2*MaxParts + 1) {
		ok(t, p.holder.Put(ID{testGroup, part}, fmt.Append(nil, part)))
		parts = append(parts, part)
	}
	f := p.reader.Fetch(t.Context(), p.holder.Address(), testGroup, parts, 0)
	defer f.Close()
	for _, part := range parts {
		if got, err := drain(f.Next); err != nil || len(got) != 1 || string(got[0]) != fmt.Sprint(part) {
			t.Fatalf("block %d: got %q, %v", part, got, err)
		}
	}
	if streams := p.network.Traffic()["holder"].Streams; streams != 3 {
		t.Fatalf("%d streams were opened", streams)
	}
}

func TestSizesAreThoseOfTheFramesOrAnError(t *testing.T) {
	holder, peer := newNode(t, 0), newNode(t, 0)
	want := make([]int64, 3)
	for part := range int64(2) {
		for segment, frames := range fill(t, holder.Store, part, 8) {
			want[segment] += int64(len(slices.Concat(frames...)))
		}
	}
	ask := func(parts ...int64) ([]int64, error) {
		sizes := make([]int64, 3)
		return sizes, peer.AddSizes(t.Context(), holder.Address(), testGroup, parts, sizes)
	}
	if got, err := ask(0, 1); err != nil || !slices.Equal(got, want) {
		t.Fatalf("got %v, %v, want %v", got, err, want)
	}
	if _, err := ask(0, 99); err == nil || !strings.Contains(err.Error(), "shuffle-1-99 is not there") {
		t.Fatalf("the missing block gave %v", err)
	}
	path := holder.lookup(ID{testGroup, 1}).path
	whole, err := os.ReadFile(path)
	ok(t, err)
	for i := range whole {
		flipped := bytes.Clone(whole)
		flipped[i] ^= 0x81
		ok(t, os.WriteFile(path, flipped, 0o600))
		if got, err := ask(0, 1); err == nil && !slices.Equal(got, want) {
			t.Fatalf("flipped at %d: got %v, want %v", i, got, want)
		}
	}
}

func TestSizesAnswerAfterEachFileAndNeverReturnToIt(t *testing.T) {
	holder := newNode(t, 0)
	parts := []int64{0, 1, 2}
	for _, part := range parts {
		fill(t, holder.Store, part, 8)
	}
	encoded, err := codec.Marshal(request{Group: testGroup, Parts: parts, Segment: 3})
	ok(t, err)
	stream, err := holder.serveSizes(encoded)
	ok(t, err)
	for _, part := range parts {
		if chunk, err := stream.Next(); err != nil || len(chunk) == 0 {
			t.Fatalf("block %d: got %v, %v", part, chunk, err)
		}
		holder.Remove(ID{testGroup, part})
	}
	encoded, err = stream.Next()
	ok(t, err)
	if sizes, err := codec.Unmarshal[[]int64](encoded); err != nil || len(sizes) != 3 || sizes[1] == 0 {
		t.Fatalf("got %v, %v", sizes, err)
	}
}

// A forwarded port accepts and then hangs up if the node behind it is dead. The handshake then ends in io.EOF.
func TestAHolderThatHangsUpNeverPassesForAnEmptyBlock(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ok(t, err)
	defer listener.Close()
	go func() {
		for {
			socket, err := listener.Accept()
			if err != nil {
				return
			}
			_ = socket.(*net.TCPConn).CloseWrite()
			_, _ = io.Copy(io.Discard, socket)
			_ = socket.Close()
		}
	}()
	data, err := newNode(t, 0).Get(t.Context(), listener.Addr().String(), ID{testGroup, 0}, 0)
	if err == nil || errors.Is(err, io.EOF) || !strings.Contains(err.Error(), "closed the connection") {
		t.Fatalf("got %q, %v", data, err)
	}
}

// With blockManager.port, the next executor on a machine gets the address that old plans still name.
func TestAnotherApplicationsExecutorAtAHoldersAddressGivesNothing(t *testing.T) {
	driver, otherDriver := newSource(t, 0), newNode(t, 0)
	driver.release()
	executorOf := func(driver *Manager) *Manager {
		return NewManager(newNode(t, 0).env, Config{Driver: driver.Address()})
	}
	reader, peer, stranger := executorOf(driver.Manager), executorOf(driver.Manager), executorOf(otherDriver)
	for _, id := range []ID{{testGroup, 0}, {Group{Cache, 1}, 0}} {
		ok(t, errors.Join(peer.Put(id, []byte("ours")), stranger.Put(id, []byte("theirs"))))
		for _, asker := range []*Manager{reader, driver.Manager} {
			if got, err := asker.Get(t.Context(), peer.Address(), id, 0); err != nil || string(got) != "ours" {
				t.Errorf("%s: the peer gave %q, %v", id, got, err)
			}
		}
		if got, err := reader.Get(t.Context(), stranger.Address(), id, 0); err == nil {
			t.Errorf("%s: the stranger gave %q", id, got)
		}
	}

	ok(t, stranger.Put(sharedBlock, []byte("theirs")))
	_, err := driver.serveJoin(joinRequest{sharedBlock, stranger.Address()}) // so the reader's parent is at that address
	ok(t, errors.Join(err, reader.Share(t.Context(), driver.Address(), sharedBlock)))
	if got, err := reader.ReadAll(sharedBlock); err != nil || !bytes.Equal(got, driver.data) {
		t.Errorf("the shared block has %d bytes, %v", len(got), err)
	}
}
