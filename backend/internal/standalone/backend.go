package standalone

import (
	"context"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/rpcenv"
)

var client = actors.Ref{Name: "client"}

// Backend is the SchedulerBackend of vonk://.
type Backend struct {
	Masters []string
	// Application needs no Driver, and its files no Hash.
	Application ApplicationDescription
	// InPlace says that the workers can see the driver's files where they are.
	InPlace bool

	system *actors.System
	files  *fileServer
}

// Configure implements backend.SchedulerBackend.
func (*Backend) Configure(*rpcenv.Config, *blocks.Config) {}

// Start implements backend.SchedulerBackend. It returns when a master has
// accepted the application.
func (b *Backend) Start(ctx context.Context, d *backend.Driver) (err error) {
	b.system = d.Env.System()
	app := b.Application
	if app.Driver = d.Env.Address(); !b.InPlace {
		app.UI = d.UI
		if b.files, err = serveFiles(d.Env, &app); err != nil {
			return err
		}
	}
	inbox, err := b.system.NewInbox()
	if err != nil {
		return err
	}
	defer inbox.Close()
	if _, err := d.Env.Spawn(client.Name, newClientEndpoint(b.Masters, app, inbox.Ref())); err != nil {
		return err
	}
	reply, err := inbox.Next(ctx)
	if first, ok := reply.(outcome); ok {
		return first.err
	}
	return err
}

// Stop implements backend.SchedulerBackend.
func (b *Backend) Stop(ctx context.Context) error {
	if b.system != nil {
		_ = b.system.Stop(ctx, client) // without it, the master notices the link's end
	}
	if b.files != nil {
		b.files.close()
	}
	return nil
}
