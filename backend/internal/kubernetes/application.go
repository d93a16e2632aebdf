package kubernetes

import (
	"fmt"
	"strings"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/kubernetes/pods"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

// application is the Master's state for one driver.
type application struct {
	// id is the name of the application's Secret, and the prefix of its pods' names.
	id          string
	description standalone.ApplicationDescription
	settings    pods.Settings
	// backend is the link to the driver's pods.Backend, and requestTag is the tag of its latest
	// request. client is the link to the driver's ClientEndpoint, or zero.
	backend, client actors.Ref
	requestTag      uint64

	// executors holds the executors whose end has not been reported, in order of id.
	executors    []*executorInfo
	nextExecutor task.ExecutorID
	calls
	failures
	waiting

	// An application that is ending only deletes its pods and Secret. One that is finished does
	// nothing more.
	ending, finished bool
	released         bool
}

func newApplication(ctx actors.Context, request pods.Prepare) *application {
	return &application{
		id:          fmt.Sprintf("%s-%08x", nameStem(request.Application.Name), ctx.Rand().Uint32()),
		description: request.Application, settings: request.Settings, backend: ctx.Sender(), requestTag: ctx.Tag(),
	}
}

// nameStem leaves room for the rest of a pod's name in a DNS label.
func nameStem(name string) string {
	const longest = 36
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	stem := "vonk-" + strings.Join(words, "-")
	return strings.TrimSuffix(stem[:min(len(stem), longest)], "-")
}

func (a *application) registered() bool { return a.client != actors.Ref{} }

func (a *application) receive(ctx actors.Context, msg any) {
	if a.finished {
		return
	}
	switch m := msg.(type) {
	case connected:
		a.onConnected(ctx, m)
	case standalone.RegisterApplication:
		a.onRegister(ctx, m)
	case standalone.RequestExecutors:
		a.onRequestExecutors(ctx, m)
	case standalone.KillExecutors:
		a.onKillExecutors(ctx, m)
	case secretCreated:
		a.hasSecret = a.finish(ctx, m.err)
	case listed:
		a.onListed(ctx, m)
	case changed:
		a.onChanged(ctx, m)
	case podCreated:
		a.onPodCreated(ctx, m)
	case podDeleted:
		a.onPodDeleted(ctx, m)
	case podSlow:
		a.onPodSlow(ctx, m)
	case starved:
		a.onStarved(ctx)
	case pods.Release:
		a.released, a.requestTag = true, ctx.Tag()
		a.end()
	case standalone.UnregisterApplication, rpcenv.Disconnected:
		a.end()
	case Shutdown:
		a.fail(ctx, "the process that keeps its pods was told to end")
	case cleared:
		a.onCleared(ctx, m)
	}
	a.followUp(ctx)
}

// followUp runs after each message: it scales the application, and starts the next call to Kubernetes.
func (a *application) followUp(ctx actors.Context) {
	if a.registered() && !a.ending {
		a.scale(ctx)
		a.noteStarvation(ctx)
	}
	a.callNext(ctx)
	if a.finished && a.released {
		ctx.SendTagged(a.backend, a.requestTag, pods.Released{})
	}
}

func (a *application) onConnected(ctx actors.Context, m connected) {
	a.busy = false
	switch {
	case a.ending:
	case m.err != nil:
		ctx.SendTagged(a.backend, a.requestTag, pods.Prepared{Error: m.err.Error()})
		a.end()
	default:
		a.cluster = m.cluster
		ctx.SendTagged(a.backend, a.requestTag, pods.Prepared{Selector: selector(a.id)})
	}
}

func (a *application) onRegister(ctx actors.Context, m standalone.RegisterApplication) {
	a.client, a.description = ctx.Sender(), m.Application
	a.tell(ctx, standalone.RegisteredApplication{App: a.id})
}

func (a *application) tell(ctx actors.Context, msg any) {
	if a.registered() && !a.ending {
		ctx.Send(a.client, msg)
	}
}

func (a *application) after(ctx actors.Context, d time.Duration, msg any) *actors.Timer {
	return ctx.After(d, forApplication{a, msg})
}

func (a *application) fail(ctx actors.Context, reason string) {
	a.tell(ctx, standalone.ApplicationRemoved{Reason: fmt.Sprintf("application %s failed: %s", a.id, reason)})
	a.end()
}

// end starts the clean-up. A call that is in progress may finish first, or it could create a pod after
// the pods were deleted.
func (a *application) end() {
	if !a.ending {
		a.ending, a.executors = true, nil
		a.retry.Cancel()
		a.interrupt()
	}
}
