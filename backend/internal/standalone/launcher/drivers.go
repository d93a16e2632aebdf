package launcher

import (
	"context"
	"io"
	"net"
	"strings"
	"sync"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/monitor/logs"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/standalone/appfiles"
	"github.com/vonk/vonk/backend/internal/standalone/driverlogs"
	"github.com/vonk/vonk/rpcenv"
)

// DriverLauncher is the standalone.DriverLauncher of a worker that has a work folder.
type DriverLauncher struct {
	*appfiles.Depot
	processes *ProcessLauncher
	// pagesHost is where drivers serve their pages by default. Empty leaves them on loopback.
	pagesHost string
	// writing has a standalone.DriverKey for each log that may still grow.
	writing sync.Map
}

// NewDriverLauncher returns a launcher that shares its cache and its logs with l. Close it after the worker
// has stopped.
func NewDriverLauncher(l *ProcessLauncher, pagesHost string) *DriverLauncher {
	d := &DriverLauncher{Depot: appfiles.NewDepot(l.env, appfiles.DepotConfig{Dir: l.config.WorkDir, Cache: l.cache}), processes: l, pagesHost: pagesHost}
	driverlogs.Serve(l.env, logs.In(l.config.WorkDir), func(key standalone.DriverKey) bool {
		_, open := d.writing.Load(key)
		return open
	})
	return d
}

// LaunchDriver implements standalone.DriverLauncher.
func (d *DriverLauncher) LaunchDriver(ctx actors.Context, launch standalone.LaunchDriver, masters []string) (kill func(atOnce bool)) {
	worker := ctx.Self()
	abort, abortNow := context.WithCancel(context.Background())
	d.writing.Store(launch.DriverKey, true)
	cancel := ctx.Go(func(work context.Context) any {
		defer abortNow()
		exit := d.run(work, abort, launch, masters)
		d.writing.Delete(launch.DriverKey)
		// As for an executor, the result of ctx.Go would arrive late after a pause.
		d.processes.env.System().Send(worker, standalone.DriverExited{DriverKey: launch.DriverKey, Exit: exit})
		return nil
	})
	return func(atOnce bool) {
		if atOnce {
			abortNow()
		} else {
			cancel()
		}
	}
}

func (d *DriverLauncher) run(ctx, abort context.Context, launch standalone.LaunchDriver, masters []string) standalone.DriverExit {
	config := d.processes.config
	own := func(suffix string) string {
		return logs.In(config.WorkDir).DriverPath(launch.App, launch.Attempt, suffix)
	}
	host, _, _ := net.SplitHostPort(d.processes.env.Address())
	p := DriverProcess{
		Key: launch.DriverKey, Driver: launch.Driver, WorkDir: config.WorkDir, Fallback: own(""), Output: io.Discard,
		Place: func(f standalone.DriverFile, path string) error { return d.Place(launch.Driver.Token, f, path) },
		// The submitter may know the masters by other addresses, as through a tunnel.
		Settings: map[string]string{
			"master": "vonk://" + strings.Join(masters, ","), "driver.host": host, "driver.bindAddress": config.Host, standalone.DriverSetting: launch.Setting(),
		},
		Env: []string{rpcenv.SecretVariable + "=" + config.Secret, standalone.EventsVariable + "=" + own(".jsonl")},
	}
	if d.pagesHost != "" {
		p.Defaults = map[string]string{"ui.host": d.pagesHost}
	}
	log, closeLog, err := d.processes.openLog(launch.App, own(".log"))
	if err != nil {
		return p.NeverRan(err)
	}
	defer closeLog()
	p.Output = log
	fetching, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(abort, stop)()
	if err := d.Keep(fetching, launch.Driver, launch.Sources); err != nil {
		return p.NeverRan(err)
	}
	return p.Run(ctx, abort)
}
