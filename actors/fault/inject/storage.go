package inject

import (
	"slices"
	"time"

	"github.com/vonk/vonk/actors/fault"
)

// StorageFate is what happens to an access to storage. The zero value lets it pass.
type StorageFate struct {
	Delay time.Duration
	// Do is FailIO, CutIO or empty, and Rule is the index of the rule that does it.
	Do   fault.Kind
	Rule int
	// Then, if set, announces the faults. Call it before the access.
	Then func()
}

// Access tries the rules on an access to storage, whose Sender is the node that makes it.
func (in *Injector) Access(o Occurrence) (fate StorageFate) {
	if !in.Armed() {
		return fate
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	var hits []fault.FaultInjected
	var outages []*active
	for _, r := range in.rules {
		switch {
		case r.retired, !r.matches(o), r.Target != "" && r.Target != "sender" && !in.covers(nodeOf(r.Target), o.Sender):
		case r.For == 0:
			if r.count(false) && r.drawProbability() {
				r.fired, hits = true, append(hits, fault.FaultInjected{Rule: r.index, Fault: r.Do, Target: targetOf(o.Sender)})
				fate.apply(r)
			}
		case !r.fired:
			if !r.count(false) {
				continue
			}
			outage := &active{rule: r, node: nodeOf(r.Target)}
			if r.Target == "sender" {
				outage.node = o.Sender
			}
			r.fired, outages = true, append(outages, outage)
			if r.drawProbability() {
				fate.apply(r)
			}
		case in.inForceOn(r, o.Sender) && r.drawProbability():
			fate.apply(r)
		}
	}
	if len(hits)+len(outages) > 0 {
		fate.Then = func() {
			for _, hit := range hits {
				in.site.Announce(hit)
			}
			for _, outage := range outages {
				in.start(outage)
			}
		}
	}
	return fate
}

func (in *Injector) inForceOn(r *rule, node string) bool {
	return slices.ContainsFunc(in.active, func(a *active) bool { return a.rule == r && (a.node == "" || in.covers(a.node, node)) })
}

// apply adds up delays. Of the rules that make an access fail, the first counts.
func (f *StorageFate) apply(r *rule) {
	if r.Do == fault.SlowIO {
		f.Delay += r.By
	} else if f.Do == "" {
		f.Do, f.Rule = r.Do, r.index
	}
}
