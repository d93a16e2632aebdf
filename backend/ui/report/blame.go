package report

import (
	"cmp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/backend/internal/monitor/timeline"
)

// cause is a rule's index plus one, so that the zero value says nothing.
type cause int32

const unknown cause = 0

func causeOf(rule int) cause { return cause(rule + 1) }

func (c cause) rule() *int {
	if c == unknown {
		return nil
	}
	return new(int(c) - 1)
}

// mark is the latest landing of one rule on one node.
type mark struct {
	// Span is when it was in force. Damage that stays has no end.
	timeline.Span
	cause cause
	kind  fault.Kind
	node  string
	// owed counts the failures that a fail-task has yet to be charged with.
	owed int
}

// mark files a landing under its node. One on a single message goes under the end
// that is not the driver, since it cannot harm the driver's other links.
func (r *run) mark(at time.Duration, e fault.FaultInjected) {
	m := mark{Span: timeline.Span{From: at, To: never}, cause: causeOf(e.Rule), kind: e.Fault}
	if e.Duration > 0 {
		m.To = at + e.Duration
	} else if e.Message != "" || e.Fault == fault.Disconnect {
		m.To = at
	}
	if e.Fault == fault.LoseCache {
		r.lastLoss = m.cause
	}
	for _, node := range nodesOf(e) {
		i := slices.IndexFunc(r.marks[node], func(old *mark) bool { return old.cause == m.cause })
		if i < 0 {
			i, r.marks[node] = len(r.marks[node]), append(r.marks[node], new(m))
		}
		old, next := r.marks[node][i], m
		// Outages that run into each other are one, and so are the losses of a link
		// that is still resending.
		if m.kind.Lasts() && m.kind != fault.Kill && (old.To >= at || e.Message != "" && at-old.To < r.config.Timeout/2) {
			next.From = old.From
		}
		if m.kind == fault.FailTask && old.owed > 0 {
			next.From = old.From
		}
		next.node, next.owed = node, old.owed+1
		*old = next
	}
}

func nodesOf(e fault.FaultInjected) []string {
	if e.Message == "" {
		return []string{e.Target}
	}
	return slices.DeleteFunc([]string{e.Target, e.Receiver}, func(node string) bool { return node == driver || node == "" })
}

// symptom says which faults can explain something.
type symptom struct {
	// kinds is in groups, from the likeliest down.
	kinds [][]fault.Kind
	// timedOut says that a fault which only silences a link must have done so for long.
	timedOut bool
}

var (
	kill   = []fault.Kind{fault.Kill}
	outage = []fault.Kind{fault.Partition, fault.Pause}
	lossy  = []fault.Kind{fault.Drop, fault.Delay}

	vanishing   = symptom{kinds: [][]fault.Kind{kill, outage, {fault.Drain}, lossy}, timedOut: true}
	draining    = symptom{kinds: [][]fault.Kind{{fault.Drain}}}
	unreachable = symptom{kinds: [][]fault.Kind{kill, outage}, timedOut: true}
	damaged     = symptom{kinds: [][]fault.Kind{{fault.LoseShuffle, fault.CorruptShuffle}}}
	interrupted = symptom{kinds: [][]fault.Kind{kill, outage, {fault.Disconnect}}}
	uncached    = symptom{kinds: [][]fault.Kind{{fault.LoseCache}, kill, outage}}
	straggling  = symptom{kinds: [][]fault.Kind{kill, outage, {fault.Slow}, lossy}}
	doomed      = symptom{kinds: [][]fault.Kind{{fault.FailTask}}}
	diskFull    = symptom{kinds: [][]fault.Kind{{fault.DiskFull}}}
)

// rank returns the group of a fault that can explain the symptom, having been in
// force at some time from since to now, or else -1.
func (r *run) rank(s symptom, m *mark, since time.Duration) int {
	silences := slices.Contains(outage, m.kind) || slices.Contains(lossy, m.kind)
	if m.kind != fault.Kill && m.To < since || m.kind == fault.FailTask && m.owed == 0 || s.timedOut && silences && m.From > r.lately() {
		return -1
	}
	return slices.IndexFunc(s.kinds, func(kinds []fault.Kind) bool { return slices.Contains(kinds, m.kind) })
}

// lately is the middle of the silence of a link that times out now.
func (r *run) lately() time.Duration { return r.now - r.config.Timeout/2 }

// symptomOf goes by the text, so that a user's own error is never charged to a
// fault on tasks or disks that happens to be in force.
func symptomOf(errorText string) symptom {
	switch {
	case strings.Contains(errorText, "injected by a fault plan"):
		return doomed
	case strings.Contains(errorText, syscall.ENOSPC.Error()):
		return diskFull
	case strings.Contains(errorText, "fetch"):
		return interrupted
	}
	return symptom{}
}

// blame returns the fault that best explains a symptom on some executors, or nil.
func (r *run) blame(s symptom, since time.Duration, on ...*executorLife) *mark {
	type suspect struct {
		*mark
		// The least odds win.
		odds []int64
	}
	var suspects []suspect
	consider := func(node string, x *executorLife) {
		for _, m := range r.marks[node] {
			rank, age := r.rank(s, m, since), m.From
			// A kill takes only the executors that were there before its node came back.
			if rank < 0 || m.kind == fault.Kill && (x == nil || m.To < x.From) {
				continue
			}
			if !m.kind.Lasts() { // older damage may have been repaired
				age = -age
			}
			suspects = append(suspects, suspect{m, []int64{order(m.From > r.now), order(node == master), int64(rank), order(x == nil), int64(age)}})
		}
	}
	for _, x := range on {
		consider(x.Name, x)
		consider(x.Host, x)
	}
	for _, node := range []string{driver, "", master} {
		consider(node, nil)
	}
	if len(suspects) == 0 {
		return nil
	}
	best := slices.MinFunc(suspects, func(a, b suspect) int { return slices.Compare(a.odds, b.odds) })
	for _, other := range suspects {
		plausible := other.kind != fault.FailTask && other.odds[1] == best.odds[1] && (!other.kind.PerMessage() || best.kind.PerMessage())
		if a := r.account(other.cause); plausible && other.cause != best.cause && a.Overlaps == nil {
			a.Overlaps = best.cause.rule()
		}
	}
	return best.mark
}

func order(later bool) int64 {
	if later {
		return 1
	}
	return 0
}

// notice charges what the schedulers have just seen to a fault, if there is one.
func (r *run) notice(m *mark, what string) cause {
	if m == nil {
		return unknown
	}
	if a := r.account(m.cause); a.Noticed == nil || a.Noticed.linkOnly {
		a.Noticed = &notice{At: r.now, After: max(r.now-m.From, 0), By: driver, What: what}
		r.note(m.cause, noticing, driver, what)
	} else {
		r.note(m.cause, recurring, driver, what)
	}
	return m.cause
}

// onLinkEnded stands in for notice where the schedulers have nothing to do, as
// after the loss of a master.
func (r *run) onLinkEnded(by, peer, what string) {
	by, peer = nodeOf(by), nodeOf(peer)
	for _, node := range []string{peer, cmp.Or(r.hosts[peer], peer)} {
		for _, m := range r.marks[node] {
			if a := r.account(m.cause); a.Noticed == nil && m.To >= r.lately() && r.rank(vanishing, m, r.lately()) >= 0 && !m.kind.PerMessage() {
				a.Noticed = &notice{At: r.now, After: max(r.now-m.From, 0), By: by, What: what, linkOnly: true}
			}
		}
	}
}
