package explore

import (
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/vonk/vonk/actors/fault"
)

// shrink simplifies a scenario for as long as the same check fails.
func shrink(v *Violation, try func(Scenario) *Violation) *Violation {
	for smaller := true; smaller; {
		smaller = false
		for candidate := range simpler(v.Scenario) {
			if found := try(candidate); found != nil && found.Check == v.Check {
				v, smaller = found, true
				break
			}
		}
	}
	return v
}

// simpler yields the scenarios that are one step simpler, the largest steps first.
func simpler(s Scenario) iter.Seq[Scenario] {
	var all []Scenario
	replace := func(i int, with ...fault.Rule) {
		all = append(all, Scenario{s.Seed, slices.Concat(s.Plan[:i], with, s.Plan[i+1:]), s.Settings})
	}
	if half := len(s.Plan) / 2; len(s.Plan) > maxRules {
		all = append(all, Scenario{s.Seed, s.Plan[:half], s.Settings}, Scenario{s.Seed, s.Plan[half:], s.Settings})
	}
	for i := range s.Plan {
		replace(i)
	}
	for _, key := range slices.Sorted(maps.Keys(s.Settings)) {
		fewer := maps.Clone(s.Settings)
		// The adaptive settings go together, since only all or none of them have a reference run.
		maps.DeleteFunc(fewer, func(other, _ string) bool { return other == key || isAdaptiveKey(other) && isAdaptiveKey(key) })
		all = append(all, Scenario{s.Seed, s.Plan, fewer})
	}
	for i, rule := range s.Plan {
		if shorter := rule; rule.For > time.Millisecond {
			shorter.For = max((rule.For / 2).Truncate(time.Millisecond), time.Millisecond)
			replace(i, shorter)
		}
		if sooner := rule; rule.Nth > 1 {
			sooner.Nth /= 2
			replace(i, sooner)
		}
		if sooner := rule; rule.After > 1 && rule.After != fault.AfterLast {
			sooner.After /= 2
			replace(i, sooner)
		}
	}
	return slices.Values(all)
}
