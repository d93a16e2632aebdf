package main

import (
	"fmt"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/standalone"
	"github.com/vonk/vonk/rpcenv"
)

func newMaster() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "master",
		Short: "Run the master of a cluster",
		Long: `Run the master of a cluster, and print its URL.

Workers and drivers need the same cluster secret as the master: VONK_SECRET, or
the file vonk/secret in the user's configuration folder, which is made on first use.`,
		Args: arguments(0, 0),
	}
	d := newDaemon(cmd.Flags(), standalone.DefaultPort, 8080)
	spread := cmd.Flags().Bool("spread-out", true, "spread each application over many workers; false fills one worker first")
	defaultCores := cmd.Flags().Uint32("default-cores", 0, "cap applications that set no cap at `N` cores")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := d.checkFlags(); err != nil {
			return err
		}
		var started atomic.Bool
		return failed(d.run(healthyIf(&started, "starting"), func(env *rpcenv.Env) (actors.Ref, error) {
			ref, err := env.Spawn(standalone.MasterName, standalone.NewMaster(standalone.MasterConfig{Pack: !*spread, DefaultCores: int(*defaultCores)}))
			if err == nil {
				started.Store(true)
				fmt.Fprintf(cmd.OutOrStdout(), "vonk://%s\n", env.Address())
			}
			return ref, err
		}))
	}
	return cmd
}
