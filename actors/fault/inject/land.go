package inject

import (
	"errors"
	"slices"
	"time"

	"github.com/vonk/vonk/actors/fault"
)

// Occurrence is an event or a message, with the nodes at its ends.
type Occurrence struct {
	Value            any
	Sender, Receiver string
}

// firing is a rule on its way to landing.
type firing struct {
	rule *rule
	on   Occurrence
	// overdue says that it has waited long enough for its target to start.
	waited, overdue bool
	err             error
	// done is closed when err is final, if anybody waits.
	done chan struct{}
}

// active is a fault in force.
type active struct {
	rule *rule
	node string
	// until is zero if it lasts.
	until time.Time
	heal  func()
}

// Armed reports whether there is any rule, so callers can skip preparing for one.
func (in *Injector) Armed() bool { return in.armed.Load() }

// Observe tries the rules on something that does not cross the network. It
// returns when the faults that it triggered have landed.
func (in *Injector) Observe(o Occurrence) {
	if in.Armed() {
		in.landAll(in.gather(func(r *rule) bool { return r.fits(o) && r.triggered(false) }, o))
	}
}

// triggered leaves the probability of a window to the transmissions in it.
func (r *rule) triggered(resend bool) bool {
	if r.Do.PerMessage() {
		return !resend && r.count(false)
	}
	return (!resend || r.Probability != 0) && r.count(resend) && r.lucky()
}

// gather marks the rules that fire, which it asks with the lock held.
func (in *Injector) gather(fires func(*rule) bool, o Occurrence) (firings []*firing) {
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

// Retry says that a node has started, for the faults that wait for one.
func (in *Injector) Retry() {
	in.mu.Lock()
	waiting := in.waiting
	in.waiting = nil
	in.mu.Unlock()
	in.landAll(waiting)
}

var errOver = errors.New("the run was ending")

// enter reports whether the plan still runs, and then holds Settle back until leave.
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

// Settle waits for the faults that other goroutines are landing or healing, so that
// the caller cannot tell of an effect before its cause has been announced.
func (in *Injector) Settle() {
	in.mu.Lock()
	defer in.mu.Unlock()
	for in.busy > 0 {
		in.idle.Wait()
	}
}

func (in *Injector) land(f *firing) {
	if !in.enter() {
		in.conclude(f, errOver)
		return
	}
	defer in.leave()
	node, err := in.resolve(f)
	if errors.Is(err, ErrNotYet) && in.keepWaiting(f, err) {
		return
	}
	var heal func()
	if err == nil {
		heal, err = in.site.Apply(Fault{Rule: f.rule.Rule, Node: node, Trigger: f.on})
	}
	if err == nil {
		in.start(&active{rule: f.rule, node: node, heal: heal})
	}
	in.conclude(f, err)
}

func (in *Injector) resolve(f *firing) (node string, _ error) {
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

// start announces a fault that has landed, and keeps it in force.
func (in *Injector) start(a *active) {
	r := a.rule
	event := fault.FaultInjected{Rule: r.index, Fault: r.Do, Target: targetOf(a.node)}
	if a.heal != nil || r.Do == fault.Partition || r.Do.PerMessage() {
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
	// In the real world, what follows from the healing could otherwise be told first.
	in.site.Announce(fault.FaultHealed{Rule: a.rule.index, Fault: a.rule.Do, Target: targetOf(a.node)})
	in.mu.Lock()
	in.active = slices.DeleteFunc(in.active, func(other *active) bool { return other == a })
	in.mu.Unlock()
	if a.heal != nil {
		a.heal()
	}
}

func (in *Injector) conclude(f *firing, err error) {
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
