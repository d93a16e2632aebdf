package faultlab

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/actors/fault/inject"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/standalone/launcher"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/rpcenv"
)

// landWithin bounds how long one of the driver's actors is held up for a fault.
const landWithin = 5 * time.Second

// processes is the environment of every master except sim. Each link that it can fault has an end in
// the driver's process, which decides the fate of the frames in both directions. The link between an
// executor and its worker is left alone.
type processes struct{ *Lab }

// process is the state of an executor's real process.
type process struct {
	// mu is held throughout a signal or an order.
	mu sync.Mutex
	// identity is nil until the executor has answered an order.
	identity *executor.Identity
	killed   bool
	// pauses counts the pauses in force, and backlog holds the orders given during them.
	pauses  int
	backlog []executor.FaultOrder
}

func (p processes) intercept() {
	p.roster.name(p.driver.Env.Address(), driverRole)
	p.driver.Env.Intercept(p.driversFate)
	for _, address := range p.masters {
		p.roster.name(address, masterRole)
	}
	if p.cluster == nil || p.cluster.Node(masterRole) == nil {
		return
	}
	p.roster.name(p.cluster.Node(masterRole).Address(), masterRole)
	for i := range p.cluster.Workers {
		name := fmt.Sprint(workerRole, "/", i)
		p.roster.name(p.cluster.Node(name).Address(), name)
		p.cluster.Node(name).Intercept(p.workersFate)
	}
}

func (p processes) driversFate(t inject.Transmission) inject.Fate {
	switch m := t.Value.(type) {
	case executor.RegisterExecutor:
		p.roster.learn(m)
	case standalone.RegisterApplication: // the cluster's nodes exist by now
		p.intercept()
	}
	if t.From, t.To = p.roster.nameAt(t.From), p.roster.nameAt(t.To); t.Value != nil {
		p.injector.Settle()
	}
	return p.injector.Fate(t)
}

func (p processes) workersFate(t inject.Transmission) inject.Fate {
	if t.From, t.To = p.roster.nameAt(t.From), p.roster.nameAt(t.To); t.From != masterRole && t.To != masterRole {
		return inject.Fate{}
	}
	return p.injector.Fate(t)
}

// cutStreams has nothing to do on a master, because nobody opens streams to a master.
func (p processes) cutStreams(node string) (heal func()) {
	if node == masterRole {
		return nil
	}
	return p.env(node).Isolate(executor.FaultService, executor.FaultQuestionService, launcher.SignalService)
}

func (p processes) disconnect(node string) error {
	if roleOf(node) != executorRole {
		p.env(node).Reset()
		return nil
	}
	e, err := p.roster.find(node)
	if err != nil {
		return err
	}
	return p.order(e, executor.FaultOrder{Do: fault.Disconnect})
}

func (p processes) machine(node string) string { return p.roster.workerOf(node) }

func (processes) whenTaskIsAt(_ time.Duration, f func()) { f() }

func (processes) running(e *executorNode) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return !e.killed
}

func (p processes) kill(e *executorNode) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	err := p.signal(e, fault.Kill)
	e.killed = e.killed || err == nil
	return err
}

func (p processes) pause(e *executorNode) (resume func(), _ error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := p.signal(e, fault.Pause); err != nil {
		return nil, err
	}
	e.pauses++
	return func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		// If the signal fails, the executor's worker will wake and end the process.
		if e.pauses--; e.pauses > 0 || p.signal(e, "") != nil {
			return
		}
		for _, o := range e.backlog {
			_ = p.send(e, o) // the driver may have given the executor up, and then it exits as it wakes
		}
		e.backlog = nil
	}, nil
}

// signal has the executor's worker send a signal. The first time, it asks the executor which worker
// and application it belongs to.
func (p processes) signal(e *executorNode, do fault.Kind) error {
	if e.identity == nil {
		if err := p.send(e, executor.FaultOrder{}); err != nil {
			return err
		}
	}
	signal := launcher.Signal{ExecutorKey: standalone.ExecutorKey{App: e.identity.App, Executor: e.id}, Do: do}
	_, err := call[bool](p, e, e.identity.Worker, launcher.SignalService, signal)
	return err
}

func (p processes) order(e *executorNode, o executor.FaultOrder) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case e.killed:
		return notRunning(e.name)
	case e.pauses > 0:
		e.backlog = append(e.backlog, o)
		return nil
	}
	return p.send(e, o)
}

func (p processes) send(e *executorNode, o executor.FaultOrder) error {
	o.Driver, o.Executor, o.AskAt = p.driver.Env.Address(), e.id, p.driver.Env.Address()
	identity, err := call[executor.Identity](p, e, e.address, executor.FaultService, o)
	if err == nil {
		e.identity = &identity
	}
	return err
}

func call[R, Q any](p processes, about *executorNode, address, service string, question Q) (R, error) {
	ctx, cancel := context.WithTimeout(context.Background(), landWithin)
	defer cancel()
	reply, err := rpcenv.Call[R](ctx, p.driver.Env, address, service, question)
	if err != nil {
		err = fmt.Errorf("%s: %w", about.name, err)
	}
	return reply, err
}
