package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/backend/internal/monitor/timeline"
)

// cause identifies the rule that is blamed for something. It is the rule's index plus one, so that the
// zero value means unknown.
type cause int32

const unknown cause = 0

func causeOf(rule int) cause { return cause(rule + 1) }

func (c cause) rule() *int {
	if c == unknown {
		return nil
	}
	return new(int(c) - 1)
}

// faultSpan is the latest fault of one rule on one node.
type faultSpan struct {
	// Span is when the fault was in force. Lasting damage, such as a lost shuffle, has no end.
	timeline.Span
	cause cause
	kind  fault.Kind
	node  string
}

// endsNode reports whether the fault's effects outlast its span.
func (m *faultSpan) endsNode() bool { return m.kind == fault.Kill || m.kind == fault.Drain }

// recordFault files a fault under the nodes that it hit. A fault on a single message is filed only under
// the ends of the link other than the driver, since it cannot harm the driver's other links.
func (r *run) recordFault(at time.Duration, e fault.FaultInjected) {
	m := faultSpan{Span: timeline.Span{From: at, To: never}, cause: causeOf(e.Rule), kind: e.Fault}
	if e.Duration > 0 {
		m.To = at + e.Duration
	} else if e.Message != "" || e.Fault == fault.Disconnect || e.Fault.OnStorage() {
		m.To = at
	}
	r.recordDamage(e.Target, m)
	for _, node := range nodesOf(e) {
		if isMaster(node) && !slices.Contains(r.hitMasters, node) {
			r.hitMasters = append(r.hitMasters, node)
		}
		i := slices.IndexFunc(r.faultsByNode[node], func(old *faultSpan) bool { return old.cause == m.cause })
		if i < 0 {
			i, r.faultsByNode[node] = len(r.faultsByNode[node]), append(r.faultsByNode[node], new(m))
		}
		old, next := r.faultsByNode[node][i], m
		// Overlapping outages count as one outage. So do faults on messages that follow each other
		// closely, while the link is still resending.
		if m.kind.Lasts() && m.kind != fault.Kill && (old.To >= at || e.Message != "" && at-old.To < r.config.Timeout/2) {
			next.From = old.From
		}
		next.node = node
		*old = next
	}
}

func nodesOf(e fault.FaultInjected) []string {
	if e.Message == "" && strings.HasPrefix(e.Target, master+"/") { // any of several masters
		return []string{e.Target, master}
	} else if e.Message == "" {
		return []string{e.Target}
	}
	return slices.DeleteFunc([]string{e.Target, e.Receiver}, func(node string) bool { return node == driver || node == "" })
}

// symptom is something that the driver can observe, defined by the faults that can explain it.
type symptom struct {
	// kinds has groups of equally likely faults, with the likeliest group first.
	kinds [][]fault.Kind
	// timedOut says that a fault which only silences a link explains the symptom only if it began at least
	// half a link time-out ago.
	timedOut bool
}

var (
	kill   = []fault.Kind{fault.Kill}
	outage = []fault.Kind{fault.Partition, fault.Pause}
	lossy  = []fault.Kind{fault.Drop, fault.Delay}

	executorRemoved   = symptom{kinds: [][]fault.Kind{kill, outage, {fault.Drain}, lossy}, timedOut: true}
	workerGivenUp     = symptom{kinds: [][]fault.Kind{outage, lossy}, timedOut: true}
	redialFailed      = symptom{kinds: [][]fault.Kind{{fault.Disconnect}}}
	decommissioned    = symptom{kinds: [][]fault.Kind{{fault.Drain}}}
	holderUnreachable = symptom{kinds: [][]fault.Kind{kill, outage}, timedOut: true}
	holderReplaced    = symptom{kinds: [][]fault.Kind{kill, {fault.Drain}}}
	cacheEmptied      = symptom{kinds: [][]fault.Kind{{fault.LoseCache}}}
	fetchInterrupted  = symptom{kinds: [][]fault.Kind{kill, outage, {fault.Disconnect}, {fault.Drain}}}
	taskSlow          = symptom{kinds: [][]fault.Kind{kill, outage, {fault.Slow, fault.SlowIO}, lossy}}
)

