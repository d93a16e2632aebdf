package report

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/backend/internal/monitor/timeline"
)

// chart returns the run's timeline. Its times count from the first JobStart.
func (r *Report) chart() (c timeline.Chart) {
	origin, end := r.run.jobs.From, r.run.jobs.To
	shift := func(s timeline.Span) timeline.Span {
		return timeline.Span{From: s.From - origin, To: max(min(s.To, end), s.From) - origin}
	}
	c.Whole = shift(r.run.jobs)
	for _, s := range r.run.stages {
		stage := s.Stage
		stage.Span = shift(stage.Span)
		c.Stages = append(c.Stages, stage)
	}
	slices.SortFunc(c.Stages, func(a, b timeline.Stage) int {
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.ID.Stage, b.ID.Stage), cmp.Compare(a.ID.Attempt, b.ID.Attempt))
	})
	if r.run.forgotten > 0 && len(c.Stages) > 0 {
		c.Whole.From = c.Stages[0].From
	}
	for _, id := range slices.Sorted(maps.Keys(r.run.executors)) {
		x := r.run.executors[id]
		if x.From > end { // the executor registered while the application was stopping
			continue
		}
		lane := x.Lane
		lane.Span, lane.Tasks = shift(lane.Span), make([]timeline.Task, len(x.attempts))
		for i, a := range x.attempts {
			lane.Tasks[i] = timeline.Task{
				Span: shift(a.Span), ID: a.id, Set: a.stage.ID, Partition: int(a.partition), Failure: failureKinds[a.failure],
				DetectionDelay: a.To - a.workedUntil(), Again: a.again, Speculative: a.speculative, Wasted: a.wasted,
			}
		}
		c.Lanes = append(c.Lanes, lane)
	}
	for _, a := range r.summary.Faults {
		c.Faults = append(c.Faults, a.timelineFaults(c.Whole.To)...)
	}
	return c
}

// timelineFaults returns the rule's landings for the timeline. Only the first landing gets a label.
func (a *account) timelineFaults(end time.Duration) (faults []timeline.Fault) {
	for i, l := range a.Landings {
		f := timeline.Fault{Span: timeline.Span{From: l.At, To: l.At}, Target: l.Target, Anchor: a.Anchor(), Title: a.describe(l)}
		if l.Message != "" && l.Target == driver {
			f.Target = l.Receiver
		} else if l.Message == "" && (l.Duration > 0 || a.Fault.Lasts() && a.Fault != fault.Kill) {
			f.To = max(min(l.At+cmp.Or(l.Duration, end-l.At), end), l.At)
		}
		if i == 0 {
			f.Label = a.Label()
		}
		faults = append(faults, f)
	}
	return faults
}
