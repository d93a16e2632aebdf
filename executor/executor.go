package executor

import (
	"time"

	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/cache"
	"github.com/vonk/vonk/executor/memory"
	"github.com/vonk/vonk/executor/task"
)

// Program is the user's code as an executor sees it. Package rdd implements it.
// Its methods are called concurrently.
type Program interface {
	// Run computes a partition. A result task returns its encoded result. A
	// failure is a panic, usually through Task.Abort.
	Run(t *Task) []byte
	// Forget says that a group of blocks was removed, so anything built from those blocks
	// should be dropped too.
	Forget(blocks.Group)
}

// Limits are the application's settings that apply to an executor.
type Limits struct {
	// MaxDirectResult is the largest result that travels in a StatusUpdate.
	MaxDirectResult int64
	// MaxResult is the largest result that is kept at all. Zero means no limit.
	MaxResult int64
	// TaskCores is the number of cores that each task takes. Zero means one.
	TaskCores int
	// KillTimeout is how long a killed task may keep running. Zero means no limit.
	KillTimeout time.Duration
	// Fallback is where draining executors move map output, or nil.
	Fallback blocks.FallbackStorage
}

// Config describes an executor.
type Config struct {
	Identity
	Limits
	Blocks  *blocks.Manager
	Program Program
	// Faults is nil unless the executor takes orders from a fault plan.
	Faults *Faults
}

// StoreConfig returns the configuration of the block store for an executor with the given memory.
func StoreConfig(scratchDir string, memory int64) blocks.Config {
	return blocks.Config{Dir: scratchDir, Memory: memory / 32}
}

// Executor is the state that the tasks of one executor share. The driver never launches more
// tasks than there are cores for, so an Executor needs no queue or thread pool.
type Executor struct {
	config Config
	budget *memory.Budget
	cache  *cache.Store
}

func newExecutor(config Config) *Executor {
	budget := memory.NewBudget(config.Memory, config.Cores/max(config.TaskCores, 1))
	e := &Executor{config: config, budget: budget, cache: cache.NewStore(budget, config.Blocks.Store)}
	config.Blocks.UseFallback(config.Fallback)
	if config.Faults != nil {
		config.Faults.useCache(e.cache)
	}
	return e
}

func (e *Executor) remove(groups []blocks.Group) {
	for _, group := range groups {
		if group.Kind == blocks.Cache {
			e.cache.Drop(task.RDDID(group.Owner))
		}
		e.config.Blocks.RemoveGroup(group)
		e.config.Program.Forget(group)
	}
}

// PlanBlock names the block that holds a set's plan, if the plan is shared.
func PlanBlock(set task.StageAttempt) blocks.ID {
	return blocks.ID{Group: blocks.Group{Kind: blocks.Plan, Owner: int64(set.Stage)<<32 | int64(set.Attempt)}}
}

// ResultBlock names the block that holds a task's large result.
func ResultBlock(id task.ID) blocks.ID {
	return blocks.ID{Group: blocks.Group{Kind: blocks.Result, Owner: int64(id)}}
}

// ResultBlocks returns the groups that a RemoveBlocks needs to remove a task's ResultBlock.
func ResultBlocks(id task.ID) []blocks.Group { return []blocks.Group{ResultBlock(id).Group} }
