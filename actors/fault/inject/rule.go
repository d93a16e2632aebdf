package inject

import (
	"cmp"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/vonk/vonk/actors/fault"
)

const (
	defaultDelay  = 500 * time.Millisecond
	defaultFactor = 10
)

// rule is a fault.Rule that a site has admitted.
type rule struct {
	fault.Rule
	// given is the rule as the plan has it, without defaults.
	given fault.Rule
	// topic is nil for a timed rule.
	topic   *Topic
	filters []filter

	// These are guarded by the Injector's lock.
	index      int
	rand       *rand.Rand
	matchCount int
	// reported says that a FaultMissed has been announced for the rule.
	fired, reported bool
	// For a rule with After, prepared says that some task was to be hit, and reached that a task got that far.
	prepared, reached bool
	// retired says that the rule may fire no more.
	retired bool
}

func (in *Injector) compile(plan fault.Plan) (rules []*rule, _ error) {
	if err := plan.Check(); err != nil {
		return nil, err
	}
	for i, given := range plan {
		r := &rule{Rule: given, given: given}
		if field, err := r.compile(in.site); err != nil {
			return nil, fmt.Errorf("%s: %w", cmp.Or(r.Position(field), fmt.Sprint("rule ", i)), err)
		}
		rules = append(rules, r)
	}
	return rules, nil
}

func (r *rule) compile(site Site) (field string, err error) {
	if r.On != "" {
		if r.topic, err = site.Topics().find(r.On); err != nil {
			return "on", err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Where)) {
		f, err := r.topic.filter(name, r.Where[name])
		if key := strings.ToLower(name); err == nil && r.topic.isNodeFilter(key) {
			err = site.Knows(nodeOf(r.Where[name]))
		}
		if err != nil {
			return "where." + name, err
		}
		r.filters = append(r.filters, f)
	}
	if r.Do == fault.Delay && r.By == 0 && r.onMessages() {
		r.By, r.For = r.For, 0
	}
	r.By, r.Factor = cmp.Or(r.By, defaultDelay), cmp.Or(r.Factor, defaultFactor)
	switch {
	case r.Target == "receiver" && !r.topic.Message:
		return "target", fmt.Errorf("%s is not a message between nodes, so it has no receiver", r.topic.Name)
	case r.Do.PerMessage() && r.topic != nil && !r.topic.Message && r.Target == "" && r.For == 0:
		return "do", fmt.Errorf("%s never crosses the network; to start a %s of other messages with it, add a target or for", r.topic.Name, r.Do)
	case r.onMessages() && r.For == 0 && r.Nth != 0 && r.Probability != 0:
		return "probability", errors.New("nth picks one message, so probability makes no sense: leave one of them out, or add for")
	}
	return site.Admit(&r.Rule, r.topic)
}

// onMessages reports whether the rule drops, delays or duplicates the same messages that trigger it.
func (r *rule) onMessages() bool { return r.Do.PerMessage() && r.topic != nil && r.topic.Message }

// randomSeed derives the seed of the rule's random source from the rule's text, and not from
// its index. So removing one rule from a plan does not change the draws of the others.
func (r *rule) randomSeed(earlier []*rule) uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(r.String()))
	randomSeed := hash.Sum64()
	for _, other := range earlier {
		if other.Do == r.Do && other.At == r.At && other.Target == r.Target && other.Equal(r.Rule) {
			randomSeed++
		}
	}
	return randomSeed
}

func (r *rule) matches(o Occurrence) bool {
	return r.topic != nil && r.topic.is(o.Value) && !slices.ContainsFunc(r.filters, func(f filter) bool { return !f(o) })
}

// count counts a match, and reports whether Nth selects it. A resend is not counted.
func (r *rule) count(resend bool) bool {
	if resend {
		return r.Nth == 0
	}
	r.matchCount++
	return r.Nth == 0 || r.Nth == r.matchCount
}

func (r *rule) drawProbability() bool { return r.Probability == 0 || r.rand.Float64() < r.Probability }

func (r *rule) missed(fired bool, reason string) fault.FaultMissed {
	return fault.FaultMissed{
		Rule: r.index, Fault: r.Do, Target: r.Target, Fired: fired, Reason: reason,
		Position: cmp.Or(r.Position(""), fmt.Sprint("rule ", r.index)),
	}
}

func (r *rule) whyNeverFired(began, now time.Time) string {
	switch {
	case r.topic == nil && began.IsZero():
		return "no job began"
	case r.topic == nil:
		return fmt.Sprintf("it was due at %v, and the run ended at %v", r.At, now.Sub(began).Round(time.Millisecond))
	case r.matchCount == 0:
		return "no " + r.topic.Name + " matched"
	case r.matchCount < r.Nth:
		return fmt.Sprintf("only %d of %s matched, and nth is %d", r.matchCount, r.topic.Name, r.Nth)
	}
	return fmt.Sprintf("%d of %s matched, and its probability picked none", r.matchCount, r.topic.Name)
}

// nodeOf returns the node that a target names, which for most is the target itself.
func nodeOf(target string) string { return strings.TrimPrefix(target, "node/") }

// targetOf returns the target that names a node. It is the inverse of nodeOf.
func targetOf(node string) string {
	switch role, _, _ := strings.Cut(node, "/"); {
	case node == "", node == "driver", node == "master", role != node && (role == "master" || role == "worker" || role == "executor"):
		return node
	}
	return "node/" + node
}
