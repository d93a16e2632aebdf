package explore

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/actors/sim"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/cluster"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rdd/internal/settings"
)

// monitor checks the invariants of a run. It tracks the state from events and messages alone, independently of
// the schedulers.
type monitor struct {
	fail     func(check, detail string)
	settings *settings.Settings
	profile
	history        history
	suspectOutputs suspectOutputs
	retries        retries
	began          time.Time
	exercised      exercised

	// These limits are zero if there are none.
	maxTasks, maxBurst int
	// burst counts the messages delivered at the virtual time burstAt.
	burst   int
	burstAt time.Duration

	// freeSlots counts the free slots of each live executor. holding maps each running task to its executor.
	freeSlots map[task.ExecutorID]int
	holding   map[task.ID]task.ExecutorID
	// delivered has the partitions that each job's waiter has received.
	delivered map[string]map[int]bool
	// lastLaunched has the latest task that each executor's node has received.
	lastLaunched map[string]task.ID
}

func newMonitor(fail func(check, detail string)) *monitor {
	return &monitor{
		fail: fail, profile: profile{counts: map[string]int{}}, history: newHistory(), suspectOutputs: newSuspectOutputs(),
		freeSlots: map[task.ExecutorID]int{}, holding: map[task.ID]task.ExecutorID{},
		delivered: map[string]map[int]bool{}, exercised: exercised{}, retries: newRetries(), lastLaunched: map[string]task.ID{},
	}
}

func (m *monitor) onEvent(event actors.Event) {
	m.counts[reflect.TypeOf(event.Value).Name()]++
	m.history.record(event)
	m.exercised.record(event.Value)
	if detail := m.retries.onEvent(event.Value); detail != "" {
		m.fail(needlessRetry, detail)
	}
	switch e := event.Value.(type) {
	case fault.FaultHealed:
		m.checkNoticed(e)
	case dagscheduler.JobStart:
		if m.began.IsZero() {
			m.began = event.Time
		}
	case dagscheduler.JobEnd:
		m.took = event.Time.Sub(m.began)
	case dagscheduler.StageSubmitted:
		m.suspectOutputs.submitted(task.StageAttempt{Stage: e.Stage, Attempt: e.Attempt})
	case dagscheduler.StageCompleted:
		m.suspectOutputs.completed(task.StageAttempt{Stage: e.Stage, Attempt: e.Attempt})
	case dagscheduler.TaskEnd:
		if e.Holder != nil && m.history.fetchesFailedNeedlessly(e.Stage) {
			m.fail(needlessRetry, fmt.Sprintf("attempt %d of stage %d failed, with no fault left to blame: %s", e.StageAttempt, e.Stage, e.Error))
		}
	case backend.ExecutorAdded:
		m.freeSlots[e.Executor] = e.Cores / m.taskCores()
	case backend.ExecutorRemoved:
		if delete(m.freeSlots, e.Executor); !e.Released && m.settings != nil && !m.history.mayLoseExecutors(m.settings) {
			m.fail(needlessLoss, fmt.Sprintf("executor %d was lost, which no fault explains: %s", e.Executor, e.Reason))
		}
	case backend.TaskStart:
		if m.holding[e.Task] = e.Executor; m.counts["TaskStart"] == 1 {
			m.waited = event.Time.Sub(m.began)
		}
		if m.counts["TaskStart"] == m.maxTasks {
			m.fail(hang, fmt.Sprintf("the job has launched %d tasks, and goes on", m.maxTasks))
		}
		if m.freeSlots[e.Executor]--; m.freeSlots[e.Executor] < 0 {
			m.fail(doubleBooked, fmt.Sprintf("task %d was launched on executor %d, which has no core free", e.Task, e.Executor))
		}
	}
}

// taskCores may be called before NewContext has returned the settings.
func (m *monitor) taskCores() int {
	if m.settings == nil {
		return 1
	}
	return m.settings.Endpoint.TaskCores
}

