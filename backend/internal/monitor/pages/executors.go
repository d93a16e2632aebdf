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
	Cached                status.Stored
}

type executorRow struct {
	status.Executor
	State string
	// Busy is the percentage of its slots' time that went on tasks which have ended.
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

func executorsBody(v *visit) (any, error) {
	p, executors := executorsPage{table: v.table("id")}, v.store.Executors()
	p.descending = p.descending && v.query.Has("sort")
	for _, x := range executors {
		if p.Cached.Memory, p.Cached.Disk = p.Cached.Memory+x.Cached.Memory, p.Cached.Disk+x.Cached.Disk; x.End.IsZero() {
			p.Alive, p.Slots = p.Alive+1, p.Slots+x.Slots
		} else {
			p.Removed++
		}
	}
	for _, x := range arrange(p.table, executors, executorKeys) {
		busy := min(share(x.Metrics.RunTime, x.Duration*time.Duration(x.Slots)), 100)
		p.Rows = append(p.Rows, executorRow{x, v.stateOf(x), busy, min(x.Tasks.Running, x.Slots), v.linksOf(x)})
	}
	return p, nil
}

func (v *visit) stateOf(x status.Executor) string {
	switch {
	case x.Released:
		return "released"
	case !x.End.IsZero():
		return "removed"
	case v.App.Ended:
		return "stopped"
	case x.Draining:
		return "draining"
	case x.Excluded:
		return "excluded"
	}
	return "alive"
}

func (v *visit) linksOf(x status.Executor) []layout.Link {
	if v.ExecutorLinks == nil {
		return nil
	}
	return v.ExecutorLinks(x)
}

// figure is a timeline, and the faults in it. It is empty if nothing has run.
type figure struct {
	HTML   template.HTML
	Origin time.Time
	// Faults has the first few of FaultCount.
	Faults     []timeline.Fault
	FaultCount int
}

func (v *visit) draw(wanted func(task.StageAttempt) bool) (f figure, err error) {
	chart, origin := v.store.Chart(wanted)
	if len(chart.Stages) == 0 {
		return f, nil
	}
	f = figure{Origin: origin, Faults: first(chart.Faults, 20), FaultCount: len(chart.Faults)}
	chart.WholeTasks, chart.TaskURL = true, "task?id="
	f.HTML, err = timeline.Draw(chart)
	return f, err
}

func timelineBody(v *visit) (any, error) {
	return v.draw(func(task.StageAttempt) bool { return true })
}
