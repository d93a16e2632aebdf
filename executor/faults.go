package executor

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/cache"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

// FaultService answers a FaultOrder with the executor's Identity, once the fault has taken
// effect. Orders travel as streams, so an order never queues behind the messages that it must
// overtake.
const FaultService = "faults"

// FaultOrder asks an executor to inject or end a fault. The driver's fault plan sends it.
type FaultOrder struct {
	// Driver and Executor identify the intended executor, because another application's
	// executor may have taken over the address.
	Driver   string
	Executor task.ExecutorID
	// Serial identifies the fault. An order with an empty Do ends the fault with that Serial,
	// if there is one.
	Serial uint64
	Do     fault.Kind
	Factor float64
	// Task is the task that FailTask should fail, or nil for the next task to start.
	Task *task.ID
}

var errInjected = errors.New("failure injected by a fault plan")

// Faults injects the faults that can only be caused from inside an executor.
type Faults struct {
	env      *rpcenv.Env
	identity Identity
	store    *blocks.Store
	// cache is nil until the driver has accepted the executor.
	cache atomic.Pointer[cache.Store]

	mu    sync.Mutex
	heals map[uint64]func()
	// failTasks lists the tasks that must fail. failNext is how many of the next tasks to
	// start must fail, whichever they are.
	failTasks []task.ID
	failNext  int
}

// ServeFaults offers FaultService on the executor's node. The result goes in its Config.
func ServeFaults(env *rpcenv.Env, config Config) *Faults {
	f := &Faults{env: env, identity: config.Identity, store: config.Blocks.Store, heals: map[uint64]func(){}}
	env.Serve(FaultService, rpcenv.Answer(func(o FaultOrder) (Identity, error) { return f.identity, f.apply(o) }))
	return f
}

func (f *Faults) apply(o FaultOrder) error {
	if o.Driver != f.identity.Driver || o.Executor != f.identity.ID {
		return errors.New("another executor has its address")
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	switch o.Do {
	case "":
		if heal := f.heals[o.Serial]; heal != nil {
			delete(f.heals, o.Serial)
			heal()
		}
	case fault.Slow:
		f.heals[o.Serial] = f.env.System().Slow(o.Factor)
	case fault.DiskFull:
		f.heals[o.Serial] = f.store.Fill()
	case fault.Partition: // the driver cuts the executor's link at its own end
		f.heals[o.Serial] = f.env.Isolate(FaultService)
	case fault.Disconnect:
		f.env.Reset()
	case fault.LoseShuffle:
		f.store.Lose(blocks.Shuffle)
	case fault.CorruptShuffle:
		return f.store.Corrupt(blocks.Shuffle)
	case fault.LoseCache:
		if c := f.cache.Load(); c != nil {
			c.Lose()
		}
	case fault.FailTask:
		if o.Task != nil {
			f.failTasks = append(f.failTasks, *o.Task)
		} else {
			f.failNext++
		}
	default:
		return fmt.Errorf("an executor cannot %s itself", o.Do)
	}
	return nil
}

// injectedFailure returns the error that a starting task must fail with, or nil.
func (f *Faults) injectedFailure(id task.ID) error {
	if f == nil {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if i := slices.Index(f.failTasks, id); i >= 0 {
		f.failTasks = slices.Delete(f.failTasks, i, i+1)
	} else if f.failNext > 0 {
		f.failNext--
	} else {
		return nil
	}
	return errInjected
}
