package faults_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"
)

const afterMaps = "on: StageCompleted, nth: 1, "

var (
	clusters   = []string{sim, cluster}
	everywhere = []string{sim, cluster, local}
)

// effect says whether a run's event log shows the work of its fault.
type effect func(history) bool

func all(effects ...effect) effect {
	return func(h history) bool { return !slices.ContainsFunc(effects, func(e effect) bool { return !e(h) }) }
}

func logs(name string, texts ...string) effect {
	return func(h history) bool { return h.has(name, texts...) }
}

func lost(executor string, texts ...string) effect {
	return logs("ExecutorRemoved", append(texts, `"executor":`+executor+",")...)
}

func failures(n int, texts ...string) effect {
	return func(h history) bool { return len(h.with("TaskEnd", append(texts, `"failure"`)...)) == n }
}

func nobodyLost(h history) bool { return !h.has("ExecutorRemoved") }

var remapped = logs("StageSubmitted", `"stage":0,"attempt":1`)

// heldUp holds if no job ended while the fault lasted, and nothing was given up.
var heldUp = all(nobodyLost, failures(0), func(h history) bool { return len(h.after("FaultHealed").with("JobEnd")) == 2 })

// waited holds if the first job ended no sooner than d after the fault landed.
func waited(d time.Duration) effect {
	return all(nobodyLost, failures(0), func(h history) bool { return h.with("JobEnd")[0].Time.Sub(h.with("FaultInjected")[0].Time) >= d })
}

