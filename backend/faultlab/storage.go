package faultlab

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/actors/fault/inject"
	"github.com/vonk/vonk/backend/internal/storageaccess"
	"github.com/vonk/vonk/executor"
)

var storageTopics = typesOf(storageaccess.StorageRead{}, storageaccess.StorageWrite{}, storageaccess.StorageList{}, storageaccess.StorageRename{})

func storageOccurrence(node, access string, a storageaccess.Access) inject.Occurrence {
	o := inject.Occurrence{Sender: node}
	switch access {
	case "read":
		o.Value = storageaccess.StorageRead{Access: a}
	case "write":
		o.Value = storageaccess.StorageWrite{Access: a}
	case "list":
		o.Value = storageaccess.StorageList{Access: a}
	case "rename":
		o.Value = storageaccess.StorageRename{Access: a}
	}
	return o
}

func (s site) admitStorageRule(r *fault.Rule, on *inject.Topic) (field string, _ error) {
	switch {
	case !r.Do.OnStorage():
		return "do", fmt.Errorf("%s triggers only fail-io, slow-io and cut-io, not %s", on.Name, r.Do)
	case !slices.Contains(storageTopics, on.Type):
		return "on", fmt.Errorf("%s acts on StorageRead, StorageWrite, StorageList or StorageRename, not on %s", r.Do, on.Name)
	}
	for name, value := range r.Where { // in any order, since only one name can match
		if strings.EqualFold(name, "of") && !slices.Contains(storageaccess.Uses, strings.ToLower(value)) {
			return "where." + name, fmt.Errorf("of cannot be %q; choose from %s", value, strings.Join(storageaccess.Uses, ", "))
		}
	}
	if err := s.admitFault(r.Do); err != nil {
		return "do", err
	}
	switch node := strings.TrimPrefix(r.Target, "node/"); node {
	case "", "sender", driverRole:
		return "", nil
	case "executor/random", masterRole:
		return "target", fmt.Errorf("the target of %s is whose accesses it hits: driver, executor/N, worker/N or sender, and by default everybody's", r.Do)
	default:
		return "target", s.Knows(node)
	}
}

// noteStorageRules must follow each addition to the plan.
func (l *Lab) noteStorageRules(plan fault.Plan) {
	if slices.ContainsFunc(plan, func(r fault.Rule) bool { return r.Do.OnStorage() }) {
		l.watchesStorage.Store(true)
	}
}

// watchStorage has an executor's tasks ask about their accesses to storage, from the next to start on.
func (l *Lab) watchStorage(node string) {
	if e, err := l.roster.find(node); err == nil && !e.watchesStorage.Swap(true) {
		_ = l.environment.order(e, executor.FaultOrder{Do: fault.FailIO}) // a dead executor makes no accesses
	}
}

// onQuestion runs while the task stands still. In the simulator, that is within the task's step.
func (l *Lab) onQuestion(q executor.FaultQuestion) (executor.FaultAnswer, error) {
	node := q.Executor.Node()
	if q.Access == "" {
		l.environment.whenTaskIsAt(q.Ahead, func() { l.injector.Reach(q.Rule, node) })
		return executor.FaultAnswer{}, nil
	}
	access := storageaccess.Access{Of: q.Of, File: q.File, Stage: &q.Stage, Partition: &q.Partition, Attempt: &q.Attempt}
	fate := l.injector.Access(storageOccurrence(node, q.Access, access))
	if fate.Then != nil {
		fate.Then()
	}
	return executor.FaultAnswer{Delay: fate.Delay, Do: fate.Do, Rule: fate.Rule}, nil
}

// StorageFaults returns the faults of the driver's own accesses to storage, or nil if the plan has
// no rule about storage. They are for the goroutines of actions, not for actors.
func (l *Lab) StorageFaults() executor.StorageFaults {
	if !l.watchesStorage.Load() {
		return nil
	}
	return func(ctx context.Context, access, of, file string) (isCut bool, err error) {
		fate := l.injector.Access(storageOccurrence(driverRole, access, storageaccess.Access{Of: of, File: file}))
		if fate.Then != nil || fate.Delay > 0 {
			err = l.announceAndWait(ctx, fate)
		}
		isCut, injected := executor.FaultAnswer{Do: fate.Do, Rule: fate.Rule}.Outcome()
		return isCut, errors.Join(injected, err)
	}
}

func (l *Lab) announceAndWait(ctx context.Context, fate inject.StorageFate) error {
	if fate.Then == nil {
		fate.Then = func() {}
	}
	if l.sim == nil {
		fate.Then()
		return actors.Sleep(ctx, fate.Delay)
	}
	world, over := l.sim.World(), make(chan struct{})
	world.AfterFunc(0, fate.Then) // only a step of the simulation may touch its nodes
	world.AfterFunc(fate.Delay, func() { close(over) })
	return world.Wait(ctx, over)
}
