package status

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/internal/monitor/eventlog"
	"github.com/vonk/vonk/backend/internal/monitor/fakerun"
	"github.com/vonk/vonk/backend/internal/taskscheduler"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

const ms = time.Millisecond

func start(config Config) (*Store, *fakerun.Run) {
	s := New(config)
	return s, fakerun.New(func(e actors.Event) { s.Add(e) })
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreUnexported(task.Metrics{})); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func each[T, U any](items []T, f func(T) U) (all []U) {
	for _, item := range items {
		all = append(all, f(item))
	}
	return all
}

func ids(tasks []Task, _ int) []task.ID { return each(tasks, func(t Task) task.ID { return t.ID }) }

func TestEveryMeasureAddsUpExceptThePeak(t *testing.T) {
	s, run := start(Config{})
	m := task.Metrics{
		RunTime: 1, FetchWait: 2, InputBytes: 3, InputRecords: 4, ShuffleReadBytes: 5, ShuffleReadRecords: 6,
		ShuffleWriteBytes: 7, ShuffleWriteRecords: 8, OutputBytes: 9, OutputRecords: 10, SpillBytes: 11, PeakMemory: 12,
	}
	run.Job(m, m, m)
	figures := func(m task.Metrics) []int64 { return each(Measures, func(of Measure) int64 { return of.Of(&m) }) }
	for _, sum := range []task.Metrics{s.Application().Metrics, s.Jobs()[0].Metrics, s.Stages()[0].Attempts[0].Metrics} {
		same(t, figures(sum), []int64{3, 6, 9, 12, 15, 18, 21, 24, 27, 30, 33, 12})
	}
	same(t, s.Executors()[1].Metrics, m)
}

func TestWhatRunsLastsUntilThePresentAndEndsWithTheApplication(t *testing.T) {
	var now time.Time
	s, run := start(Config{Clock: func() time.Time { return now }})
	_, set := run.Begin(1)
	run.Launch(set, 0)
	now = run.Now.Add(time.Minute)
	running, _ := s.Task(0)
	same(t, fmt.Sprint(running.State, running.Duration, s.Jobs()[0].Duration, s.Application().Live), "running1m0s 1m0s true")

	run.Now = run.Now.Add(time.Second)
	run.Publish(eventlog.ApplicationEnd{})
	ended, _ := s.Task(0)
	same(t, fmt.Sprint(ended.State, ended.Duration, s.Application().Tasks, s.Application().Live), "killed1s {0 0 0 1} false")
	same(t, fmt.Sprintln(s.Jobs()[0].State, s.Jobs()[0].Error, s.Stages()[0].State, s.Application().Jobs), "failed the application ended failed {0 0 1 0}\n")
}

func TestAStageThatNeverStartsIsSkippedOrNotRun(t *testing.T) {
	for failure, want := range map[string][]State{"": {Succeeded, Succeeded, Skipped, Skipped}, "broke": {NotRun, Failed, Skipped, Skipped}} {
		s, run := start(Config{})
		run.Publish(dagscheduler.JobStart{Graph: []dagscheduler.StageInfo{
			{Stage: 0, Skipped: true}, {Stage: 1}, {Stage: 2, Parents: []task.StageID{0, 1}}, {Stage: 3, Parents: []task.StageID{2}},
		}}, dagscheduler.StageSubmitted{Stage: 2, Parents: []task.StageID{0, 1}}, dagscheduler.StageCompleted{Stage: 2, Error: failure})
		if failure == "" {
			run.Publish(dagscheduler.StageSubmitted{Stage: 3}, dagscheduler.StageCompleted{Stage: 3})
		}
		run.Publish(dagscheduler.JobEnd{Error: failure})
		same(t, each(s.Stages(), func(s Stage) State { return s.State }), want)
		same(t, s.Jobs()[0].SkippedStages, 2)
	}
}

func TestALostPartitionIsMarkedWhereItWasWastedAndWhereItRanAgain(t *testing.T) {
	s, run := start(Config{})
	_, set := run.Begin(2)
	run.Task(set, 0, task.Metrics{RunTime: ms})
	run.Task(set, 1, task.Metrics{RunTime: ms})
	run.Publish(dagscheduler.StageCompleted{}, backend.ExecutorRemoved{Executor: 1, Reason: "killed"}, dagscheduler.StageSubmitted{Attempt: 1, Tasks: 1})
	same(t, s.Stages()[0].Done, 1)
	run.Task(task.StageAttempt{Attempt: 1}, 1, task.Metrics{RunTime: ms})
	same(t, s.Stages()[0].Done, 2)

	chart, _ := s.Chart(func(task.StageAttempt) bool { return true })
	var got []string
	for _, lane := range chart.Lanes {
		for _, t := range lane.Tasks {
			got = append(got, fmt.Sprintf("%s %q: %d from %v, wasted %t, again %t", lane.Host, lane.Removed, t.Partition, t.From, t.Wasted, t.Again))
		}
	}
	same(t, got, []string{`ash "": 0 from 0s, wasted false, again false`, `ash "": 1 from 2ms, wasted false, again true`, `elm "killed": 1 from 1ms, wasted true, again false`})
}

