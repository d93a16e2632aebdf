package kubernetes

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/executor/task"
)

const (
	retryAfter = time.Second
	clearTries = 3
)

// errWatchOver is the normal end of a watch: servers limit how long a watch lasts, and forget old
// resource versions.
var errWatchOver = errors.New("the watch is over")

// calls is the state of an application's calls to Kubernetes. Apart from the watch, there is one call
// at a time. So a pod that was created, and is missing from a later list, is gone.
type calls struct {
	// cluster is nil until the application has connected to Kubernetes.
	cluster cluster
	busy    bool
	// No call is made while retry is pending.
	retry *actors.Timer
	// interrupt cancels the attempt to connect, or the watch.
	interrupt           func()
	hasSecret, watching bool
	// toDelete lists the executors whose pods are still to be deleted.
	toDelete     []task.ExecutorID
	failedClears int
}

func (a *application) call(ctx actors.Context, work func(context.Context) any) (cancel func()) {
	a.busy = true
	return ctx.Go(func(ctx context.Context) any { return forApplication{a, work(ctx)} })
}

// finish ends a call, and reports whether it succeeded. After a failure, callNext repeats the call
// when the retry timer fires.
func (a *application) finish(ctx actors.Context, err error) bool {
	if a.busy = false; err != nil && !a.ending {
		a.explain(ctx, err.Error())
		a.retry = a.after(ctx, retryAfter, resume{})
	}
	return err == nil
}

func (a *application) callNext(ctx actors.Context) {
	c := a.cluster
	switch {
	case a.busy || a.finished || a.retry.Pending():
	case !a.registered(): // so nothing has been created
		a.finished = a.ending
	case a.ending:
		a.call(ctx, func(work context.Context) any { return cleared{c.clear(work)} })
	case !a.hasSecret:
		description := a.description
		a.call(ctx, func(work context.Context) any { return secretCreated{c.createSecret(work, description)} })
	case !a.watching:
		a.call(ctx, func(work context.Context) any {
			pods, err := c.list(work)
			return listed{pods, err}
		})
	case len(a.toDelete) > 0:
		id := a.toDelete[0]
		a.call(ctx, func(work context.Context) any { return podDeleted{c.deletePod(work, id)} })
	default:
		if i := slices.IndexFunc(a.executors, func(e *executorInfo) bool { return !e.created }); i >= 0 {
			id := a.executors[i].id
			a.executors[i].requested = true
			a.call(ctx, func(work context.Context) any { return podCreated{id, c.createPod(work, id)} })
		}
	}
}

func (a *application) onListed(ctx actors.Context, m listed) {
	if !a.finish(ctx, m.err) || a.ending {
		return
	}
	present := map[task.ExecutorID]bool{}
	for _, pod := range m.pods {
		present[pod.executor] = true
		a.onPod(ctx, pod)
	}
	for _, e := range slices.Clone(a.executors) {
		if e.created && !present[e.id] {
			a.onPod(ctx, podState{executor: e.id, phase: removed, reason: deletedReason, deleting: true})
		}
	}
	a.watch(ctx)
}

func (a *application) watch(ctx actors.Context) {
	if a.ending {
		return
	}
	c := a.cluster
	a.watching, a.interrupt = true, ctx.Go(func(work context.Context) any {
		pod, err := c.next(work)
		return forApplication{a, changed{pod, err}}
	})
}

func (a *application) onChanged(ctx actors.Context, m changed) {
	switch {
	case a.ending:
	case m.err == nil:
		a.onPod(ctx, m.pod)
		a.watch(ctx)
	default:
		if !errors.Is(m.err, errWatchOver) {
			a.explain(ctx, m.err.Error())
		}
		a.retry.Cancel()
		a.watching, a.retry = false, a.after(ctx, retryAfter, resume{})
	}
}

func (a *application) onPodCreated(ctx actors.Context, m podCreated) {
	if e := a.find(m.executor); a.finish(ctx, m.err) && e != nil {
		e.created = true
		a.after(ctx, slowAfter, podSlow{e.id})
	}
}

func (a *application) onPodDeleted(ctx actors.Context, m podDeleted) {
	if a.finish(ctx, m.err) {
		a.toDelete = a.toDelete[1:]
	}
}

func (a *application) queueDeletion(id task.ExecutorID) {
	if !slices.Contains(a.toDelete, id) {
		a.toDelete = append(a.toDelete, id)
	}
}

func (a *application) onCleared(ctx actors.Context, m cleared) {
	if a.busy, a.finished = false, m.err == nil; a.finished {
		return
	}
	if a.failedClears++; a.failedClears < clearTries {
		a.retry = a.after(ctx, retryAfter, resume{})
		return
	}
	ctx.Log().Error().Msg(m.err.Error())
	a.finished = true
}
