package inject

import (
	"time"

	"github.com/vonk/vonk/actors/fault"
)

// Transmission is something about to cross the network.
type Transmission struct {
	// From and To are the names of nodes. A name is empty if nothing listens at that end.
	From, To string
	// Message is the registered name of the message's type. It is empty for the
	// link's own frames and for streams.
	Message string
	// Value is the message. If a message travels in pieces, only the last piece has a Value.
	Value any
	// Resend says that the link has transmitted this frame before.
	Resend bool
	// Stream marks traffic other than a link's frames: a stream, or a refusal to connect.
	Stream bool
}

// Fate is what happens to a transmission. The zero value delivers it.
type Fate struct {
	Drop, Duplicate bool
	Delay           time.Duration
	// Then, if set, is called once a link's frame has left, and before it arrives.
	Then func()
}

// Fate tries the rules on a transmission. Faults that the transmission triggers land when the
// caller calls Fate.Then.
func (in *Injector) Fate(t Transmission) (fate Fate) {
	if !in.Armed() {
		return fate
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if t.Stream {
		return in.streamFate(t)
	}
	o := Occurrence{Value: t.Value, Sender: t.From, Receiver: t.To}
	for _, a := range in.active {
		if r := a.rule; r.Do == fault.Partition && in.separates(a.node, t) {
			fate.Drop = true
		} else if r.Do.PerMessage() && in.touches(a.node, t) && (!r.onMessages() || r.matches(o)) && r.drawProbability() {
			fate.apply(r)
		}
	}
	if t.Value != nil {
		in.tryRules(t, o, &fate)
	}
	return fate
}

func (in *Injector) tryRules(t Transmission, o Occurrence, fate *Fate) {
	var hits []fault.FaultInjected
	var firings []*firing
	for _, r := range in.rules {
		switch {
		case r.retired, !r.matches(o):
		case !r.onMessages():
			if r.triggered(t.Resend) {
				r.fired, firings = true, append(firings, &firing{rule: r, on: o})
			}
		case r.Target != "sender" && r.Target != "receiver" && !in.touches(nodeOf(r.Target), t):
		case r.For == 0:
			if r.count(t.Resend) && r.drawProbability() {
				r.fired = true
				fate.apply(r)
				hits = append(hits, fault.FaultInjected{Rule: r.index, Fault: r.Do, Target: targetOf(t.From), Message: r.topic.Name, Receiver: targetOf(t.To)})
			}
		case !r.fired && r.triggered(t.Resend): // this message starts the fault's duration, which happens only once
			if r.fired, firings = true, append(firings, &firing{rule: r, on: o}); r.drawProbability() {
				fate.apply(r)
			}
		}
	}
	if len(hits)+len(firings) > 0 {
		fate.Then = func() {
			for _, hit := range hits {
				in.site.Announce(hit)
			}
			in.landAll(firings)
		}
	}
}

func (f *Fate) apply(r *rule) {
	f.Drop = f.Drop || r.Do == fault.Drop
	f.Duplicate = f.Duplicate || r.Do == fault.Duplicate
	if r.Do == fault.Delay {
		f.Delay += r.By
	}
}

// streamFate delays a stream until the end of a partition or pause, as TCP would. If the
// outage has no end, the stream is dropped. Drop, delay and duplicate rules do not apply,
// because TCP hides single lost packets.
func (in *Injector) streamFate(t Transmission) (fate Fate) {
	for _, a := range in.active {
		if do := a.rule.Do; do == fault.Partition && in.separates(a.node, t) || do == fault.Pause && a.node == t.To {
			if fate.Drop = fate.Drop || a.until.IsZero(); !fate.Drop {
				fate.Delay = max(fate.Delay, a.until.Sub(in.world.Now()))
			}
		}
	}
	return fate
}

func (in *Injector) covers(target, node string) bool {
	return node == target || in.site.Machine(node) == target
}

func (in *Injector) touches(target string, t Transmission) bool {
	return target == "" || in.covers(target, t.From) || in.covers(target, t.To)
}

func (in *Injector) separates(target string, t Transmission) bool {
	return in.covers(target, t.From) != in.covers(target, t.To)
}
