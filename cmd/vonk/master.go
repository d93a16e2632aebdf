package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/etcd"
	"github.com/vonk/vonk/backend/standalone"
	"github.com/vonk/vonk/backend/ui/cluster"
	"github.com/vonk/vonk/rpcenv"
)

// defaultLease and the 10 s of a recovery add up to the longest time without a master.
const defaultLease = 3 * time.Second

type masterCommand struct {
	*daemon
	spread       bool
	defaultCores uint32
	stateDir     string
	etcd         etcd.Config
	out          io.Writer
}

func newMaster() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "master",
		Short: "Run the master of a cluster",
		Long: `Run the master of a cluster, and print its URL.

With --state-dir, a restart does not harm running applications. With --etcd,
several masters elect a leader, and the others stand by to take over.

Workers and drivers need the same cluster secret as the master: VONK_SECRET, or
the file vonk/secret in the user's configuration folder, which is made on first use.`,
		Args: arguments(0, 0),
	}
	flags := cmd.Flags()
	m := &masterCommand{daemon: newDaemon(flags, standalone.DefaultPort, 8080)}
	flags.BoolVar(&m.spread, "spread-out", true, "spread each application over many workers; false fills one worker first")
	flags.Uint32Var(&m.defaultCores, "default-cores", 0, "cap applications that set no cap at `N` cores")
	flags.StringVar(&m.stateDir, "state-dir", "", "keep the state in `DIR`, and carry on from what is there")
	flags.StringSliceVar(&m.etcd.Endpoints, "etcd", nil, "elect a leader and keep the state in etcd, at these `ENDPOINTS`")
	flags.StringVar(&m.etcd.Prefix, "etcd-prefix", "/vonk", "the `PREFIX` of this cluster's keys in etcd")
	flags.DurationVar(&m.etcd.Lease, "etcd-lease", defaultLease, "how long a leader may be out of touch with etcd")
	flags.StringVar(&m.etcd.CACert, "etcd-cacert", "", "trust etcd's certificate by the authority in `FILE`")
	flags.StringVar(&m.etcd.Cert, "etcd-cert", "", "show etcd the certificate in `FILE`")
	flags.StringVar(&m.etcd.Key, "etcd-key", "", "the `FILE` with that certificate's key")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := cmp.Or(m.checkFlags(), m.checkStoreFlags()); err != nil {
			return err
		}
		m.out = cmd.OutOrStdout()
		return failed(m.serve(cmd.Context()))
	}
	return cmd
}

func (m *masterCommand) checkStoreFlags() error {
	given, e := m.flags.Changed, m.etcd
	switch {
	case given("state-dir") && given("etcd"):
		return errors.New("use --state-dir or --etcd, not both")
	case given("state-dir") && m.stateDir == "":
		return errors.New("--state-dir is empty")
	case given("etcd") && (len(e.Endpoints) == 0 || slices.Contains(e.Endpoints, "")):
		return errors.New("--etcd has an empty endpoint: use HOST:PORT, with commas between several")
	case !given("etcd") && slices.ContainsFunc([]string{"etcd-prefix", "etcd-lease", "etcd-cacert", "etcd-cert", "etcd-key"}, given):
		return errors.New("the --etcd-* flags need --etcd")
	case (e.Cert == "") != (e.Key == ""):
		return errors.New("--etcd-cert and --etcd-key go together")
	case e.Lease < 2*time.Second || e.Lease%time.Second != 0:
		return errors.New("--etcd-lease must be whole seconds, and at least 2s")
	}
	return nil
}

func (m *masterCommand) serve(ctx context.Context) error {
	config := standalone.MasterConfig{Pack: !m.spread, DefaultCores: int(m.defaultCores), AllowFaults: m.allowFaults}
	var election *election
	if m.stateDir != "" {
		store, err := standalone.OpenDirStore(m.stateDir)
		if err != nil {
			return fmt.Errorf("state folder: %w", err)
		}
		defer store.Close()
		config.Store = store
	} else if config.Standby = len(m.etcd.Endpoints) > 0; config.Standby {
		client, err := etcd.Dial(ctx, m.etcd)
		if err != nil {
			return err
		}
		election = newElection(ctx, m.daemon, client)
		defer election.withdraw()
	}
	m.setHealth(errors.New("starting"))
	return m.run(cluster.Master, func(env *rpcenv.Env) (actors.Ref, error) {
		printURL := func() { fmt.Fprintf(m.out, "vonk://%s\n", env.Address()) }
		env.System().Subscribe(func(e actors.Event) {
			switch e := e.Value.(type) {
			case standalone.MasterLeading:
				if m.setHealth(nil); election == nil {
					printURL()
				}
			case standalone.MasterFailed:
				m.fail(e.Err)
			}
		})
		config.UI = m.pages
		master, err := env.Spawn(standalone.MasterName, standalone.NewMaster(config))
		if err == nil && election != nil {
			printURL()
			election.enter(env, master)
		}
		return master, err
	}, nil)
}
