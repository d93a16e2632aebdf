package pages

import (
	"cmp"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/vonk/vonk/backend/internal/monitor/layout"
	"github.com/vonk/vonk/backend/internal/monitor/status"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

// maxNotices limits the warnings or errors on a page, so that they can be read at a glance.
const maxNotices = 5

func first[T any](items []T, limit int) []T { return items[:min(len(items), limit)] }

type jobsPage struct {
	*layout.Table
	Jobs             []jobRow
	Executors, Slots int
	// Failed is the latest failed job, if any.
	Failed *status.Job
	// Losses has the latest few.
	Losses []status.Loss
	// Warnings has the warnings of the longest jobs.
	Warnings []status.Warning
	// Decisions has the latest decisions of adaptive planning.
	Decisions []dagscheduler.PlanAdapted
}

type jobRow struct {
	status.Job
	// Share is the job's duration, as a percentage of the longest job's.
	Share int
	Kinds []string
}

// StagesToRun counts the job's stages that are not skipped.
func (j jobRow) StagesToRun() int { return len(j.Stages) - j.SkippedStages }

var jobColumns = layout.Columns[status.Job]{
	"id":       layout.By(func(j status.Job) int64 { return int64(j.ID) }),
	"duration": layout.By(func(j status.Job) int64 { return int64(j.Duration) }),
	"state":    layout.By(func(j status.Job) int64 { return severity(j.State) }),
}

// severity ranks states for sorting, with Failed highest.
func severity(s status.State) int64 {
	return int64(slices.Index([]status.State{status.Succeeded, status.Pending, status.Running, status.Failed}, s))
}

func jobsBody(req *request) (any, error) {
	p, jobs := jobsPage{Table: layout.NewTable(req.query, "id")}, req.store.Jobs()
	live, _ := status.SumExecutors(req.store.Executors())
	p.Executors, p.Slots, p.Losses = live.Count, live.Slots, first(req.store.Losses(), 3)
	if i := slices.IndexFunc(jobs, func(j status.Job) bool { return j.State == status.Failed }); i >= 0 {
		p.Failed = new(jobs[i])
	}
	p.Decisions = req.store.Decisions()
	p.Decisions = p.Decisions[max(len(p.Decisions)-maxNotices, 0):]
	var longest time.Duration
	for _, j := range slices.SortedStableFunc(slices.Values(jobs), func(a, b status.Job) int { return cmp.Compare(b.Duration, a.Duration) }) {
		longest, p.Warnings = max(longest, j.Duration), first(append(p.Warnings, j.Warnings...), 3)
	}
	for _, j := range jobColumns.SortAndPage(p.Table, jobs) {
		p.Jobs = append(p.Jobs, jobRow{j, share(j.Duration, longest), kinds(j.Warnings)})
	}
	return p, nil
}

// lostWith says what went with a lost executor or shuffle service: "2 running tasks and 4 map outputs".
func lostWith(l status.Loss) string {
	var parts []string
	for i, n := range []int{l.Tasks, l.MapOutputs, l.CachedPartitions} {
		if n > 0 {
			parts = append(parts, plural(n, []string{"running task", "map output", "cached partition"}[i]))
		}
	}
	return english.WordSeries(parts, "and")
}

func share(part, whole time.Duration) int { return int(100 * float64(part) / float64(max(whole, 1))) }

func kinds(warnings []status.Warning) (kinds []string) {
	for _, w := range warnings {
		if !slices.Contains(kinds, w.Kind) {
			kinds = append(kinds, w.Kind)
		}
	}
	return kinds
}

type jobPage struct {
	status.Job
	Table stageTable
	// Failures has the first failed task of each stage attempt, with the count of all the attempt's failed
	// tasks.
	Failures  []status.Failure
	Decisions []dagscheduler.PlanAdapted
	Graph     graph
	Timeline  figure
}

func jobBody(req *request) (_ any, err error) {
	job, known := req.store.Job(task.JobID(req.intParam("id")))
	if !known {
		return nil, req.notFound("job")
	}
	ofJob := func(id task.StageID) bool {
		_, found := slices.BinarySearch(job.Stages, id)
		return found
	}
	stages := slices.DeleteFunc(req.store.Stages(), func(s status.Stage) bool { return !ofJob(s.ID) })
	p := jobPage{Job: job, Graph: drawGraph(stages), Decisions: req.store.DecisionsIn(stages...)}
	took := map[task.StageAttempt]time.Duration{}
	for _, s := range stages {
		for _, a := range slices.Backward(s.Attempts) {
			if took[a.ID] = a.Duration; a.Tasks.Failed == 0 || len(p.Failures) == maxNotices {
				continue
			}
			for _, group := range first(req.store.Failures(a.ID), 1) {
				p.Failures = append(p.Failures, status.Failure{First: group.First, Count: a.Tasks.Failed})
			}
		}
	}
	slices.SortStableFunc(p.Warnings, func(a, b status.Warning) int { return cmp.Compare(took[b.Set], took[a.Set]) })
	p.Warnings, p.Table = first(p.Warnings, maxNotices), newStageTable(req, stages)
	p.Timeline, err = req.draw(func(set task.StageAttempt) bool { return ofJob(set.Stage) })
	return p, err
}
