// Package faultlab runs a fault plan on an application, whatever its master. It
// is part of the engine: programs use rdd.Faults and Context.Inject.
//
// A Lab lives in the driver. It sees the driver's events and messages in the
// turn of the actor that publishes or receives them, and applies a fault before that
// turn goes on. So no consequence of a trigger can get ahead of its fault. The master and
// workers of sim and local-cluster are nodes in the same process, and are faulted
// alike. Only the network and the executors' processes differ.
//
//	lab, err := faultlab.New(faultlab.Config{Backend: config.Backend, Plan: plan})
//	config.Prepare = append(config.Prepare, lab.Attach)
//	driver, err := backend.Start(ctx, config)
//	...
//	lab.Close() // before the driver stops
package faultlab

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/actors/fault/inject"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/internal/simcluster"
	"github.com/vonk/vonk/backend/internal/standalone/client"
	"github.com/vonk/vonk/backend/internal/standalone/inprocess"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/rpcenv"
)

// Config describes a Lab.
type Config struct {
	Backend backend.SchedulerBackend
	// Master is the master URL, for error messages.
	Master string
	Plan   fault.Plan
	Seed   uint64
	Log    zerolog.Logger
}

// Refusal is the error for a plan that is invalid, or that the master will not carry out.
type Refusal struct{ error }

func (r Refusal) Error() string { return "fault plan: " + r.error.Error() }

// Lab is the fault plan of one application. It is safe for concurrent use.
type Lab struct {
	config      Config
	injector    *inject.Injector
	driver      *backend.Driver
	environment environment
	// cluster is nil unless the master and workers are the application's own.
	cluster *inprocess.Cluster
	// sim is nil on real processes.
	sim *simcluster.Cluster
	// masters is set on a standalone cluster.
	masters []string
	// local says that the one executor is on the driver's node.
	local bool

	roster *roster
	// arming guards armed, which is set when the first rule is accepted.
	arming sync.Mutex
	armed  bool
	// watchesStorage says that the plan has a rule about storage.
	watchesStorage atomic.Bool
}

// environment is what differs between the simulator and real processes.
type environment interface {
	// intercept has the plan decide the fate of each frame on the network. It is called again after a
	// node has been started or restarted.
	intercept()
	// cutStreams stalls the streams of a node in the driver's process.
	cutStreams(node string) (heal func())
	disconnect(node string) error
	machine(node string) string

	running(*executorNode) bool
	kill(*executorNode) error
	pause(*executorNode) (resume func(), err error)
	order(*executorNode, executor.FaultOrder) error
	// whenTaskIsAt calls f at the time that a task has reached, which is ahead of a simulation's clock.
	whenTaskIsAt(ahead time.Duration, f func())
}

// New checks the plan. Nothing happens before Attach.
func New(config Config) (*Lab, error) {
	l := &Lab{config: config, roster: newRoster()}
	l.environment = processes{l}
	var world actors.World
	switch b := config.Backend.(type) {
	case *simcluster.Cluster:
		l.sim, l.cluster, l.environment, world = b, &b.Cluster, simulation{l}, b.World()
	case *inprocess.Cluster:
		l.cluster = b
	case *client.Backend:
		l.masters = b.Masters
	case backend.Local:
		l.local = true
	}
	l.injector = inject.New(inject.Config{Site: site{l}, World: world, Seed: config.Seed})
	if err := l.injector.Add(config.Plan); err != nil {
		return nil, Refusal{err}
	}
	l.noteStorageRules(config.Plan)
	return l, nil
}

// Attach is for backend.Config.Prepare.
func (l *Lab) Attach(ctx context.Context, d *backend.Driver) error {
	l.driver = d
	if len(l.config.Plan) > 0 {
		if err := l.arm(ctx); err != nil {
			return err
		}
	}
	d.Env.System().Subscribe(l.onEvent)
	d.Env.System().Tap(l.onMessage)
	return nil
}

func (l *Lab) arm(ctx context.Context) error {
	l.arming.Lock()
	defer l.arming.Unlock()
	if l.armed {
		return nil
	}
	if l.masters != nil {
		if err := l.askPermission(ctx); err != nil {
			return err
		}
	}
	l.armed = true
	l.driver.Env.Serve(executor.FaultQuestionService, rpcenv.Answer(l.onQuestion))
	l.environment.intercept()
	return nil
}

// Inject applies a rule without a trigger at once. Any other rule is added to the plan.
func (l *Lab) Inject(ctx context.Context, rule fault.Rule) error {
	if err := l.injector.Check(fault.Plan{rule}); err != nil {
		return Refusal{err}
	}
	if err := l.arm(ctx); err != nil {
		return err
	}
	if rule.On == "" && rule.At == 0 {
		return l.injector.Land(ctx, rule)
	}
	l.noteStorageRules(fault.Plan{rule})
	return l.injector.Add(fault.Plan{rule})
}

// Plan returns all rules so far, including those given to Inject.
func (l *Lab) Plan() fault.Plan { return l.injector.Plan() }

// Retire lets no more rules fire, and reports those that never did. The faults in force run their course.
func (l *Lab) Retire() { l.injector.Retire() }

// Close lifts the faults in force, so that the application can end in good order,
// and reports the rules that never fired.
func (l *Lab) Close() { l.injector.Close() }

func (l *Lab) onEvent(e actors.Event) {
	switch v := e.Value.(type) {
	case backend.ExecutorAdded:
		l.onExecutorAdded(v.Executor)
	case backend.ExecutorRemoved:
		l.onExecutorRemoved(v.Executor)
	case dagscheduler.JobStart:
		l.injector.Begin()
	case backend.TaskStart:
		if l.watchesStorage.Load() {
			l.watchStorage(v.Executor.Node())
		}
	}
	l.observe(e.Value)
}

// onMessage observes only local messages. The environment observes those that cross the network.
func (l *Lab) onMessage(e actors.Envelope) {
	if m, ok := e.Message.(executor.RegisterExecutor); ok {
		l.roster.learn(m)
	}
	if e.From.Local() {
		l.observe(e.Message)
	}
}

func (l *Lab) observe(value any) {
	if !l.injector.Armed() {
		return
	}
	if o, known := topics().occurrence(value, l.local); known {
		l.injector.Observe(o)
	}
}

// site implements inject.Site, so that Lab need not export those methods.
type site struct{ *Lab }

func (site) Topics() *inject.Vocabulary   { return topics().vocabulary }
func (s site) Machine(node string) string { return s.environment.machine(node) }

func (s site) Announce(event any) {
	if missed, ok := event.(fault.FaultMissed); ok {
		s.config.Log.Warn().Msg(missed.Error())
	} else {
		s.config.Log.Info().Msgf("%T%+[1]v", event)
	}
	if s.sim != nil {
		s.sim.World().Handling(driverRole, "", "", "faults", event)
	}
	s.driver.Env.System().Publish(event)
}
