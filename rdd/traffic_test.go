package rdd_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/vonk/vonk/rdd"
)

// simulate starts a simulation, and waits until all its executors are ready.
func simulate(t *testing.T, executors, cores int, settings ...string) *rdd.Context {
	sc := start(t, fmt.Sprintf("sim[%d,%d]", executors, cores), append(settings, "debug.checkReadOnly", "false")...)
	got(0, rdd.SimulationOf(sc).World().Run(time.Second)).ok(t)
	return sc
}

func sentByDriver(sc *rdd.Context) int64 {
	sent := rdd.SimulationOf(sc).Traffic()["driver"]
	return sent.StreamBytes + sent.MessageBytes
}

const keysPerPartition = 20

var sortedSquare = rdd.Define("sorted-square", func(sc *rdd.Context, partitions int) rdd.RDD[int64] {
	n := int64(partitions * keysPerPartition)
	return rdd.Sort(rdd.Map(rdd.Range(sc, 0, n, partitions), func(i int64) int64 { return i * 7919 % n }))
})

// sortTraffic sorts with one map task and one reducer for each core. It returns the bytes that the
// driver has sent for each executor.
func sortTraffic(t *testing.T, executors int, settings ...string) int64 {
	sc := simulate(t, executors, 2, settings...)
	before := sentByDriver(sc)
	keys := got(sortedSquare(sc, 2*executors).Collect(t.Context())).ok(t)
	for i, key := range keys {
		if key != int64(i) {
			t.Fatalf("key %d is %d", i, key)
		}
	}
	got(len(keys), nil).is(t, 2*executors*keysPerPartition)
	sent := sentByDriver(sc) - before
	t.Logf("on %d executors the driver sent %d bytes, or %d for each", executors, sent, sent/int64(executors))
	got(0, rdd.SimulationOf(sc).World().Run(time.Second)).ok(t)
	got(rdd.SimulationOf(sc).Leftovers(), nil).is(t, nil)
	got(rdd.DriverOf(sc).Leftovers(t.Context())).is(t, nil)
	return sent / int64(executors)
}

func TestWhatTheDriverSendsForASortGrowsAsTasksPlusExecutors(t *testing.T) {
	few, many := sortTraffic(t, 25, "driver.maxDirectBytes", "100"), sortTraffic(t, 100, "driver.maxDirectBytes", "100")
	if many > few*11/10 {
		t.Fatalf("the bytes for each executor rose from %d to %d", few, many)
	}
}

type largeInputs struct {
	Broadcast  rdd.Broadcast[[]byte]
	Argument   []byte
	Partitions int
}

var lengthsSeen = rdd.Define("lengths-seen", func(sc *rdd.Context, in largeInputs) rdd.RDD[int] {
	return rdd.Map(rdd.Range(sc, 0, int64(in.Partitions), in.Partitions), func(int64) int { return len(in.Broadcast.Value()) + len(in.Argument) })
})

var joinedWithText = rdd.Define("joined-with-text", func(sc *rdd.Context, bytes int) rdd.RDD[int] {
	text := rdd.Map(rdd.Range(sc, 0, 1, 1), func(int64) rdd.Pair[int64, []byte] { return rdd.KV(int64(0), make([]byte, bytes)) })
	joined := rdd.BroadcastJoin(byRemainder(rdd.Range(sc, 0, 32, 32), 1), text)
	return rdd.Map(joined, func(p rdd.Pair[int64, rdd.Pair[int64, []byte]]) int { return len(p.Value.Value) })
})

// wantRelayed checks that every executor has got size bytes, and only the first from the driver.
func wantRelayed(t *testing.T, sc *rdd.Context, executors, size int) {
	t.Helper()
	var all int64
	for _, sent := range rdd.SimulationOf(sc).Traffic() {
		all += sent.StreamBytes
	}
	if sent := sentByDriver(sc); all < int64(executors*size) || sent > int64(size)*11/10 {
		t.Fatalf("the driver sent %d bytes, and all nodes %d", sent, all)
	}
}

func TestTheDriverSendsALargeArgumentOrJoinSideOnce(t *testing.T) {
	const executors, size = 32, 900 << 10
	want := slices.Repeat([]int{size}, executors)
	sc := simulate(t, executors, 1)
	got(lengthsSeen(sc, largeInputs{rdd.NewBroadcast[[]byte](sc, nil), make([]byte, size), executors}).Collect(t.Context())).is(t, want)
	wantRelayed(t, sc, executors, size)

	sc = simulate(t, executors, 1)
	got(joinedWithText(sc, size).Collect(t.Context())).is(t, want)
	wantRelayed(t, sc, executors, size)
}

// broadcastTo64 checks a broadcast's virtual time at 1 Gbit/s, against that of a single transfer.
func broadcastTo64(t *testing.T, size int) {
	const executors = 64
	sc := simulate(t, executors, 1, "sim.bandwidth", "1Gbit")
	world, value := rdd.SimulationOf(sc).World(), rdd.NewBroadcast(sc, make([]byte, size))
	before := world.Elapsed()
	got(lengthsSeen(sc, largeInputs{Broadcast: value, Partitions: executors}).Collect(t.Context())).is(t, slices.Repeat([]int{size}, executors))
	took, transfer := world.Elapsed()-before, time.Duration(size)*8*time.Nanosecond
	if t.Logf("the job took %v, and one transfer takes %v", took, transfer); took < transfer || took >= 4*transfer {
		t.Fail()
	}
	wantRelayed(t, sc, executors, size)
}

func TestABroadcastTo64ExecutorsTakesUnderFourTransfers(t *testing.T) { broadcastTo64(t, 20_000_000) }

func TestRelayedPlansArgumentsAndBroadcastsGiveTheSameResultsOnEveryMaster(t *testing.T) {
	onEveryMaster(t, func(t *testing.T, sc *rdd.Context) {
		keys := got(sortedSquare(sc, 6).Collect(t.Context())).ok(t)
		if len(keys) != 6*keysPerPartition || !slices.IsSorted(keys) {
			t.Errorf("the sort gave %v", keys)
		}
		original := make([]byte, 400_000)
		value := rdd.NewBroadcast(sc, original)
		original[0] = 1
		got(lengthsSeen(sc, largeInputs{value, make([]byte, 300_000), 4}).Collect(t.Context())).is(t, slices.Repeat([]int{700_000}, 4))
		got(0, sc.Stop()).ok(t)
		if !slices.Equal(value.Value(), make([]byte, 400_000)) {
			t.Error("the driver's value is not a copy of what was broadcast")
		}
	}, "driver.maxDirectBytes", "1")
}