func TestEveryFaultHasItsEffectAndLeavesTheAnswerRight(t *testing.T) {
	for _, c := range []struct {
		name, rules string
		masters     []string
		effect      effect
		records     int64
		settings    []string
	}{
		{name: "kill executor", rules: "{" + afterMaps + "do: kill, target: executor/0}", masters: clusters,
			effect: func(h history) bool { return all(lost("0", "signal: killed"), remapped)(h.after("FaultInjected")) }},
		{name: "kill at random", rules: "{on: TaskEnd, nth: 2, do: kill, target: executor/random}", masters: clusters,
			effect: func(h history) bool {
				return lost(strings.TrimPrefix(h.with("FaultInjected")[0].Target, "executor/"))(h)
			}},
		{name: "kill before a launch arrives", rules: "{on: LaunchTask, stage: 1, partition: 3, nth: 1, do: kill, target: receiver}", masters: clusters,
			effect: logs("TaskEnd", `"stage":1,"stageAttempt":0,"partition":3,"attempt":0`, "executor-lost")},
		{name: "kill worker", rules: "{" + afterMaps + "do: kill, target: worker/1}, {" + afterMaps + "do: pause, target: executor/0, for: 1800ms}",
			masters: clusters, settings: []string{"network.timeout", "10s"}, effect: all(lost("1"), remapped)},
		{name: "restart workers", rules: "{on: TaskStart, nth: 1, do: kill, target: executor/1}, {on: TaskStart, nth: 1, do: kill, target: executor/0}," +
			"{on: TaskStart, nth: 1, do: kill, target: worker/0}, {on: TaskStart, nth: 1, do: kill, target: worker/1, for: 2s}", masters: clusters,
			effect: func(h history) bool { return h.after("FaultHealed").has("ExecutorAdded", `"host":"worker/1"`) }},
		{name: "restart master", rules: "{on: TaskStart, nth: 1, do: kill, target: master, for: 500ms}," +
			"{on: TaskStart, nth: 1, do: kill, target: executor/0}, {on: TaskStart, nth: 1, do: kill, target: executor/1}", masters: clusters,
			effect: func(h history) bool {
				return len(h.after("FaultHealed").with("ExecutorAdded")) == len(h.with("ExecutorAdded"))-2
			}},
		{name: "kill a worker as it joins", rules: "{on: RegisterWorker, where: {sender: worker/1}, do: kill, target: sender}", masters: []string{sim},
			effect: func(h history) bool { return len(h.with("ExecutorAdded")) == 1 }},
		{name: "pause the master as the driver joins", rules: "{on: RegisterApplication, nth: 1, do: pause, target: receiver, for: 400ms}", masters: clusters,
			effect: func(h history) bool { return h.after("FaultHealed").has("JobStart", `"job":0`) }},
		{name: "drain", rules: "{" + afterMaps + "do: drain, target: worker/1}, {" + afterMaps + "do: pause, target: executor/0, for: 500ms}", masters: clusters,
			effect: all(logs("ExecutorDecommissioned", `"executor":1`), failures(0))},
		{name: "drain and come back", rules: "{on: TaskStart, nth: 1, do: drain, target: worker/0}, {on: TaskStart, nth: 1, do: drain, target: worker/1, for: 1s}",
			masters: clusters, effect: func(h history) bool { return h.after("FaultHealed").has("ExecutorAdded", `"host":"worker/1"`) }},

		{name: "pause briefly", rules: "{" + afterMaps + "do: pause, target: executor/0, for: 400ms}", masters: clusters, effect: heldUp},
		{name: "pause for good", rules: "{" + afterMaps + "do: pause, target: executor/0}", masters: clusters, effect: all(lost("0", "no answer"), remapped)},
		{name: "pause driver", rules: "{on: TaskEnd, nth: 1, do: pause, target: driver, for: 400ms}", masters: clusters, effect: heldUp},
		{name: "pause worker", rules: "{" + afterMaps + "do: pause, target: worker/0}, {" + afterMaps + "do: slow, factor: 1e6, target: executor/1, for: 4s}", masters: clusters,
			effect: lost("0")},

		{name: "partition briefly", rules: "{" + afterMaps + "do: partition, target: executor/0, for: 400ms}", masters: clusters, effect: heldUp},
		{name: "partition driver", rules: "{on: StatusUpdate, nth: 1, do: partition, target: receiver, for: 400ms}", masters: clusters, effect: heldUp},
		{name: "partition a machine", rules: "{" + afterMaps + "do: partition, target: node/worker/1}", masters: clusters,
			effect: all(lost("1"), remapped, logs("TaskEnd", `"executor":0`, "fetch-failed"))},
		{name: "disconnect", rules: "{on: TaskStart, stage: 1, partition: 3, do: disconnect, target: driver}", masters: clusters, effect: waited(100 * time.Millisecond)},
		{name: "disconnect a machine", rules: "{" + afterMaps + "do: disconnect, target: worker/0}", masters: clusters, effect: waited(100 * time.Millisecond)},

		{name: "drop one", rules: "{on: StatusUpdate, nth: 1, do: drop}", masters: clusters, effect: waited(150 * time.Millisecond)},
		{name: "drop all", rules: "{on: StatusUpdate, do: drop, target: executor/0}", masters: clusters, effect: lost("0")},
		{name: "drop for a while", rules: "{" + afterMaps + "do: drop, target: driver, for: 400ms}", masters: clusters, effect: heldUp},
		{name: "delay", rules: "{on: LaunchTask, stage: 1, partition: 0, do: delay, by: 400ms}", masters: clusters, effect: waited(400 * time.Millisecond)},
		{name: "duplicate", rules: "{on: StatusUpdate, do: duplicate}, {on: LaunchTask, do: duplicate}", masters: clusters,
			effect: func(h history) bool { return len(h.with("FaultInjected")) >= 24 && len(h.with("TaskEnd")) == 12 }},

		{name: "slow", rules: "{at: 0s, do: slow, factor: 1e6, target: executor/0, for: 700ms}", masters: everywhere, effect: heldUp},
		{name: "slow machine", rules: "{at: 0s, do: slow, factor: 1e6, target: worker/0, for: 1500ms}", masters: clusters, effect: heldUp},
		{name: "fail the triggering task", rules: "{on: TaskStart, where: {stage: 1, partition: 2, attempt: 0}, do: fail-task}", masters: everywhere,
			effect: all(failures(1), failures(1, `"stage":1,"stageAttempt":0,"partition":2`, `"errored"`, "injected"))},
		{name: "fail a launched task", rules: "{on: LaunchTask, nth: 2, do: fail-task}", masters: everywhere,
			effect: all(failures(1), failures(1, `"stage":0`))},
		{name: "fail the next task", rules: "{" + afterMaps + "do: fail-task, target: executor/0}", masters: everywhere,
			effect: all(failures(1), failures(1, `"stage":1`, `"executor":0`))},
		{name: "lose shuffle", rules: "{" + afterMaps + "do: lose-shuffle, target: executor/0}", masters: everywhere, records: many,
			effect: all(logs("TaskEnd", "fetch-failed", "is not there"), remapped, nobodyLost)},
		{name: "corrupt files", rules: "{" + afterMaps + "do: corrupt-shuffle, target: executor/0}", masters: everywhere, records: many,
			effect: all(logs("TaskEnd", "fetch-failed", "checksum"), remapped, nobodyLost)},
		{name: "corrupt memory twice", rules: strings.Repeat("{"+afterMaps+"do: corrupt-shuffle, target: worker/1},", 2), masters: clusters,
			effect: all(logs("TaskEnd", "fetch-failed", "checksum"), remapped)},
		{name: "lose cache", rules: "{on: JobEnd, nth: 1, do: lose-cache, target: executor/0}", masters: everywhere,
			effect: func(h history) bool {
				return slices.ContainsFunc(h.after("JobEnd"), func(e event) bool { return e.Metrics.ShuffleReadRecords > 0 })
			}},
		{name: "disk full", rules: "{at: 0s, do: disk-full, target: executor/0}", masters: clusters, settings: []string{"excludeOnFailure.enabled", "true"},
			effect: logs("TaskEnd", `"executor":0`, "the scratch disk is full", "no space left on device")},
	} {
		for _, master := range c.masters {
			t.Run(c.name+"/"+master, func(t *testing.T) {
				t.Parallel()
				app := must(start(t, master, plan(c.rules), c.settings...))
				err := compute(t.Context(), app.Context, cmp.Or(c.records, few))
				if h := app.finish(); err != nil || !h.has("FaultInjected") || h.has("FaultMissed") || !c.effect(h) {
					t.Fatalf("%v\n%v", err, h)
				}
			})
		}
	}
}

