package rdd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/cluster"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/rdd/internal/store"
	"github.com/vonk/vonk/rpcenv"
)

const missingInit = "call rdd.Init at the top of main or TestMain, or use rdd.Main: executors run this same binary, and Init is where they branch off"

// start turns the settings into a running driver.
func (app *application) start(ctx context.Context) (err error) {
	if cluster.IsExecutor() {
		return errors.New("this process is an executor, and reached NewContext: " + missingInit)
	}
	if err := app.startProfile("driver"); err != nil {
		return err
	}
	s := app.settings
	config := backend.Config{Node: app.nodeConfig(), Tasks: s.Endpoint, Stages: s.Stages}
	if err := s.ReadPools(&config.Tasks, app.log); err != nil {
		return err
	}
	config.Node.Name, config.Node.Advertise = "driver", s.DriverHost
	config.Node.Bind = net.JoinHostPort(cmp.Or(s.DriverBind, app.driverHost()), strconv.Itoa(s.DriverPort))

	description, err := app.describe()
	if err != nil {
		return err
	}
	if err := app.newRecorder(); err != nil {
		return err
	}
	if config.Backend, err = app.newBackend(description); err != nil {
		return err
	}
	app.addListeners(&config)
	app.addRecorder(&config)
	if err := app.addMonitor(&config); err != nil {
		return err
	}
	if err := app.addFaults(&config); err != nil {
		return err
	}
	if app.driver, err = backend.Start(ctx, config); errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, syscall.EADDRNOTAVAIL) {
		return fmt.Errorf("%w (see driver.bindAddress and driver.port)", err)
	}
	return err
}

// driverHost is the setting driver.host without its port.
func (app *application) driverHost() string {
	if bare, _, err := net.SplitHostPort(app.settings.DriverHost); err == nil {
		return bare
	}
	return app.settings.DriverHost
}

func (app *application) nodeConfig() rpcenv.Config {
	return rpcenv.Config{Timeout: app.settings.NetworkTimeout, MaxMessageSize: int(app.settings.MaxMessage), Log: app.log}
}

func (app *application) limits() executor.Limits {
	s := app.settings
	return executor.Limits{MaxDirectResult: s.MaxDirectResult, MaxResult: s.MaxResult, TaskCores: s.Endpoint.TaskCores, KillTimeout: s.KillTimeout}
}

// describe also finds the side files.
func (app *application) describe() (d cluster.ApplicationDescription, err error) {
	s := app.settings
	d = cluster.ApplicationDescription{
		Name: s.AppName, MaxCores: s.MaxCores, ExecutorCores: s.ExecutorCores, ExecutorMemory: s.ExecutorMemory,
		ExecutorResources: s.ExecutorResources, TaskCores: s.Endpoint.TaskCores,
		Command: s.ExecutorCommand, Args: startArgs[1:], Env: s.ExecutorEnv, Platform: cluster.Platform,
		Settings: maps.Clone(s.Given),
	}
	if a := s.Endpoint.Allocation; a != nil {
		d.ExecutorLimit = new(a.Initial)
	}
	d.Settings["default.parallelism"] = strconv.Itoa(s.Parallelism)
	if s.ProfileDir != "" { // executors work in another folder
		if d.Settings["profile.dir"], err = store.Absolute(s.ProfileDir); err != nil {
			return d, err
		}
	}
	if s.LocalDir != "" {
		if d.LocalDir, err = store.Absolute(s.LocalDir); err != nil {
			return d, err
		}
	}
	app.files = map[string]string{}
	for _, path := range s.Files {
		f := cluster.File{Name: filepath.Base(path)}
		if info, err := os.Stat(path); err != nil {
			return d, fmt.Errorf("side file: %w", err)
		} else if !info.Mode().IsRegular() {
			return d, fmt.Errorf("side file %s is not a plain file", path)
		} else if other, taken := app.files[f.Name]; taken {
			return d, fmt.Errorf("side files %s and %s have the same name", other, path)
		}
		if f.Path, err = store.Absolute(path); err != nil {
			return d, err
		}
		d.Files, app.files[f.Name] = append(d.Files, f), f.Path
	}
	return d, nil
}
