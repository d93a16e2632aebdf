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
	plan   fault.Plan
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
	return explained(h.fetches[stage], h.faults) < len(h.fetches[stage])
}

// justifiesFailure reports whether a retry limit was reached, and a fault explains each of the attempts that
// count. Lost machines count for nothing, except that the driver may not have heard of one recent loss yet.
func (h *history) justifiesFailure(s *settings.Settings) bool {
	// Without the master, nobody can say that a machine is lost.
	isTold := !h.hit("driver") && !h.hit("master") && !h.hit("")
	withoutLossesBy := func(end time.Time) []injected {
		return slices.DeleteFunc(slices.Clone(h.faults), func(f injected) bool { return isTold && f.losesMachine(s) && !f.at.After(end) })
	}
	reached := func(limit int) func([]span) bool {
		return func(failed []span) bool {
			end := failed[len(failed)-1].to
			return explained(failed, withoutLossesBy(end.Add(-s.NetworkTimeout-time.Second))) >= limit && explained(failed, withoutLossesBy(end)) >= limit-1
		}
	}
	taskLimit := s.Endpoint.MaxFailures
	if s.Endpoint.Exclusion != nil && strings.Contains(h.lastError, "excluded every executor") {
		taskLimit = 1
	}
	if strings.Contains(h.lastError, "the job makes no progress") { // a loss can waste a partition's run, and its next
		return 2*len(h.faults) >= s.Stages.MaxAttemptsWithoutProgress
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

// explained counts the failed attempts that the faults account for. A fault accounts for one later attempt,
// and for every attempt during which it was active.
func explained(failed []span, faults []injected) (n int) {
	blamed := 0
	for _, attempt := range failed {
		earlier, during := 0, false
		for _, f := range faults {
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
			n++
		} else if blamed < earlier {
			n, blamed = n+1, blamed+1
		}
	}
	return n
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
	// takeoverTime is about how long an election takes.
	takeoverTime = 4 * time.Second
	// A master removes an application after its executors have failed to start this many times in a row, or
	// for this long.
	failedStarts = 10
	failingTime  = 15 * time.Second
	// restartWait is the most that a master waits after a failed start.
	restartWait = time.Second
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
		case f.role() == "driver" || f.role() == "master" || f.Target == "":
			apart += min(f.until().Sub(f.at), masterTimeout)
			if strings.HasPrefix(f.Target, "master/") {
				apart += takeoverTime
			}
		case f.Fault == fault.Kill && f.role() == "executor":
			kills++
		}
	}
	says := func(text string) bool { return strings.Contains(h.lastError, text) }
	return says("cannot reach a master") && apart >= masterTimeout ||
		says("the master removed application") && (kills >= failedStarts || apart+time.Duration(kills)*restartWait >= failingTime) ||
		says("the fault plan has taken every worker")
}

// hit reports whether a fault has disturbed a node of that role or, given "", the whole network.
func (h *history) hit(role string) bool {
	return slices.ContainsFunc(h.faults, func(f injected) bool {
		receiver, _, _ := strings.Cut(f.Receiver, "/")
		return !f.Fault.OnStorage() && (f.role() == role || f.Message != "" && receiver == role)
	})
}

// latest returns the latest fault of a rule that has just healed.
func (h *history) latest(rule int) (found injected) {
	for _, f := range h.faults {
		if f.Rule == rule && f.healed {
			found = f
		}
	}
	return found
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
