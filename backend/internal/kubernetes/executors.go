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
	// requested says that the executor's pod may exist, and created that the pod has certainly
	// existed.
	requested, created bool
	// runningSince is zero until the executor's container has started.
	launched, runningSince time.Time
	// status is the last reason that Kubernetes gave for a pod that has not started.
	status string
	// draining says that the pod is being deleted, and the executor moves its map output meanwhile.
	draining bool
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

// scale adds executors, or removes those whose pods have not started. Only the driver decides which
// running executors go.
func (a *application) scale(ctx actors.Context) {
	pending := slices.DeleteFunc(slices.Clone(a.executors), (*executorInfo).running)
	wanted := a.wanted()
	for _, e := range a.executors {
		if e.draining { // its replacement starts at once
			wanted++
		}
	}
	for _, e := range slices.Backward(pending) {
		if len(a.executors) > wanted {
			a.remove(ctx, e, standalone.ExecutorUpdated{Reason: "it was no longer needed"})
		}
	}
	for n := len(pending); n < maxPending && len(a.executors) < wanted && !a.pause.Pending(); n++ {
		e := &executorInfo{id: a.nextExecutor, launched: ctx.Now()}
		a.executors, a.nextExecutor = append(a.executors, e), a.nextExecutor+1
		a.tell(ctx, standalone.ExecutorAdded{Executor: e.id, Worker: podName(a.id, e.id), Cores: a.description.ExecutorCores})
	}
}

// onRequestExecutors trusts the driver's list of running executors, because a kubelet's report comes
// seconds later.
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

func (a *application) remove(ctx actors.Context, e *executorInfo, update standalone.ExecutorUpdated) {
	a.executors = slices.DeleteFunc(a.executors, func(other *executorInfo) bool { return other == e })
	if e.requested {
		a.queueDeletion(e.id)
	}
	update.Executor = e.id
	a.tell(ctx, update)
}

func (a *application) onPod(ctx actors.Context, pod podState) {
	e := a.find(pod.executor)
	if e == nil {
		if !pod.deleting { // the pod was created late, after its executor had been removed
			a.queueDeletion(pod.executor)
		}
		return
	}
	if e.draining = e.draining || pod.terminating && e.running() && hasFallbackStorage(a.description); e.draining && pod.terminating {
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
			e.runningSince, a.reported = ctx.Now(), nil
		}
	default:
		a.remove(ctx, e, standalone.ExecutorUpdated{Reason: pod.reason, AppsFault: pod.appsFault, NeverRan: pod.phase == failedToStart})
		a.onEnded(ctx, e, pod)
	}
}