func (m *monitor) onDelivery(d sim.Delivery) {
	if m.deliveries++; d.Elapsed != m.burstAt {
		m.burst, m.burstAt = 0, d.Elapsed
	}
	if m.burst++; m.burst == m.maxBurst {
		m.fail(hang, fmt.Sprintf("%d messages were handled while no time passed, the last a %T", m.burst, d.Message))
	}
	m.retries.onMessage(d.Message)
	switch msg := d.Message.(type) {
	case executor.LaunchTask:
		if last, known := m.lastLaunched[d.Node]; known && msg.Task.ID <= last {
			m.fail(brokenLink, fmt.Sprintf("%s got task %d after task %d", d.Node, msg.Task.ID, last))
		}
		m.lastLaunched[d.Node] = msg.Task.ID
	case dagscheduler.ExecutorLost:
		m.suspectOutputs.lost(holder{executor: msg.Executor})
	case dagscheduler.StoreLost:
		m.suspectOutputs.lost(holder{store: msg.Store})
	case executor.StatusUpdate:
		m.release(msg.Task)
	case dagscheduler.CompletionEvent:
		if m.suspectOutputs.ignored(msg) {
			m.fail(needlessRetry, fmt.Sprintf("task %d was sent to read what had been written off: %v", msg.Task, msg.Failure))
		}
	case dagscheduler.PartitionDone:
		m.deliver(d.To, msg.Index)
	case dagscheduler.ResultsDiscarded, dagscheduler.JobDone:
		delete(m.delivered, d.To)
	}
}

// checkNoticed fails if the driver still uses an executor that has been silent for longer than the time-out.
func (m *monitor) checkNoticed(healed fault.FaultHealed) {
	silence := m.history.latest(healed.Rule)
	if !silence.isOutage() || m.settings == nil ||
		silence.Duration < m.settings.NetworkTimeout+time.Second || m.history.hit("driver") {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(m.freeSlots)) {
		if id.Node() == healed.Target {
			m.fail(unnoticedLoss, fmt.Sprintf("the driver still uses %s, which has been silent for %v", healed.Target, silence.Duration))
		}
	}
}

func (m *monitor) release(id task.ID) {
	on, held := m.holding[id]
	if _, alive := m.freeSlots[on]; held && alive {
		m.freeSlots[on]++
	}
	delete(m.holding, id)
}

func (m *monitor) deliver(waiter string, index int) {
	if m.delivered[waiter] == nil {
		m.delivered[waiter] = map[int]bool{}
	}
	if m.delivered[waiter][index] {
		m.fail(deliveredTwice, fmt.Sprint("result ", index))
	}
	m.delivered[waiter][index] = true
}

// settleWithin is longer than the longest fault, plus the timeouts and backoffs that follow it.
const settleWithin = 10 * time.Minute

// settle advances virtual time until the cluster has cleaned up all state of the job, and the master's tables
// are true. It checks nothing unless the plan's faults all heal.
func (m *monitor) settle(ctx context.Context, driver *backend.Driver, simulation cluster.Simulation, heals bool) {
	for wait, waited := 100*time.Millisecond, time.Duration(0); heals && ctx.Err() == nil; wait = min(2*wait, 4*time.Second) {
		left, err := m.leftovers(ctx, driver, simulation)
		var wrong []string
		if len(left) == 0 {
			wrong = simulation.Discrepancies(slices.Sorted(maps.Keys(m.freeSlots)))
		}
		switch {
		case err == nil && len(left)+len(wrong) == 0:
			return
		case err == nil && waited > settleWithin && len(wrong) > 0:
			m.fail(wrongTables, fmt.Sprintf("%v after the job, %s", settleWithin, strings.Join(wrong, "; ")))
		case err == nil && waited > settleWithin:
			m.fail(leftBehind, fmt.Sprintf("%v after the job: %v", settleWithin, left))
		case err == nil:
			err, waited = simulation.World().Run(wait), waited+wait
		}
		if err != nil {
			m.fail(crash, err.Error())
		}
	}
}

func (m *monitor) leftovers(ctx context.Context, driver *backend.Driver, simulation cluster.Simulation) (map[string]int, error) {
	left := map[string]int{
		"faults in force":       m.history.inForce(),
		"jobs without an end":   m.counts["JobStart"] - m.counts["JobEnd"],
		"stages without an end": m.counts["StageSubmitted"] - m.counts["StageCompleted"],
		"tasks without an end":  m.counts["TaskStart"] - m.counts["TaskEnd"],
		"missing executors":     max(m.expectedExecutors()-len(m.freeSlots), 0),
	}
	if maps.DeleteFunc(left, func(_ string, n int) bool { return n == 0 }); len(left) > 0 {
		return left, nil
	}
	maps.Copy(left, simulation.Leftovers())
	inDriver, err := driver.Leftovers(ctx)
	maps.Copy(left, inDriver)
	return left, err
}

func (m *monitor) expectedExecutors() int {
	s := m.settings
	if s.MaxCores > 0 || s.Endpoint.Exclusion != nil { // either may keep a worker unused
		return 0
	}
	workers := s.Master.Workers - m.history.drained()
	if a := s.Endpoint.Allocation; a != nil {
		return min(a.Min, workers)
	}
	return workers
}
