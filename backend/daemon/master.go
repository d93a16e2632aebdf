package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/etcd"
	"github.com/vonk/vonk/backend/internal/monitor/clusterpages"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/standalone/appfiles"
	"github.com/vonk/vonk/backend/internal/standalone/driverlogs"
	"github.com/vonk/vonk/backend/internal/standalone/master"
	"github.com/vonk/vonk/backend/internal/standalone/statestore"
	"github.com/vonk/vonk/rpcenv"
)

// DefaultLease is how long a leader may be out of touch with etcd. The lease and the 10 s of a
// recovery add up to the longest time without a master.
const DefaultLease = 3 * time.Second

// EtcdConfig describes a master's use of etcd. A Lease of zero is DefaultLease.
type EtcdConfig = etcd.Config

// MasterConfig describes a master.
type MasterConfig struct {
	Node
	// Pack fills one worker before using the next. The default is to spread each application over the
	// workers.
	Pack bool
	// DefaultCores caps the cores of the applications that set no cap. Zero means no cap.
	DefaultCores int
	// StateDir keeps the state, so that a restart does not harm running applications.
	StateDir string
	// Etcd, if it has endpoints, keeps the state instead, and elects one of several masters.
	Etcd EtcdConfig
	// Ready, if set, is given the master's URL once it can be reached. It must not block.
	Ready func(url string)
}

// RunMaster serves until ctx ends, or until the master loses its leadership or cannot store its state.
func RunMaster(ctx context.Context, config MasterConfig) error {
	p := newProcess(config.Node, errors.New("starting"))
	actor := master.Config{Pack: config.Pack, DefaultCores: config.DefaultCores, AllowFaults: config.AllowFaults, Standby: len(config.Etcd.Endpoints) > 0}
	var election *election
	switch {
	case config.StateDir != "" && actor.Standby:
		return errors.New("a master keeps its state in a folder or in etcd, not both")
	case config.StateDir != "":
		store, err := statestore.OpenDir(config.StateDir)
		if err != nil {
			return fmt.Errorf("state folder: %w", err)
		}
		defer store.Close()
		actor.Store = store
	case actor.Standby:
		lasting := context.WithoutCancel(ctx) // the lead is given up after the master has stopped
		config.Etcd.Lease = cmp.Or(config.Etcd.Lease, DefaultLease)
		client, err := etcd.Dial(ctx, config.Etcd)
		if err != nil {
			return err
		}
		election = newElection(lasting, p, client)
		defer election.withdraw()
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var depot *appfiles.Depot
	defer func() { depot.Close() }()
	return p.run(ctx, clusterpages.Master, func(env *rpcenv.Env) (actors.Ref, error) {
		depot = newMastersDepot(env, config.StateDir)
		driverlogs.StartRelay(ctx, env)
		ready := func() {
			if config.Ready != nil {
				config.Ready("vonk://" + env.Address())
			}
		}
		env.System().Subscribe(func(e actors.Event) {
			switch e := e.Value.(type) {
			case standalone.MasterLeading:
				if p.setHealth(nil); election == nil {
					ready()
				}
			case standalone.MasterFailed:
				p.fail(e.Err)
			}
		})
		actor.UI, actor.Files = p.pages, depot
		ref, err := env.Spawn(standalone.MasterName, master.New(actor))
		if err == nil && election != nil {
			ready()
			election.enter(env, ref)
		}
		return ref, err
	})
}

// newMastersDepot keeps submitted files beside the state, or else in the temporary folder.
func newMastersDepot(env *rpcenv.Env, stateDir string) *appfiles.Depot {
	var config appfiles.DepotConfig
	if stateDir != "" {
		config = appfiles.DepotConfig{Dir: filepath.Join(stateDir, "files"), Durable: true}
	}
	depot := appfiles.NewDepot(env, config)
	depot.AcceptUploads()
	return depot
}
