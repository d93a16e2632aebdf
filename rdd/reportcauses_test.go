package rdd_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/internal/option"
	"github.com/vonk/vonk/rdd/internal/probe"
)

// readTwice has each task read its cached partition a second time, which reminds the driver of the copy.
var readTwice = rdd.Define("report-read-twice", func(sc *rdd.Context, storage rdd.StorageLevel) rdd.RDD[int64] {
	cached := rdd.Range(sc, 0, 40, 4).Persist(storage)
	return rdd.Keys(rdd.Zip(cached, cached.Filter(func(int64) bool { return true }))).Union(cached).Union(cached)
})

func TestReportTakesNoCachedPartitionThatIsReportedTwiceForLost(t *testing.T) {
	for _, storage := range []rdd.StorageLevel{rdd.MemoryOnly, rdd.DiskOnly} {
		r := reportOn(t, "sim[2,1]", `
- {at: 0s, do: lose-cache, target: executor/0}
- {on: TaskStart, nth: 5, do: pause, target: sender, for: 2s}`, func(sc *rdd.Context) {
			got(readTwice(sc, storage).Count(t.Context())).is(t, 120)
		})
		r.Total.is(t, reportedCost{})
	}
}

func TestReportChargesALostCacheToTheFaultThatCameFirst(t *testing.T) {
	r := reportOn(t, "sim[2,1]", `
- {at: 0s, do: lose-cache, target: executor/1}
- {on: JobEnd, nth: 1, do: lose-cache, target: worker/1}
- {on: JobStart, nth: 2, do: lose-cache, target: executor/1}`, func(sc *rdd.Context) {
		cached := cachedFour(sc, struct{}{})
		for range 2 {
			got(cached.Count(t.Context())).is(t, 40)
		}
	})
	r.Faults[1].is(t, reportedCost{Lost: reportedLosses{CachedPartitions: 2}})
	r.Total.is(t, r.Faults[1].reportedCost)
}

func TestReportIsNotMisledByTheTextOfAUsersError(t *testing.T) {
	for _, text := range []string{"no space left on device", "failure injected by a fault plan", "cannot fetch", "no executor is left"} {
		r := reportOn(t, "sim[1,1]", `
- {at: 0s, do: disk-full, target: executor/0}
- {on: TaskStart, nth: 1, do: fail-task, after: last}
- {on: TaskStart, do: pause, target: sender, for: 1ms}
- {at: 0s, do: lose-cache, target: executor/0}`, func(sc *rdd.Context) { got(panicking(sc, text).Count(t.Context())).fails(t, text) })
		if r.Unattributed.Lost.Tasks != 4 || r.Unattributed.JobsFailed != 1 {
			t.Errorf("%q: unattributed is only %+v", text, r.Unattributed)
		}
	}
}

func TestReportChargesEachInjectedFailureToItsOwnRule(t *testing.T) {
	dir := t.TempDir()
	r := reportOn(t, "sim[1,2]", `
- {on: TaskStart, partition: 0, nth: 1, do: fail-task, after: 5}
- {on: TaskStart, where: {stage: 0, partition: 1}, nth: 2, do: fail-task}
- {on: StorageWrite, where: {partition: 1, attempt: 0}, do: cut-io}
- {on: StorageRename, nth: 1, do: fail-io}`, func(sc *rdd.Context) {
		got(0, cachedFour(sc, struct{}{}).SaveAsTextFile(t.Context(), dir+"/out")).fails(t, "injected")
	})
	for _, f := range r.Faults[:3] {
		f.takeWaste(t, modelTask, modelTask+time.Millisecond).is(t, reportedCost{Lost: reportedLosses{Tasks: 1}, Again: reportedReruns{Tasks: 1}})
	}
	says(t, r.text, "by driver: its own access to storage fails")
}

