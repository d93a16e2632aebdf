package faults_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/rdd"
)

func TestWhatAMasterCannotDoIsRefusedBeforeAnythingRuns(t *testing.T) {
	// Nothing listens there: a plan that no cluster would obey is refused without asking.
	const standalone = "vonk://127.0.0.1:1"
	for _, c := range []struct{ master, rule, want string }{
		{sim, "do: drop\n  on: StatusUpdat", `3: unknown event or message "StatusUpdat"; the events are CacheDropped, CancelTasks, `},
		{sim, "do: drop\n  on: StatusUpdate\n  where: {executor: 1}", `4: StatusUpdate has no field "executor"; choose from attempt, `},
		{sim, "do: drop\n  on: LaunchTask\n  stage: one", `4: stage of LaunchTask is a whole number, not "one"`},
		{sim, "do: kill\n  target: worker/2", `3: sim[2,1] has no node named "worker/2"; choose from driver, master, worker/0 to worker/1,`},
		{sim, "do: kill\n  target: node/server", `3: sim[2,1] has no node named "server"`},
		{sim, "{on: StatusUpdate, where: {sender: exector/1}, do: drop}", `2: sim[2,1] has no node named "exector/1"`},
		{sim, "{on: JobEnd, do: kill, target: sender}", "2: JobEnd is not about an executor"},
		{sim, "{on: TaskEnd, do: kill, target: receiver}", "2: TaskEnd is not a message"},
		{sim, "{on: JobEnd, do: fail-task}", "2: JobEnd is not about an executor, so fail-task needs a target"},
		{sim, "{on: TaskEnd, do: drop}", "2: TaskEnd never crosses the network"},
		{sim, "{on: StatusUpdate, do: drop, target: master}", "2: StatusUpdate goes from executor to driver, and never passes master"},
		{sim, "{on: StatusUpdate, do: lose-cache, target: receiver}", "2: lose-cache is for an executor"},
		{sim, "{on: StatusUpdate, do: kill, target: sender, for: 1s}", "2: for starts a killed master or worker again, but not the executor"},
		{sim, "{do: drain, target: master}", "2: only a worker can drain"},
		{sim, "{do: kill, target: worker/0, after: 5}", "2: a kill with after is for the executor that runs the task, not for the worker"},
		{sim, "{on: JobEnd, do: kill, after: 5}", "2: JobEnd is not about an executor, so kill needs a target"},
		{sim, "{on: TaskStart, do: fail-io}", "2: fail-io acts on StorageRead, StorageWrite, StorageList or StorageRename, not on TaskStart"},
		{sim, "{on: StorageRead, do: kill, target: sender}", "2: StorageRead triggers only fail-io, slow-io and cut-io"},
		{sim, "{on: StorageRead, where: {of: inputs}, do: cut-io}", `2: of cannot be "inputs"; choose from input, output, checkpoint, resume`},
		{sim, "{on: StorageRead, do: cut-io, target: executor/random}", "2: the target of cut-io is whose accesses it hits"},
		{sim, "{do: pause, target: driver}", "2: nothing would ever end a job whose driver stays paused"},
		{cluster, "do: drop\n  on: LaunchExecutor", "3: on " + cluster + " the driver evaluates the rules"},
		{local, "target: executor/0\n  do: kill", "3: " + local + " is one process with no network, so it cannot kill"},
		{local, "{do: slow, target: executor/1}", "2: " + local + ` has no node named "executor/1"`},
		{local, "{on: RegisterApplication, do: slow, target: executor/0}", "2: " + local + " has no master"},
		{standalone, "{do: kill, target: worker/0}", "2: the master and workers of " + standalone + " serve other applications too"},
		{standalone, "{on: KillExecutors, do: pause, target: receiver}", "2: the master and workers of"},
	} {
		path := filepath.Join(t.TempDir(), "plan.yaml")
		if err := os.WriteFile(path, []byte("- {do: slow, target: executor/0}\n- "+c.rule), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := rdd.NewContext(rdd.Master(c.master), rdd.Set("faults.file", path))
		if !errors.Is(err, rdd.ErrSetting) || !strings.Contains(err.Error(), path+":"+c.want) {
			t.Errorf("%s: got %v", c.rule, err)
		}
	}
}

func TestOfAPlanAndAFileTheLaterCounts(t *testing.T) {
	file, none := rdd.Set("faults.file", filepath.Join(t.TempDir(), "missing")), rdd.Faults(nil)
	if _, err := rdd.NewContext(none, file); !errors.Is(err, rdd.ErrSetting) || !strings.Contains(err.Error(), "no such file") {
		t.Errorf("got %v", err)
	}
	if err := must(rdd.NewContext(file, none)).Stop(); err != nil {
		t.Error(err)
	}
}

func TestRulesThatDidNothingAreInTheEventLog(t *testing.T) {
	app := must(start(t, sim, plan(`{on: TaskEnd, do: kill, target: executor/7},
		{at: 1h, do: kill, target: master}, {on: JobEnd, nth: 3, do: kill, target: master}, {on: KillTask, do: drop}`)))
	err := compute(t.Context(), app.Context, few)
	h := app.finish()
	if err != nil || len(h.with("FaultMissed")) != 4 || h.has("FaultInjected") || !all(
		logs("FaultMissed", `"rule":0,"fault":"kill","target":"executor/7","fired":true,"reason":"there was no executor/7"`),
		logs("FaultMissed", `"rule":1`, `"fired":false`, "it was due at 1h0m0s"),
		logs("FaultMissed", `"rule":2`, "only 2 of JobEnd matched, and nth is 3"),
		logs("FaultMissed", `"rule":3`, "no KillTask matched"))(h) {
		t.Fatalf("%v\n%v", err, h)
	}
}

func TestInjectLandsAtOnceOrArms(t *testing.T) {
	for _, master := range everywhere {
		t.Run(master, func(t *testing.T) {
			t.Parallel()
			app, ctx := must(start(t, master, nil)), t.Context()
			// The first comes before its executor has started, and waits for it.
			err := errors.Join(
				app.Inject(ctx, fault.Rule{Do: fault.FailTask, Target: "executor/0"}),
				app.Inject(ctx, fault.Rule{On: "LaunchTask", Where: map[string]string{"stage": "3"}, Nth: 1, Do: fault.FailTask}),
				compute(ctx, app.Context, few))
			refused := app.Inject(ctx, fault.Rule{Do: fault.Drain, Target: "driver"})
			h := app.finish()
			if err != nil || !all(failures(2), failures(1, `"stage":0`), failures(1, `"stage":3`))(h) || !h.after("FaultInjected", `"rule":0`).has("JobStart", `"job":0`) {
				t.Fatalf("%v\n%v", err, h)
			}
			if late := app.Inject(ctx, fault.Rule{Do: fault.Slow, Target: "executor/0"}); !errors.Is(refused, rdd.ErrSetting) || !errors.Is(late, rdd.ErrStopped) {
				t.Fatalf("got %v, and after Stop %v", refused, late)
			}
		})
	}
}

func TestAnOrderForAStoppedProcessWaitsUntilItRunsAgain(t *testing.T) {
	t.Parallel()
	app := must(start(t, cluster, plan("{"+afterMaps+"do: pause, target: executor/0, for: 300ms}, {"+afterMaps+"do: lose-shuffle, target: executor/0},"+
		"{"+afterMaps+"do: partition, target: driver, for: 600ms}")))
	err := compute(t.Context(), app.Context, few)
	if h := app.finish(); err != nil || !all(nobodyLost, remapped)(h) {
		t.Fatalf("%v\n%v", err, h)
	}
}

func TestSlowAndPauseAddExactlyTheirTimeToASimulatedTask(t *testing.T) {
	firstTask := func(rules string) time.Duration {
		app := must(start(t, sim, plan(rules)))
		if err := compute(t.Context(), app.Context, few); err != nil {
			t.Fatal(err)
		}
		return time.Duration(app.finish().with("TaskEnd", `"executor":0`)[0].Metrics.RunTimeNanos)
	}
	calm := firstTask("")
	if slow := firstTask("{do: slow, factor: 4, target: executor/0}"); slow != 4*calm {
		t.Errorf("four times %v is not %v", calm, slow)
	}
	if paused := firstTask("{at: 55ms, do: pause, target: executor/0, for: 1s}"); paused != calm+time.Second {
		t.Errorf("a second more than %v is not %v", calm, paused)
	}
}

// A simulated task has written its output by the time it starts. Nobody may learn
// of that unless the task lives to its modelled end.
func TestTheOutputOfASimulatedTaskThatWasKilledIsNeverRead(t *testing.T) {
	for _, rules := range []string{
		"{at: 55ms, do: kill, target: executor/0}",
		"{at: 55ms, do: pause, target: executor/0}, {at: 1s, do: kill, target: executor/0}",
		"{at: 55ms, do: slow, factor: 1000, target: executor/0}, {at: 1s, do: kill, target: executor/0}",
	} {
		app := must(start(t, sim, plan(rules)))
		err := compute(t.Context(), app.Context, few)
		h := app.finish()
		ended := h.with("TaskEnd", `"executor":0`)
		if err != nil || len(ended) != 1 || !all(failures(1, "executor-lost"), failures(1))(h) || remapped(h) {
			t.Errorf("%s: %v\n%v", rules, err, h)
		}
	}
}
