package explore

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rdd/internal/settings"
)

// history sets the failures of a run beside its faults, to tell whether those are
// reason enough for a job to fail.
type history struct {
	faults []injected
	// The attempts that failed: of each task, and of each stage since it last succeeded.
	tasks  map[taskKey][]span
	stages map[task.StageID][]span
	// fetches has the first task of each of a stage's attempts that could not fetch a map output.
	fetches     map[task.StageID][]span
	fetchFailed map[task.StageAttempt]bool
	// These hold when the running ones began.
	taskBegan  map[task.ID]time.Time
	stageBegan map[task.StageID]time.Time
	// lastError is that of the latest job to end.
	lastError string
}

type span struct{ from, to time.Time }

type injected struct {
	fault.FaultInjected
	at     time.Time
	healed bool
}

type taskKey struct {
	set       task.StageAttempt
	partition int
}

func newHistory() history {
	return history{
		tasks: map[taskKey][]span{}, stages: map[task.StageID][]span{},
		fetches: map[task.StageID][]span{}, fetchFailed: map[task.StageAttempt]bool{},
		taskBegan: map[task.ID]time.Time{}, stageBegan: map[task.StageID]time.Time{},
	}
}

func (h *history) record(event actors.Event) {
	switch e := event.Value.(type) {
	case fault.FaultInjected:
		h.faults = append(h.faults, injected{e, event.Time, e.Duration == 0})
	case fault.FaultHealed:
		if i := slices.IndexFunc(h.faults, func(f injected) bool { return !f.healed && f.Rule == e.Rule }); i >= 0 {
			h.faults[i].healed = true
		}
	case backend.TaskStart:
		h.taskBegan[e.Task] = event.Time
	case dagscheduler.TaskEnd:
		set, ran := task.StageAttempt{Stage: e.Stage, Attempt: e.StageAttempt}, span{h.taskBegan[e.Task], event.Time}
		if e.Failure == task.Errored || e.Failure == task.ExecutorLost {
			h.tasks[taskKey{set, e.Partition}] = append(h.tasks[taskKey{set, e.Partition}], ran)
		} else if e.Holder != nil && !h.fetchFailed[set] {
			h.fetches[e.Stage], h.fetchFailed[set] = append(h.fetches[e.Stage], ran), true
		}
		delete(h.taskBegan, e.Task)
	case dagscheduler.StageSubmitted:
		h.stageBegan[e.Stage] = event.Time
	case dagscheduler.StageCompleted:
		if h.stages[e.Stage] = append(h.stages[e.Stage], span{h.stageBegan[e.Stage], event.Time}); e.Error == "" {
			delete(h.stages, e.Stage)
		}
	case dagscheduler.JobEnd:
		h.lastError = e.Error
	}
}

// fetchesFailedNeedlessly reports whether a stage has lost its input more often than
// there were faults: recovery then trusted something that it knew to be lost.
func (h *history) fetchesFailedNeedlessly(stage task.StageID) bool {
	return !h.explains(h.fetches[stage])
}

// justifiesFailure reports whether some limit was reached, by attempts that each
// had a fault to blame.
func (h *history) justifiesFailure(s *settings.Settings) bool {
	reached := func(limit int) func([]span) bool {
		return func(failed []span) bool { return len(failed) >= limit && h.explains(failed) }
	}
	taskLimit := s.Endpoint.MaxFailures
	if s.Endpoint.Exclusion != nil && strings.Contains(h.lastError, "excluded every executor") {
		taskLimit = 1
	}
	return h.endedApplication() ||
		slices.ContainsFunc(slices.Collect(maps.Values(h.tasks)), reached(taskLimit)) ||
		slices.ContainsFunc(slices.Collect(maps.Values(h.stages)), reached(s.Stages.MaxConsecutiveAttempts))
}

// explains lets a fault account for one failed attempt, and for any more during
// which it was in force.
func (h *history) explains(failed []span) bool {
	blamed := 0
	for _, attempt := range failed {
		earlier, during := 0, false
		for _, f := range h.faults {
			if f.at.After(attempt.to) || slices.Contains([]fault.Kind{fault.Slow, fault.Duplicate, fault.Disconnect}, f.Fault) {
				continue
			}
			if f.Message == "" {
				earlier++
			}
			during = during || f.Fault.Lasts() && f.Fault != fault.Kill && !f.until().Before(attempt.from)
		}
		if during {
			continue
		}
		if blamed++; blamed > earlier {
			return false
		}
	}
	return true
}

func (f injected) until() time.Time {
	if f.Duration == 0 && f.Message == "" && f.Fault.Lasts() {
		return f.at.AddDate(100, 0, 0)
	}
	return f.at.Add(f.Duration)
}

const (
	// masterPatience is how long a driver without executors tries to reach its master.
	masterPatience = 25 * time.Second
	// A master lets this many executors in a row fail to start, or for this long.
	failedStarts = 10
	failingTime  = 15 * time.Second
)

// endedApplication reports whether the faults took the driver, or used up its
// patience or the master's.
func (h *history) endedApplication() bool {
	var apart time.Duration
	kills := 0
	for _, f := range h.faults {
		switch {
		case f.Fault == fault.Kill && f.Target == "driver":
			return true
		case f.Target == "driver" || f.Target == "master" || f.Target == "":
			apart += min(f.until().Sub(f.at), masterPatience)
		case f.Fault == fault.Kill:
			kills++
		}
	}
	says := func(text string) bool { return strings.Contains(h.lastError, text) }
	return says("cannot reach a master") && apart >= masterPatience ||
		says("the master removed application") && (kills >= failedStarts || apart >= failingTime) ||
		says("the fault plan has taken every worker")
}

func (h *history) inForce() (n int) {
	for _, f := range h.faults {
		if !f.healed {
			n++
		}
	}
	return n
}

func (h *history) drained() int {
	workers := map[string]bool{}
	for _, f := range h.faults {
		if f.Fault == fault.Drain {
			workers[f.Target] = true
		}
	}
	return len(workers)
}

// landed has the kind of each rule that did.
func (h *history) landed() []fault.Kind {
	kinds := map[int]fault.Kind{}
	for _, f := range h.faults {
		kinds[f.Rule] = f.Fault
	}
	return slices.Collect(maps.Values(kinds))
}
