package main

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/pbnjay/memory"
	"github.com/spf13/cobra"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/standalone"
	"github.com/vonk/vonk/executor"
	budget "github.com/vonk/vonk/executor/memory"
	"github.com/vonk/vonk/executor/scratch"
	"github.com/vonk/vonk/rpcenv"
)

const gib = 1 << 30

// sizeFlag is a number of bytes, where a bare number is in MiB.
type sizeFlag struct {
	bytes int64
	text  string
}

func (f *sizeFlag) String() string { return f.text }
func (f *sizeFlag) Type() string   { return "SIZE" }

func (f *sizeFlag) Set(text string) (err error) {
	f.text = text
	f.bytes, err = budget.ParseSize(text, 1<<20)
	return err
}

type workerCommand struct {
	*daemon
	cores             int
	memory, cacheSize sizeFlag
	workDir           string
}

func newWorker() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "worker MASTER_URL",
		Short: "Offer this machine to a master",
		Long: `Offer this machine to a master.

A worker runs whatever binary a holder of the cluster secret sends it. Each
executor's output goes to logs/APPLICATION/executor-N.log in the work folder.`,
		Example: "  vonk worker vonk://10.0.0.1:7077 --host 10.0.0.2",
		Args:    arguments(1, 1),
	}
	flags := cmd.Flags()
	w := &workerCommand{daemon: newDaemon(flags, 0, 8081), cacheSize: sizeFlag{gib, "1GiB"}}
	w.memory.bytes = max(int64(memory.TotalMemory())-gib, gib)
	flags.IntVar(&w.cores, "cores", runtime.GOMAXPROCS(0), "offer `N` cores")
	flags.Var(&w.memory, "memory", "the memory to offer, such as 16g (default all but 1GiB)")
	flags.Var(&w.cacheSize, "cache-size", "the most to keep of fetched binaries and side files")
	flags.StringVar(&w.workDir, "work-dir", "", "the `DIR` for logs, binaries and scratch (default vonk/work in the user's cache folder)")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		masters, err := standalone.ParseURL(args[0])
		if err = cmp.Or(err, w.checkFlags()); err != nil {
			return err
		}
		if w.cores < 1 || w.memory.bytes < 1 {
			return errors.New("--cores and --memory must be more than zero")
		}
		return failed(w.serve(masters))
	}
	return cmd
}

func (w *workerCommand) serve(masters []string) error {
	if err := w.prepareWorkDir(); err != nil {
		return fmt.Errorf("work folder: %w", err)
	}
	var connected atomic.Bool
	stopped := make(chan error, 1)
	err := w.run(healthyIf(&connected, "not registered with a master"), func(env *rpcenv.Env) (actors.Ref, error) {
		if isLoopback(env.Address()) && !slices.ContainsFunc(masters, isLoopback) {
			w.log.Warn().Msgf("this worker is at %s, so other machines cannot fetch from its executors: set --host to an address that they can reach", env.Address())
		}
		env.System().Subscribe(func(e actors.Event) {
			switch e := e.Value.(type) {
			case standalone.WorkerConnected:
				connected.Store(e.Connected)
			case standalone.WorkerFailed:
				stopped <- e.Err
			}
		})
		return env.Spawn(executor.WorkerEndpointName, standalone.NewWorker(standalone.WorkerConfig{
			Description: standalone.WorkerDescription{Address: env.Address(), Cores: w.cores, Memory: w.memory.bytes, Platform: standalone.Platform},
			Masters:     masters,
			Launcher:    standalone.NewProcessLauncher(env, standalone.LauncherConfig{WorkDir: w.workDir, CacheSize: w.cacheSize.bytes, Host: w.host, Secret: w.secret}),
		}))
	})
	select {
	case err = <-stopped:
	default:
	}
	return err
}

func isLoopback(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

func (w *workerCommand) prepareWorkDir() (err error) {
	if w.workDir == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return err
		}
		w.workDir = filepath.Join(cache, "vonk", "work")
	}
	if w.workDir, err = filepath.Abs(w.workDir); err != nil {
		return err
	}
	// This shows that the folder can be written, and clears up after a crash.
	probe, err := scratch.Make(scratch.NewPath(w.workDir))
	if err != nil {
		return err
	}
	return probe.Remove()
}
