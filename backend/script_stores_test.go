package backend_test

import (
	"errors"
	"fmt"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

// storeStandIn plays a worker with a shuffle service, at the far end of a real link.
type storeStandIn struct {
	env    *rpcenv.Env
	driver actors.Ref
}

// offerStore makes an executor write to the store of its host, which has the host's name.
func (s *schedulerScript) offerStore(offer *executor.RegisterExecutor) {
	host := offer.Host
	if s.stores[host] == nil {
		store := &storeStandIn{env: s.node(fmt.Sprint(host, ":6000"))}
		_, err := store.env.Spawn(executor.WorkerEndpointName, actors.Func(func(ctx actors.Context, msg any) {
			switch m := msg.(type) {
			case standalone.KeepShuffleFiles:
				store.driver = ctx.Sender()
			case standalone.RemoveShuffleFiles:
				s.say(toExecutor, "%s drops the shuffle of %s", host, s.names[task.RDDID(m.Shuffle)])
			case standalone.ShuffleServiceDraining:
				ctx.Send(store.driver, m)
			case error:
				rpcenv.Disconnect(ctx, store.driver)
			}
		}))
		s.must(err)
		s.stores[host] = store
	}
	offer.ShuffleStore, offer.Keeper.Worker = host, s.stores[host].env.Address()
}

func (s *schedulerScript) actAsStore(a arguments) {
	s.run(10 * time.Millisecond) // for the link to be made
	find(a, s.stores, a.words[0]).env.System().Send(actors.Ref{Name: executor.WorkerEndpointName},
		find(a, map[string]any{"drains": standalone.ShuffleServiceDraining{}, "ends": errors.New("ended")}, a.words[1]))
}
