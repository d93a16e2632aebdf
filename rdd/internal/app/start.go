package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"github.com/rs/zerolog"

	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/cluster"
	"github.com/vonk/vonk/rdd/internal/settings"
	"github.com/vonk/vonk/rdd/internal/store"
	"github.com/vonk/vonk/rdd/internal/throttle"
	"github.com/vonk/vonk/rpcenv"
)

const missingInit = "call rdd.Init at the top of main or TestMain, or use rdd.Main: executors run this same binary, and Init is where they branch off"

// StartArgs is os.Args as the process got it, before the program could consume any.
var StartArgs = slices.Clone(os.Args)

func (d *Driver) startSchedulers(ctx context.Context) (err error) {
	if cluster.IsExecutor() {
		return errors.New("this process is an executor, and reached NewContext: " + missingInit)
	}
	if err := startProfile(d.settings, "driver", &d.closers); err != nil {
		return err
	}
	s := d.settings
	config := backend.Config{Node: nodeConfig(s, d.log), Tasks: s.Endpoint, Stages: s.Stages}
	config.Stages.Accumulators = &d.Graph.Driver.Accumulators
	if s.Master.Kind != settings.Sim { // a simulation frees nothing
		config.Stages.Disks = &d.Graph.Driver.Reclaimer
	}
	config.Prepare = append(config.Prepare, func(_ context.Context, driver *backend.Driver) error {
		throttle.Serve(driver.Env)
		return nil
	})
	if err := s.ReadPools(&config.Tasks, d.log); err != nil {
		return err
	}
	config.Node.Name, config.Node.Advertise = "driver", s.DriverHost
	config.Node.Bind = net.JoinHostPort(cmp.Or(s.DriverBind, d.driverHost()), strconv.Itoa(s.DriverPort))

	description, err := d.describe()
	if err != nil {
		return err
	}
	if d.Graph.Driver.Session, err = d.storeSession(); err != nil {
		return err
	}
	if d.probe != nil {
		d.Graph.Driver.WatchSave = d.probe.WatchSave
	}
	if err := d.addJournal(ctx, &config, description); err != nil {
		return err
	}
	if err := d.addFallbackStorage(ctx, &config, description); err != nil {
		return err
	}
	if err := d.newRecorder(); err != nil {
		return err
	}
	if config.Backend, err = d.newBackend(description); err != nil {
		return err
	}
	d.addListeners(&config)
	d.addRecorder(&config)
	if err := d.addMonitor(&config); err != nil {
		return err
	}
	if err := d.addFaults(&config); err != nil {
		return err
	}
	d.loadJournal(&config)
	if d.Graph.Driver.Schedulers, err = backend.Start(ctx, config); errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, syscall.EADDRNOTAVAIL) {
		return fmt.Errorf("%w (see driver.bindAddress and driver.port)", err)
	}
	return err
}

// driverHost is the setting driver.host without its port.
func (d *Driver) driverHost() string {
	if bare, _, err := net.SplitHostPort(d.settings.DriverHost); err == nil {
		return bare
	}
	return d.settings.DriverHost
}

func nodeConfig(s *settings.Settings, log zerolog.Logger) rpcenv.Config {
	return rpcenv.Config{Timeout: s.NetworkTimeout, MaxMessageSize: int(s.MaxMessage), Log: log}
}

// describe returns what a cluster needs to know of the application. It also finds the side files.
func (d *Driver) describe() (description cluster.ApplicationDescription, err error) {
	s := d.settings
	description = cluster.ApplicationDescription{
		Name: s.AppName, MaxCores: s.MaxCores, ExecutorCores: s.ExecutorCores, ExecutorMemory: s.ExecutorMemory,
		ExecutorResources: s.ExecutorResources, TaskCores: s.Endpoint.TaskCores,
		Command: s.ExecutorCommand, Args: StartArgs[1:], Env: s.ExecutorEnv, Platform: cluster.Platform,
		Settings: maps.Clone(s.Given),
	}
	if a := s.Endpoint.Allocation; a != nil {
		description.ExecutorLimit = new(a.Initial)
	}
	description.Settings["default.parallelism"] = strconv.Itoa(s.Parallelism)
	if s.Endpoint.ShuffleService { // workers know only this spelling
		description.Settings["shuffle.service.enabled"] = "true"
	}
	if s.ProfileDir != "" { // executors work in another folder
		if description.Settings["profile.dir"], err = store.Absolute(s.ProfileDir); err != nil {
			return description, err
		}
	}
	if s.LocalDir != "" {
		if description.LocalDir, err = store.Absolute(s.LocalDir); err != nil {
			return description, err
		}
	}
	d.Graph.Files = map[string]string{}
	for _, path := range s.Files {
		f := cluster.File{Name: filepath.Base(path)}
		if info, err := os.Stat(path); err != nil {
			return description, fmt.Errorf("side file: %w", err)
		} else if !info.Mode().IsRegular() {
			return description, fmt.Errorf("side file %s is not a plain file", path)
		} else if other, taken := d.Graph.Files[f.Name]; taken {
			return description, fmt.Errorf("side files %s and %s have the same name", other, path)
		}
		if f.Path, err = store.Absolute(path); err != nil {
			return description, err
		}
		description.Files, d.Graph.Files[f.Name] = append(description.Files, f), f.Path
	}
	return description, nil
}
