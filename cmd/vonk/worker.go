package main

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/pbnjay/memory"
	"github.com/spf13/cobra"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/standalone"
	"github.com/vonk/vonk/backend/ui/cluster"
	"github.com/vonk/vonk/backend/ui/web"
	"github.com/vonk/vonk/executor"
	budget "github.com/vonk/vonk/executor/memory"
	"github.com/vonk/vonk/executor/scratch"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

const gib = 1 << 30

// What a worker's /healthz says, other than ok.
var (
	errNoMaster = errors.New("not registered with a master")
	errDraining = errors.New("draining")
)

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

// resourceFlag gathers NAME=ADDRESS,ADDRESS.
type resourceFlag task.Resources

var resourceName = regexp.MustCompile(`^[\w-]+$`)

func (resourceFlag) String() string { return "" }
func (resourceFlag) Type() string   { return "NAME=ADDRESS,..." }

func (f resourceFlag) Set(text string) error {
	name, addresses, found := strings.Cut(text, "=")
	if !found || !resourceName.MatchString(name) {
		return errors.New("use NAME=ADDRESS,ADDRESS, with only letters, digits, - and _ in the name")
	}
	for address := range strings.SplitSeq(addresses, ",") {
		if address = strings.TrimSpace(address); address == "" {
			return errors.New("an address is empty")
		} else if slices.Contains(f[name], address) {
			return fmt.Errorf("%s has the address %s twice", name, address)
		}
		f[name] = append(f[name], address)
	}
	return nil
}

type workerCommand struct {
	*daemon
	cores             int
	memory, cacheSize sizeFlag
	workDir, rack     string
	resources         resourceFlag
	drainTimeout      time.Duration
}

func newWorker() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "worker MASTER_URL",
		Short: "Offer this machine to a master",
		Long: `Offer this machine to a master.

A worker runs whatever binary a holder of the cluster secret sends it. Each
executor's output goes to logs/APPLICATION/executor-N.log in the work folder.

On SIGTERM it drains: running tasks finish, their work moves elsewhere, and it
exits when its last executor has. SIGINT, or a second signal, ends it at once.`,
		Example: "  vonk worker vonk://10.0.0.1:7077 --host 10.0.0.2",
		Args:    arguments(1, 1),
	}
	flags := cmd.Flags()
	w := &workerCommand{daemon: newDaemon(flags, 0, 8081), cacheSize: sizeFlag{gib, "1GiB"}, resources: resourceFlag{}}
	w.memory.bytes = max(int64(memory.TotalMemory())-gib, gib)
	flags.IntVar(&w.cores, "cores", runtime.GOMAXPROCS(0), "offer `N` cores")
	flags.Var(&w.memory, "memory", "the memory to offer, such as 16g (default all but 1GiB)")
	flags.Var(&w.cacheSize, "cache-size", "the most to keep of fetched binaries and side files")
	flags.StringVar(&w.workDir, "work-dir", "", "the `DIR` for logs, binaries and scratch (default vonk/work in the user's cache folder)")
	flags.StringVar(&w.rack, "rack", "", "the `NAME` of this machine's rack")
	flags.Var(w.resources, "resource", "offer things that tasks may not share, such as gpu=0,1; may be repeated")
	flags.DurationVar(&w.drainTimeout, "drain-timeout", standalone.DefaultDrainTimeout, "how long executors may go on after SIGTERM")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		masters, err := standalone.ParseURL(args[0])
		if err = cmp.Or(err, w.checkFlags()); err != nil {
			return err
		}
		if w.cores < 1 || w.memory.bytes < 1 {
			return errors.New("--cores and --memory must be more than zero")
		}
		if w.drainTimeout < 0 {
			return errors.New("--drain-timeout must not be negative")
		}
		return failed(w.serve(masters))
	}
	return cmd
}

func (w *workerCommand) serve(masters []string) error {
	if err := w.prepareWorkDir(); err != nil {
		return fmt.Errorf("work folder: %w", err)
	}
	w.setHealth(errNoMaster)
	show := func(config *web.Config, env *rpcenv.Env) { cluster.Worker(config, env, w.workDir) }
	return w.run(show, func(env *rpcenv.Env) (actors.Ref, error) {
		if isLoopback(env.Address()) && !slices.ContainsFunc(masters, isLoopback) {
			w.log.Warn().Msgf("this worker is at %s, so other machines cannot fetch from its executors: set --host to an address that they can reach", env.Address())
		}
		env.System().Subscribe(w.onEvent)
		return env.Spawn(executor.WorkerEndpointName, standalone.NewWorker(standalone.WorkerConfig{
			Description: standalone.WorkerDescription{
				Address: env.Address(), Cores: w.cores, Memory: w.memory.bytes, Platform: standalone.Platform,
				Rack: w.rack, Resources: task.Resources(w.resources), AllowFaults: w.allowFaults, UI: w.pages,
			},
			Masters: masters,
			Launcher: standalone.NewProcessLauncher(env, standalone.LauncherConfig{
				WorkDir: w.workDir, CacheSize: w.cacheSize.bytes, Host: w.host, Secret: w.secret, AllowFaults: w.allowFaults,
			}),
		}))
	}, &standalone.Drain{Timeout: w.drainTimeout})
}

func (w *workerCommand) onEvent(e actors.Event) {
	if errors.Is(*w.sick.Load(), errDraining) {
		return
	}
	switch e := e.Value.(type) {
	case standalone.WorkerConnected:
		if e.Connected {
			w.setHealth(nil)
		} else {
			w.setHealth(errNoMaster)
		}
	case standalone.WorkerDraining:
		w.setHealth(errDraining)
	case standalone.WorkerFailed:
		w.fail(e.Err)
	}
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
