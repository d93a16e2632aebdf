package explore

import (
	"slices"
	"strings"
	"time"

	"github.com/vonk/vonk/actors/fault"
)

// This file decides when a drawn fault fires: while tasks run, or while the job recovers from the plan's
// earlier faults.

// These are about how long recovery waits before it runs a stage again, and before it gives up on a silent peer.
const (
	resubmitDelay = 200 * time.Millisecond
	silenceLimit  = 15 * time.Second
)

// setback estimates what a plan's rules do to the job.
type setback struct {
	delay time.Duration
	// losesExecutors and losesOutput say which events of recovery there may be.
	losesExecutors, losesOutput bool
}

func setbackOf(plan fault.Plan) (s setback) {
	for _, r := range plan {
		switch r.Do {
		case fault.Kill:
			s.losesExecutors = s.losesExecutors || r.Target != "master"
		case fault.Pause, fault.Partition, fault.Drop, fault.Delay:
			s.delay, s.losesExecutors = max(s.delay, min(r.For, silenceLimit)), s.losesExecutors || r.For > silenceLimit && r.Target != "master"
		case fault.SlowIO:
			s.delay = max(s.delay, r.By)
		case fault.LoseShuffle, fault.CorruptShuffle:
			s.losesOutput = true
		default:
		}
	}
	if s.losesOutput = s.losesOutput || s.losesExecutors; s.losesOutput {
		s.delay += resubmitDelay
	}
	return s
}

// aim chooses when a rule fires, given the rules before it.
func (d generator) aim(r *fault.Rule, earlier fault.Plan) {
	last, s := len(earlier)-1, setbackOf(earlier)
	switch kind := d.IntN(10); {
	case last >= 0 && d.canFollow(*r, earlier[last]) && d.IntN(3) == 0:
		d.follow(r, earlier[last])
	case kind < 2 && s.losesExecutors:
		if r.On, r.Nth = pick(d, "ExecutorRemoved", "OutputsLost", "ExecutorAdded"), pick(d, 1, 1, 2); r.On == "ExecutorAdded" {
			r.Nth += d.executors
		}
	case kind < 2 && s.losesOutput:
		r.On, r.Nth = "OutputsLost", 1
	case kind < 4 && s.delay > 0: // while the job is held up, or as it goes on
		r.At = d.busyTime() + pick(d, d.within(s.delay), s.delay)
	case kind < 5 && d.IntN(8) == 0: // while the executors start
		r.At = d.within(d.waited)
	case kind < 4:
		r.At = d.busyTime()
	default:
		d.aimAtEvent(r, s)
	}
}

// canFollow keeps a fault on messages from following a message, which may never pass the fault's target.
func (d generator) canFollow(r, earlier fault.Rule) bool {
	return !earlier.Do.OnStorage() && (!r.Do.PerMessage() || earlier.On == "" || d.counts[earlier.On] > 0)
}

// follow makes a rule fire together with an earlier rule, or just after it.
func (d generator) follow(r *fault.Rule, earlier fault.Rule) {
	switch r.On, r.Where, r.Nth = earlier.On, earlier.Where, earlier.Nth; {
	case r.On == "":
		r.At = earlier.At + d.within(min(20*time.Millisecond, (d.took-d.waited)/2))
	case r.Where == nil:
		r.Nth += d.IntN(min(4, max(d.counts[r.On]-r.Nth+1, 1)))
	}
}

func (d generator) aimAtEvent(r *fault.Rule, s setback) {
	r.On = pick(d, "TaskStart", "TaskStart", "TaskEnd", "TaskEnd", "StageSubmitted", "StageCompleted")
	seen := d.counts[r.On]
	if r.On == "TaskEnd" || r.On == "StageCompleted" { // nothing follows the last
		if seen--; seen < 1 {
			r.On, seen = "TaskStart", d.counts["TaskStart"]
		}
	}
	if s.losesOutput {
		seen += (seen + 3) / 4
	}
	r.Nth = 1 + d.IntN(max(seen, 1))
	if strings.HasPrefix(r.On, "Task") && r.Target == "executor/random" && d.IntN(2) == 0 {
		r.Target = "sender" // which is sure to have work
	}
}

// busyTime returns a time at which a task ran without faults.
func (d generator) busyTime() time.Duration {
	if len(d.tasks) == 0 {
		return 0
	}
	t := pick(d, d.tasks...)
	return t.from.Round(100*time.Microsecond) + d.within(t.to-t.from)
}

// insideTask returns a rule that hits some task after some of its records, or after all.
func (d generator) insideTask(do fault.Kind) fault.Rule {
	t := pick(d, d.tasks...)
	return t.rule(do, pick(d, 1+d.Int64N(2*t.halfway), t.halfway, fault.AfterLast))
}

// onStorage returns a rule that hits one of the job's accesses to storage. The driver does not retry, so a
// failure there ends the run, and is drawn less often.
func (d generator) onStorage(do fault.Kind) fault.Rule {
	a := pick(d, d.accesses...)
	if inTasks := slices.DeleteFunc(slices.Clone(d.accesses), func(a access) bool { return a.onDriver }); len(inTasks) > 0 && d.IntN(4) > 0 {
		a = pick(d, inTasks...)
	}
	return d.onAccess(do, a)
}

// onAccess returns a rule that hits an access like the given one.
func (d generator) onAccess(do fault.Kind, a access) fault.Rule {
	similar := 0
	for _, other := range d.accesses {
		if other.kind == a.kind && other.of == a.of && (other.onDriver || !a.onDriver) {
			similar++
		}
	}
	r := fault.Rule{On: "Storage" + strings.ToUpper(a.kind[:1]) + a.kind[1:], Where: map[string]string{"of": a.of}, Nth: 1 + d.IntN(similar), Do: do}
	if do == fault.SlowIO {
		r.By = d.duration()
	}
	if a.onDriver {
		r.Target = "driver"
	} else if d.IntN(4) == 0 {
		r.Target, r.For = "sender", time.Millisecond+d.within(30*time.Millisecond)
	}
	return r
}
