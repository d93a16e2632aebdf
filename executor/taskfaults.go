package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"syscall"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

// FaultQuestionService answers a FaultQuestion with a FaultAnswer. The driver's fault plan offers
// it, so that one place counts the matches of a rule, whichever executors they happen on.
const FaultQuestionService = "fault-questions"

// FaultQuestion is from a task that is about to access storage, or that has got as far as a
// FaultOrder's After. The task stands still until the answer comes.
type FaultQuestion struct {
	Executor           task.ExecutorID
	Stage              task.StageID
	Partition, Attempt int
	// Access, Of and File are the arguments of a StorageFaults. If Access is empty, the task has
	// reached the point that Rule waits for.
	Access, Of, File string
	Rule             int
	// Ahead is how far a simulated task has run ahead of the simulation's clock.
	Ahead time.Duration
}

// FaultAnswer says what becomes of an access to storage.
type FaultAnswer struct {
	Delay time.Duration
	// Do is FailIO, CutIO or empty, and Rule is the index of the rule that does it.
	Do   fault.Kind
	Rule int
}

// Outcome returns the answer as a StorageFaults does.
func (a FaultAnswer) Outcome() (isCut bool, err error) {
	switch a.Do {
	case fault.FailIO:
		return false, injectedError{a.Rule, fmt.Errorf("%w, injected by a fault plan", syscall.EIO)}
	case fault.CutIO:
		return true, injectedError{a.Rule, fmt.Errorf("%w, injected by a fault plan", io.ErrUnexpectedEOF)}
	default:
		return false, nil
	}
}

// StorageFaults is called before an access to storage, and returns the error that the access must
// end with, or nil. If isCut, part of the access must happen first. The access is read, write, list
// or rename, and of is what the file is for.
type StorageFaults = func(ctx context.Context, access, of, file string) (isCut bool, err error)

// injectedError is an error that a rule has caused.
type injectedError struct {
	rule int
	error
}

func (e injectedError) Unwrap() error { return e.error }

func ruleOf(err error) *int {
	if injected, ok := errors.AsType[injectedError](err); ok {
		return &injected.rule
	}
	return nil
}

var errInjected = errors.New("failure injected by a fault plan")

// taskFaults is what a fault plan has in store for one task, as of the task's start.
type taskFaults struct {
	*Faults
	// order is nil unless the task is to be hit.
	order            *FaultOrder
	address          string
	asksAboutStorage bool
	diskFullBy       *int
}

// forTask takes the orders for a task that starts. Of several, the task meets the earliest.
func (f *Faults) forTask(id task.ID) taskFaults {
	if f == nil {
		return taskFaults{}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	faults := taskFaults{Faults: f, address: f.askAt, asksAboutStorage: f.watchesStorage, diskFullBy: f.fillingRule()}
	f.forTasks = slices.DeleteFunc(f.forTasks, func(o FaultOrder) bool {
		named := o.Task != nil && *o.Task == id
		if named && (faults.order == nil || o.After < faults.order.After) {
			faults.order = new(o)
		}
		return named
	})
	if i := slices.IndexFunc(f.forTasks, func(o FaultOrder) bool { return o.Task == nil }); i >= 0 && faults.order == nil {
		faults.order = new(f.forTasks[i])
		f.forTasks = slices.Delete(f.forTasks, i, i+1)
	}
	return faults
}

// fillingRule returns the rule that has kept the disk full the longest, or nil. The caller holds the lock.
func (f *Faults) fillingRule() *int {
	if len(f.fullBy) == 0 {
		return nil
	}
	return new(f.fullBy[0].Rule)
}

// ruleBehind returns the rule that caused the task's failure, or nil.
func (t *Task) ruleBehind(failure *task.Failure) *int {
	if !failure.DiskFull || t.faults.Faults == nil {
		return failure.Rule
	}
	t.faults.mu.Lock()
	defer t.faults.mu.Unlock()
	return cmp.Or(t.faults.diskFullBy, t.faults.fillingRule())
}

func (t *Task) injectAtStart() {
	if o := t.faults.order; o != nil && o.After == 0 {
		t.Check(injectedError{o.Rule, errInjected})
	}
}

// inject ends the task with the fault that waits inside it, if there is any. If that is a Kill, a
// real process dies while it waits for the answer.
func (t *Task) inject() {
	o := t.faults.order
	if o == nil || t.failure.Load() != nil {
		return
	}
	t.CheckKilled()
	t.ask(FaultQuestion{Rule: o.Rule, Ahead: actors.Ahead(t) + modelledTime(t.Metrics)})
	t.Check(injectedError{o.Rule, errInjected})
}

// ask takes a driver that does not answer to have no fault for the task.
func (t *Task) ask(q FaultQuestion) FaultAnswer {
	q.Executor, q.Stage, q.Partition, q.Attempt = t.Identity.ID, t.Set.Stage, t.Partition, t.Attempt
	answer, _ := rpcenv.Call[FaultAnswer](t, t.faults.env, t.faults.address, FaultQuestionService, q)
	return answer
}

// FaultAfter returns the number of records after which the task must call inject, which does not
// return. It returns zero if the task need not count its records.
func (t *Task) FaultAfter() (records int64, inject func()) {
	if o := t.faults.order; o != nil && o.After != fault.AfterLast {
		return o.After, t.inject
	}
	return 0, nil
}

// StorageFaults returns nil unless the fault plan has a rule about storage.
func (t *Task) StorageFaults() StorageFaults {
	if !t.faults.asksAboutStorage {
		return nil
	}
	return func(ctx context.Context, access, of, file string) (isCut bool, err error) {
		answer := t.ask(FaultQuestion{Access: access, Of: of, File: file})
		if answer.Delay > 0 {
			if err := actors.Sleep(ctx, answer.Delay); err != nil {
				return false, err
			}
		}
		return answer.Outcome()
	}
}
