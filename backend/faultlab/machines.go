package faultlab

import (
	"errors"
	"fmt"
	"slices"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/actors/fault/inject"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/task"
)

// standingOrder is a lasting fault of a machine, which also befalls the executors
// that start there meanwhile.
type standingOrder struct {
	executor.FaultOrder
	worker string
	given  []*member
}

func (l *Lab) newOrder(f inject.Fault) executor.FaultOrder {
	l.roster.mu.Lock()
	defer l.roster.mu.Unlock()
	l.roster.lastSerial++
	return executor.FaultOrder{Serial: l.roster.lastSerial, Do: f.Do, Factor: f.Factor}
}

func (l *Lab) revoke(e *member, order executor.FaultOrder) {
	_ = l.venue.order(e, executor.FaultOrder{Serial: order.Serial}) // a dead executor is rid of it too
}

// orderAll gives an order to the executors of a worker.
func (l *Lab) orderAll(f inject.Fault) (heal func(), _ error) {
	order := l.newOrder(f)
	if f.Do.Lasts() {
		return l.stand(&standingOrder{FaultOrder: order, worker: f.Node}), nil
	}
	members := l.roster.list(f.Node)
	if f.Do == fault.FailTask && len(members) > 0 { // one task is to fail
		i := max(slices.IndexFunc(members, func(e *member) bool { return aimed(order, e, f.Trigger).Task != nil }), 0)
		members = members[i : i+1]
	}
	landed := false
	for _, e := range members {
		landed = l.venue.order(e, aimed(order, e, f.Trigger)) == nil || landed
	}
	if !landed {
		return nil, fmt.Errorf("%s had no executor", f.Node)
	}
	return nil, nil
}

func (l *Lab) stand(o *standingOrder) (heal func()) {
	r := l.roster
	r.mu.Lock()
	present := r.listLocked(o.worker)
	o.given, r.standing = slices.Clone(present), append(r.standing, o)
	r.mu.Unlock()
	for _, e := range present {
		_ = l.venue.order(e, o.FaultOrder) // its replacement will get it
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
		_ = l.venue.order(e, o.FaultOrder) // its replacement will get it
	}
	l.injector.Retry()
}

func (l *Lab) onExecutorRemoved(id task.ExecutorID) {
	l.roster.remove(id)
	l.failIfDeserted()
}

func (l *Lab) loseWorker(name string) {
	r := l.roster
	r.mu.Lock()
	r.lostWorkers[name] = true
	r.mu.Unlock()
	l.failIfDeserted()
}

var errDeserted = errors.New("no executor is left, and the fault plan has taken every worker for good")

// failIfDeserted ends what would be a wait without end. A master is right to hope
// for new workers, but only the plan could bring any to a cluster of one's own.
func (l *Lab) failIfDeserted() {
	r := l.roster
	r.mu.Lock()
	deserted := l.cluster != nil && len(r.lostWorkers) == l.cluster.Workers && len(r.live) == 0
	r.mu.Unlock()
	if deserted {
		l.driver.Env.System().Send(actors.Ref{Name: dagscheduler.Name}, dagscheduler.ApplicationEnded{Err: errDeserted})
	}
}
