package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/vonk/vonk/backend/internal/monitor/timeline"
	"github.com/vonk/vonk/executor/task"
)

// Chart returns a timeline of the wanted stage attempts, with a lane for each executor. Its times count
// from origin, the start of the earliest of those attempts. The chart has no stages if there is nothing to
// draw.
func (s *Store) Chart(wanted func(task.StageAttempt) bool) (c timeline.Chart, origin time.Time) {
	defer s.beginRead()()
	attempts := slices.DeleteFunc(s.attempts(), func(a *attempt) bool { return !wanted(a.ID) || a.Forgotten > 0 && len(a.tasks) == 0 })
	if len(attempts) == 0 {
		return c, origin
	}
	origin = attempts[0].Start
	shift := func(span Span) timeline.Span {
		from := span.Start.Sub(origin)
		return timeline.Span{From: from, To: from + span.at(s.now).Duration}
	}
	tasks := preallocateTasks(attempts)
	for _, a := range attempts {
		span := shift(a.Span)
		c.Stages = append(c.Stages, timeline.Stage{Span: span, ID: a.ID, Name: a.stage.Name, Error: timeline.Clip(a.Error, 200), Running: a.State == Running})
		c.Whole.To = max(c.Whole.To, span.To)
		reruns := a.stage.latestReruns()
		for i := range a.tasks {
			r := &a.tasks[i]
			from := span.From + r.from
			tasks[r.executor] = append(tasks[r.executor], timeline.Task{
				Span: timeline.Span{From: from, To: from + s.duration(a, r)}, ID: r.id, Set: a.ID, Partition: int(r.partition), Failure: a.errors[r.id].Kind,
				Again: r.again, Speculative: r.speculative, Wasted: r.failed || r.id < reruns[r.partition], Running: r.running,
			})
		}
	}
	for _, id := range slices.Sorted(maps.Keys(s.executors)) {
		x := s.executors[id]
		if span := shift(x.Span); span.From <= c.Whole.To && span.To >= 0 {
			slices.SortFunc(tasks[id], func(a, b timeline.Task) int { return cmp.Compare(a.ID, b.ID) })
			lane := timeline.Lane{Span: span, Name: id.Node(), Host: x.Host, Slots: x.Slots, Tasks: tasks[id]}
			if span.To <= c.Whole.To {
				lane.Removed, lane.Released = x.Removed, x.Released
			}
			c.Lanes = append(c.Lanes, lane)
		}
	}
	c.Faults = s.faultMarks(origin, c.Whole.To)
	return c, origin
}

// preallocateTasks returns an empty slice for each executor, with capacity for its tasks in the attempts.
func preallocateTasks(attempts []*attempt) map[task.ExecutorID][]timeline.Task {
	counts, tasks := map[task.ExecutorID]int{}, map[task.ExecutorID][]timeline.Task{}
	for _, a := range attempts {
		for i := range a.tasks {
			counts[a.tasks[i].executor]++
		}
	}
	for id, n := range counts {
		tasks[id] = make([]timeline.Task, 0, n)
	}
	return tasks
}

// latestReruns returns the id of the latest rerun of each partition that ran again.
func (st *stage) latestReruns() map[int32]task.ID {
	latest := map[int32]task.ID{}
	for _, a := range st.attempts {
		for i := range a.tasks {
			if r := &a.tasks[i]; r.again {
				latest[r.partition] = max(latest[r.partition], r.id)
			}
		}
	}
	return latest
}

// faultMarks returns the faults between origin and end. Only the first fault of each rule gets a label.
func (s *Store) faultMarks(origin time.Time, end time.Duration) (marks []timeline.Fault) {
	labelled := map[int]bool{}
	for _, f := range s.faults {
		from := f.Time.Sub(origin)
		if from > end || from+f.Duration < 0 {
			continue
		}
		mark := timeline.Fault{Span: timeline.Span{From: from, To: from + f.Duration}, Target: f.Target, Anchor: "faults"}
		when := "at " + timeline.Brief(from)
		if from < 0 {
			when = "from " + timeline.Brief(-from) + " before this timeline starts"
		}
		if mark.Title = fmt.Sprintf("Rule %d: %s %s", f.Rule, f, when); !labelled[f.Rule] {
			mark.Label, labelled[f.Rule] = f.String(), true
		}
		marks = append(marks, mark)
	}
	return marks
}

// String says what was done to whom: "kill executor/1".
func (f Fault) String() string {
	if whom := cmp.Or(f.Message, f.Target); whom != "" {
		return string(f.Fault) + " " + whom
	}
	return string(f.Fault)
}
