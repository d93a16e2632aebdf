package kubernetes

import (
	"context"
	"slices"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/kubernetes/pods"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

// cluster is one application's part of Kubernetes. Its methods block. Only next
// may be called while another is running.
type cluster interface {
	createSecret(context.Context, standalone.ApplicationDescription) error
	// createPod and deletePod succeed if an earlier attempt has.
	createPod(context.Context, task.ExecutorID) error
	deletePod(context.Context, task.ExecutorID) error
	// list reflects every earlier call, and sets the point from which next watches.
	list(context.Context) ([]podState, error)
	// next waits for a pod to change. After an error, list must be called again first.
	next(context.Context) (podState, error)
	// clear deletes the pods and the Secret.
	clear(context.Context) error
}

// Master is the actor that gets pods for the applications of one program.
type Master struct {
	connect func(ctx context.Context, id string, request pods.Prepare) (cluster, error)
	apps    []*application
	closing bool
}

// NewMaster returns the actor, to be spawned as standalone.MasterName on a node that uses the given
// secret. The pods get the same secret.
func NewMaster(secret string) *Master {
	return &Master{connect: func(ctx context.Context, id string, request pods.Prepare) (cluster, error) {
		return connect(ctx, id, secret, request)
	}}
}

// Receive implements actors.Actor.
func (m *Master) Receive(ctx actors.Context, msg any) {
	switch msg := msg.(type) {
	case pods.Prepare:
		m.onPrepare(ctx, msg)
	case standalone.RegisterApplication:
		m.onRegisterApplication(ctx, msg)
	case standalone.RequestExecutors, standalone.KillExecutors, standalone.UnregisterApplication:
		m.forward(ctx, ctx.Sender(), msg)
	case pods.Release:
		m.onRelease(ctx, msg)
	case rpcenv.Disconnected:
		m.forward(ctx, msg.Peer, msg)
	case forApplication:
		msg.app.receive(ctx, msg.msg)
	case Shutdown:
		m.onShutdown(ctx, msg)
	}
	if m.apps = slices.DeleteFunc(m.apps, func(a *application) bool { return a.finished }); m.closing && len(m.apps) == 0 {
		ctx.Stop()
	}
}

func (m *Master) onPrepare(ctx actors.Context, request pods.Prepare) {
	if m.closing {
		return
	}
	a := newApplication(ctx, request)
	m.apps = append(m.apps, a)
	connect, id := m.connect, a.id
	a.interrupt = a.call(ctx, func(work context.Context) any {
		c, err := connect(work, id, request)
		return connected{c, err}
	})
}

// onRegisterApplication refuses a client that registers again, because the end of its first link has
// ended the application.
func (m *Master) onRegisterApplication(ctx actors.Context, msg standalone.RegisterApplication) {
	for _, a := range m.apps {
		if a.description.Driver == msg.Application.Driver && a.cluster != nil && !a.registered() && !a.ending {
			a.receive(ctx, msg)
			return
		}
	}
	ctx.Reply(standalone.ApplicationRemoved{Reason: "its pods were deleted, because the driver had stopped answering"})
}

func (m *Master) onRelease(ctx actors.Context, msg pods.Release) {
	if !m.forward(ctx, ctx.Sender(), msg) {
		ctx.Reply(pods.Released{})
	}
}

func (m *Master) onShutdown(ctx actors.Context, msg Shutdown) {
	m.closing = true
	for _, a := range m.apps {
		a.receive(ctx, msg)
	}
}

// forward passes a message to the application that owns the link, and reports whether there is one.
func (m *Master) forward(ctx actors.Context, link actors.Ref, msg any) bool {
	i := slices.IndexFunc(m.apps, func(a *application) bool { return a.client == link || a.backend == link })
	if i >= 0 {
		m.apps[i].receive(ctx, msg)
	}
	return i >= 0
}
