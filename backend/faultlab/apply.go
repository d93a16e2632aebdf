package faultlab

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/actors/fault/inject"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/standalone/worker"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/rpcenv"
)

var errKilled = errors.New("the driver was killed by a fault plan")

func (s site) Resolve(target string, pick func(int) int) (string, error) {
	if target == masterRole && s.sim != nil {
		return s.sim.Leader(), nil
	}
	number, isExecutor := strings.CutPrefix(target, executorRole+"/")
	if !isExecutor {
		return target, nil
	}
	if id, err := strconv.Atoi(number); err == nil {
		if s.isInitialExecutor(id) && s.roster.starting(target) {
			return "", fmt.Errorf("%s %w", target, inject.ErrNotYet)
		}
		return target, nil
	}
	live := slices.DeleteFunc(s.roster.list(""), func(e *executorNode) bool { return !s.environment.running(e) })
	switch {
	case len(live) > 0:
		return live[pick(len(live))].name, nil
	case s.roster.starting(""):
		return "", fmt.Errorf("the first executor %w", inject.ErrNotYet)
	}
	return "", errors.New("no executor was running")
}

// isInitialExecutor reports whether an id may belong to one of the first executors, rather than to a
// replacement.
func (l *Lab) isInitialExecutor(id int) bool {
	if l.cluster == nil {
		return l.roster.starting("")
	}
	return id < l.cluster.Workers*l.cluster.ExecutorsPerWorker()
}

func (s site) Apply(f inject.Fault) (heal func(), err error) {
	if f.Node == "" {
		if f.Target != "" {
			return nil, fmt.Errorf("the %s was not one of the application's nodes", f.Target)
		}
		return nil, nil
	}
	role := roleOf(f.Node)
	if err := s.admitTarget(&f.Rule, role); err != nil {
		return nil, err
	}
	switch role {
	case executorRole:
		return s.applyToExecutor(f)
	case workerRole:
		return s.applyToWorker(f)
	}
	return s.applyToNode(f)
}

// env returns a node of the driver's process, or nil if it has yet to be made.
func (l *Lab) env(node string) *rpcenv.Env {
	if node == driverRole {
		return l.driver.Env
	}
	return l.cluster.Node(node)
}

// applyToNode applies a fault to a node in the driver's process. A partition applies even while the
// node is down, because it cuts off the machine.
func (l *Lab) applyToNode(f inject.Fault) (heal func(), _ error) {
	env := l.env(f.Node)
	if env == nil {
		return nil, notRunning(f.Node)
	}
	if f.Do == fault.Partition {
		return l.environment.cutStreams(f.Node), nil
	} else if f.Do.PerMessage() {
		return nil, nil
	}
	// Each node's main endpoint is named after its role. A drained worker has none.
	endpoint, running := env.System().Lookup(roleOf(f.Node))
	if !running {
		return nil, notRunning(f.Node)
	}
	switch f.Do {
	case fault.Kill:
		env.Kill(errKilled)
	case fault.Pause:
		heal = both(env.System().Pause(), l.environment.cutStreams(f.Node))
	case fault.Drain:
		env.System().Send(endpoint, worker.Drain{Timeout: worker.DefaultDrainTimeout})
	case fault.Disconnect:
		return nil, l.environment.disconnect(f.Node)
	default:
	}
	if (f.Do == fault.Kill || f.Do == fault.Drain) && f.For > 0 {
		heal = func() { l.restart(f.Node, env) }
	}
	return heal, nil
}

// restart starts a node again, unless the end of another fault has done so since the node was hit. A
// worker that is still draining is killed first.
func (l *Lab) restart(node string, hit *rpcenv.Env) {
	if l.env(node) != hit {
		return
	}
	if err := l.cluster.Restart(node); err != nil {
		l.config.Log.Error().Msgf("cannot start %s again: %v", node, err)
	}
	l.environment.intercept()
}

func both(first, second func()) func() {
	if first == nil {
		return second
	} else if second == nil {
		return first
	}
	return func() {
		first()
		second()
	}
}

// applyToWorker applies a fault to the worker's whole machine, including its executors. A signal
// (kill, pause or drain) goes to the worker alone.
func (l *Lab) applyToWorker(f inject.Fault) (heal func(), err error) {
	if inExecutor(f.Do) {
		return l.orderAll(f)
	}
	if heal, err = l.applyToNode(f); err != nil {
		return nil, err
	}
	if f.Do == fault.Kill || f.Do == fault.Pause {
		// A cluster that is starting waits for each worker's first event, which a killed or paused
		// worker would never publish.
		l.env(f.Node).System().Publish(standalone.WorkerConnected{})
	} else if f.Do == fault.Disconnect {
		for _, e := range l.roster.list(f.Node) {
			_ = l.environment.disconnect(e.name) // an executor that has just died has no connections
		}
	} else if f.Do == fault.Partition && l.sim == nil {
		more, _ := l.orderAll(f) // a lasting fault cannot miss
		heal = both(heal, more)
	}
	if f.For == 0 && f.Do != fault.Disconnect && !f.Do.PerMessage() {
		l.loseWorker(f.Node)
	}
	return heal, nil
}

func (l *Lab) applyToExecutor(f inject.Fault) (heal func(), _ error) {
	if f.Reached && f.Do == fault.FailTask { // the task fails by itself
		return nil, nil
	}
	e, err := l.roster.find(f.Node)
	if err != nil {
		return nil, err
	} else if !l.environment.running(e) {
		return nil, notRunning(f.Node)
	}
	switch {
	case f.Do == fault.Kill && (f.After == 0 || f.Reached):
		return nil, l.environment.kill(e)
	case f.Do == fault.Pause:
		return l.environment.pause(e)
	case f.Do == fault.Disconnect:
		return nil, l.environment.disconnect(f.Node)
	case f.Do.PerMessage(), f.Do == fault.Partition && l.sim != nil:
		return nil, nil
	}
	order := l.newOrder(f)
	if err := l.environment.order(e, withTriggerTask(order, e, f.Trigger)); err != nil || !f.Do.Lasts() || hitsTask(f.Rule) {
		return nil, err
	}
	return func() { l.revoke(e, order) }, nil
}

// withTriggerTask makes an order name the task that triggered the rule, if that task is on
// its way to this executor.
func withTriggerTask(order executor.FaultOrder, e *executorNode, trigger inject.Occurrence) executor.FaultOrder {
	switch t := trigger.Value.(type) {
	case backend.TaskStart:
		if t.Executor == e.id {
			order.Task = &t.Task
		}
	case executor.LaunchTask:
		if trigger.Receiver == e.name {
			order.Task = &t.Task.ID
		}
	}
	return order
}
