// Package inject carries out fault plans. It decides when each rule fires, and which
// frames on the network are dropped, delayed or duplicated. A [Site] carries out all
// other faults. The package is part of the engine: programs use packages fault, simnet
// and rdd.
//
// A rule fires when its trigger occurs. Its fault lands when it takes effect, which
// can be later if the target is still starting. The fault heals when its time is up.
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

// Site is a place where faults can land, such as a cluster or a simulated network. Its methods
// are called without the Injector's lock unless they say otherwise, and in the real world they
// may block.
type Site interface {
	// Topics lists what can trigger a rule.
	Topics() *Vocabulary
	// Knows returns an error if no node here could have this name. The error lists the valid names.
	Knows(node string) error
	// Admit returns an error if the rule cannot be carried out here, with the field to blame.
	// It may fill in a default target. The topic is nil for a timed rule.
	Admit(rule *fault.Rule, on *Topic) (field string, err error)
	// Resolve returns the running node that a target names. The target is never sender or
	// receiver. For a random target, pick draws a number below n.
	Resolve(target string, pick func(n int) int) (node string, err error)
	// Machine returns the node that hosts the given node, or "". A network fault on the host
	// also covers the given node. Machine is called with the Injector's lock held.
	Machine(node string) string
	// Apply makes a fault take effect, and returns a function that undoes it, or nil. It is
	// also called for network faults, although the Injector carries those out itself.
	Apply(Fault) (heal func(), err error)
	// Announce publishes one of package fault's events.
	Announce(event any)
}

// ErrNotYet is wrapped by Site.Resolve when the target is still starting. The fault then waits
// for a call of Retry.
var ErrNotYet = errors.New("has not started")

// startWithin is how long a fault waits for its target to start.
const startWithin = 20 * time.Second

// Fault is a rule that has fired, with its defaults filled in.
type Fault struct {
	fault.Rule
	// Node is empty for the whole network.
	Node string
	// Trigger is zero for a timed rule.
	Trigger Occurrence
	// Index is the rule's index in the plan.
	Index int
	// Reached is for a rule with After. While it is false, Apply only prepares a task. The site then
	// calls Injector.Reach once the task has got that far, and Apply is called again.
	Reached bool
}

// Config describes an Injector.
type Config struct {
	Site Site
	// World defaults to the real world.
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
	// busy counts the faults that are landing or healing. idle is signalled when busy drops.
	busy  int
	idle  sync.Cond
	rules []*rule
	// began is the time that Rule.At counts from. It is zero until Begin.
	began   time.Time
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

// Add adds the rules of a plan. If any rule is refused, it adds none.
func (in *Injector) Add(plan fault.Plan) error {
	rules, err := in.compile(plan)
	if err != nil {
		return err
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, r := range rules {
		if in.register(r); !in.began.IsZero() {
			in.schedule(r)
		}
	}
	return nil
}

func (in *Injector) register(r *rule) {
	r.index = len(in.rules)
	r.rand = rand.New(rand.NewPCG(in.seed, r.randomSeed(in.rules)))
	in.rules = append(in.rules, r)
	in.armed.Store(!in.closed)
}

// Plan returns the rules added so far. The Rule field of an event is an index into them.
func (in *Injector) Plan() (plan fault.Plan) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, r := range in.rules {
		plan = append(plan, r.given)
	}
	return plan
}

// Begin starts the clock of the timed rules, unless it is running already. It returns when the
// rules that are due at once have landed.
func (in *Injector) Begin() {
	in.mu.Lock()
	first := in.began.IsZero()
	if first {
		in.began = in.world.Now()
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
		in.after(in.began.Add(r.At).Sub(in.world.Now()), func() { in.fireAt(r.At) })
	}
}

// fireAt fires all rules that are due at one time, in the plan's order. If each timer fired
// only its own rule, real timers would race.
func (in *Injector) fireAt(at time.Duration) {
	in.landAll(in.collectFirings(func(r *rule) bool { return r.topic == nil && !r.fired && !r.retired && r.At == at }, Occurrence{}))
}

// after sets a timer that Close cancels. The caller holds the lock.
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
	in.register(f.rule)
	in.mu.Unlock()
	in.world.AfterFunc(0, func() { in.land(f) })
	if err := in.world.Wait(ctx, f.done); err != nil {
		return err
	}
	return f.err
}

// Close ends the plan. It lifts the faults in force without announcing FaultHealed, but does
// not restart killed or drained nodes. It announces FaultMissed for the rules that never fired.
func (in *Injector) Close() { in.asStep(in.close) }

// Retire lets no more rules fire, and announces FaultMissed for those that never did. The faults in
// force stay until their time is up.
func (in *Injector) Retire() { in.asStep(in.retire) }

// asStep calls f from a timer. Another goroutine may be driving a simulation, and then only a step
// of the simulation may touch its nodes.
func (in *Injector) asStep(f func()) {
	if !in.armed.Load() {
		f()
		return
	}
	done := make(chan struct{})
	cancel := in.world.AfterFunc(0, func() {
		defer close(done)
		f()
	})
	if in.world.Wait(context.Background(), done) != nil {
		cancel()
		f()
	}
}

func (in *Injector) retire() {
	in.mu.Lock()
	var idle []fault.FaultMissed
	for _, r := range in.rules {
		if r.retired {
			continue
		}
		if r.retired = true; !r.fired {
			idle = append(idle, r.missed(false, r.whyNeverFired(in.began, in.world.Now())))
		} else if r.prepared && !r.reached && !r.reported {
			idle = append(idle, r.missed(true, "no task got that far"))
		}
	}
	in.mu.Unlock()
	for _, missed := range idle {
		in.site.Announce(missed)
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
	in.mu.Unlock()

	for _, cancel := range timers {
		cancel()
	}
	for _, a := range slices.Backward(lasting) {
		if a.heal != nil && a.rule.Do != fault.Kill && a.rule.Do != fault.Drain {
			a.heal()
		}
	}
	for _, f := range waiting {
		in.finishFiring(f, f.err)
	}
	in.retire()
}
