// Package inject carries fault plans out. It decides when each rule fires, is
// the judge of what crosses the network, and leaves all other harm to a Site.
// It is part of the engine: programs use packages fault, simnet and rdd.
//
// A site makes an [Injector], and tells it what happens:
//
//	injector := inject.New(inject.Config{Site: site, Seed: 1})
//	err := injector.Add(plan)
//	injector.Begin()                                  // starts the timed rules
//	injector.Observe(inject.Occurrence{Value: event}) // may call site.Apply
//	fate := injector.Fate(transmission)               // for each frame on the network
//	injector.Close()
package inject

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/actors/internal/world"
)

// Site is a place where faults can land. Its methods are called without the
// Injector's lock unless they say otherwise, and in the real world may block.
type Site interface {
	// Topics lists what can trigger a rule.
	Topics() *Vocabulary
	// Knows says why no node here could have a name, and lists those that could.
	Knows(node string) error
	// Admit says why a rule cannot be carried out here, and which of its fields is
	// to blame. It may fill in a default target. Without a trigger, on is nil.
	Admit(rule *fault.Rule, on *Topic) (field string, err error)
	// Resolve returns the running node that a target other than sender and
	// receiver names. Pick draws a number below n.
	Resolve(target string, pick func(n int) int) (node string, err error)
	// Machine returns the node whose network faults also cover this one, or "".
	// It is called with the lock held.
	Machine(node string) string
	// Apply lands a fault. It also hears of the faults on the network, which the
	// Injector carries out itself. Heal may be nil.
	Apply(Fault) (heal func(), err error)
	// Announce publishes one of package fault's events.
	Announce(event any)
}

// ErrNotYet is what Site.Resolve wraps for a node that is still starting. The
// fault then waits for Retry.
var ErrNotYet = errors.New("has not started")

// startWithin bounds that wait.
const startWithin = 20 * time.Second

// Fault is a rule that has fired, with its defaults filled in.
type Fault struct {
	fault.Rule
	// Node is empty for the whole network.
	Node string
	// Trigger is zero if time was the trigger.
	Trigger Occurrence
}

// Config describes an Injector.
type Config struct {
	Site Site
	// World is nil for the real one.
	World actors.World
	Seed  uint64
}

// Injector runs the rules of one plan. It is safe for concurrent use.
type Injector struct {
	site  Site
	world actors.World
	seed  uint64
	// armed is false before the first rule and after Close.
	armed atomic.Bool

	mu sync.Mutex
	// busy counts the faults that are landing or healing, and idle says when one is done.
	busy  int
	idle  sync.Cond
	rules []*rule
	// epoch is what At counts from. It is zero until Begin.
	epoch   time.Time
	active  []*active
	waiting []*firing
	timers  []func()
	closed  bool
}

// New returns an injector with no rules.
func New(config Config) *Injector {
	if config.World == nil {
		config.World = world.Real{}
	}
	in := &Injector{site: config.Site, world: config.World, seed: config.Seed}
	in.idle.L = &in.mu
	return in
}

// Check returns the error that Add or Land would refuse the plan with.
func (in *Injector) Check(plan fault.Plan) error {
	_, err := in.compile(plan)
	return err
}

// Add arms all rules of a plan, or none.
func (in *Injector) Add(plan fault.Plan) error {
	rules, err := in.compile(plan)
	if err != nil {
		return err
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, r := range rules {
		if in.enrol(r); !in.epoch.IsZero() {
			in.schedule(r)
		}
	}
	return nil
}

func (in *Injector) enrol(r *rule) {
	r.index = len(in.rules)
	r.rand = rand.New(rand.NewPCG(in.seed, r.stream(in.rules)))
	in.rules = append(in.rules, r)
	in.armed.Store(!in.closed)
}

// Plan returns the rules so far, in the order that events number them.
func (in *Injector) Plan() (plan fault.Plan) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, r := range in.rules {
		plan = append(plan, r.given)
	}
	return plan
}

// Begin starts the clock of timed rules, unless it runs already. It returns when
// those that are due at once have landed.
func (in *Injector) Begin() {
	in.mu.Lock()
	first := in.epoch.IsZero()
	if first {
		in.epoch = in.world.Now()
		for _, r := range in.rules {
			if r.At > 0 {
				in.schedule(r)
			}
		}
	}
	in.mu.Unlock()
	if first {
		in.fireAt(0)
	}
}

func (in *Injector) schedule(r *rule) {
	if r.topic == nil {
		in.after(in.epoch.Add(r.At).Sub(in.world.Now()), func() { in.fireAt(r.At) })
	}
}

// fireAt takes all rules with one time in order, where real timers would race.
func (in *Injector) fireAt(at time.Duration) {
	in.landAll(in.gather(func(r *rule) bool { return r.topic == nil && !r.fired && r.At == at }, Occurrence{}))
}

// after is called with the lock held.
func (in *Injector) after(d time.Duration, f func()) {
	if !in.closed {
		in.timers = append(in.timers, in.world.AfterFunc(d, f))
	}
}

// Land fires a rule that has no trigger, and waits until it has landed.
func (in *Injector) Land(ctx context.Context, now fault.Rule) error {
	rules, err := in.compile(fault.Plan{now})
	if err != nil {
		return err
	}
	f := &firing{rule: rules[0], done: make(chan struct{})}
	f.rule.fired = true
	in.mu.Lock()
	in.enrol(f.rule)
	in.mu.Unlock()
	in.world.AfterFunc(0, func() { in.land(f) })
	if err := in.world.Wait(ctx, f.done); err != nil {
		return err
	}
	return f.err
}

// Close ends the plan. It lifts the faults in force without a word, except that
// the dead stay dead, and announces the rules that never fired.
func (in *Injector) Close() {
	if !in.armed.Load() {
		in.close()
		return
	}
	// In a simulation that another goroutine drives, only a step may touch nodes.
	done := make(chan struct{})
	cancel := in.world.AfterFunc(0, func() {
		defer close(done)
		in.close()
	})
	if in.world.Wait(context.Background(), done) != nil {
		cancel()
		in.close()
	}
}

func (in *Injector) close() {
	in.mu.Lock()
	again := in.closed
	in.closed = true
	in.armed.Store(false)
	in.mu.Unlock()
	if again {
		return
	}
	in.Settle()

	in.mu.Lock()
	timers, lasting, waiting := in.timers, in.active, in.waiting
	in.timers, in.active, in.waiting = nil, nil, nil
	var idle []fault.FaultMissed
	for _, r := range in.rules {
		if !r.fired {
			idle = append(idle, r.missed(false, r.whyIdle(in.epoch, in.world.Now())))
		}
	}
	in.mu.Unlock()

	for _, cancel := range timers {
		cancel()
	}
	for _, a := range slices.Backward(lasting) {
		if a.heal != nil && a.rule.Do != fault.Kill {
			a.heal()
		}
	}
	for _, f := range waiting {
		in.conclude(f, f.err)
	}
	for _, missed := range idle {
		in.site.Announce(missed)
	}
}
