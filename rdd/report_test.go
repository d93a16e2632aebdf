package rdd_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/internal/option"
	"github.com/vonk/vonk/rdd/internal/probe"
)

// The simulator's model, as docs/architecture.md states it.
const (
	modelTask   = 10 * time.Millisecond
	masterWrite = time.Millisecond
	// A job's first task fetches its definition, which is a few hundred bytes.
	modelFetch             = 401 * time.Microsecond
	fastestHop, slowestHop = 200 * time.Microsecond, 300 * time.Microsecond
)

type (
	reportedLosses struct {
		Executors                           []int
		MapOutputs, CachedPartitions, Tasks int
	}
	reportedReruns struct{ Tasks, Stages, SpeculativeCopies, Rollbacks int }
	reportedCost   struct {
		Lost        reportedLosses
		Again       reportedReruns
		WastedNanos time.Duration
		JobsFailed  int
	}
	reportedFault struct {
		reportedCost
		Count   int
		Missed  string
		Noticed *struct {
			AfterNanos time.Duration
			By         string
		}
		DelayNanos *time.Duration
		Sequence   []struct{ From, To, Name string }
	}
	// reported is the JSON as a reader would declare it, and the three formats' bytes.
	reported struct {
		Version             int
		ElapsedNanos        time.Duration
		DelayNanos          *time.Duration
		Faults              []reportedFault
		Total, Unattributed reportedCost

		json, text, page string
	}
)

func reportOn(t *testing.T, master, plan string, program func(*rdd.Context), opts ...rdd.Option) (r reported) {
	t.Helper()
	dir := t.TempDir()
	file := func(name string) string { return filepath.Join(dir, name) }
	if err := os.WriteFile(file("plan.yaml"), []byte(plan), 0o600); err != nil {
		t.Fatal(err)
	}
	sc := got(rdd.NewContext(append([]rdd.Option{
		rdd.Master(master), rdd.Set("local.dir", dir), rdd.Set("log.level", "error"), rdd.Set("faults.file", file("plan.yaml")),
		rdd.Set("scheduler.minRegisteredResourcesRatio", "1"), rdd.Set("faults.report", file("r.json")+","+file("r.txt")+","+file("r.HTML")),
	}, opts...)...)).ok(t)
	t.Cleanup(func() { _ = sc.Stop() }) // in case the program fails the test
	program(sc)
	if err := sc.Stop(); err != nil {
		t.Fatal(err)
	}
	read := func(name string) string { return string(got(os.ReadFile(file(name))).ok(t)) }
	r.json, r.text, r.page = read("r.json"), read("r.txt"), read("r.HTML")
	if err := json.Unmarshal([]byte(r.json), &r); err != nil || r.Version != 1 {
		t.Fatalf("version %d: %v", r.Version, err)
	}
	t.Log(r.text)
	return r
}

func (c reportedCost) is(t *testing.T, want reportedCost) {
	t.Helper()
	if diff := cmp.Diff(want, c, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

// takeWaste checks a waste that depends on the network's draws, and clears it.
func (c reportedCost) takeWaste(t *testing.T, least, most time.Duration) reportedCost {
	t.Helper()
	if c.WastedNanos < least || c.WastedNanos > most {
		t.Errorf("wasted %v, want %v to %v", c.WastedNanos, least, most)
	}
	c.WastedNanos = 0
	return c
}

func (f reportedFault) noticedAfter(t *testing.T, least, most time.Duration) {
	t.Helper()
	if f.Noticed == nil || f.Noticed.AfterNanos < least || f.Noticed.AfterNanos > most {
		t.Errorf("noticed %+v, want after %v to %v", f.Noticed, least, most)
	}
}

func (f reportedFault) tells(t *testing.T, story ...string) {
	t.Helper()
	for _, s := range f.Sequence {
		if len(story) > 0 && story[0] == strings.TrimSpace(s.From+" "+s.Name+" "+s.To) {
			story = story[1:]
		}
	}
	if len(story) > 0 {
		t.Errorf("the sequence lacks %q, in its place: %v", story[0], f.Sequence)
	}
}

func says(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("the report does not say %q", phrase)
		}
	}
}

