package faults_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/rdd"
)

var seeds = flag.Uint64("seeds", 100, "how many random plans the simulator gets")

// randomRule is often senseless, and then refused.
func randomRule(r *rand.Rand) fault.Rule {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	rule := fault.Rule{
		Do:     fault.Kinds()[r.IntN(len(fault.Kinds()))],
		Target: pick("driver", "master", "worker/0", "worker/1", "executor/0", "executor/random", "executor/random", "sender", "receiver", ""),
	}
	if r.IntN(3) == 0 {
		rule.At = time.Duration(r.IntN(1<<r.IntN(14))) * time.Millisecond
	} else {
		rule.Nth, rule.On = 1+r.IntN(3), pick("TaskStart", "TaskEnd", "StageCompleted", "ExecutorAdded", "ExecutorRemoved", "CompletionEvent",
			"LaunchTask", "StatusUpdate", "RegisterExecutor", "LaunchExecutor", "RegisterWorker", "RegisteredApplication", "ExecutorStateChanged")
	}
	if rule.Do.Lasts() && r.IntN(4) > 0 {
		rule.For = time.Duration(1+r.IntN(1<<r.IntN(16))) * time.Millisecond
	}
	if rule.Do.PerMessage() && r.IntN(2) == 0 {
		rule.Probability = 0.3
	}
	return rule
}

// simulate returns the trace. The plan may well be one that no job survives.
func simulate(t *testing.T, seed uint64) (trace []byte, story string, err error) {
	random, path := rand.New(rand.NewPCG(seed, 0)), filepath.Join(t.TempDir(), "trace")
	// The first rule turns a wait without end into an error.
	p := fault.Plan{{At: time.Hour, Do: fault.Kill, Target: "driver"}}
	for len(p) < 6 {
		if rule := randomRule(random); accepted(rule) {
			p = append(p, rule)
		}
	}
	app, err := start(t, "sim[3,2]", p, "sim.seed", fmt.Sprint(seed), "sim.trace", path, "network.timeout", "15s", "scheduler.minRegisteredResourcesRatio", "0")
	if err == nil {
		if err = compute(t.Context(), app.Context, 400); app.finish().has("FaultInjected", `"rule":0`) {
			err = errors.Join(errHung, err)
		}
	}
	return must(os.ReadFile(path)), fmt.Sprintf("seed %d:\n%s", seed, p), err
}

func accepted(rule fault.Rule) bool {
	sc, err := rdd.NewContext(rdd.Master("sim[3,2]"), rdd.Faults(fault.Plan{rule}), rdd.Set("log.level", "disabled"))
	if err == nil {
		err = sc.Stop()
	}
	return !errors.Is(err, rdd.ErrSetting)
}

var errHung = errors.New("still running after an hour")

func TestAnyPlanReplaysAndEndsWithTheRightAnswerOrAnError(t *testing.T) {
	var answered, injected uint64
	for seed := range *seeds {
		trace, story, err := simulate(t, seed)
		again, _, _ := simulate(t, seed)
		if errors.Is(err, errWrong) || errors.Is(err, errHung) || errors.As(err, new(*actors.PanicError)) || !bytes.Equal(trace, again) {
			t.Errorf("%sreplayed: %v; error: %v", story, bytes.Equal(trace, again), err)
		}
		if err == nil {
			answered++
		} else if !strings.Contains(err.Error(), "killed by a fault plan") {
			t.Logf("%s%v", story, err)
		}
		injected += uint64(bytes.Count(trace, []byte(`"event":"FaultInjected"`)))
	}
	if answered < *seeds*3/4 || injected < 2**seeds {
		t.Errorf("only %d answers and %d faults in %d runs", answered, injected, *seeds)
	}
}