func TestWithoutFaultsNoneOfThoseEffectsShows(t *testing.T) {
	app := must(start(t, sim, nil))
	err := compute(t.Context(), app.Context, few)
	h := app.finish()
	reread := slices.ContainsFunc(h.after("JobEnd"), func(e event) bool { return e.Metrics.ShuffleReadRecords > 0 })
	if took := h.with("JobEnd")[0].Time.Sub(h.with("TaskStart")[0].Time); err != nil || !all(nobodyLost, failures(0))(h) || remapped(h) || reread || took >= 100*time.Millisecond {
		t.Fatalf("%v\n%v", err, h)
	}
}

func TestAPlanThatNoJobCanSurviveEndsItWithTheCause(t *testing.T) {
	for _, c := range []struct {
		rules, want string
		masters     []string
	}{
		{"{on: TaskEnd, nth: 3, do: kill, target: driver}", "the driver was killed by a fault plan", clusters},
		{"{on: TaskEnd, nth: 1, do: pause, target: executor/0}, {on: TaskEnd, nth: 1, do: kill, target: driver}", "the driver was killed", clusters},
		{"{at: 0s, do: kill, target: worker/0}, {at: 0s, do: partition, target: worker/1}, {on: TaskStart, do: kill, target: sender}", "taken every worker for good", []string{sim}},
		{"{at: 0s, do: partition, target: driver}", "cannot reach a master", []string{sim}},
		{"{on: TaskStart, stage: 1, partition: 0, do: fail-task}", "partition 0 failed 4 times", everywhere},
		{"{at: 0s, do: disk-full, target: executor/0}", "the scratch disk is full", []string{local}},
	} {
		for _, master := range c.masters {
			t.Run(c.want+"/"+master, func(t *testing.T) {
				t.Parallel()
				app := must(start(t, master, plan(c.rules)))
				err := compute(t.Context(), app.Context, few)
				if h := app.finish(); err == nil || !strings.Contains(err.Error(), c.want) {
					t.Fatalf("%v\n%v", err, h)
				}
			})
		}
	}
}