// These tasks touch no record, so each takes exactly modelTask.
var (
	idleTasks = rdd.Define("report-idle", func(sc *rdd.Context, n int) rdd.RDD[int64] { return rdd.Range(sc, 0, 0, n) })
	idleMaps  = rdd.Define("report-idle-maps", func(sc *rdd.Context, n int) rdd.RDD[int64] { return idleTasks(sc, n).Repartition(1) })
)

var (
	twoByTwo = rdd.Define("report-sums", func(sc *rdd.Context, _ struct{}) rdd.RDD[rdd.Pair[int64, int64]] {
		return rdd.ReduceByKey(byRemainder(rdd.Range(sc, 0, 40, 2), 8), add, rdd.Partitions(2))
	})
	unsteady = rdd.Define("report-unsteady", func(sc *rdd.Context, _ struct{}) rdd.RDD[int64] {
		var calls int64
		return rdd.Map(rdd.Range(sc, 0, 4, 1), func(int64) int64 { calls++; return calls }).Repartition(2)
	})
	cachedFour = rdd.Define("report-cached", func(sc *rdd.Context, _ struct{}) rdd.RDD[int64] { return rdd.Range(sc, 0, 40, 4).Cache() })
	panicking  = rdd.Define("report-panic", func(sc *rdd.Context, text string) rdd.RDD[int64] {
		return rdd.Map(rdd.Range(sc, 0, 1, 1), func(int64) int64 { panic(text) })
	})
)

func countIdle(t *testing.T, tasks int) func(*rdd.Context) {
	return func(sc *rdd.Context) { got(idleTasks(sc, tasks).Count(t.Context())).is(t, 0) }
}

func countSums(t *testing.T) func(*rdd.Context) {
	return func(sc *rdd.Context) { got(twoByTwo(sc, struct{}{}).Count(t.Context())).is(t, 8) }
}

func TestReportChargesAFailedTaskAndItsRetry(t *testing.T) {
	r := reportOn(t, "sim[2,1]", "[{on: TaskStart, nth: 1, do: fail-task}]", countIdle(t, 2))
	r.Faults[0].is(t, reportedCost{Lost: reportedLosses{Tasks: 1}, Again: reportedReruns{Tasks: 1}, WastedNanos: modelTask})
	r.Faults[0].noticedAfter(t, modelTask+2*fastestHop, modelTask+2*slowestHop) // LaunchTask, and StatusUpdate
	r.Unattributed.is(t, reportedCost{})
	says(t, r.text, "1 job succeeded", "10.0 ms of task time", "vonk sim")
}

// Each executor has written two of the four map outputs when executor 0 dies.
func TestReportChargesALaterJobsRerunsToTheKillThatTookTheirOutput(t *testing.T) {
	r := reportOn(t, "sim[2,1]", "[]", func(sc *rdd.Context) {
		shuffled := idleMaps(sc, 4)
		got(shuffled.Count(t.Context())).is(t, 0)
		got(0, sc.Inject(t.Context(), fault.Rule{Do: fault.Kill, Target: "executor/0"})).ok(t)
		countIdle(t, 2)(sc) // by the end of which the driver knows
		got(shuffled.Count(t.Context())).is(t, 0)
	})
	kill := r.Faults[0]
	// The task that was launched on the dead executor never ran, so it wasted nothing.
	const emptyMapTask = modelTask + 12*5*time.Nanosecond // which writes only an index
	kill.is(t, reportedCost{
		Lost: reportedLosses{Executors: []int{0}, MapOutputs: 2, Tasks: 1}, Again: reportedReruns{Tasks: 3, Stages: 1}, WastedNanos: 2 * emptyMapTask,
	})
	kill.noticedAfter(t, 2*fastestHop+masterWrite, 2*slowestHop+masterWrite) // from the worker, through the master
	kill.tells(t, "executor/0 kill", "worker/0 ExecutorStateChanged master", "master ExecutorUpdated client", "client RemoveExecutor driver",
		"driver ExecutorLost dag-scheduler", "dag-scheduler SubmitTasks driver")
	r.Unattributed.is(t, reportedCost{})
	says(t, r.text, "{at: 0s, do: kill, target: executor/0}")
}

