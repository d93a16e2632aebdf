package inject

import (
	"errors"
	"slices"
	"time"

	"github.com/vonk/vonk/actors/fault"
)

// Occurrence is an event or a message, with the nodes that sent and received it.
type Occurrence struct {
	Value            any
	Sender, Receiver string
}

// firing is a rule that has fired, and whose fault has yet to land.
type firing struct {
	rule *rule
	on   Occurrence
	// waited says that the firing has begun to wait for its target to start, and overdue that
	// startWithin has passed since.
	waited, overdue bool
	// reachedOn is the node on which a task has got as far as the rule's After.
	reachedOn string
	err       error
	// done is closed when err is final. It is nil if nobody waits.
	done chan struct{}
}

// active is a fault in force.
type active struct {
	rule *rule
	node string
	// until is when the fault ends, or zero if it lasts to the end of the run.
	until time.Time
	heal  func()
}

// Armed reports whether there are any rules. If not, callers can skip building an Occurrence
// or a Transmission.
func (in *Injector) Armed() bool { return in.armed.Load() }

// Observe tries the rules on an event, or on a message that does not cross the network. It
// returns when the faults that were triggered have landed.
func (in *Injector) Observe(o Occurrence) {
	if in.Armed() {
		in.landAll(in.collectFirings(func(r *rule) bool { return !r.retired && r.matches(o) && r.triggered(false) }, o))
	}
}

// triggered counts a match, and reports whether the rule fires on it. For drop, delay and
// duplicate it does not draw the probability, which applies to each transmission while the
// fault is in force.
func (r *rule) triggered(resend bool) bool {
	if r.Do.PerMessage() {
		return !resend && r.count(false)
	}
	return (!resend || r.Probability != 0) && r.count(resend) && r.drawProbability()
}

// collectFirings marks and returns the rules for which fires is true. It calls fires with the
// lock held.
func (in *Injector) collectFirings(fires func(*rule) bool, o Occurrence) (firings []*firing) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, r := range in.rules {
		if !in.closed && fires(r) {
			r.fired, firings = true, append(firings, &firing{rule: r, on: o})
		}
	}
	return firings
}

func (in *Injector) landAll(firings []*firing) {
	for _, f := range firings {
		in.land(f)
	}
}

// Retry tries again the faults that wait for their target to start. Call it when a node has started.
func (in *Injector) Retry() {
	in.mu.Lock()
	waiting := in.waiting
	in.waiting = nil
	in.mu.Unlock()
	in.landAll(waiting)
}

var errOver = errors.New("the run was ending")

// enter reports whether the plan is still running. If so, the caller must call leave, and
// Settle blocks until then.
func (in *Injector) enter() bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.closed {
		in.busy++
	}
	return !in.closed
}

func (in *Injector) leave() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.busy--
	in.idle.Broadcast()
}

// Settle waits for the faults that other goroutines are landing or healing. Call it before
// reporting a possible effect of a fault, so that the fault is announced first.
func (in *Injector) Settle() {
	in.mu.Lock()
	defer in.mu.Unlock()
	for in.busy > 0 {
		in.idle.Wait()
	}
}

func (in *Injector) land(f *firing) {
	if !in.enter() {
		in.finishFiring(f, errOver)
		return
	}
	defer in.leave()
	node, err := in.resolve(f)
	if errors.Is(err, ErrNotYet) && in.keepWaiting(f, err) {
		return
	}
	var heal func()
	if err == nil {
		heal, err = in.site.Apply(Fault{Rule: f.rule.Rule, Node: node, Trigger: f.on, Index: f.rule.index, Reached: f.reachedOn != ""})
	}
	if err == nil && f.rule.After != 0 && f.reachedOn == "" {
		in.mu.Lock()
		f.rule.prepared = true
		in.mu.Unlock()
	} else if err == nil {
		in.start(&active{rule: f.rule, node: node, heal: heal})
	}
	in.finishFiring(f, err)
}

// Reach lands the fault of a rule with After, because a task on the node has got that far.
func (in *Injector) Reach(index int, node string) {
	firings := in.collectFirings(func(r *rule) bool {
		r.reached = r.reached || r.index == index
		return r.index == index
	}, Occurrence{})
	for _, f := range firings {
		f.reachedOn = node
		in.land(f)
	}
}

func (in *Injector) resolve(f *firing) (node string, _ error) {
	if f.reachedOn != "" {
		return f.reachedOn, nil
	}
	switch f.rule.Target {
	case "":
		return "", nil
	case "sender":
		return f.on.Sender, nil
	case "receiver":
		return f.on.Receiver, nil
	}
	return in.site.Resolve(nodeOf(f.rule.Target), func(n int) int {
		in.mu.Lock()
		defer in.mu.Unlock()
		return f.rule.rand.IntN(n)
	})
}

func (in *Injector) keepWaiting(f *firing, why error) bool {
	in.mu.Lock()
	defer in.mu.Unlock()
	if f.overdue {
		return false
	}
	if f.err, in.waiting = why, append(in.waiting, f); !f.waited {
		f.waited = true
		in.after(startWithin, func() {
			in.mu.Lock()
			f.overdue = true
			in.mu.Unlock()
			in.Retry()
		})
	}
	return true
}

// start announces a fault that has landed. It records a lasting fault as active, and schedules
// its end.
func (in *Injector) start(a *active) {
	r := a.rule
	event := fault.FaultInjected{Rule: r.index, Fault: r.Do, Target: targetOf(a.node)}
	if a.heal != nil || r.Do == fault.Partition || r.Do.PerMessage() || r.Do.OnStorage() {
		in.mu.Lock()
		if event.Duration, in.active = r.For, append(in.active, a); r.For > 0 {
			a.until = in.world.Now().Add(r.For)
		}
		in.mu.Unlock()
	}
	if in.site.Announce(event); event.Duration > 0 {
		in.mu.Lock()
		defer in.mu.Unlock()
		in.after(r.For, func() { in.end(a) })
	}
}

func (in *Injector) end(a *active) {
	if !in.enter() {
		return
	}
	defer in.leave()
	// Announce before healing. In the real world, an effect of the healing could otherwise be
	// reported first.
	in.site.Announce(fault.FaultHealed{Rule: a.rule.index, Fault: a.rule.Do, Target: targetOf(a.node)})
	in.mu.Lock()
	in.active = slices.DeleteFunc(in.active, func(other *active) bool { return other == a })
	in.mu.Unlock()
	if a.heal != nil {
		a.heal()
	}
}

func (in *Injector) finishFiring(f *firing, err error) {
	if f.err = nil; err != nil {
		in.mu.Lock()
		missed, again := f.rule.missed(true, err.Error()), f.rule.reported
		f.rule.reported = true
		in.mu.Unlock()
		if f.err = missed; !again {
			in.site.Announce(missed)
		}
	}
	if f.done != nil {
		close(f.done)
	}
}