func TestTasksAreSortedFilteredPagedAndGroupedByError(t *testing.T) {
	s, run := start(Config{})
	_, set := run.Begin(4)
	for partition, took := range []time.Duration{30, 10, 40, 20} {
		run.Task(set, partition, task.Metrics{RunTime: took * ms})
	}
	for _, text := range []string{"b", "a", "b"} {
		run.Fail(set, 0, text)
	}
	same(t, ids(s.Tasks(set, Query{SortBy: "runTime", Descending: true, Offset: 1, Limit: 2})), []task.ID{0, 3})
	same(t, ids(s.Tasks(set, Query{State: Failed})), []task.ID{4, 5, 6})
	same(t, ids(s.Tasks(set, Query{Offset: 99})), nil)
	same(t, s.Quantiles(set, 0, 0.5, 1)[0].Values, []int64{10e6, 30e6, 40e6})
	same(t, each(s.Failures(set), func(f Failure) string { return fmt.Sprint(f.Count, f.First.Error, f.First.ID) }), []string{"2b4", "1a5"})
}

func TestStorageFollowsEvictionsLossesAndUnpersist(t *testing.T) {
	s, run := start(Config{})
	change := func(copies ...dagscheduler.CachedCopy) { run.Publish(dagscheduler.TaskEnd{Cache: copies}) }
	change(dagscheduler.CachedCopy{Memory: 1}, dagscheduler.CachedCopy{Executor: 1, Memory: 10}, dagscheduler.CachedCopy{Partition: 1, Disk: 100})
	same(t, s.Datasets()[0].Cached, CacheUsage{2, 11, 100})
	same(t, s.Executors()[0].Cached, CacheUsage{2, 1, 100})
	change(dagscheduler.CachedCopy{Partition: 1, Gone: true})
	run.Publish(backend.ExecutorRemoved{Executor: 1})
	same(t, s.Datasets()[0].Holders, []Holder{{0, "ash", CacheUsage{1, 1, 0}}})
	run.Publish(dagscheduler.CacheDropped{})
	same(t, s.Datasets(), nil)
}

func TestAnExecutorShowsAsExcludedOnlyWhileTheExclusionLasts(t *testing.T) {
	var now time.Time
	s, run := start(Config{Clock: func() time.Time { return now }})
	excludedAfter := func(d time.Duration) []bool {
		now = run.Now.Add(d)
		return each(s.Executors(), func(x Executor) bool { return x.Excluded })
	}
	exclude := func(e taskscheduler.Excluded) { run.Publish(backend.ExecutorExcluded{Excluded: e}) }
	exclude(taskscheduler.Excluded{Executor: 0, Duration: time.Minute})
	exclude(taskscheduler.Excluded{Executor: 1, Set: "0.0"})
	same(t, excludedAfter(0), []bool{true, false})
	same(t, excludedAfter(time.Minute), []bool{false, false})

	exclude(taskscheduler.Excluded{Executor: 1, Worker: "elm", Duration: time.Hour})
	same(t, excludedAfter(time.Minute), []bool{false, true})
	same(t, excludedAfter(time.Hour), []bool{false, false})
	run.Publish(backend.ExecutorAdded{Executor: 2, Host: "elm"})
	same(t, excludedAfter(time.Minute), []bool{false, false, false})

	exclude(taskscheduler.Excluded{Executor: 2}) // as the first release logs it
	same(t, excludedAfter(time.Hour), []bool{false, false, true})
}

func TestAWarningNamesTheCause(t *testing.T) {
	usual := task.Metrics{RunTime: 100 * ms, InputRecords: 1000, InputBytes: 1 << 10}
	for want, odd := range map[string]task.Metrics{
		"": {RunTime: 250 * ms, InputRecords: 9000},
		"skew: Partition 3 took 2.00 s on executor 1, and the others 100.0 ms on average. It read 20,000 records, against 1,000.":       {RunTime: 2000 * ms, ShuffleReadRecords: 20_000},
		"skew: Partition 3 took 2.00 s on executor 1, and the others 100.0 ms on average. It read 1.0 MiB, against 1.0 KiB.":            {RunTime: 2000 * ms, InputBytes: 1 << 20},
		"straggler: Partition 3 took 2.00 s on executor 1, and the others 100.0 ms on average.":                                         {RunTime: 2000 * ms, InputRecords: 1100},
		"straggler: Partition 3 took 2.00 s on executor 1, and the others 100.0 ms on average. It read only 90 records, against 1,000.": {RunTime: 2000 * ms, InputRecords: 90},
		"spill: Tasks ran out of memory, and wrote 3.0 MiB to disk to read it back later.":                                              {SpillBytes: 3 << 20},
	} {
		same(t, warned(usual, usual, usual, odd), want)
	}
	waiting := task.Metrics{RunTime: 800 * ms, FetchWait: 600 * ms}
	same(t, warned(waiting, waiting, waiting), "fetch wait: Tasks spent 75% of their time waiting for data from other nodes.")
	same(t, warned(task.Metrics{RunTime: time.Minute}), "few tasks: The stage has 1 task for 4 slots.")
	same(t, warned(task.Metrics{RunTime: 50 * ms, InputRecords: 1e6}, task.Metrics{}, task.Metrics{}), "")
}

