package pages

import (
	"html/template"
	"time"

	"github.com/vonk/vonk/backend/internal/monitor/layout"
	"github.com/vonk/vonk/backend/internal/monitor/status"
	"github.com/vonk/vonk/backend/internal/monitor/timeline"
	"github.com/vonk/vonk/executor/task"
)

type executorsPage struct {
	*table
	Rows                  []executorRow
	Alive, Removed, Slots int
	Cached                status.CacheUsage
}

type executorRow struct {
	status.Executor
	State string
	// Busy is the percentage of the executor's slot time that was spent on tasks which have ended.
	Busy int
	// InUse is at most Slots: a task's end can be announced after the next one's start.
	InUse int
	Links []layout.Link
}

var executorKeys = map[string]func(status.Executor) int64{
	"id":        func(x status.Executor) int64 { return int64(x.ID) },
	"succeeded": func(x status.Executor) int64 { return int64(x.Tasks.Succeeded) },
	"failed":    func(x status.Executor) int64 { return int64(x.Tasks.Failed) },
	"runTime":   func(x status.Executor) int64 { return int64(x.Metrics.RunTime) },
}

func executorsBody(req *request) (any, error) {
	p, executors := executorsPage{table: req.table("id")}, req.store.Executors()
	p.descending = p.descending && req.query.Has("sort")
	live, all := status.SumExecutors(executors)
	p.Alive, p.Removed, p.Slots, p.Cached = live.Count, all.Count-live.Count, live.Slots, all.Cached
	for _, x := range sortAndPage(p.table, executors, executorKeys) {
		busy := min(share(x.Metrics.RunTime, x.Duration*time.Duration(x.Slots)), 100)
		p.Rows = append(p.Rows, executorRow{x, req.stateOf(x), busy, min(x.Tasks.Running, x.Slots), req.linksOf(x)})
	}
	return p, nil
}

func (req *request) stateOf(x status.Executor) string {
	switch {
	case x.Released:
		return "released"
	case !x.Live():
		return "removed"
	case req.App.Ended:
		return "stopped"
	case x.Draining:
		return "draining"
	case x.Excluded:
		return "excluded"
	}
	return "alive"
}

func (req *request) linksOf(x status.Executor) []layout.Link {
	if req.ExecutorLinks == nil {
		return nil
	}
	return req.ExecutorLinks(x)
}

// figure is a rendered timeline, and the faults in it. It is empty if nothing has run.
type figure struct {
	HTML   template.HTML
	Origin time.Time
	// Faults lists the first few faults, and FaultCount counts all of them.
	Faults     []timeline.Fault
	FaultCount int
}

func (req *request) draw(wanted func(task.StageAttempt) bool) (f figure, err error) {
	chart, origin := req.store.Chart(wanted)
	if len(chart.Stages) == 0 {
		return f, nil
	}
	f = figure{Origin: origin, Faults: first(chart.Faults, 20), FaultCount: len(chart.Faults)}
	chart.BreakOnlyWhenIdle, chart.TaskURL = true, "task?id="
	f.HTML, err = timeline.Draw(chart)
	return f, err
}

func timelineBody(req *request) (any, error) {
	return req.draw(func(task.StageAttempt) bool { return true })
}
