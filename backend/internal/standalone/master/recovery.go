package master

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/standalone/statestore"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/rpcenv"
)

const (
	// recoverWithin is how long the workers and drivers in the stored state have to register with a
	// new master.
	recoverWithin = 10 * time.Second
	announceEvery = time.Second
)

// recovery is a new master's wait for the workers and drivers that the previous master knew. The
// master schedules nothing meanwhile, because only the workers can say which executors exist.
type recovery struct {
	// absent holds the workers and drivers that have yet to register, by the keys of their records.
	absent map[string]*absentee
	// calls holds the links that carry MasterChanged and have not ended.
	calls           map[actors.Ref]*absentee
	deadline, again *actors.Timer
}

type absentee struct {
	id, address, endpoint string
	call                  actors.Ref
	// gone says that the latest call found nobody at the address. A process that hangs is silent instead.
	gone bool
}

func (r *recovery) onCallEnded(msg rpcenv.Disconnected) {
	if a := r.calls[msg.Peer]; a != nil {
		a.gone = !errors.Is(msg.Err, rpcenv.ErrSilent)
		delete(r.calls, msg.Peer)
	}
}

// answered ends the wait for the record with that key, and reports whether the record had that id.
func (r *recovery) answered(key, id string) (expected bool) {
	if r == nil || r.absent[key] == nil {
		return false
	}
	defer delete(r.absent, key)
	return r.absent[key].id == id
}

func (m *Master) start(ctx actors.Context) {
	if !m.config.Standby {
		m.load(ctx, m.config.Store)
	}
}

func (m *Master) load(ctx actors.Context, store statestore.Store) {
	if m.store = store; store == nil {
		m.leading = true
		ctx.Publish(standalone.MasterLeading{})
		return
	}
	ctx.Go(func(work context.Context) any {
		state, err := readState(work, store)
		if err != nil {
			return RevokedLeadership{Err: err}
		}
		return loaded{state}
	})
}

func (m *Master) takeOver(ctx actors.Context, msg loaded) {
	s := msg.state
	m.leading, m.election = true, s.election
	m.term = standalone.Term{Cluster: cmp.Or(s.master.Cluster, fmt.Sprintf("%016x", ctx.Rand().Uint64())), Revision: max(s.election, s.master.Revision+1)}
	m.proveLeadership()

	absent := map[string]*absentee{}
	for _, w := range s.workers {
		absent[w.key()] = &absentee{id: w.ID, address: w.Address, endpoint: executor.WorkerEndpointName}
	}
	for _, record := range s.apps {
		m.registeredApps = max(m.registeredApps, record.Serial+1)
		if record.State != "" {
			m.retainApplication(record)
			continue
		}
		m.apps = append(m.apps, newAppInfo(record))
		absent[record.key()] = &absentee{id: record.ID, address: record.Driver, endpoint: standalone.ClientName}
	}
	m.restoreSubmissions(ctx, s.submissions)
	ctx.Log().Info().Msgf("leading at revision %d; the stored state has %d workers and %d running applications", m.term.Revision, len(s.workers), len(m.apps))
	if len(absent) > 0 {
		m.recovery = &recovery{absent: absent, calls: map[actors.Ref]*absentee{}, deadline: ctx.After(recoverWithin, recoveryOverdue{})}
		m.announce(ctx)
	}
	m.followUp(ctx)
	ctx.Publish(standalone.MasterLeading{})
}

// proveLeadership holds back the next messages until a write to the store has succeeded. Every write
// of a deposed master fails, so such a master never sends them.
func (m *Master) proveLeadership() { m.put(masterRecord(m.term)) }

// announce sends MasterChanged to the absent workers and drivers. If the previous master hangs, they
// would not notice that before the recovery is over.
func (m *Master) announce(ctx actors.Context) {
	r := m.recovery
	for _, key := range slices.Sorted(maps.Keys(r.absent)) {
		a := r.absent[key]
		if _, calling := r.calls[a.call]; !calling {
			a.call = rpcenv.Connect(ctx, a.address, a.endpoint)
			r.calls[a.call] = a
			ctx.Send(a.call, standalone.MasterChanged{Term: m.term})
		}
	}
	r.again = ctx.After(announceEvery, announceAgain{})
}

func (m *Master) completeRecovery(ctx actors.Context) {
	r := m.recovery
	m.recovery = nil
	r.deadline.Cancel()
	r.again.Cancel()
	for _, key := range slices.Sorted(maps.Keys(r.absent)) {
		if app := m.findApp(func(a *appInfo) bool { return a.record.key() == key }); app != nil {
			if app.record.Submission == "" || r.absent[key].gone { // it may have ended while there was no master to tell
				app.record.Outcome = standalone.Unknown
			}
			m.removeApplication(ctx, app, standalone.Lost, fmt.Sprintf("its driver did not answer a new master within %v", recoverWithin))
		} else {
			m.noteLoss(ctx, standalone.LostWorker{ID: r.absent[key].id, Address: r.absent[key].address, Reason: fmt.Sprintf("it did not answer within %v", recoverWithin)})
			m.erase(key)
		}
	}
	for _, app := range m.apps {
		m.reconcileApp(app)
	}
	ctx.Log().Info().Msgf("recovered %d workers and %d applications", len(m.workerByAddress), len(m.apps))
}