func TestReportTellsTwoFaultsApart(t *testing.T) {
	r := reportOn(t, "sim[3,1]", `
- {on: TaskStart, where: {executor: 0}, nth: 1, do: partition, target: worker/0}
- {on: TaskStart, where: {executor: 1}, nth: 2, do: kill, target: executor/1}
- {on: StatusUpdate, nth: 1, do: drop}
- {at: 1h, do: kill, target: master}`, countIdle(t, 9))
	r.Faults[0].is(t, reportedCost{Lost: reportedLosses{Executors: []int{0}, Tasks: 1}, Again: reportedReruns{Tasks: 1}})
	r.Faults[0].noticedAfter(t, 14*time.Second, 17*time.Second) // network.timeout, give or take a heartbeat
	r.Faults[1].is(t, reportedCost{Lost: reportedLosses{Executors: []int{1}, Tasks: 1}, Again: reportedReruns{Tasks: 1}})
	if r.Faults[2].is(t, reportedCost{}); r.Faults[2].Count != 1 || r.Faults[2].Noticed != nil || r.Faults[3].Count != 0 {
		t.Errorf("the drop and the late kill: %+v", r.Faults[2:])
	}
	r.Unattributed.is(t, reportedCost{})
	says(t, r.text, "never: the links hid it", "never fired: it was due at 1h")
	says(t, r.page, "never fired: it was due at 1h", "time not to scale")
}

// Both reducers fail on executor 0's one output, and run again after its map task.
func TestReportFollowsDamagedOutputThroughTheFetchThatFindsIt(t *testing.T) {
	for _, do := range []string{"lose-shuffle", "corrupt-shuffle"} {
		r := reportOn(t, "sim[2,1]", "[{on: StageCompleted, nth: 1, do: "+do+", target: executor/0}]", countSums(t))
		r.Faults[0].takeWaste(t, 3*modelTask, 3*modelTask+time.Millisecond).is(t, reportedCost{
			Lost: reportedLosses{MapOutputs: 1, Tasks: 2}, Again: reportedReruns{Tasks: 3, Stages: 2},
		})
		r.Faults[0].noticedAfter(t, modelTask+2*fastestHop, modelTask+2*slowestHop+500*time.Microsecond)
		r.Unattributed.is(t, reportedCost{})
	}
}

// The lost output comes out differently, so the reducer that had read it runs again too.
func TestReportChargesARollbackToTheFaultThatBeganIt(t *testing.T) {
	r := reportOn(t, "sim[1,1]", "[{on: TaskEnd, where: {stage: 1}, nth: 1, do: lose-shuffle, target: executor/0}]", func(sc *rdd.Context) {
		got(unsteady(sc, struct{}{}).Count(t.Context())).is(t, 4)
	})
	r.Faults[0].takeWaste(t, 3*modelTask, 3*modelTask+2*time.Millisecond).is(t, reportedCost{
		Lost: reportedLosses{MapOutputs: 1, Tasks: 1}, Again: reportedReruns{Tasks: 3, Stages: 2, Rollbacks: 1},
	})
	r.Unattributed.is(t, reportedCost{})
}

func TestReportCountsCachedPartitionsThatTasksMiss(t *testing.T) {
	r := reportOn(t, "sim[2,1]", "[{on: JobEnd, nth: 1, do: lose-cache, target: executor/1}]", func(sc *rdd.Context) {
		cached := cachedFour(sc, struct{}{})
		for range 2 {
			got(cached.Count(t.Context())).is(t, 40)
		}
	})
	r.Faults[0].is(t, reportedCost{Lost: reportedLosses{CachedPartitions: 2}})
}

// The copy is launched at the first check after 100 ms, and the slow task runs until it has won.
func TestReportChargesACopyAndItsLoserToTheSlowExecutor(t *testing.T) {
	r := reportOn(t, "sim[2,1]", "[{at: 0s, do: slow, target: executor/1, factor: 1000}]", countIdle(t, 2),
		rdd.Set("speculation", "true"), rdd.Set("speculation.quantile", "0.5"))
	r.Faults[0].takeWaste(t, 100*time.Millisecond+modelTask, 201*time.Millisecond+modelTask).is(t, reportedCost{
		Lost: reportedLosses{Tasks: 1}, Again: reportedReruns{SpeculativeCopies: 1},
	})
	r.Unattributed.is(t, reportedCost{})
}

