package rig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/rpcenv"
)

// Files is a node's standalone.FileKeeper. It goes with its node.
type Files struct {
	rig  *Rig
	node string
	// Tokens holds the submissions whose files the node has.
	Tokens map[string]bool
}

func (r *Rig) newFiles(node string) *Files {
	r.Files[node] = &Files{r, node, map[string]bool{}}
	return r.Files[node]
}

// Keep implements standalone.FileKeeper.
func (f *Files) Keep(ctx context.Context, driver standalone.DriverDescription, sources []string) error {
	actors.Spend(ctx, 2*Hop)
	for _, source := range append(slices.Clone(sources), f.node) {
		node := strings.TrimSuffix(source, ":1")
		if other := f.rig.Files[node]; other != nil && other.Tokens[driver.Token] && ctx.Err() == nil && (node == f.node || !f.rig.isCut(f.node, node)) {
			f.Tokens[driver.Token] = true
			return nil
		}
	}
	return errors.New("no node has the program")
}

// Release implements standalone.FileKeeper.
func (f *Files) Release(token string) { delete(f.Tokens, token) }

// HandOver does what vonk submit does in cluster deploy mode, but asks only once. The token is the name.
func (r *Rig) HandOver(master, name string, d standalone.DriverDescription) {
	d.Name, d.Token, d.Platform = name, name, cmp.Or(d.Platform, "linux/test")
	d.Cores, d.Memory, d.MaxAttempts = cmp.Or(d.Cores, 1), cmp.Or(d.Memory, GiB), cmp.Or(d.MaxAttempts, 1)
	d.ExecutorCores, d.ExecutorMemory = cmp.Or(d.ExecutorCores, 1), cmp.Or(d.ExecutorMemory, GiB)
	r.Files[master].Tokens[name] = true
	r.Tell(master+":1", standalone.MasterName, standalone.RequestSubmitDriver{Driver: d})
}

// Tell sends messages from a node of its own, named cli.
func (r *Rig) Tell(address, endpoint string, messages ...any) {
	r.AddNode("cli")
	r.Spawn("cli", "cli", actors.Func(func(ctx actors.Context, msg any) {
		if msg == (actors.Started{}) {
			peer := rpcenv.Connect(ctx, address, endpoint)
			for _, m := range messages {
				ctx.Send(peer, m)
			}
		}
	}))
}

// Attempt is the process of a launched driver. Its node has the submission's name and the attempt's number.
type Attempt struct {
	standalone.LaunchDriver
	Node    string
	Machine *Machine
	// Exit is nil while the process is alive.
	Exit *standalone.DriverExit
}

// LaunchDriver implements standalone.DriverLauncher. The driver asks for one executor.
func (m *Machine) LaunchDriver(_ actors.Context, launch standalone.LaunchDriver, _ []string) (kill func(bool)) {
	r, d := m.Rig, launch.Driver
	a := &Attempt{LaunchDriver: launch, Node: fmt.Sprint(d.Name, launch.Attempt), Machine: m}
	for _, earlier := range r.Attempts {
		if earlier.App == a.App && earlier.Attempt >= a.Attempt {
			r.T.Errorf("at %v, %s is launched after %s", r.World.Elapsed(), a.Node, earlier.Node)
		}
	}
	if r.Attempts = append(r.Attempts, a); m.overbooked() {
		r.T.Errorf("at %v, %s has no room for %s", r.World.Elapsed(), m.Name, a.Node)
	}
	r.World.AfterFunc(0, func() {
		if m.RefuseDrivers {
			a.End(standalone.DriverExit{Code: -1, Reason: "disk full", NeverRan: true})
		} else if a.Exit == nil {
			r.Submit(a.Node, standalone.ApplicationDescription{
				MaxCores: d.ExecutorCores, ExecutorCores: d.ExecutorCores, ExecutorMemory: d.ExecutorMemory, Settings: map[string]string{standalone.DriverSetting: a.Setting()},
			})
		}
	})
	return func(atOnce bool) {
		r.World.AfterFunc(map[bool]time.Duration{false: m.Linger}[atOnce], func() { a.End(standalone.DriverExit{Code: -1, Reason: "killed"}) })
	}
}

// End ends the process, if that is alive.
func (a *Attempt) End(exit standalone.DriverExit) {
	if a.Exit == nil {
		a.Exit = &exit
		a.Machine.Rig.Kill(a.Node)
		a.Machine.tell(standalone.DriverExited{DriverKey: a.DriverKey, Exit: exit})
	}
}

// Drivers returns the launched drivers that are alive on the machine.
func (m *Machine) Drivers() []*Attempt {
	return slices.DeleteFunc(slices.Clone(m.Rig.Attempts), func(a *Attempt) bool { return a.Machine != m || a.Exit != nil })
}
