package client

import (
	"context"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/standalone/appfiles"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/rpcenv"
)

// Backend is the SchedulerBackend of vonk://.
type Backend struct {
	Masters []string
	// Start fills in the Application's Driver, and the Hash of each file.
	Application standalone.ApplicationDescription
	// InPlace says that the workers can read the driver's files at their own paths, so nothing is
	// served.
	InPlace bool

	driver *backend.Driver
	files  *appfiles.Server
}

// Configure implements backend.SchedulerBackend.
func (*Backend) Configure(*rpcenv.Config, *blocks.Config) {}

// Start implements backend.SchedulerBackend. It returns when a master has
// accepted the application.
func (b *Backend) Start(ctx context.Context, d *backend.Driver) (err error) {
	b.driver = d
	app := b.Application
	if app.Driver = d.Env.Address(); !b.InPlace {
		app.UI = d.UI
		if b.files, err = appfiles.Serve(d.Env, &app); err != nil {
			return err
		}
	}
	inbox, err := d.Env.System().NewInbox()
	if err != nil {
		return err
	}
	defer inbox.Close()
	if _, err := d.Env.Spawn(standalone.ClientName, New(b.Masters, app, inbox.Ref())); err != nil {
		return err
	}
	reply, err := inbox.Next(ctx)
	if first, ok := reply.(Outcome); ok {
		return first.RegistrationErr()
	}
	return err
}

// Stop implements backend.SchedulerBackend.
func (b *Backend) Stop(ctx context.Context) error {
	if b.driver != nil {
		system, endpoint := b.driver.Env.System(), actors.Ref{Name: standalone.ClientName}
		system.Send(endpoint, ending{b.driver.Failure})
		_ = system.Stop(ctx, endpoint) // if this fails, the master still notices the link's end
	}
	if b.files != nil {
		b.files.Close()
	}
	return nil
}
