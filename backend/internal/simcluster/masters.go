package simcluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/standalone/master"
	"github.com/vonk/vonk/backend/internal/standalone/statestore"
	"github.com/vonk/vonk/rpcenv"
)

const (
	// lease is how long a master may be dead, paused or cut off before it leaves the election. It is the
	// default of --etcd-lease.
	lease      = 3 * time.Second
	renewEvery = lease / 3
)

var errLeaseLost = errors.New("its lease ran out")

// masters runs the cluster's masters. With standbys, it plays the part of etcd: the oldest candidate
// that still has its lease leads. It also starts a master again that has lost the lead and exited.
// Only steps of the simulation touch it.
type masters struct {
	cluster *Cluster
	store   statestore.Memory
	// candidates is ordered oldest first. deposed has the former candidates that may still run.
	candidates, deposed []*candidate
	// elected is the latest leader, even if it has lost its lease since.
	elected *candidate
	// cutOff counts the pauses and partitions that keep each node from renewing its lease.
	cutOff map[string]int
}

// candidate is one life of a master's process.
type candidate struct {
	name    string
	env     *rpcenv.Env
	actor   *master.Master
	ref     actors.Ref
	renewed time.Duration
	exited  bool
}

// standingBy tells the starting cluster that a standby is ready.
type standingBy struct{}

func masterNames(standbys int) (names []string) {
	if standbys == 0 {
		return []string{standalone.MasterName}
	}
	for i := range standbys + 1 {
		names = append(names, fmt.Sprint(standalone.MasterName, "/", i))
	}
	return names
}

func (m *masters) spawn(name string, env *rpcenv.Env) (_ actors.Ref, err error) {
	world, hasElections := m.cluster.world, m.cluster.config.Standbys > 0
	c := &candidate{name: name, env: env, actor: master.New(master.Config{Store: &m.store, Standby: hasElections}), renewed: world.Elapsed()}
	if c.ref, err = env.Spawn(standalone.MasterName, c.actor); err != nil || !hasElections {
		m.elected = c
		return c.ref, err
	}
	env.System().Subscribe(func(e actors.Event) {
		if _, failed := e.Value.(standalone.MasterFailed); failed {
			c.exited = true
		}
	})
	if m.candidates = append(m.candidates, c); m.elected == nil {
		m.renew()
	} else {
		env.System().Publish(standingBy{})
	}
	return c.ref, nil
}

func (c *candidate) running() bool {
	_, running := c.env.System().Lookup(standalone.MasterName)
	return running
}

// renew runs for as long as the simulation. A master hears that it has lost its lease only in the
// round after it is in touch again, so a deposed leader has time to do harm.
func (m *masters) renew() {
	now := m.cluster.world.Elapsed()
	m.deposed = slices.DeleteFunc(m.deposed, m.retire)
	m.candidates = slices.DeleteFunc(m.candidates, func(c *candidate) bool {
		if c.running() && m.cutOff[c.name] == 0 {
			c.renewed = now
		}
		if now-c.renewed < lease {
			return false
		}
		if m.deposed = append(m.deposed, c); c == m.elected {
			_, _, _ = m.store.Load(context.Background()) // which counts as an election, so the leader's writes fail from now on
		}
		return true
	})
	if len(m.candidates) > 0 && m.candidates[0] != m.elected {
		m.elected = m.candidates[0]
		m.elected.env.System().Send(m.elected.ref, master.ElectedLeader{Store: leadership{&m.store, m, m.elected}})
	}
	m.cluster.world.AfterFunc(renewEvery, m.renew)
}

// retire takes a deposed master one step towards its restart, and reports whether it is done with it.
func (m *masters) retire(c *candidate) (done bool) {
	switch {
	case c.exited && m.cluster.Node(c.name) == c.env:
		_ = m.cluster.Restart(c.name) // the name is known, and its address has just been freed
	case !c.running():
	case m.cutOff[c.name] == 0:
		c.env.System().Send(c.ref, master.RevokedLeadership{Err: errLeaseLost})
		return false
	default:
		return false
	}
	return true
}

// leadership is the store as the winner of one election sees it.
type leadership struct {
	statestore.Store
	masters *masters
	winner  *candidate
}

// Load refuses a master that has lost its lease between its election and its first read.
func (l leadership) Load(ctx context.Context) (int64, []statestore.Entry, error) {
	if !slices.Contains(l.masters.candidates, l.winner) {
		return 0, nil, statestore.ErrDeposed
	}
	return l.Store.Load(ctx)
}

// Leader returns the name of the master that was elected last, or of the only master.
func (c *Cluster) Leader() string {
	if c.masters.elected == nil {
		return c.Masters[0]
	}
	return c.masters.elected.name
}

// CutOff keeps a node from renewing its lease, until heal is called.
func (c *Cluster) CutOff(node string) (heal func()) {
	c.masters.cutOff[node]++
	return func() { c.masters.cutOff[node]-- }
}
