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

// FaultService answers a FaultOrder with the executor's Identity, once the fault
// has landed. Being a stream, an order never queues behind the messages that it is
// meant to get ahead of.
const FaultService = "faults"

// FaultOrder is from the driver's fault plan.
type FaultOrder struct {
	// Driver and Executor say who is meant, since another application's executor may
	// have taken the address over.
	Driver   string
	Executor task.ExecutorID
	// Serial names the fault. An order with no Do ends the one of that name, if any.
	Serial uint64
	Do     fault.Kind
	Factor float64
	// Task is the one that FailTask is for, or nil for the next to start.
	Task *task.ID
}

var errInjected = errors.New("failure injected by a fault plan")

// Faults does to an executor what cannot be done from outside.
type Faults struct {
	env      *rpcenv.Env
	identity Identity
	store    *blocks.Store
	// cache is nil until the driver has accepted the executor.
	cache atomic.Pointer[cache.Store]

	mu    sync.Mutex
	heals map[uint64]func()
	// doomed lists the tasks that are to fail, and failNext counts others that are.
	doomed   []task.ID
	failNext int
}

// ServeFaults offers FaultService on the executor's node. The result goes in its Config.
func ServeFaults(env *rpcenv.Env, config Config) *Faults {
	f := &Faults{env: env, identity: config.Identity, store: config.Blocks.Store, heals: map[uint64]func(){}}
	env.Serve(FaultService, rpcenv.Answer(func(o FaultOrder) (Identity, error) { return f.identity, f.obey(o) }))
	return f
}

func (f *Faults) obey(o FaultOrder) error {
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
	case fault.Partition: // the driver sees to its link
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
			f.doomed = append(f.doomed, *o.Task)
		} else {
			f.failNext++
		}
	default:
		return fmt.Errorf("an executor cannot %s itself", o.Do)
	}
	return nil
}

// doom returns the error that a task which is starting must fail with, if any.
func (f *Faults) doom(id task.ID) error {
	if f == nil {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if i := slices.Index(f.doomed, id); i >= 0 {
		f.doomed = slices.Delete(f.doomed, i, i+1)
	} else if f.failNext > 0 {
		f.failNext--
	} else {
		return nil
	}
	return errInjected
}