func warned(metrics ...task.Metrics) string {
	s, run := start(Config{})
	run.Job(metrics...)
	return strings.Join(each(s.Jobs()[0].Warnings, func(w Warning) string { return w.Kind + ": " + w.Text }), "\n")
}

func TestAStragglerIsNamedWhileItStillRuns(t *testing.T) {
	var now time.Time
	s, run := start(Config{Clock: func() time.Time { return now }})
	_, set := run.Begin(3)
	run.Task(set, 0, task.Metrics{RunTime: 100 * ms})
	run.Task(set, 1, task.Metrics{RunTime: 100 * ms})
	run.Launch(set, 2)
	now = run.Now.Add(150 * ms)
	same(t, s.Jobs()[0].Warnings, nil)
	now = run.Now.Add(time.Second)
	same(t, each(s.Jobs()[0].Warnings, func(w Warning) string { return w.Text }),
		[]string{"Partition 2 has run for 1.00 s on executor 0, and those that are done took 100.0 ms on average."})
}

func TestOldJobsAreForgottenButNotARunningOneOrTheirPartInTheTotals(t *testing.T) {
	s, run := start(Config{Jobs: 3})
	run.Begin(1)
	for range 10_000 {
		run.Job(task.Metrics{InputBytes: 1}, task.Metrics{})
	}
	same(t, each(s.Jobs(), func(j Job) task.JobID { return j.ID }), []task.JobID{10_000, 9999, 0})
	app := s.Application()
	same(t, []int{app.ForgottenJobs, app.Jobs.Succeeded, app.Tasks.Succeeded, int(app.Metrics.InputBytes)}, []int{9998, 10_000, 20_000, 10_000})
	same(t, []int{len(s.stages), s.successes.used}, []int{3, 4})
}

func TestNoNumberOfSuccessesHidesAFailure(t *testing.T) {
	s, run := start(Config{Tasks: 100})
	_, set := run.Begin(5000)
	run.Fail(set, 0, "the first")
	for partition := range 5000 {
		run.Task(set, partition, task.Metrics{})
	}
	kept, a := ids(s.Tasks(set, Query{})), s.Stages()[0].Attempts[0]
	if len(kept) > 101 || kept[0] != 0 || !slices.Contains(kept, 5000) || len(kept)+a.Forgotten != 5001 || a.Done != 5000 {
		t.Errorf("kept %v of %+v", kept, a)
	}
}

func TestFailuresHaveBoundedRoomAndAHugeErrorKeepsBothItsEnds(t *testing.T) {
	s, run := start(Config{})
	_, set := run.Begin(1)
	text := "from " + strings.Repeat("é", failureBytes) + " to"
	for range 1000 {
		run.Fail(set, 0, text)
	}
	run.End(0, set, text)
	last, _ := s.Task(999)
	for _, kept := range []string{last.Error, s.Jobs()[0].Error, s.Stages()[0].Attempts[0].Error} {
		if len(kept) > errorBytes+100 || !strings.HasPrefix(kept, "from é") || !strings.HasSuffix(kept, "é to") || !strings.Contains(kept, "é\n… 32 MiB left out …\né") {
			t.Errorf("kept %d bytes: %.50q", len(kept), kept)
		}
	}
	if s.failures.used > failureBytes {
		t.Errorf("failures take %d bytes", s.failures.used)
	}
}

func TestAStageThatFailsEarlyKeepsNoRoomForAllItsTasks(t *testing.T) {
	s, run := start(Config{})
	_, set := run.Begin(1_000_000)
	run.Fail(set, 0, "at once")
	if room := cap(s.attempt(0, 0).tasks); room > 100 {
		t.Errorf("it has room for %d", room)
	}
}

// BenchmarkTask is what a task's two events cost, on all goroutines together.
func BenchmarkTask(b *testing.B) {
	s := New(Config{})
	run := fakerun.New(s.Listen)
	_, set := run.Begin(b.N)
	for partition := range b.N {
		if run.Task(set, partition, task.Metrics{RunTime: ms}); partition%200 == 0 {
			s.feed.Flush()
		}
	}
	if done := s.Application().Tasks.Succeeded; done != b.N {
		b.Fatalf("%d of %d", done, b.N)
	}
}
