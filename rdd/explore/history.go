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

// history records the faults and the failed attempts of a run, to decide whether the faults justify a job's
// failure.
type history struct {
	faults []injected
	// tasks has the failed attempts of each task, and stages those of each stage since it last succeeded.
	tasks  map[taskKey][]span
	stages map[task.StageID][]span
	// fetches has, for each attempt of a stage, the first task that failed to fetch a map output.
	fetches     map[task.StageID][]span
	fetchFailed map[task.StageAttempt]bool
	// These hold the start times of the running tasks and stages.
	taskBegan  map[task.ID]time.Time
	stageBegan map[task.StageID]time.Time
	// lastError is the error of the job that ended last.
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

// fetchesFailedNeedlessly reports whether a stage has had more fetch failures than the faults explain. If so,
// recovery has used output that it knew to be lost.
func (h *history) fetchesFailedNeedlessly(stage task.StageID) bool {
	return !h.explains(h.fetches[stage])
}

// justifiesFailure reports whether a retry limit was reached, and a fault explains each of the failed
// attempts.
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

// failedDriversAccess reports whether an action failed outside its jobs, of a fault that hit the driver's
// own access to storage. The driver does not retry those.
func (h *history) failedDriversAccess(err error) bool {
	return h.lastError == "" && strings.Contains(err.Error(), "injected by a fault plan") && slices.ContainsFunc(h.faults, func(f injected) bool {
		return (f.Fault == fault.FailIO || f.Fault == fault.CutIO) && (f.Target == "driver" || f.Target == "")
	})
}

// explains reports whether the faults account for all the failed attempts. A fault accounts for one later
// attempt, and for every attempt during which it was active.
func (h *history) explains(failed []span) bool {
	blamed := 0
	for _, attempt := range failed {
		earlier, during := 0, false
		for _, f := range h.faults {
			if f.at.After(attempt.to) || slices.Contains([]fault.Kind{fault.Slow, fault.SlowIO, fault.Duplicate, fault.Disconnect}, f.Fault) {
				continue
			}
			if f.Message == "" {
				earlier++
			}
			lasts := f.Fault.Lasts() && f.Fault != fault.Kill || f.Fault.OnStorage() && f.Duration > 0
			during = during || lasts && !f.until().Before(attempt.from)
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
	// masterTimeout is how long a driver without executors tries to reach its master.
	masterTimeout = 25 * time.Second
	// A master removes an application after its executors have failed to start this many times in a row, or
	// for this long.
	failedStarts = 10
	failingTime  = 15 * time.Second
)

// endedApplication reports whether the faults justify the end of the whole application: they killed the
// driver, or exceeded a limit of the driver or the master.
func (h *history) endedApplication() bool {
	var apart time.Duration
	kills := 0
	for _, f := range h.faults {
		switch {
		case f.Fault == fault.Kill && f.Target == "driver":
			return true
		case f.Fault.OnStorage():
		case f.Target == "driver" || f.Target == "master" || f.Target == "":
			apart += min(f.until().Sub(f.at), masterTimeout)
		case f.Fault == fault.Kill:
			kills++
		}
	}
	says := func(text string) bool { return strings.Contains(h.lastError, text) }
	return says("cannot reach a master") && apart >= masterTimeout ||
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
		if f.Fault == fault.Drain && f.Duration == 0 {
			workers[f.Target] = true
		}
	}
	return len(workers)
}

// landed returns the kind of each rule that injected a fault.
func (h *history) landed() []fault.Kind {
	kinds := map[int]fault.Kind{}
	for _, f := range h.faults {
		kinds[f.Rule] = f.Fault
	}
	return slices.Collect(maps.Values(kinds))
}