func TestReportSaysWhoNoticedALossThatCostNoTask(t *testing.T) {
	r := reportOn(t, "sim[2,1]", "[{on: TaskStart, nth: 1, do: kill, target: master}]", countIdle(t, 100))
	if r.Total.is(t, reportedCost{}); r.Faults[0].Noticed == nil {
		t.Fatal("nobody noticed")
	}
	says(t, r.text, "its link to master has ended")
}

func TestReportMakesOneEntryOfARuleThatFiresOften(t *testing.T) {
	const tasks = 300
	r := reportOn(t, "sim[2,1]", "[{on: StatusUpdate, do: duplicate}]", countIdle(t, tasks))
	if f := r.Faults[0]; len(r.Faults) != 1 || f.Count != tasks || len(f.Sequence) > 20 {
		t.Errorf("%d entries, the first with a count of %d and %d steps", len(r.Faults), f.Count, len(f.Sequence))
	}
}

func TestAFailedRunGetsItsReport(t *testing.T) {
	failing := func(sc *rdd.Context) { got(idleTasks(sc, 1).Count(t.Context())).fails(t, "") }
	r := reportOn(t, "sim[1,1]", "[{on: TaskStart, do: fail-task}]", failing, rdd.Option(option.Probe(&probe.Probe{Baselines: []time.Duration{time.Second}})))
	r.Faults[0].is(t, reportedCost{Lost: reportedLosses{Tasks: 4}, Again: reportedReruns{Tasks: 3}, WastedNanos: 4 * modelTask, JobsFailed: 1})
	if says(t, r.text, "failed of rule 0", "No delay is given"); r.DelayNanos != nil {
		t.Errorf("a delay of %v", *r.DelayNanos)
	}

	r = reportOn(t, "sim[1,1]", "[{on: TaskStart, do: partition, target: driver}]", failing)
	r.Faults[0].is(t, reportedCost{Lost: reportedLosses{Executors: []int{0}, Tasks: 1}, JobsFailed: 1})

	r = reportOn(t, "sim[1,1]", "[{on: TaskStart, do: kill, target: driver}]", failing)
	r.Faults[0].is(t, reportedCost{Lost: reportedLosses{Tasks: 1}, JobsFailed: 1})
}

func TestReportKeepsAUsersOwnFailureApartAndAsText(t *testing.T) {
	const hostile = "<script>alert(1)</script>\x1b[2J"
	r := reportOn(t, "sim[1,1]", "[{at: 0s, do: disk-full, target: executor/0}]", func(sc *rdd.Context) {
		got(panicking(sc, hostile).Count(t.Context())).fails(t, hostile)
	}, rdd.AppName("</title><img src=x>"))
	r.Faults[0].is(t, reportedCost{})
	r.Unattributed.takeWaste(t, 4*modelTask, 4*(modelTask+time.Microsecond)+modelFetch).is(t, reportedCost{
		Lost: reportedLosses{Tasks: 4}, Again: reportedReruns{Tasks: 3}, JobsFailed: 1,
	})
	says(t, r.text, "Not explained by any fault", "<script>alert(1)</script>")
	says(t, r.page, "Not explained by any fault", "&lt;script&gt;alert(1)&lt;/script&gt;", "&lt;/title&gt;&lt;img src=x&gt;")
	for _, unwanted := range []string{"<script", "<img", "\x1b", "ZgotmplZ", "://"} {
		if strings.Contains(r.page, unwanted) {
			t.Errorf("the page has %q", unwanted)
		}
	}
	if all := r.text + r.json + r.page; strings.Contains(all, "\x1b") || strings.Contains(all, "/report_test.go") {
		t.Error("the report has a control character, or a stack")
	}
}

