package pages

import (
	"cmp"
	"slices"
	"time"

	"github.com/vonk/vonk/backend/internal/monitor/status"
	"github.com/vonk/vonk/executor/task"
)

// mostNotices keeps a page's warnings, or its errors, to what a glance takes in.
const mostNotices = 5

func first[T any](items []T, most int) []T { return items[:min(len(items), most)] }

type jobsPage struct {
	*table
	Jobs             []jobRow
	Executors, Slots int
	// Failed is the latest job that has, if any.
	Failed *status.Job
	// Warnings has those of the longest jobs.
	Warnings []status.Warning
}

type jobRow struct {
	status.Job
	// Share is its duration in percent of the longest.
	Share int
	Kinds []string
}

// StagesToRun leaves out the skipped ones.
func (j jobRow) StagesToRun() int { return len(j.Stages) - j.SkippedStages }

var jobKeys = map[string]func(status.Job) int64{
	"id":       func(j status.Job) int64 { return int64(j.ID) },
	"duration": func(j status.Job) int64 { return int64(j.Duration) },
	"state":    func(j status.Job) int64 { return concern(j.State) },
}

func concern(s status.State) int64 {
	return int64(slices.Index([]status.State{status.Succeeded, status.Pending, status.Running, status.Failed}, s))
}

func jobsBody(v *visit) (any, error) {
	p, jobs := jobsPage{table: v.table("id")}, v.store.Jobs()
	for _, x := range v.store.Executors() {
		if x.End.IsZero() {
			p.Executors, p.Slots = p.Executors+1, p.Slots+x.Slots
		}
	}
	if i := slices.IndexFunc(jobs, func(j status.Job) bool { return j.State == status.Failed }); i >= 0 {
		p.Failed = new(jobs[i])
	}
	var longest time.Duration
	for _, j := range slices.SortedStableFunc(slices.Values(jobs), func(a, b status.Job) int { return cmp.Compare(b.Duration, a.Duration) }) {
		longest, p.Warnings = max(longest, j.Duration), first(append(p.Warnings, j.Warnings...), 3)
	}
	for _, j := range arrange(p.table, jobs, jobKeys) {
		p.Jobs = append(p.Jobs, jobRow{j, share(j.Duration, longest), kinds(j.Warnings)})
	}
	return p, nil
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
	// Failures has the first of each stage attempt, with the count of all its failed tasks.
	Failures []status.Failure
	Graph    graph
	Timeline figure
}

func jobBody(v *visit) (_ any, err error) {
	job, known := v.store.Job(task.JobID(v.number("id")))
	if !known {
		return nil, v.missing("job")
	}
	ofJob := func(id task.StageID) bool {
		_, found := slices.BinarySearch(job.Stages, id)
		return found
	}
	stages := slices.DeleteFunc(v.store.Stages(), func(s status.Stage) bool { return !ofJob(s.ID) })
	p := jobPage{Job: job, Graph: drawGraph(stages)}
	took := map[task.StageAttempt]time.Duration{}
	for _, s := range stages {
		for _, a := range slices.Backward(s.Attempts) {
			if took[a.ID] = a.Duration; a.Tasks.Failed == 0 || len(p.Failures) == mostNotices {
				continue
			}
			for _, group := range first(v.store.Failures(a.ID), 1) {
				p.Failures = append(p.Failures, status.Failure{First: group.First, Count: a.Tasks.Failed})
			}
		}
	}
	slices.SortStableFunc(p.Warnings, func(a, b status.Warning) int { return cmp.Compare(took[b.Set], took[a.Set]) })
	p.Warnings, p.Table = first(p.Warnings, mostNotices), newStageTable(v, stages)
	p.Timeline, err = v.draw(func(set task.StageAttempt) bool { return ofJob(set.Stage) })
	return p, err
}
