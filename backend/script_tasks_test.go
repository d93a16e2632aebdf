package backend_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/vonk/vonk/backend"
	dag "github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/task"
)

type scriptedTask struct {
	task.Description
	on            *standIn
	killed, ended bool
}

func taskName(set task.StageAttempt, partition, attempt int) string {
	return fmt.Sprintf("%v/%d%s", set, partition, when(attempt > 0, "#%d", attempt))
}

func (t *scriptedTask) String() string { return taskName(t.Set, t.Partition, t.Attempt) }

func (t *scriptedTask) running() bool { return !t.ended && !t.on.gone }

// each calls end for the tasks that a command names. A set stands for its running
// tasks, and those that are launched when these end.
func (s *schedulerScript) each(a arguments, end func(*scriptedTask)) {
	for _, name := range a.words {
		found, wholeSet := false, !strings.Contains(name, "/")
		for i := 0; i < len(s.tasks); i++ { //nolint:intrange // the list grows
			if t := s.tasks[i]; t.String() == name || wholeSet && t.running() && t.Set.String() == name {
				found = true
				end(t)
			}
		}
		a.require(found, "%s names no task", name)
	}
}

func (s *schedulerScript) report(t *scriptedTask, status executor.StatusUpdate) {
	t.ended, status.Task, status.Set, status.Partition = true, t.ID, t.Set, t.Partition
	s.post(t.on.ref, backend.Endpoint, status)
	s.run(0)
	s.settled()
}

func (s *schedulerScript) succeed(a arguments) {
	result := task.Result{Fingerprint: uint64(a.number("fingerprint", 1)), Size: int64(a.number("size", 0))}
	for _, mebibytes := range a.list("MiB") {
		result.Sizes = append(result.Sizes, task.SizeClass(int64(a.toNumber(mebibytes))<<20))
	}
	where, cached := a.text("result", "inline"), a.list("caches")
	s.each(a, func(t *scriptedTask) {
		status := executor.StatusUpdate{Result: result}
		switch value := make([]byte, result.Size); where {
		case "inline":
			status.Result.Value = value
		case "stored":
			s.must(blocks.NewManager(s.node(t.on.Address), blocks.Config{}).Put(executor.ResultBlock(t.ID), value))
		default:
			a.require(where == "missing", "a result cannot be %q", where)
		}
		for _, dataset := range s.plans[t.Set].Datasets {
			if slices.Contains(cached, s.names[dataset.ID]) {
				status.Effects.Cache = append(status.Effects.Cache, task.CacheChange{RDD: dataset.ID, Version: dataset.Version, Partition: t.Partition, Cached: true})
			}
		}
		status.Effects.Updates = []task.Update{{Partition: t.Partition, Complete: true}}
		s.report(t, status)
	})
}

func (s *schedulerScript) fail(a arguments) {
	failure := &task.Failure{Kind: task.FailureKind(a.text("as", string(task.Errored))), Message: a.text("error", "boom"), DiskFull: a.flag("diskFull")}
	s.each(a, func(t *scriptedTask) { s.report(t, executor.StatusUpdate{Failure: failure}) })
}

// failToFetch blames whichever executor the task's own plan names.
func (s *schedulerScript) failToFetch(a arguments) {
	of, misses, refused := a.text("of", "its cached partition"), a.flag("misses"), a.flag("refused")
	s.each(a, func(t *scriptedTask) {
		plan := s.plans[t.Set]
		status := executor.StatusUpdate{Failure: &task.Failure{Kind: task.FetchFailed}}
		if name, number, isMapOutput := strings.Cut(of, "/"); isMapOutput {
			shuffle := find(a, s.shuffles, name).ID
			i := slices.IndexFunc(plan.Inputs, func(input task.ShuffleInput) bool { return input.Shuffle == shuffle })
			a.require(i >= 0, "%v does not read %s", t, name)
			status.Failure = fetchFailure(plan.Inputs[i], a.toNumber(number))
			status.Failure.Fetch.Refused = refused
		}
		status.Failure.Message = "cannot fetch " + of
		for _, dataset := range plan.Datasets {
			if at, cached := dataset.Holder(t.Partition); cached && misses {
				status.Effects.Misses = append(status.Effects.Misses, task.CacheMiss{RDD: dataset.ID, Partition: t.Partition, Executor: at.Executor})
			}
		}
		s.report(t, status)
	})
}

func fetchFailure(input task.ShuffleInput, partition int) *task.Failure {
	output := input.Maps[partition]
	fetch := &task.FetchFailure{Shuffle: input.Shuffle, Map: partition, Task: output.Task}
	if output.Holder != task.Missing {
		fetch.Holder = &input.Holders[output.Holder]
	}
	return &task.Failure{Kind: task.FetchFailed, Fetch: fetch}
}

// finish has every task succeed or obey its kill, until a minute brings no new one.
func (s *schedulerScript) finish(a arguments) {
	shown := s.shown
	s.shown = map[string]bool{}
	for i := 0; i < len(s.tasks) || s.launchesWithin(time.Minute); i++ {
		switch t := s.tasks[i]; {
		case !t.running():
		case t.killed:
			s.report(t, executor.StatusUpdate{Failure: &task.Failure{Kind: task.Killed}})
		default:
			s.report(t, executor.StatusUpdate{Result: task.Result{Fingerprint: 1}})
		}
	}
	s.shown = shown
	s.printTables(a)
}

func (s *schedulerScript) launchesWithin(d time.Duration) bool {
	before := len(s.tasks)
	for end := s.sim.Elapsed() + d; len(s.tasks) == before && s.sim.Elapsed() < end; {
		s.run(100 * time.Millisecond)
	}
	return len(s.tasks) > before
}

func (s *schedulerScript) printTables(arguments) {
	var tables []string
	left := s.leftovers()
	for _, name := range slices.Sorted(maps.Keys(left)) {
		tables = append(tables, fmt.Sprintf("%s=%d", name, left[name]))
	}
	s.note("tables: " + cmp.Or(strings.Join(tables, ", "), "empty"))
}

// move tells the DAGScheduler that the outputs of map tasks are now in a store.
func (s *schedulerScript) move(a arguments) {
	store := a.text("to", "")
	s.each(a, func(t *scriptedTask) {
		to := task.Location{Executor: t.on.Executor, Store: store}
		s.post(backend.Endpoint, scheduler, dag.OutputsMoved{Shuffle: s.plans[t.Set].Shuffle, Tasks: []task.ID{t.ID}, To: to})
	})
}
