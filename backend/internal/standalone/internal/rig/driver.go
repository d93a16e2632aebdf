package rig

import (
	"cmp"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/standalone/client"
	"github.com/vonk/vonk/executor/task"
)

// Driver notes what a ClientEndpoint tells the rest of its driver.
type Driver struct {
	Client  *client.Endpoint
	Removed []task.ExecutorID
	End     error
}

// Submit starts a driver on a node of that name.
func (r *Rig) Submit(name string, app standalone.ApplicationDescription) *Driver {
	app.Name, app.Driver = name, r.AddNode(name).Address()
	app.ExecutorMemory, app.Platform = cmp.Or(app.ExecutorMemory, GiB), cmp.Or(app.Platform, "linux/test")
	d := &Driver{}
	d.Client = client.New(r.URL, app, r.Spawn(name, backend.Endpoint.Name, actors.Func(func(_ actors.Context, msg any) {
		switch m := msg.(type) {
		case actors.Started, backend.ManagerAttached:
			return
		case client.Outcome:
			d.End = m.RegistrationErr()
			if msg = (backend.ApplicationDead{Err: d.End}); d.End == nil {
				return
			}
		case backend.ApplicationDead:
			d.End = m.Err
		case backend.RemoveExecutor:
			d.Removed = append(d.Removed, m.Executor)
		}
		r.Observe("", name, msg)
	})))
	r.Drivers[name] = d
	r.Spawn(name, standalone.ClientName, d.Client)
	return d
}
