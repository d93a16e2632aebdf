package faultlab

import (
	"errors"
	"fmt"
	"slices"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/actors/fault/inject"
	"github.com/vonk/vonk/backend/internal/taskscheduler"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/task"
)

// standingOrder is a lasting fault of a worker's machine. It also applies to the executors that start
// there while it lasts.
type standingOrder struct {
	executor.FaultOrder
	worker string
	given  []*executorNode
}

func (l *Lab) newOrder(f inject.Fault) executor.FaultOrder {
	l.roster.mu.Lock()
	defer l.roster.mu.Unlock()
	l.roster.lastSerial++
	return executor.FaultOrder{Serial: l.roster.lastSerial, Do: f.Do, Factor: f.Factor, After: f.After, Rule: f.Index}
}

func (l *Lab) revoke(e *executorNode, order executor.FaultOrder) {
	_ = l.environment.order(e, executor.FaultOrder{Serial: order.Serial}) // the fault ends anyway if the executor is dead
}

// orderAll gives an order to the executors of a worker.
func (l *Lab) orderAll(f inject.Fault) (heal func(), _ error) {
	order := l.newOrder(f)
	if f.Do.Lasts() {
		return l.addStandingOrder(&standingOrder{FaultOrder: order, worker: f.Node}), nil
	}
	executors := l.roster.list(f.Node)
	if f.Do == fault.FailTask && len(executors) > 0 { // one task is to fail
		i := max(slices.IndexFunc(executors, func(e *executorNode) bool { return withTriggerTask(order, e, f.Trigger).Task != nil }), 0)
		executors = executors[i : i+1]
	}
	landed, err := l.damageServedOutput(f)
	if err != nil {
		return nil, err
	}
	for _, e := range executors {
		landed = l.environment.order(e, withTriggerTask(order, e, f.Trigger)) == nil || landed
	}
	if !landed {
		return nil, fmt.Errorf("%s had no executor", f.Node)
	}
	return nil, nil
}

// damageServedOutput applies a fault to the map output that a worker serves, which includes the
// output of its dead executors.
func (l *Lab) damageServedOutput(f inject.Fault) (landed bool, err error) {
	if l.cluster == nil {
		return false, nil
	}
	for _, folder := range l.cluster.ShuffleFolders(f.Node) {
		switch f.Do {
		case fault.LoseShuffle:
			folder.Lose()
			landed = true
		case fault.CorruptShuffle:
			landed, err = true, errors.Join(err, folder.Corrupt())
		default:
		}
	}
	return landed, err
}

func (l *Lab) addStandingOrder(o *standingOrder) (heal func()) {
	r := l.roster
	r.mu.Lock()
	present := r.listLocked(o.worker)
	o.given, r.standing = slices.Clone(present), append(r.standing, o)
	r.mu.Unlock()
	for _, e := range present {
		_ = l.environment.order(e, o.FaultOrder) // if the executor is dead, its replacement gets the order
	}
	return func() {
		r.mu.Lock()
		r.standing = slices.DeleteFunc(r.standing, func(other *standingOrder) bool { return other == o })
		r.mu.Unlock()
		for _, e := range o.given {
			l.revoke(e, o.FaultOrder)
		}
	}
}

func (l *Lab) onExecutorAdded(id task.ExecutorID) {
	e, orders := l.roster.add(id)
	for _, o := range orders {
		_ = l.environment.order(e, o.FaultOrder) // if the executor is dead, its replacement gets the order
	}
	l.injector.Retry()
}

func (l *Lab) onExecutorRemoved(id task.ExecutorID) {
	l.roster.remove(id)
	l.failIfNoWorkerLeft()
}

func (l *Lab) loseWorker(name string) {
	r := l.roster
	r.mu.Lock()
	r.lostWorkers[name] = true
	r.mu.Unlock()
	l.failIfNoWorkerLeft()
}

var errNoWorkerLeft = fmt.Errorf("%w, and the fault plan has taken every worker for good", taskscheduler.ErrNoExecutor)

// failIfNoWorkerLeft ends an application that would otherwise wait for ever. A master normally waits
// for new workers, but in the application's own cluster only the plan could restart one.
func (l *Lab) failIfNoWorkerLeft() {
	r := l.roster
	r.mu.Lock()
	noneLeft := l.cluster != nil && len(r.lostWorkers) == l.cluster.Workers && len(r.live) == 0
	r.mu.Unlock()
	if noneLeft {
		l.driver.Env.System().Send(actors.Ref{Name: dagscheduler.Name}, dagscheduler.ApplicationEnded{Err: errNoWorkerLeft})
	}
}
