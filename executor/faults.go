package executor

import (
	"errors"
	"fmt"
	"slices"
	"sync"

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
	// Task is the task that FailTask or Kill should hit, or nil for the next task to start. With After,
	// the task first handles that many records.
	Task  *task.ID
	After int64
	// Rule is the index of the rule that gives the order.
	Rule int
	// AskAt is the address of FaultQuestionService. An order whose Do is FailIO makes tasks ask
	// there about each access to storage.
	AskAt string
}

// Faults injects the faults that can only be caused from inside an executor.
type Faults struct {
	env      *rpcenv.Env
	identity Identity
	store    *blocks.Store

	mu sync.Mutex
	// cache is nil until the driver has accepted the executor. earlyLosses counts the LoseCache orders before that.
	cache       *cache.Store
	earlyLosses int
	heals       map[uint64]func()
	// forTasks has the orders that wait for a task to start.
	forTasks []FaultOrder
	// fullBy has the DiskFull orders in force.
	fullBy []FaultOrder
	// askAt is FaultOrder.AskAt, and watchesStorage says that an order to ask about storage has come.
	askAt          string
	watchesStorage bool
}

// ServeFaults offers FaultService on the executor's node. The result goes in its Config.
func ServeFaults(env *rpcenv.Env, config Config) *Faults {
	f := &Faults{env: env, identity: config.Identity, store: config.Blocks.Store, heals: map[uint64]func(){}}
	env.Serve(FaultService, rpcenv.Answer(func(o FaultOrder) (Identity, error) { return f.identity, f.apply(o) }))
	return f
}

// useCache passes on the orders that came before the cache, so that the cache counts as many losses as the driver.
func (f *Faults) useCache(c *cache.Store) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.cache = c
	for range f.earlyLosses {
		c.Lose()
	}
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
		free := f.store.Fill()
		f.fullBy, f.heals[o.Serial] = append(f.fullBy, o), func() {
			free()
			f.fullBy = slices.DeleteFunc(f.fullBy, func(other FaultOrder) bool { return other.Serial == o.Serial })
		}
	case fault.Partition: // the driver cuts the executor's link at its own end
		f.heals[o.Serial] = f.env.Isolate(FaultService, FaultQuestionService)
	case fault.Disconnect:
		f.env.Reset()
	case fault.LoseShuffle:
		f.store.Lose(blocks.Shuffle)
	case fault.CorruptShuffle:
		return f.store.Corrupt(blocks.Shuffle)
	case fault.LoseCache:
		if f.cache == nil {
			f.earlyLosses++
		} else {
			f.cache.Lose()
		}
	case fault.FailTask, fault.Kill:
		f.forTasks, f.askAt = append(f.forTasks, o), o.AskAt
	case fault.FailIO:
		f.watchesStorage, f.askAt = true, o.AskAt
	default:
		return fmt.Errorf("an executor cannot %s itself", o.Do)
	}
	return nil
}
