package kubernetes

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/executor/task"
)

// maxPending keeps a large backlog from flooding a cluster that has no room.
const maxPending = 100

// executorInfo is the Master's view of an executor.
type executorInfo struct {
	id task.ExecutorID
	// requested says that its pod may exist, and created that it has existed.
	requested, created bool
	// runningSince is zero until its container has started.
	launched, runningSince time.Time
	// status is the last that Kubernetes said of a pod that has not.
	status string
}

func (e *executorInfo) running() bool { return !e.runningSince.IsZero() }

func podName(app string, id task.ExecutorID) string { return fmt.Sprint(app, "-exec-", id) }

func (a *application) find(id task.ExecutorID) *executorInfo {
	if i, found := slices.BinarySearchFunc(a.executors, id, func(e *executorInfo, id task.ExecutorID) int { return cmp.Compare(e.id, id) }); found {
		return a.executors[i]
	}
	return nil
}

func (a *application) wanted() int {
	d, n := a.description, a.settings.Instances
	if d.ExecutorLimit != nil {
		n = *d.ExecutorLimit
	}
	if d.MaxCores > 0 {
		return min(n, d.MaxCores/d.ExecutorCores)
	}
	return n
}

// scale takes back only pods that have not started. The driver says which others go.
func (a *application) scale(ctx actors.Context) {
	pending := slices.DeleteFunc(slices.Clone(a.executors), (*executorInfo).running)
	for _, e := range slices.Backward(pending) {
		if len(a.executors) > a.wanted() {
			a.remove(ctx, e, standalone.ExecutorUpdated{Reason: "it was no longer needed"})
		}
	}
	for n := len(pending); n < maxPending && len(a.executors) < a.wanted() && !a.pause.Pending(); n++ {
		e := &executorInfo{id: a.nextExecutor, launched: ctx.Now()}
		a.executors, a.nextExecutor = append(a.executors, e), a.nextExecutor+1
		a.tell(ctx, standalone.ExecutorAdded{Executor: e.id, Worker: podName(a.id, e.id), Cores: a.description.ExecutorCores})
	}
}

// onRequestExecutors takes the driver's word for what runs: a kubelet's comes seconds later.
func (a *application) onRequestExecutors(ctx actors.Context, m standalone.RequestExecutors) {
	a.description.ExecutorLimit = &m.Total
	for _, id := range m.Live {
		if a.find(id) != nil {
			a.onPod(ctx, podState{executor: id, phase: running})
		}
	}
}

func (a *application) onKillExecutors(ctx actors.Context, m standalone.KillExecutors) {
	for _, id := range m.Executors {
		if e := a.find(id); e != nil {
			a.remove(ctx, e, standalone.ExecutorUpdated{Reason: "the driver gave it up"})
		}
	}
}

func (a *application) remove(ctx actors.Context, e *executorInfo, account standalone.ExecutorUpdated) {
	a.executors = slices.DeleteFunc(a.executors, func(other *executorInfo) bool { return other == e })
	if e.requested {
		a.doom(e.id)
	}
	account.Executor = e.id
	a.tell(ctx, account)
}

func (a *application) onPod(ctx actors.Context, pod podState) {
	e := a.find(pod.executor)
	if e == nil {
		if !pod.leaving { // its creation outlasted the call, and the executor
			a.doom(pod.executor)
		}
		return
	}
	switch pod.phase {
	case starting:
		e.status = pod.reason
	case stuck:
		e.status = pod.reason
		a.explain(ctx, pod.reason)
	case running:
		if !e.running() {
			e.runningSince, a.said = ctx.Now(), nil
		}
	default:
		a.remove(ctx, e, standalone.ExecutorUpdated{Reason: pod.reason, AppsFault: pod.appsFault, NeverRan: pod.phase == failedToStart})
		a.onEnded(ctx, e, pod)
	}
}
