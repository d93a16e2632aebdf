package backend

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/taskscheduler"
	"github.com/vonk/vonk/executor/task"
)

// Allocation lets the number of executors follow the work.
type Allocation struct {
	// The application starts with Initial executors, and keeps between Min and Max.
	Min, Initial, Max int
	// Slots is how many slots an executor is assumed to have, until the first has registered.
	Slots int
	// Ratio is the share of the tasks that should be able to run at once.
	Ratio float64
	// More executors are asked for BacklogTimeout after tasks begin to wait, and
	// then every SustainedTimeout.
	BacklogTimeout, SustainedTimeout time.Duration
	// An executor is released when it has been idle for IdleTimeout. CachedTimeout applies instead if
	// it holds cached partitions, and ShuffleTimeout if it holds map output. For those two, zero means
	// never.
	IdleTimeout, CachedTimeout, ShuffleTimeout time.Duration
}

// ExecutorAllocationManager decides how many executors to ask for (here) and which
// to give back (idle.go). It is plain state of the DriverEndpoint, and nil if
// dynamic allocation is off.
//
// It decides only when a timer fires. So it adds almost no work for each task, and the
// gap between two short stages is not mistaken for the end of the work.
type ExecutorAllocationManager struct {
	config Allocation
	driver *DriverEndpoint
	// target is the total that the cluster manager was last asked for. There may be more executors,
	// because lowering the target does not stop those that are already starting.
	target int
	// step is how many executors the next increase adds.
	step    int
	backlog *actors.Timer

	// live holds the executors that are ready and not draining, and slots is the sum of their slots.
	live  map[task.ExecutorID]*allocated
	slots int
	sweep *actors.Timer
	// asked is when ExecutorsIdle was sent to the DAGScheduler. It is zero once the answer has come.
	asked time.Time
}

type allocated struct {
	slots int
	// active is when the executor was added, or when its latest task ended.
	active time.Time
}

func newAllocationManager(d *DriverEndpoint) *ExecutorAllocationManager {
	c := d.config.Allocation
	if c == nil {
		return nil
	}
	return &ExecutorAllocationManager{config: *c, driver: d, target: c.Initial, step: 1, live: map[task.ExecutorID]*allocated{}}
}

func (a *ExecutorAllocationManager) executorAdded(ctx actors.Context, id task.ExecutorID, slots int) {
	if a != nil {
		a.live[id], a.slots, a.config.Slots = &allocated{slots, ctx.Now()}, a.slots+slots, slots
		a.watchIdle(ctx)
	}
}

// executorGone leaves the target alone, so the cluster manager replaces a lost executor.
func (a *ExecutorAllocationManager) executorGone(id task.ExecutorID) {
	if a != nil && a.live[id] != nil {
		a.slots -= a.live[id].slots
		delete(a.live, id)
	}
}

func (a *ExecutorAllocationManager) taskEnded(ctx actors.Context, id task.ExecutorID) {
	if a != nil && a.live[id] != nil {
		a.live[id].active = ctx.Now()
	}
}

// watchBacklog runs after each round of offers, and starts the backlog timer if tasks are waiting.
func (a *ExecutorAllocationManager) watchBacklog(ctx actors.Context) {
	if a == nil || a.backlog.Pending() && a.target > 0 || !a.driver.tasks.Demand().Backlog() {
		return
	}
	a.backlog.Cancel()
	a.backlog = ctx.After(a.config.BacklogTimeout, checkBacklog{})
	// With no executor, waiting cannot clear the backlog.
	a.request(ctx, max(a.target, 1))
}

// onCheckBacklog raises the target by a step that doubles each time, so a small job takes few
// executors and a large job soon has many. It also withdraws the requests that are no longer needed.
func (a *ExecutorAllocationManager) onCheckBacklog(ctx actors.Context) {
	demand, before, step := a.driver.tasks.Demand(), max(a.target, len(a.live)), 0
	if demand.Backlog() {
		step, a.backlog = a.step, ctx.After(a.config.SustainedTimeout, checkBacklog{})
	}
	a.request(ctx, max(min(before+step, a.needed(demand)), len(a.live)))
	if a.step = 1; step > 0 && a.target == before+step {
		a.step = 2 * step
	}
}

// needed returns how many executors the tasks could use.
func (a *ExecutorAllocationManager) needed(d taskscheduler.Demand) int {
	executors, slots := len(a.live), a.slots
	if executors == 0 {
		executors, slots = 1, a.config.Slots
	}
	n := int(math.Ceil(a.config.Ratio * float64((d.Running+d.Pending+d.Copies)*executors) / float64(slots)))
	if d.Copies > 0 { // a speculative copy never runs on the same worker as its original
		n = max(n, 2)
	}
	if d.Stuck {
		n = max(n, len(a.live)+1)
	}
	return n
}

func (a *ExecutorAllocationManager) canGrow() bool { return a != nil && len(a.live) < a.config.Max }

func (a *ExecutorAllocationManager) request(ctx actors.Context, total int) {
	if total = min(max(total, a.config.Min), a.config.Max); total != a.target {
		a.target = total
		ctx.Log().Info().Msgf("asking for a total of %d executors", total)
		ctx.Publish(ExecutorsRequested{Total: total})
		a.tellManager(ctx)
	}
}

func (a *ExecutorAllocationManager) tellManager(ctx actors.Context) {
	if a != nil {
		ctx.Send(a.driver.manager, RequestExecutors{Total: a.target, Live: slices.Sorted(maps.Keys(a.live))})
	}
}
