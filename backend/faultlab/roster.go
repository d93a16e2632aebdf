package faultlab

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/task"
)

// executorNode is an executor that has sent RegisterExecutor.
type executorNode struct {
	id                    task.ExecutorID
	name, worker, address string
	// added and gone are guarded by the roster's lock.
	added, gone bool
	// watchesStorage says that the executor has been ordered to ask about its accesses to storage.
	watchesStorage atomic.Bool
	process
}

// roster holds the nodes that the lab knows, and the faults that also apply to executors that start
// later.
type roster struct {
	mu     sync.Mutex
	byName map[string]*executorNode
	// nodeAt maps an address to a node's name. It covers all nodes, not only executors.
	nodeAt map[string]string
	// live holds the executors that the driver has added, and that are not gone.
	live map[task.ExecutorID]*executorNode
	// anyGone says that some executor has been removed, so the application is past its start.
	anyGone bool

	lastSerial uint64
	standing   []*standingOrder
	// lostWorkers holds the workers that a fault has taken for good.
	lostWorkers map[string]bool
}

func newRoster() *roster {
	return &roster{byName: map[string]*executorNode{}, nodeAt: map[string]string{}, live: map[task.ExecutorID]*executorNode{}, lostWorkers: map[string]bool{}}
}

func (r *roster) learn(m executor.RegisterExecutor) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if name := m.Executor.Node(); r.byName[name] == nil {
		r.byName[name], r.nodeAt[m.Address] = &executorNode{id: m.Executor, name: name, worker: m.Host, address: m.Address}, name
	}
}

// add marks an executor as live, and returns the standing orders of its worker.
func (r *roster) add(id task.ExecutorID) (e *executorNode, orders []*standingOrder) {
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
func (r *roster) find(name string) (*executorNode, error) {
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

// list returns a worker's live executors in order of id. If worker is empty, it returns all live
// executors.
func (r *roster) list(worker string) (executors []*executorNode) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.listLocked(worker)
}

func (r *roster) listLocked(worker string) (executors []*executorNode) {
	for _, id := range slices.Sorted(maps.Keys(r.live)) {
		if e := r.live[id]; worker == "" || e.worker == worker {
			executors = append(executors, e)
		}
	}
	return executors
}

// starting reports whether the named executor may yet be added. With an empty name, it reports whether
// the application may still be waiting for its first executor.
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
