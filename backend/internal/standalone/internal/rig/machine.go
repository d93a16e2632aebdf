package rig

import (
	"cmp"
	"slices"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/standalone/worker"
	"github.com/vonk/vonk/executor"
)

// Machine is a worker's Launcher. It fails the test if it is given more than it
// has, or an id that has been launched before.
type Machine struct {
	Rig   *Rig
	Name  string
	Offer standalone.WorkerDescription
	// With Hang a new process does not register. With Crash it then ends at once.
	Hang  bool
	Crash *executor.Exit
	// Linger is how long a process takes to end when it is killed.
	Linger time.Duration

	// RefuseDrivers has the launch of a driver fail.
	RefuseDrivers bool

	*Files
	Alive []executor.Identity
}

// AddWorker starts a worker on a node of that name.
func (r *Rig) AddWorker(name string, offer standalone.WorkerDescription) *Machine {
	offer.ID, offer.Address, offer.Platform = cmp.Or(offer.ID, name), r.AddNode(name).Address(), "linux/test"
	offer.Memory = cmp.Or(offer.Memory, 10*GiB)
	m := &Machine{Rig: r, Name: name, Offer: offer, Files: r.newFiles(name)}
	r.Machines[name] = m
	config := worker.Config{Description: offer, Masters: r.URL, Launcher: m}
	if !r.FirstRelease {
		config.Drivers = m
	}
	actor := worker.New(config)
	r.Spawn(name, executor.WorkerEndpointName, actors.Func(func(ctx actors.Context, msg any) {
		if actor.Receive(ctx, msg); msg == (actors.Stopped{}) {
			m.Alive = nil
			r.Observe("", name, msg)
		}
	}))
	return m
}

// KeyOf returns the key of an executor.
func KeyOf(identity executor.Identity) standalone.ExecutorKey {
	return standalone.ExecutorKey{App: identity.App, Executor: identity.ID}
}

// Launch implements standalone.Launcher.
func (m *Machine) Launch(_ actors.Context, identity executor.Identity, _ standalone.ApplicationDescription) (kill func()) {
	key := KeyOf(identity)
	m.Alive = append(m.Alive, identity)
	if m.Rig.Launched[key] || m.overbooked() {
		m.Rig.T.Errorf("at %v, %s offers %v and runs %v", m.Rig.World.Elapsed(), m.Name, m.Offer, m.Alive)
	}
	m.Rig.Launched[key] = true
	if m.tell(standalone.ProcessStarted{ExecutorKey: key}); !m.Hang {
		m.tell(executor.ExecutorRunning(key))
	}
	if m.Crash != nil {
		m.Exit(key, *m.Crash)
	}
	return func() {
		m.Rig.World.AfterFunc(m.Linger, func() { m.Exit(key, executor.Exit{Code: executor.ExitSignalled, Reason: "killed"}) })
	}
}

func (m *Machine) overbooked() bool {
	left, gpus := m.Offer, slices.Clone(m.Offer.Resources["gpu"])
	for _, a := range m.Drivers() {
		left.Cores, left.Memory = left.Cores-a.Driver.Cores, left.Memory-a.Driver.Memory
	}
	for _, p := range m.Alive {
		left.Cores, left.Memory = left.Cores-p.Cores, left.Memory-p.Memory
		for _, address := range p.Resources["gpu"] {
			i := slices.Index(gpus, address)
			if i < 0 {
				return true
			}
			gpus = slices.Delete(gpus, i, i+1)
		}
	}
	return left.Cores < 0 || left.Memory < 0
}

func (m *Machine) tell(msg any) { m.Rig.Send(m.Name, executor.WorkerEndpointName, msg) }

// Exit ends an executor's process, if that is alive.
func (m *Machine) Exit(key standalone.ExecutorKey, exit executor.Exit) {
	if i := slices.IndexFunc(m.Alive, func(p executor.Identity) bool { return KeyOf(p) == key }); i >= 0 {
		m.Alive = slices.Delete(m.Alive, i, i+1)
		m.tell(standalone.ProcessExited{ExecutorKey: key, Exit: exit})
	}
}
