package daemon

import (
	"context"
	"sync"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/etcd"
	"github.com/vonk/vonk/backend/internal/standalone/master"
	"github.com/vonk/vonk/rpcenv"
)

// election tells a Master when it has won and lost the lead in etcd.
type election struct {
	process  *process
	client   *etcd.Client
	campaign context.Context
	cancel   context.CancelFunc
	running  sync.WaitGroup
	// failing keeps one outage from being logged for each retry.
	failing bool
}

func newElection(ctx context.Context, p *process, client *etcd.Client) *election {
	e := &election{process: p, client: client}
	e.campaign, e.cancel = context.WithCancel(ctx)
	return e
}

func (e *election) enter(env *rpcenv.Env, candidate actors.Ref) {
	e.running.Go(func() {
		lead, err := e.client.Campaign(e.campaign, env.Address(), e.report)
		if err != nil {
			return // withdrawn
		}
		defer lead.Resign()
		env.System().Send(candidate, master.ElectedLeader{Store: lead})
		env.System().Send(candidate, master.RevokedLeadership{Err: lead.Wait(e.campaign)})
	})
}

// report is told of each attempt to become a candidate. A standby counts as healthy while it is a
// candidate, because it could take over.
func (e *election) report(err error) {
	if e.process.setHealth(err); err == nil {
		e.process.Log.Info().Msgf("standing by, as a candidate in %s", e.client)
	} else if !e.failing {
		e.process.Log.Warn().Msgf("%v; trying again", err)
	}
	e.failing = err != nil
}

func (e *election) withdraw() {
	e.cancel()
	e.running.Wait()
	_ = e.client.Close() // the master ends either way
}
