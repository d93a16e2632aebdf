package simnet_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/sim"
	"github.com/vonk/vonk/rpcenv"
	"github.com/vonk/vonk/rpcenv/simnet"
)

const megabyte = 1_000_000

// zeros is a stream of that many chunks of a tenth of a megabyte.
type zeros int

func (*zeros) Close() error { return nil }

func (z *zeros) Next() ([]byte, error) {
	if *z--; *z < 0 {
		return nil, io.EOF
	}
	return bytes.Repeat([]byte{0}, megabyte/10), nil
}

// download is work that computes for a while, and then fetches a megabyte.
type download struct {
	from, to int
	after    time.Duration
}

// runDownloads starts all downloads at once on four nodes, and returns when each has ended.
func runDownloads(t *testing.T, bandwidth int64, downloads ...download) ([]time.Duration, map[string]simnet.Traffic) {
	world := sim.New(sim.Config{})
	network := simnet.New(world)
	network.LimitBandwidth(bandwidth)
	var nodes []*rpcenv.Env
	for i := range 4 {
		node := must(rpcenv.New(rpcenv.Config{Name: fmt.Sprint("node", i), Bind: ":1", Network: network}))
		node.Serve("zeros", func([]byte) (rpcenv.Stream, error) { return new(zeros(10)), nil })
		defer node.Kill(io.EOF)
		nodes = append(nodes, node)
	}
	ends := make([]time.Duration, len(downloads))
	for i, d := range downloads {
		must(nodes[d.to].Spawn(fmt.Sprint("download", i), actors.Func(func(ctx actors.Context, msg any) {
			switch msg.(type) {
			case actors.Started:
				ctx.Go(func(work context.Context) any {
					actors.Spend(work, d.after)
					return must(io.Copy(io.Discard, rpcenv.NewReader(must(nodes[d.to].Open(work, nodes[d.from].Address(), "zeros", []byte("abc"))))))
				})
			case int64:
				ends[i] = world.Elapsed().Truncate(time.Millisecond)
			}
		})))
		if err := world.Run(0); err != nil {
			t.Fatal(err)
		}
	}
	if err := world.Run(time.Minute); err != nil {
		t.Fatal(err)
	}
	return ends, network.Traffic()
}

func TestStreamsShareTheBandwidthOfBothEnds(t *testing.T) {
	const s, ms = time.Second, time.Millisecond
	for name, c := range map[string]struct {
		bandwidth int64
		downloads []download
		want      []time.Duration
	}{
		"no limit":          {0, []download{{0, 1, 0}, {0, 2, 0}}, []time.Duration{ms, ms}},
		"separate pairs":    {megabyte, []download{{0, 1, 0}, {2, 3, 0}}, []time.Duration{s, s}},
		"both directions":   {megabyte, []download{{0, 1, 0}, {1, 0, 0}}, []time.Duration{s, s}},
		"one sender":        {megabyte, []download{{0, 1, 0}, {0, 2, 0}, {0, 3, 0}}, []time.Duration{s, 2 * s, 3 * s}},
		"one receiver":      {megabyte, []download{{1, 0, 0}, {2, 0, 0}}, []time.Duration{s, 2 * s}},
		"before a transfer": {megabyte, []download{{0, 1, 5 * s}, {0, 2, 0}}, []time.Duration{6 * s, s}},
		"around a transfer": {megabyte, []download{{0, 1, 250 * ms}, {0, 2, 0}, {0, 3, s}}, []time.Duration{1250 * ms, 2 * s, 3 * s}},
	} {
		if got, _ := runDownloads(t, c.bandwidth, c.downloads...); !slices.Equal(got, c.want) {
			t.Errorf("%s: ended at %v, want %v", name, got, c.want)
		}
	}
}

func TestTrafficIsCountedForItsSender(t *testing.T) {
	_, got := runDownloads(t, 0, download{0, 1, 0}, download{0, 2, 0}, download{3, 3, 0})
	for node, want := range []simnet.Traffic{{Streams: 2, StreamBytes: 2 * megabyte}, {StreamBytes: 3}, {StreamBytes: 3}, {}} {
		if got := got[fmt.Sprint("node", node)]; got != want {
			t.Errorf("node %d sent %+v, want %+v", node, got, want)
		}
	}
}

func TestMessagesAreCountedAndTakeTheirTime(t *testing.T) {
	const bandwidth = 1000
	r := newRig(t, 1)
	r.network.LimitBandwidth(bandwidth)
	if err := r.world.Run(time.Minute); err != nil || len(r.took) != pings {
		t.Fatalf("%d answers, %v", len(r.took), err)
	}
	traffic := r.network.Traffic()
	size := (traffic["client"].MessageBytes + traffic["server"].MessageBytes) / pings
	if want := 100*time.Millisecond + time.Duration(size)*time.Second/bandwidth; size == 0 || r.took[0].Truncate(time.Millisecond) != want {
		t.Fatalf("a round trip of %d bytes took %v", size, r.took[0])
	}
}
