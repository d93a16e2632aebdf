package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/monitor/clusterpages"
	"github.com/vonk/vonk/backend/internal/monitor/history"
	"github.com/vonk/vonk/backend/internal/monitor/logs"
	"github.com/vonk/vonk/backend/internal/monitor/web"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/standalone/launcher"
	"github.com/vonk/vonk/backend/internal/standalone/shuffleservice"
	"github.com/vonk/vonk/backend/internal/standalone/worker"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/scratch"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

// DefaultDrainTimeout is what the vonk command gives a worker's executors to finish.
const DefaultDrainTimeout = worker.DefaultDrainTimeout

// What a worker's /healthz says, other than ok.
var (
	errNoMaster = errors.New("not registered with a master")
	errDraining = errors.New("draining")
)

// WorkerConfig describes a worker.
type WorkerConfig struct {
	Node
	// MasterURL is vonk://HOST:PORT, with commas between several masters.
	MasterURL string
	// Cores, Memory in bytes, and Resources are what the worker offers.
	Cores     int
	Memory    int64
	Resources task.Resources
	Rack      string
	// WorkDir is for logs, binaries and scratch: by default vonk/work in the user's cache folder.
	WorkDir string
	// CacheSize limits the cache of binaries and side files that are not in use, in bytes.
	CacheSize int64
	// When Drain is closed, the worker takes no more executors, and returns after its last executor
	// has ended. Executors that still run after DrainTimeout are killed.
	Drain        <-chan struct{}
	DrainTimeout time.Duration
}

// RunWorker serves until ctx ends, or the worker has drained. The worker runs whatever binary a holder
// of the cluster secret sends it.
func RunWorker(ctx context.Context, config WorkerConfig) error {
	masters, err := standalone.ParseURL(config.MasterURL)
	if err != nil {
		return err
	} else if config.Cores < 1 || config.Memory < 1 {
		return errors.New("a worker needs cores and memory to offer")
	}
	dir, err := prepareWorkDir(config.WorkDir)
	if err != nil {
		return fmt.Errorf("work folder: %w", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p := newProcess(config.Node, errNoMaster)
	addPages := func(pages *web.Config, env *rpcenv.Env) {
		clusterpages.Worker(pages, env, dir)
		pages.Routes = history.WithAttempts(pages.Routes, logs.In(dir))
	}
	var shuffles *shuffleservice.Service
	var drivers *launcher.DriverLauncher
	defer func() {
		if shuffles.Close(); drivers != nil {
			drivers.Close()
		}
	}()
	return p.run(ctx, addPages, func(env *rpcenv.Env) (actors.Ref, error) {
		if onLoopback(env.Address()) && !slices.ContainsFunc(masters, onLoopback) {
			p.Log.Warn().Msgf("this worker is at %s, so other machines cannot fetch from its executors: set --host to an address that they can reach", env.Address())
		}
		env.System().Subscribe(p.onWorkerEvent)
		shuffles = shuffleservice.New(env)
		processes := launcher.New(env, launcher.Config{
			WorkDir: dir, CacheSize: config.CacheSize, Host: p.Host, Secret: p.secret, AllowFaults: p.AllowFaults, Shuffles: shuffles,
		})
		drivers = launcher.NewDriverLauncher(processes, p.driversPagesHost())
		ref, err := env.Spawn(executor.WorkerEndpointName, worker.New(worker.Config{
			Description: standalone.WorkerDescription{
				Address: env.Address(), Cores: config.Cores, Memory: config.Memory, Platform: standalone.Platform,
				Rack: config.Rack, Resources: config.Resources, AllowFaults: p.AllowFaults, UI: p.pages,
			},
			Masters: masters, Shuffles: shuffles, Launcher: processes, Drivers: drivers,
		}))
		go func() {
			select {
			case <-config.Drain:
				env.System().Send(ref, worker.Drain{Timeout: config.DrainTimeout})
			case <-ctx.Done():
			}
		}()
		return ref, err
	})
}

// driversPagesHost puts the pages of launched drivers where the worker's are, if those drivers will inherit
// the token that this needs.
func (p *process) driversPagesHost() string {
	if strings.TrimSpace(os.Getenv(TokenVariable)) == "" {
		return ""
	}
	return cmp.Or(p.Pages.Host, p.Host)
}

func (p *process) onWorkerEvent(e actors.Event) {
	if errors.Is(*p.health.Load(), errDraining) {
		return
	}
	switch e := e.Value.(type) {
	case standalone.WorkerConnected:
		if e.Connected {
			p.setHealth(nil)
		} else {
			p.setHealth(errNoMaster)
		}
	case standalone.WorkerDraining:
		p.setHealth(errDraining)
	case standalone.WorkerFailed:
		p.fail(e.Err)
	}
}

func onLoopback(address string) bool { return web.IsLoopback((&url.URL{Host: address}).Hostname()) }

func prepareWorkDir(dir string) (_ string, err error) {
	if dir == "" {
		if dir, err = os.UserCacheDir(); err != nil {
			return "", err
		}
		dir = filepath.Join(dir, "vonk", "work")
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return "", err
	}
	// This shows that the folder can be written, and clears up after a crash.
	probe, err := scratch.Make(scratch.NewPath(dir))
	if err != nil {
		return "", err
	}
	return dir, probe.Remove()
}
