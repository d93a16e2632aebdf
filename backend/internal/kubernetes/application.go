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
	// id names its Secret, and starts the names of its pods.
	id          string
	description standalone.ApplicationDescription
	settings    pods.Settings
	// backend is the link of its pods.Backend, and question the tag of what that has
	// last asked. client is the link of its ClientEndpoint, or zero.
	backend, client actors.Ref
	question        uint64

	// executors holds, by rising id, those whose end has not been reported.
	executors    []*executorInfo
	nextExecutor task.ExecutorID
	calls
	failures
	waiting

	// An application that is ending only deletes. One that is over does nothing.
	ending, over bool
	released     bool
}

func newApplication(ctx actors.Context, request pods.Prepare) *application {
	return &application{
		id:          fmt.Sprintf("%s-%08x", nameStem(request.Application.Name), ctx.Rand().Uint32()),
		description: request.Application, settings: request.Settings, backend: ctx.Sender(), question: ctx.Tag(),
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
	if a.over {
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
		a.released, a.question = true, ctx.Tag()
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

// followUp draws the consequences of whatever a message has changed.
func (a *application) followUp(ctx actors.Context) {
	if a.registered() && !a.ending {
		a.scale(ctx)
		a.noteStarvation(ctx)
	}
	a.callNext(ctx)
	if a.over && a.released {
		ctx.SendTagged(a.backend, a.question, pods.Released{})
	}
}

func (a *application) onConnected(ctx actors.Context, m connected) {
	a.busy = false
	switch {
	case a.ending:
	case m.err != nil:
		ctx.SendTagged(a.backend, a.question, pods.Prepared{Error: m.err.Error()})
		a.end()
	default:
		a.cluster = m.cluster
		ctx.SendTagged(a.backend, a.question, pods.Prepared{Selector: selector(a.id)})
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

// end lets a write that is under way finish, or it could land after the clearing.
func (a *application) end() {
	if !a.ending {
		a.ending, a.executors = true, nil
		a.retry.Cancel()
		a.interrupt()
	}
}
