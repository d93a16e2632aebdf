package faultlab

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/task"
)

// member is an executor that has made itself known.
type member struct {
	id                    task.ExecutorID
	name, worker, address string
	// added and gone are guarded by the roster's lock.
	added, gone bool
	process
}

// roster is what the lab knows of the nodes, and the faults that concern the
// executors still to come.
type roster struct {
	mu     sync.Mutex
	byName map[string]*member
	// nodeAt goes by address, and has the other nodes too.
	nodeAt map[string]string
	// live holds those that the driver has added, and that are not gone.
	live map[task.ExecutorID]*member
	// anyGone says that the executors are no longer just starting up.
	anyGone bool

	lastSerial uint64
	standing   []*standingOrder
	// lostWorkers holds the workers that a fault has taken for good.
	lostWorkers map[string]bool
}

func newRoster() *roster {
	return &roster{byName: map[string]*member{}, nodeAt: map[string]string{}, live: map[task.ExecutorID]*member{}, lostWorkers: map[string]bool{}}
}

func (r *roster) learn(m executor.RegisterExecutor) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if name := m.Executor.Node(); r.byName[name] == nil {
		r.byName[name], r.nodeAt[m.Address] = &member{id: m.Executor, name: name, worker: m.Host, address: m.Address}, name
	}
}

// add also returns the orders that stand for the executor's worker.
func (r *roster) add(id task.ExecutorID) (e *member, orders []*standingOrder) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if e = r.byName[id.Node()]; e.gone {
		return e, nil
	}
	e.added, r.live[id] = true, e
	for _, o := range r.standing {
		if o.worker == e.worker {
			o.given, orders = append(o.given, e), append(orders, o)
		}
	}
	return e, orders
}

func (r *roster) remove(id task.ExecutorID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.byName[id.Node()].gone, r.anyGone = true, true
	delete(r.live, id)
}

// find returns an executor that is not gone, whether or not it has been added.
func (r *roster) find(name string) (*member, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch e := r.byName[name]; {
	case e == nil:
		return nil, fmt.Errorf("there was no %s", name)
	case e.gone:
		return nil, notRunning(name)
	default:
		return e, nil
	}
}

func notRunning(node string) error { return fmt.Errorf("%s was not running", node) }

// list returns the live executors in order: those of one worker, or with "" all.
func (r *roster) list(worker string) (members []*member) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.listLocked(worker)
}

func (r *roster) listLocked(worker string) (members []*member) {
	for _, id := range slices.Sorted(maps.Keys(r.live)) {
		if e := r.live[id]; worker == "" || e.worker == worker {
			members = append(members, e)
		}
	}
	return members
}

// starting reports whether the executor, or with "" the first, may yet be added as
// one of those that the application starts with.
func (r *roster) starting(name string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if e := r.byName[name]; e != nil {
		return !e.added && !e.gone
	}
	return name != "" || !r.anyGone
}

func (r *roster) name(address, node string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.nodeAt[address] = node
}

// nameAt returns the name of the node at an address, or "".
func (r *roster) nameAt(address string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.nodeAt[address]
}

func (r *roster) workerOf(node string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if e := r.byName[node]; e != nil {
		return e.worker
	}
	return ""
}
