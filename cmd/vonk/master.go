package main

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/vonk/vonk/backend/cluster"
	"github.com/vonk/vonk/backend/daemon"
)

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
	node, config := addNodeFlags(flags, cluster.DefaultPort, 8080), daemon.MasterConfig{Ready: printTo(cmd)}
	spread := flags.Bool("spread-out", true, "spread each application over many workers; false fills one worker first")
	defaultCores := flags.Uint32("default-cores", 0, "cap applications that set no cap at `N` cores")
	flags.StringVar(&config.StateDir, "state-dir", "", "keep the state in `DIR`, and carry on from what is there")
	flags.StringSliceVar(&config.Etcd.Endpoints, "etcd", nil, "elect a leader and keep the state in etcd, at these `ENDPOINTS`")
	flags.StringVar(&config.Etcd.Prefix, "etcd-prefix", "/vonk", "the `PREFIX` of this cluster's keys in etcd")
	flags.DurationVar(&config.Etcd.Lease, "etcd-lease", daemon.DefaultLease, "how long a leader may be out of touch with etcd")
	flags.StringVar(&config.Etcd.CACert, "etcd-cacert", "", "trust etcd's certificate by the authority in `FILE`")
	flags.StringVar(&config.Etcd.Cert, "etcd-cert", "", "show etcd the certificate in `FILE`")
	flags.StringVar(&config.Etcd.Key, "etcd-key", "", "the `FILE` with that certificate's key")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		config.Node, err = node()
		if err = cmp.Or(err, checkStoreFlags(flags.Changed, config)); err != nil {
			return err
		}
		config.Pack, config.DefaultCores = !*spread, int(*defaultCores)
		ctx, stop := untilSignal(cmd.Context())
		defer stop()
		return failed(daemon.RunMaster(ctx, config))
	}
	return cmd
}

func checkStoreFlags(given func(flag string) bool, config daemon.MasterConfig) error {
	switch e := config.Etcd; {
	case given("state-dir") && given("etcd"):
		return errors.New("use --state-dir or --etcd, not both")
	case given("state-dir") && config.StateDir == "":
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
