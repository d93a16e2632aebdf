package main

import (
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/pbnjay/memory"
	"github.com/spf13/cobra"

	"github.com/vonk/vonk/backend/cluster"
	"github.com/vonk/vonk/backend/daemon"
	budget "github.com/vonk/vonk/executor/memory"
	"github.com/vonk/vonk/executor/task"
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
	node, config := addNodeFlags(flags, 0, 8081), daemon.WorkerConfig{Resources: task.Resources{}}
	cgroupLimit, _ := memlimit.FromCgroup() // zero if there is none
	offered, cacheSize := sizeFlag{bytes: defaultMemory(memory.TotalMemory(), cgroupLimit)}, sizeFlag{gib, "1GiB"}
	flags.IntVar(&config.Cores, "cores", runtime.GOMAXPROCS(0), "offer `N` cores")
	flags.Var(&offered, "memory", "the memory to offer, such as 16g (default all but 1GiB, of the machine or its cgroup)")
	flags.Var(&cacheSize, "cache-size", "the most to keep of fetched binaries and side files")
	flags.StringVar(&config.WorkDir, "work-dir", "", "the `DIR` for logs, binaries and scratch (default vonk/work in the user's cache folder)")
	flags.StringVar(&config.Rack, "rack", "", "the `NAME` of this machine's rack")
	flags.Var(resourceFlag(config.Resources), "resource", "offer things that tasks may not share, such as gpu=0,1; may be repeated")
	flags.DurationVar(&config.DrainTimeout, "drain-timeout", daemon.DefaultDrainTimeout, "how long executors may go on after SIGTERM")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		config.MasterURL, config.Memory, config.CacheSize = args[0], offered.bytes, cacheSize.bytes
		if _, err := cluster.ParseURL(config.MasterURL); err != nil {
			return err
		}
		switch config.Node, err = node(); {
		case err != nil:
			return err
		case config.Cores < 1 || config.Memory < 1:
			return errors.New("--cores and --memory must be more than zero")
		case config.DrainTimeout < 0:
			return errors.New("--drain-timeout must not be negative")
		}
		ctx, drain, stop := untilSignalAfterDrain(cmd.Context())
		defer stop()
		config.Drain = drain
		return failed(daemon.RunWorker(ctx, config))
	}
	return cmd
}

// defaultMemory leaves 1 GiB for everything else, but offers at least 1 GiB. It never offers more than
// the limit of the worker's cgroup, since the kernel would kill executors that used more.
func defaultMemory(machine, cgroupLimit uint64) int64 {
	if cgroupLimit == 0 || cgroupLimit >= machine {
		return max(int64(machine)-gib, gib)
	}
	return min(max(int64(cgroupLimit)-gib, gib), int64(cgroupLimit))
}
