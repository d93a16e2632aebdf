package explore

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/internal/probe"
	"github.com/vonk/vonk/rdd/internal/settings"
)

var (
	reportSeeds     = flag.Uint64("report-seeds", 150, "under how many drawn plans the recovery report is compared with the simulator's record")
	firstReportSeed = flag.Uint64("report-first-seed", 0, "the seed of the first of those plans")
)

// current is the ledger of the simulation that is running, or nil.
var current *ledger

// rounds joins a cached dataset twice over, as an iterative job does. So a task reads a cached partition more than once.
var rounds = rdd.Define("rounds", func(sc *rdd.Context, _ struct{}) rdd.RDD[rdd.Pair[int64, int64]] {
	type pair = rdd.Pair[int64, int64]
	add := func(a, b int64) int64 { return a + b }
	sums := rdd.ReduceByKey(rdd.KeyBy(rdd.Range(sc, 0, 120, 5), func(n int64) int64 { return n % 30 }), add, rdd.Partitions(6))
	cached := rdd.MapPartitions(sums, func(tc *rdd.TaskContext, all iter.Seq[pair], emit func(pair) bool) error {
		if all(emit); current != nil && tc.Err() == nil {
			current.computed(copyKey{tc.Partition(), task.ExecutorID(tc.Executor())})
		}
		return nil
	}).Cache()
	result := cached
	for range 2 {
		result = rdd.ReduceByKey(cached.Union(result).Union(cached), add, rdd.Partitions(4))
	}
	return result.Union(cached)
})

func countRoundsTwice(ctx context.Context, sc *rdd.Context) (int64, error) {
	result := rounds(sc, struct{}{})
	if _, err := result.Count(ctx); err != nil {
		return 0, err
	}
	return result.Count(ctx)
}

type reportedCost struct {
	Lost       losses
	JobsFailed int
}

type reported struct {
	Total, Unattributed reportedCost
	Faults              []reportedCost
	text                []byte
}

// runWithLedger returns what the report says of a scenario, and the simulator's record.
func runWithLedger(t *testing.T, x *explorer[int64], s Scenario) (r reported, l *ledger) {
	path := filepath.Join(t.TempDir(), "report")
	current = newLedger()
	defer func() { current = nil }()
	p := &probe.Probe{Listen: current.onEvent, Trace: current.onDelivery}
	sc, err := rdd.NewContext(x.options(s, p, extras{options: []rdd.Option{rdd.Set("faults.report", path+".json,"+path+".txt")}})...)
	if err != nil {
		t.Fatal(err)
	}
	_, _ = x.job(t.Context(), sc) // a run that the faults abort has losses too
	p.EndFaults()
	l = new(*current)
	l.total.Executors = slices.Clone(l.total.Executors)
	*current = *newLedger() // for what happens as the context stops
	stopped := sc.Stop()
	figures, figuresErr := os.ReadFile(path + ".json")
	r.text, err = os.ReadFile(path + ".txt")
	if err := errors.Join(stopped, figuresErr, err, json.Unmarshal(figures, &r)); err != nil {
		t.Fatal(err)
	}
	return r, l
}

func TestTheReportsLossesAreThoseThatTheSimulatorRecorded(t *testing.T) {
	x, err := newExplorer(t.Context(), Config{Executors: 3}, countRoundsTwice, nil, extras{recordsWork: true})
	if err != nil {
		t.Fatal(err)
	}
	var sum losses
	emptied := 0
	for i := range *reportSeeds {
		seed := *firstReportSeed + i
		s := x.scenario(seed)
		delete(s.Settings, settings.FallbackKey) // the ledger does not follow moves
		if seed%2 == 0 {
			s.Plan = append(s.Plan, fault.Rule{On: "TaskEnd", Nth: 8 + int(seed%40), Do: fault.LoseCache, Target: "sender"})
		}
		r, l := runWithLedger(t, x, s)
		agrees := true
		check := func(what string, want, got losses) {
			if !cmp.Equal(want, got, cmpopts.EquateEmpty()) {
				agrees = false
				t.Errorf("seed %d, %s: the simulator has %+v, and the report %+v", seed, what, want, got)
			}
		}
		check("in all", l.total, r.Total.Lost)
		if s.Settings["speculation"] != "" { // a task can get a copy, and lose against it, without any fault
			r.Unattributed.Lost.Tasks = 0
		}
		check("not explained by any fault", losses{}, r.Unattributed.Lost)
		for i, rule := range s.Plan {
			switch got := r.Faults[i].Lost; rule.Do {
			case fault.LoseCache:
				got.Tasks = 0 // of stages that were counting on the cache
				check(rule.String(), losses{CachedPartitions: l.emptied[i]}, got)
				emptied += l.emptied[i]
			case fault.FailTask, fault.DiskFull:
				if s.Settings["excludeOnFailure.enabled"] == "" && r.Faults[i].JobsFailed == 0 { // or else other tasks are ended too
					check(rule.String(), losses{Tasks: l.failed[i]}, got)
				}
			case fault.Duplicate:
				check(rule.String(), losses{}, got)
			case fault.Slow:
				got.Tasks = 0 // which have lost against their copies
				check(rule.String(), losses{}, got)
			default:
			}
		}
		for _, id := range l.total.Executors {
			if own := l.kills[id.Node()]; len(own) == 1 && len(l.kills[l.hosts[id]]) == 0 && !slices.Contains(r.Faults[own[0]].Lost.Executors, id) {
				check("the executors of "+s.Plan[own[0]].String(), losses{Executors: []task.ExecutorID{id}}, losses{Executors: r.Faults[own[0]].Lost.Executors})
			}
		}
		if !agrees {
			t.Logf("with %v\n%s", s.Settings, r.text)
		}
		sum.Executors, sum.Tasks = append(sum.Executors, l.total.Executors...), sum.Tasks+l.total.Tasks
		sum.MapOutputs, sum.CachedPartitions = sum.MapOutputs+l.total.MapOutputs, sum.CachedPartitions+l.total.CachedPartitions
	}
	t.Logf("%d executors, %d map outputs, %d cached partitions (%d of them to lose-cache), %d tasks", len(sum.Executors), sum.MapOutputs, sum.CachedPartitions, emptied, sum.Tasks)
	if min(len(sum.Executors), sum.MapOutputs, emptied, sum.Tasks) == 0 {
		t.Error("some kind of loss never happened")
	}
}
