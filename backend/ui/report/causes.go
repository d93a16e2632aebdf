package report

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/backend/internal/monitor/timeline"
	"github.com/vonk/vonk/backend/internal/taskscheduler"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

// This file follows the causes that executors and schedulers have recorded. Only where a node has fallen
// silent or died, and so has recorded nothing, does blame.go choose among the faults that hit it.

// causes is what is needed to trace a failure or a loss back to its fault.
type causes struct {
	// ofFailure has the cause of each task's failure, which the errors of stages and jobs wrap.
	ofFailure map[*task.Failure]cause
	// damage has every landing of the faults that destroy an executor's data, by node and in order of time.
	damage map[string][]faultSpan
}

func newCauses() causes {
	return causes{map[*task.Failure]cause{}, map[string][]faultSpan{}}
}

func (r *run) recordDamage(node string, m faultSpan) {
	if m.kind == fault.LoseCache || m.kind == fault.LoseShuffle || m.kind == fault.CorruptShuffle {
		r.damage[node] = append(r.damage[node], m)
	}
}

// damageSince returns a fault of some kinds that has hit an executor's data since a time, or nil. It returns the
// first such fault that follows the skipped ones.
func (r *run) damageSince(x *executorRecord, since time.Duration, skip int, kinds ...fault.Kind) *faultSpan {
	landings := func(node string) []faultSpan {
		from, _ := slices.BinarySearchFunc(r.damage[node], since, func(m faultSpan, t time.Duration) int { return cmp.Compare(m.From, t) })
		return r.damage[node][from:]
	}
	for own, hosts := landings(x.Name), landings(x.Host); len(own)+len(hosts) > 0; {
		var next *faultSpan
		if len(hosts) == 0 || len(own) > 0 && cmp.Or(cmp.Compare(own[0].From, hosts[0].From), cmp.Compare(own[0].cause, hosts[0].cause)) <= 0 {
			next, own = &own[0], own[1:]
		} else {
			next, hosts = &hosts[0], hosts[1:]
		}
		if !slices.Contains(kinds, next.kind) {
			continue
		}
		if skip--; skip < 0 {
			return next
		}
	}
	return nil
}

// whyFailed returns the cause of a task's error. A function's own error has none, whatever faults are in force.
func (r *run) whyFailed(a *attempt, e dagscheduler.TaskEnd, failure *task.Failure) cause {
	var m *faultSpan
	if e.Rule != nil {
		m = r.latestLanding(causeOf(*e.Rule), a.on)
	} else if failure.Unreachable {
		m = r.blame(fetchInterrupted, a.From, a.on)
	}
	return r.notice(m, fmt.Sprintf("task %d fails on %s: %s", a.id, a.on.Name, sanitize(e.Error)))
}

func (r *run) latestLanding(c cause, x *executorRecord) *faultSpan {
	for _, m := range slices.Concat(r.faultsByNode[x.Name], r.faultsByNode[x.Host], r.faultsByNode[""]) {
		if m.cause == c {
			return m
		}
	}
	return &faultSpan{Span: timeline.Span{From: r.now}, cause: c}
}

func (r *run) whyFetchFailed(a *attempt, failure *task.Failure) cause {
	fetch := failure.Fetch
	if fetch == nil || fetch.Holder == nil || r.executors[fetch.Holder.Executor] == nil {
		return r.whyUncached(a)
	}
	writer := r.executors[fetch.Holder.Executor]
	x := writer.holder()
	if n := len(x.losses); n > 0 && (x.losses[n-1].at >= a.stage.From || x.To != never) { // the holder's outputs were already known to be lost
		return x.losses[n-1].cause
	}
	var m *faultSpan
	if failure.Unreachable {
		m = r.whyUnreachable(a, x)
	} else if m = r.damageSince(writer, writer.launchOf(fetch.Task), 0, fault.LoseShuffle, fault.CorruptShuffle); m == nil {
		m = r.blame(holderReplaced, a.From, x)
	}
	why := r.notice(m, fmt.Sprintf("task %d cannot fetch from %s", a.id, x.Name))
	x.losses = append(x.losses, loss{r.now, why})
	return why
}

// whyUncached returns why a task did not get a cached partition that its stage was counting on. If the driver
// has learnt of no loss since the stage began, the partition was missing from the task's own executor.
func (r *run) whyUncached(a *attempt) cause {
	if r.lastLoss.at >= a.stage.From {
		return r.lastLoss.cause
	}
	return r.notice(r.blame(cacheEmptied, a.From, a.on), "a partition cached on "+a.on.Name+" is gone")
}

// whyUnreachable returns the fault that kept a task from reaching a holder, or nil.
func (r *run) whyUnreachable(a *attempt, holder *executorRecord) *faultSpan {
	if m := r.blame(holderUnreachable, max(a.From, r.halfTimeoutAgo()), holder, a.on); m != nil {
		return m
	}
	return r.blame(fetchInterrupted, a.From, holder, a.on)
}

// launchOf returns when one of the executor's tasks was launched, or zero if the task has been forgotten.
func (x *executorRecord) launchOf(id task.ID) time.Duration {
	if i, found := slices.BinarySearchFunc(x.attempts, id, func(a *attempt, id task.ID) int { return cmp.Compare(a.id, id) }); found {
		return x.attempts[i].From
	}
	return 0
}

// onCacheChanges charges the cached partitions that a task found to be lost. A copy that is absent, though no
// fault has hit it, was evicted, and is left out.
func (r *run) onCacheChanges(a *attempt, changes []dagscheduler.CachedCopy) {
	for _, c := range changes {
		switch x := r.executors[c.Executor]; {
		case x == nil:
		case c.Unreachable:
			r.loseCached(a, x, r.whyUnreachable(a, x))
		case c.Absent:
			if m := r.damageSince(x, x.From, c.EarlierLosses, fault.LoseCache); m != nil {
				r.loseCached(a, x, m)
			}
		}
	}
}

func (r *run) loseCached(a *attempt, holder *executorRecord, m *faultSpan) {
	why := r.notice(m, "a partition cached on "+holder.Name+" is gone")
	r.lastLoss = loss{r.now, why}
	r.account(why).Lost.CachedPartitions++
	r.follow(why, a)
}

// whyAborted returns the cause of the error of a stage or a job, and whether the error has a recorded cause.
func (r *run) whyAborted(err error) (_ cause, isRecorded bool) {
	if failure, ok := errors.AsType[*task.Failure](err); ok {
		return r.ofFailure[failure], true
	} else if errors.Is(err, taskscheduler.ErrNoExecutor) {
		return r.lastLoss.cause, true
	}
	return unknown, false
}
