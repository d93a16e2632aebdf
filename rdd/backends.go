package rdd

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/vonk/vonk/actors/sim"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/cluster"
	"github.com/vonk/vonk/backend/ui"
	"github.com/vonk/vonk/rdd/internal/settings"
)

// newBackend returns the one that the master URL names.
func (app *application) newBackend(d cluster.ApplicationDescription) (b backend.SchedulerBackend, err error) {
	s, m := app.settings, app.settings.Master
	if m.Kind != settings.Local && m.Kind != settings.Sim {
		if !initialized() {
			return nil, fmt.Errorf("to run on %s, %s", m.URL, missingInit)
		}
		if d.Program.Path, err = os.Executable(); err != nil {
			return nil, err
		}
		d.Program.Name = filepath.Base(d.Program.Path)
	}
	switch m.Kind {
	case settings.Local:
		return backend.Local{Cores: m.Cores, Memory: s.ExecutorMemory, Resources: s.ExecutorResources, LocalDir: d.LocalDir, Limits: app.limits(), Program: app.newProgram()}, nil
	case settings.Sim:
		return app.newSimulation(d)
	case settings.LocalCluster:
		return cluster.NewLocalCluster(cluster.LocalConfig{Workers: m.Workers, Cores: m.Cores, Memory: m.Memory}, d), nil
	case settings.Kubernetes:
		if b, err = cluster.NewKubernetes(cluster.KubernetesConfig{Pods: s.Pods, Log: app.log}, d); err != nil {
			return nil, settings.Invalid(err)
		}
		return b, nil
	default:
		return cluster.NewStandalone(m.Addresses, d), nil
	}
}

func (app *application) newSimulation(d cluster.ApplicationDescription) (backend.SchedulerBackend, error) {
	s := app.settings
	config := cluster.SimulationConfig{Sim: sim.Config{Seed: s.Seed}, Executors: s.Master.Workers, Cores: s.Master.Cores, Limits: app.limits(), Program: app.newProgram()}
	if s.Trace != "" {
		trace, err := ui.NewTrace(s.Trace)
		if err != nil {
			return nil, err
		}
		config.Sim.Trace, app.closers = trace.Record, append(app.closers, trace)
	}
	if app.recorder != nil {
		traceTo(&config.Sim, app.recorder.Trace)
	}
	if app.probe != nil {
		traceTo(&config.Sim, app.probe.Trace)
	}
	return cluster.NewSimulation(config, d), nil
}

// traceTo adds a tracer to a simulation, unless that is nil.
func traceTo(config *sim.Config, tracer func(sim.Delivery)) {
	switch earlier := config.Trace; {
	case earlier == nil:
		config.Trace = tracer
	case tracer != nil:
		config.Trace = func(d sim.Delivery) {
			earlier(d)
			tracer(d)
		}
	}
}