// rank returns the index of the fault's group in the symptom's kinds. It returns -1 if the fault cannot
// explain the symptom, or was not in force at any time from since to now.
func (r *run) rank(s symptom, m *faultSpan, since time.Duration) int {
	silences := slices.Contains(outage, m.kind) || slices.Contains(lossy, m.kind)
	if !m.endsNode() && m.To < since || s.timedOut && silences && m.From > r.halfTimeoutAgo() {
		return -1
	}
	return slices.IndexFunc(s.kinds, func(kinds []fault.Kind) bool { return slices.Contains(kinds, m.kind) })
}

// halfTimeoutAgo returns the middle of the silence of a link that times out now.
func (r *run) halfTimeoutAgo() time.Duration { return r.now - r.config.Timeout/2 }

// blame returns the fault that best explains a symptom on some executors, or nil.
func (r *run) blame(s symptom, since time.Duration, on ...*executorRecord) *faultSpan {
	type suspect struct {
		*faultSpan
		// The suspect with the smallest sortKey is blamed. In order of weight, that is one that has
		// already landed, is not on the master, is of a likelier kind, is on the executor or its worker,
		// and is the oldest outage or else the newest fault.
		sortKey []int64
	}
	var suspects []suspect
	consider := func(node string, x *executorRecord) {
		for _, m := range r.faultsByNode[node] {
			rank, age := r.rank(s, m, since), m.From
			// A kill or a drain affects only the executors that started before its node came back.
			if rank < 0 || m.endsNode() && (x == nil || m.To < x.From) {
				continue
			}
			if !m.kind.Lasts() && !m.endsNode() { // the effects of an older fault may be over
				age = -age
			}
			suspects = append(suspects, suspect{m, []int64{boolToInt(m.From > r.now), boolToInt(isMaster(node)), int64(rank), boolToInt(x == nil), int64(age)}})
		}
	}
	for _, x := range on {
		consider(x.Name, x)
		consider(x.Host, x)
	}
	for _, node := range append([]string{driver, ""}, r.hitMasters...) {
		consider(node, nil)
	}
	if len(suspects) == 0 {
		return nil
	}
	best := slices.MinFunc(suspects, func(a, b suspect) int { return slices.Compare(a.sortKey, b.sortKey) })
	for _, other := range suspects {
		plausible := other.sortKey[1] == best.sortKey[1] && (!other.kind.PerMessage() || best.kind.PerMessage())
		if a := r.account(other.cause); plausible && other.cause != best.cause && a.Overlaps == nil {
			a.Overlaps = best.cause.rule()
		}
	}
	return best.faultSpan
}

// whyRemoved returns the fault that ended the driver's link to an executor or a shuffle service, or nil. A link
// whose connection was reset ends sooner than a silent link, if it cannot connect again.
func (r *run) whyRemoved(x *executorRecord) *faultSpan {
	since := max(x.From, r.halfTimeoutAgo())
	if m := r.blame(executorRemoved, since, x); m != nil {
		return m
	}
	// A worker that wakes up may start an executor which the master has long given up on.
	if m := r.blame(workerGivenUp, r.halfTimeoutAgo(), x); m != nil && m.node == x.Host {
		return m
	}
	return r.blame(redialFailed, since, x)
}

// isMaster also takes the names of standby masters, such as master/1.
func isMaster(node string) bool { return node == master || strings.HasPrefix(node, master+"/") }

func boolToInt(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// notice records that the schedulers have just seen the effect of a fault, and returns the fault's cause.
// If m is nil, the cause is unknown.
func (r *run) notice(m *faultSpan, what string) cause {
	if m == nil {
		return unknown
	}
	if a := r.account(m.cause); a.Noticed == nil || a.Noticed.linkOnly {
		a.Noticed = &notice{At: r.now, landed: m.From, By: driver, What: what}
		r.note(m.cause, stepNoticed, driver, what)
	} else {
		r.note(m.cause, stepNoticedAgain, driver, what)
	}
	return m.cause
}

// onLinkEnded counts the end of a link as noticing a fault. That covers faults to which the schedulers
// never react, such as the loss of a master. A later call of notice replaces the record.
func (r *run) onLinkEnded(by, peer, what string) {
	by, peer = nodeOf(by), nodeOf(peer)
	for _, node := range []string{peer, cmp.Or(r.hosts[peer], peer)} {
		for _, m := range r.faultsByNode[node] {
			if a := r.account(m.cause); a.Noticed == nil && m.To >= r.halfTimeoutAgo() && r.rank(executorRemoved, m, r.halfTimeoutAgo()) >= 0 && !m.kind.PerMessage() {
				a.Noticed = &notice{At: r.now, landed: m.From, By: by, What: what, linkOnly: true}
			}
		}
	}
}
