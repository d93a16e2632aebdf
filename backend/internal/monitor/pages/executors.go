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
	*layout.Table
	Rows                  []executorRow
	Alive, Removed, Slots int
	Cached                status.CacheUsage
}

type executorRow struct {
	status.Executor
	State string
	// Busy is the percentage of the executor's slot time that was spent on tasks.
	Busy int
	// InUse is at most Slots: a task's end can be announced after the next one's start.
	InUse int
	Links []layout.Link
}

var executorColumns = layout.Columns[status.Executor]{
	"id":        layout.By(func(x status.Executor) int64 { return int64(x.ID) }),
	"succeeded": layout.By(func(x status.Executor) int64 { return int64(x.Tasks.Succeeded) }),
	"failed":    layout.By(func(x status.Executor) int64 { return int64(x.Tasks.Failed) }),
	"runTime":   layout.By(func(x status.Executor) int64 { return int64(x.Work.RunTime) }),
}

func executorsBody(req *request) (any, error) {
	p, executors := executorsPage{Table: layout.NewTable(req.query, "id")}, req.store.Executors()
	p.Descending = p.Descending && req.query.Has("sort")
	live, all := status.SumExecutors(executors)
	p.Alive, p.Removed, p.Slots, p.Cached = live.Count, all.Count-live.Count, live.Slots, all.Cached
	for _, x := range executorColumns.SortAndPage(p.Table, executors) {
		busy := min(share(x.Work.RunTime, x.Duration*time.Duration(x.Slots)), 100)
		p.Rows = append(p.Rows, executorRow{x, req.stateOf(x), busy, min(x.Tasks.Running, x.Slots), req.linksOf(x)})
	}
	return p, nil
}

func (req *request) stateOf(x status.Executor) string {
	switch {
	case x.Released:
		return "released"
	case x.Lost:
		return "lost"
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
	switch {
	case req.ExecutorLinks != nil:
		return req.ExecutorLinks(x)
	case x.Log != "":
		return []layout.Link{{Text: "log", URL: x.Log}}
	}
	return nil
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
