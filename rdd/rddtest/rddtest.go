// Package rddtest runs a program's jobs in Go tests: in this process, in the
// simulator or on real executor processes, and under faults.
//
//	func TestMain(m *testing.M) {
//		rdd.Init() // only Cluster needs this
//		m.Run()
//	}
//
//	func TestTotals(t *testing.T) {
//		sc := rddtest.Sim(t) // or Local, or Cluster
//		got, err := totals(sc, orders).Collect(t.Context())
//		...
//	}
//
//	func TestTotalsSurviveFaults(t *testing.T) {
//		rddtest.Explore(t, 200, func(ctx context.Context, sc *rdd.Context) ([]Total, error) {
//			return totals(sc, orders).Collect(ctx)
//		})
//	}
//
// A context is stopped when its test ends. The test then fails if a file or a
// goroutine of the context or its tasks is left, or a fault rule never landed. On
// every master, a task fails if it changes a broadcast or a cached record.
//
// To test endpoints of your own under faults, see package rpcenv/simnet.
package rddtest

import (
	"context"
	"fmt"
	"runtime/pprof"
	"sync/atomic"
	"testing"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/internal/option"
	"github.com/vonk/vonk/rdd/internal/probe"
)

// Local returns a context on local[2]. Here and below, an rdd.Master among the
// options gives another size.
func Local(t testing.TB, opts ...rdd.Option) *rdd.Context {
	t.Helper()
	return start(t, "local[2]", opts)
}

// Sim returns a context on sim[4,2]. The setting sim.seed picks the schedule.
func Sim(t testing.TB, opts ...rdd.Option) *rdd.Context {
	t.Helper()
	return start(t, "sim[4,2]", opts)
}

// Cluster returns a context on local-cluster[2,1,512], whose executors are real
// processes. TestMain must call rdd.Init.
func Cluster(t testing.TB, opts ...rdd.Option) *rdd.Context {
	t.Helper()
	return start(t, "local-cluster[2,1,512]", opts)
}

var contexts atomic.Int64

func start(t testing.TB, master string, opts []rdd.Option) (sc *rdd.Context) {
	t.Helper()
	scratch, mark, log := t.TempDir(), fmt.Sprint(contexts.Add(1)), newEventLog()
	p := &probe.Probe{Listen: log.add, Report: t.Output()}
	opts = append([]rdd.Option{
		rdd.Master(master), rdd.AppName(t.Name()), rdd.Set("local.dir", scratch), rdd.Set("log.level", "error"),
		rdd.Set("ui.showConsoleProgress", "false"), rdd.Set("ui.enabled", "false"), rdd.Set("debug.checkReadOnly", "true"), rdd.Option(option.Probe(p)),
	}, opts...)
	var err error
	// Goroutines inherit profiler labels, so a label separates this context's goroutines from those of
	// parallel tests.
	pprof.Do(context.Background(), pprof.Labels(markKey, mark), func(labelled context.Context) {
		p.Labels = labelled
		sc, err = rdd.NewContext(opts...)
	})
	if err != nil {
		t.Fatal(err)
	}
	log.driver = p.Driver
	logs.Store(sc, log)
	t.Cleanup(func() {
		defer logs.Delete(sc)
		if err := sc.Stop(); err != nil {
			t.Errorf("stopping the context: %v", err)
		}
		for _, complaint := range append(log.missedFaults(), leaks(scratch, mark, p.Resources.HasClosed())...) {
			t.Error(complaint)
		}
	})
	return sc
}