func TestReportCountsTheNoticeOfARepeatedFaultFromItsFirstLanding(t *testing.T) {
	r := reportOn(t, "sim[2,1]", "[{on: TaskEnd, where: {stage: 0}, do: lose-shuffle, target: executor/0}]", func(sc *rdd.Context) {
		_, _ = idleMaps(sc, 4).Count(t.Context())
	})
	var times struct {
		Faults []struct {
			Landings []struct{ AtNanos time.Duration }
			Noticed  struct{ AtNanos, AfterNanos time.Duration }
		}
	}
	got(0, json.Unmarshal([]byte(r.json), &times)).ok(t)
	if f := times.Faults[0]; len(f.Landings) < 4 || f.Landings[0].AtNanos+f.Noticed.AfterNanos != f.Noticed.AtNanos {
		t.Errorf("%+v", f)
	}

	r = reportOn(t, "sim[1,1]", "[{on: TaskStart, where: {attempt: 0}, do: disk-full, target: sender, for: 1ms}]", func(sc *rdd.Context) {
		countIdle(t, 2)(sc)
		got(idleMaps(sc, 1).Count(t.Context())).is(t, 0)
	})
	got(0, json.Unmarshal([]byte(r.json), &times)).ok(t)
	if f := times.Faults[0]; f.Noticed.AfterNanos < 3*modelTask || f.Landings[0].AtNanos+f.Noticed.AfterNanos != f.Noticed.AtNanos {
		t.Errorf("%+v", f)
	}
	says(t, r.text+r.json, "after the later landing that caused it", "afterOwnLandingNanos")
}

func TestReportExplainsDelaysThatAreNegativeOrLongerThanTheRun(t *testing.T) {
	const note = "a delay can be negative, or longer than this run"
	for alone, isOdd := range map[time.Duration]bool{time.Minute: true, 2 * time.Millisecond: false} {
		r := reportOn(t, "sim[1,1]", "[{on: TaskStart, nth: 1, do: fail-task}, {on: TaskStart, nth: 2, do: fail-task}]", countIdle(t, 1),
			rdd.Option(option.Probe(&probe.Probe{Baselines: []time.Duration{time.Millisecond, alone}})))
		if strings.Contains(r.page, note) != isOdd || strings.Contains(r.text, note) != isOdd {
			t.Errorf("with %v under the first rule alone:\n%s", alone, r.text)
		}
	}
}

func TestReportGivesNoDelayIfAFaultOfStorageHitTheDriverOutsideTheJobs(t *testing.T) {
	for rule, want := range map[string][]string{
		"on: StorageList, where: {of: input}, do: fail-io":         {"The application failed before any job ran.", "injected by a fault plan", "a run that failed"},
		"on: StorageRename, nth: 1, do: fail-io":                   {"The application failed, after 1 job had succeeded", "publishing", "a run that failed"},
		"on: StorageList, where: {of: input}, do: slow-io, by: 2s": {"1 job succeeded", "the driver only waited", "slow storage held the driver up"},
		"on: StorageRename, nth: 1, do: slow-io, by: 2s":           {"1 job succeeded", "the driver only waited", "slow storage held the driver up"},
	} {
		files := newReruns(t, sim)
		files.write("in", "1\n2\n")
		r := reportOn(t, sim, "[{"+rule+"}]", func(sc *rdd.Context) {
			_ = resumeLines(sc, files.path("in")).SaveAsTextFile(t.Context(), files.path("out"))
		}, rdd.Option(option.Probe(&probe.Probe{Baselines: []time.Duration{time.Second}})))
		says(t, r.text, want...)
		says(t, r.page, want...)
		if strings.Contains(r.json, "delayNanos") {
			t.Errorf("{%s} has a delay:\n%s", rule, r.text)
		}
	}
}

func TestReportChargesAResetLinkThatCannotConnectAgainToTheDisconnect(t *testing.T) {
	r := reportOn(t, "sim[2,1]", `
- {on: TaskStart, nth: 1, do: disconnect, target: sender}
- {on: TaskStart, nth: 1, do: partition, target: sender, for: 7s}`, countIdle(t, 2))
	if lost := r.Faults[0].Lost; len(lost.Executors) != 1 {
		t.Errorf("the disconnect lost %+v", lost)
	}
	r.Unattributed.is(t, reportedCost{})
}
