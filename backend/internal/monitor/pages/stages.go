package pages

import (
	"fmt"
	"slices"
	"time"

	"github.com/vonk/vonk/backend/internal/monitor/layout"
	"github.com/vonk/vonk/backend/internal/monitor/status"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

// stageTable has a row for each stage attempt, and for each stage that has no attempt.
type stageTable struct {
	*layout.Table
	Rows []stageRow
}

type stageRow struct {
	status.Attempt
	Stage status.Stage
	Share int
	Kinds []string
}

var stageColumns = layout.Columns[stageRow]{
	"id":                layout.By(func(r stageRow) int64 { return int64(r.Stage.ID)<<20 + int64(r.ID.Attempt) }),
	"state":             layout.By(func(r stageRow) int64 { return severity(r.State) }),
	"duration":          layout.By(func(r stageRow) int64 { return int64(r.Duration) }),
	"inputBytes":        layout.By(func(r stageRow) int64 { return r.Work.InputBytes }),
	"shuffleReadBytes":  layout.By(func(r stageRow) int64 { return r.Work.ShuffleReadBytes }),
	"shuffleWriteBytes": layout.By(func(r stageRow) int64 { return r.Work.ShuffleWriteBytes }),
	"outputBytes":       layout.By(func(r stageRow) int64 { return r.Work.OutputBytes }),
}

func newStageTable(req *request, stages []status.Stage) stageTable {
	var rows []stageRow
	var longest time.Duration
	for _, s := range stages {
		if len(s.Attempts) == 0 {
			rows = append(rows, stageRow{Stage: s, Attempt: s.Unattempted()})
		}
		for _, a := range slices.Backward(s.Attempts) {
			rows, longest = append(rows, stageRow{Stage: s, Attempt: a, Kinds: kinds(a.Warnings)}), max(longest, a.Duration)
		}
	}
	t := stageTable{Table: layout.NewTable(req.query, "id")}
	t.Rows = stageColumns.SortAndPage(t.Table, rows)
	for i := range t.Rows {
		t.Rows[i].Share = share(t.Rows[i].Duration, longest)
	}
	return t
}

func stagesBody(req *request) (any, error) { return newStageTable(req, req.store.Stages()), nil }

type stagePage struct {
	*layout.Table
	status.Attempt
	Stage     status.Stage
	Decisions []dagscheduler.PlanAdapted
	// Failures has the first few distinct errors, and Errors counts all distinct errors.
	Failures []status.Failure
	Errors   int
	// Measures leaves out the measures that are zero for every task.
	Measures  []status.Measure
	Quantiles []status.Distribution
	Timeline  figure
	Filters   []layout.Link
	Rows      []taskRow
}

type taskRow struct {
	status.Task
	// Launched counts from the start of the stage attempt.
	Launched time.Duration
	Figures  []string
}

func stageBody(req *request) (_ any, err error) {
	stage, known := req.store.Stage(task.StageID(req.intParam("id")))
	if !known {
		return nil, req.notFound("stage")
	}
	p := &stagePage{Table: layout.NewTable(req.query, "duration"), Stage: stage, Attempt: stage.Unattempted(), Decisions: req.store.DecisionsIn(stage)}
	asked := req.intParam("attempt")
	for _, a := range stage.Attempts {
		if asked < 0 || a.ID.Attempt == asked {
			p.Attempt = a
		}
	}
	if p.Start.IsZero() && len(stage.Attempts) > 0 {
		return nil, fmt.Errorf("no attempt %d at stage %d", asked, stage.ID)
	}
	failures := req.store.Failures(p.ID)
	p.Failures, p.Errors = first(failures, maxNotices), len(failures)
	unused := func(m status.Measure) bool { return m.Of(&p.Work.Metrics) == 0 }
	p.Measures = slices.DeleteFunc(slices.Clone(status.Measures), unused)
	p.Quantiles = slices.DeleteFunc(req.store.Quantiles(p.ID, 0, 0.25, 0.5, 0.75, 0.95, 1), func(d status.Distribution) bool { return unused(d.Measure) })
	p.listTasks(req)
	p.Timeline, err = req.draw(func(set task.StageAttempt) bool { return set == p.ID })
	return p, err
}

func (p *stagePage) listTasks(req *request) {
	state := status.State(req.query.Get("state"))
	p.Filters = []layout.Link{{Text: "all", URL: p.URLWith("state", ""), Current: state == ""}}
	counts := []int{p.Tasks.Failed, p.Tasks.Killed, p.Tasks.Running, p.Tasks.Succeeded}
	for i, s := range []status.State{status.Failed, status.Killed, status.Running, status.Succeeded} {
		if counts[i] > 0 || s == state {
			p.Filters = append(p.Filters, layout.Link{Text: formatValue(status.Records, int64(counts[i])) + " " + string(s), URL: p.URLWith("state", string(s)), Current: s == state})
		}
	}
	query := status.Query{State: state, SortBy: p.By, Descending: p.Descending, Offset: p.Offset(), Limit: layout.PageSize}
	tasks, total := req.store.Tasks(p.ID, query)
	if p.SetTotal(total); p.Offset() != query.Offset {
		query.Offset = p.Offset()
		tasks, _ = req.store.Tasks(p.ID, query)
	}
	for _, t := range tasks {
		p.Rows = append(p.Rows, newTaskRow(t, p.Start, p.Measures))
	}
}

func newTaskRow(t status.Task, origin time.Time, measures []status.Measure) taskRow {
	row := taskRow{Task: t, Launched: t.Start.Sub(origin), Figures: make([]string, len(measures))}
	for i, m := range measures {
		if value := m.Of(&t.Metrics); value != 0 || t.State != status.Running { // a running task reports only some measures
			row.Figures[i] = formatValue(m.Unit, value)
		}
	}
	return row
}

type taskPage struct {
	taskRow
	Stage    status.Stage
	Measures []status.Measure
	Links    []layout.Link
}

func taskBody(req *request) (any, error) {
	t, known := req.store.Task(task.ID(req.intParam("id")))
	if !known {
		return nil, req.notFound("task")
	}
	p := taskPage{taskRow: newTaskRow(t, t.Start, status.Measures), Measures: status.Measures}
	p.Stage, _ = req.store.Stage(t.Set.Stage)
	for _, x := range req.store.Executors() {
		if x.ID == t.Executor {
			p.Links = req.linksOf(x)
		}
	}
	return p, nil
}
