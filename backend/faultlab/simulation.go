package faultlab

import (
	"context"
	"time"

	"github.com/vonk/vonk/actors/fault/inject"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/rpcenv"
)

// simulation is the environment of sim. The simulated network asks the injector about streams too, so
// cutStreams only keeps a master from renewing its lease.
type simulation struct{ *Lab }

func (s simulation) intercept() {
	s.sim.Network.Intercept(func(t inject.Transmission) inject.Fate {
		if m, ok := t.Value.(executor.RegisterExecutor); ok {
			s.roster.learn(m)
		}
		return s.injector.Fate(t)
	})
}

// machine makes the target "master" cover the messages of whichever master leads.
func (s simulation) machine(node string) string {
	if node == s.sim.Leader() {
		return masterRole
	}
	return s.sim.WorkerOf(node)
}

func (s simulation) cutStreams(node string) (heal func()) { return s.sim.CutOff(node) }
func (s simulation) running(e *executorNode) bool         { return s.sim.Executor(e.id) != nil }

func (s simulation) whenTaskIsAt(ahead time.Duration, f func()) { s.sim.World().AfterFunc(ahead, f) }

func (s simulation) disconnect(node string) error {
	s.sim.Network.Reset(node)
	return nil
}

func (s simulation) kill(e *executorNode) error {
	s.sim.KillNow(e.id)
	return nil
}

func (s simulation) pause(e *executorNode) (resume func(), _ error) {
	return s.sim.Executor(e.id).System().Pause(), nil
}

func (s simulation) order(e *executorNode, o executor.FaultOrder) error {
	env := s.sim.Executor(e.id)
	if env == nil {
		return notRunning(e.name)
	}
	// The executor's own node answers its questions, so that they take no time and meet no network fault.
	env.Serve(executor.FaultQuestionService, rpcenv.Answer(s.onQuestion))
	o.Driver, o.Executor = s.driver.Env.Address(), e.id
	_, err := rpcenv.Call[executor.Identity](context.Background(), env, "", executor.FaultService, o)
	return err
}