// With one slot, each failure puts a task and its two messages in the job's way.
func TestReportGivesTheDelayThatEachRuleAdded(t *testing.T) {
	rules := []string{"- {on: TaskStart, nth: 1, do: fail-task}\n", "- {on: TaskStart, where: {partition: 1}, nth: 1, do: fail-task}\n"}
	run := func(plan string, baselines ...time.Duration) reported {
		var text strings.Builder
		r := reportOn(t, "sim[1,1]", plan, countIdle(t, 3), rdd.Option(option.Probe(&probe.Probe{Report: &text, Baselines: baselines})))
		if plan != "[]" && text.String() != r.text {
			t.Errorf("the probe got:\n%s", &text)
		}
		return r
	}
	free, first := run("[]").ElapsedNanos, run(rules[0]).ElapsedNanos
	r := run(rules[0]+rules[1], free, first)
	for i, f := range r.Faults {
		if f.DelayNanos == nil || *f.DelayNanos < modelTask || *f.DelayNanos > modelTask+time.Millisecond {
			t.Fatalf("rule %d has the delay %v", i, f.DelayNanos)
		}
	}
	if want := r.ElapsedNanos - free; *r.DelayNanos != want || *r.Faults[0].DelayNanos != first-free || *r.Faults[1].DelayNanos != r.ElapsedNanos-first {
		t.Errorf("the delays are %v and %v, and in all %v rather than %v", *r.Faults[0].DelayNanos, *r.Faults[1].DelayNanos, *r.DelayNanos, want)
	}
	if r = run(rules[0]+rules[1], free); r.DelayNanos == nil || r.Faults[0].DelayNanos != nil || strings.Contains(r.text, "vonk sim") {
		t.Errorf("with one baseline: %s", r.text)
	}
}

func TestReportReplaysToTheByte(t *testing.T) {
	run := func(seed string) []string {
		r := reportOn(t, "sim[3,2]", `
- {on: StageCompleted, nth: 1, do: kill, target: executor/random}
- {on: TaskStart, nth: 7, do: partition, target: worker/1, for: 20s}
- {on: StatusUpdate, do: drop, probability: 0.3}`, countSums(t), rdd.Set("sim.seed", seed))
		return []string{r.text, r.json, r.page}
	}
	first := run("5")
	if diff := cmp.Diff(first, run("5")); diff != "" {
		t.Error(diff)
	}
	if other := run("6"); strings.ReplaceAll(other[1], `"seed": 6`, `"seed": 5`) == first[1] {
		t.Error("another seed gave the same run")
	}
}

func TestReportOnRealProcesses(t *testing.T) {
	r := reportOn(t, cluster, "[{on: StageCompleted, nth: 1, do: kill, target: executor/0}]", countSums(t))
	kill := r.Faults[0]
	if !slices.Equal(kill.Lost.Executors, []int{0}) || kill.Lost.MapOutputs != 1 || kill.Again.Tasks == 0 || kill.Noticed == nil {
		t.Errorf("%+v", kill)
	}
	kill.tells(t, "driver LaunchTask executor/0", "executor/0 StatusUpdate driver", "driver ExecutorLost dag-scheduler")
	r.Unattributed.is(t, reportedCost{})
}

func TestReportFilesAreRefusedUpFront(t *testing.T) {
	dir := t.TempDir()
	book := filepath.Join(dir, "book.txt")
	if err := errors.Join(os.WriteFile(book, []byte("Call me Ishmael."), 0o600), os.Mkdir(filepath.Join(dir, "d.html"), 0o700)); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"r.pdf": "does not end in .txt, .json or .html", "none/r.html": "there is no folder", "book.txt": "holds something else", "d.html": "is a folder",
	} {
		refusal := got(rdd.NewContext(rdd.Master(sim), rdd.Set("faults.report", filepath.Join(dir, name))))
		if refusal.fails(t, "faults.report", want); !errors.Is(refusal.err, rdd.ErrSetting) {
			t.Errorf("%v is not an ErrSetting", refusal.err)
		}
	}
}

func TestAReportReplacesAnEarlierOne(t *testing.T) {
	for _, name := range []string{"r.txt", "r.json", "r.html"} {
		path := filepath.Join(t.TempDir(), name)
		for _, app := range []string{"first-run", "second-run"} {
			got(0, start(t, sim, "faults.report", path, "app.name", app).Stop()).ok(t)
			says(t, string(got(os.ReadFile(path)).ok(t)), app)
		}
	}
}
