package app

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/vonk/vonk/actors/sim"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/cluster"
	"github.com/vonk/vonk/backend/ui"
	"github.com/vonk/vonk/rdd/internal/replay"
	"github.com/vonk/vonk/rdd/internal/settings"
)

// newBackend returns the backend that the master URL names.
func (d *Driver) newBackend(description cluster.ApplicationDescription) (b backend.SchedulerBackend, err error) {
	s, m := d.settings, d.settings.Master
	if m.Kind != settings.Local && m.Kind != settings.Sim {
		if !replay.DefinitionsAreClosed() {
			return nil, fmt.Errorf("to run on %s, %s", m.URL, missingInit)
		}
		if description.Program.Path, err = os.Executable(); err != nil {
			return nil, err
		}
		description.Program.Name = filepath.Base(description.Program.Path)
	}
	switch m.Kind {
	case settings.Local:
		return backend.Local{Cores: m.Cores, Memory: s.ExecutorMemory, Resources: s.ExecutorResources, LocalDir: description.LocalDir, Limits: executorLimits(s), Program: d.newLocalExecutor()}, nil
	case settings.Sim:
		return d.newSimulation(description)
	case settings.LocalCluster:
		return cluster.NewLocalCluster(cluster.LocalConfig{Workers: m.Workers, Cores: m.Cores, Memory: m.Memory}, description), nil
	case settings.Kubernetes:
		if b, err = cluster.NewKubernetes(cluster.KubernetesConfig{Pods: s.Pods, Log: d.log}, description); err != nil {
			return nil, settings.Invalid(err)
		}
		return b, nil
	default:
		return cluster.NewStandalone(m.Addresses, description), nil
	}
}

func (d *Driver) newSimulation(description cluster.ApplicationDescription) (backend.SchedulerBackend, error) {
	s := d.settings
	config := cluster.SimulationConfig{Sim: sim.Config{Seed: s.Seed}, Executors: s.Master.Workers, Cores: s.Master.Cores, Limits: executorLimits(s), Program: d.newLocalExecutor()}
	config.Bandwidth, config.Standbys = s.Bandwidth, s.Standbys
	if s.Trace != "" {
		trace, err := ui.NewTrace(s.Trace)
		if err != nil {
			return nil, err
		}
		config.Sim.Trace, d.closers = trace.Record, append(d.closers, trace)
	}
	if d.recorder != nil {
		traceTo(&config.Sim, d.recorder.Trace)
	}
	if d.probe != nil {
		traceTo(&config.Sim, d.probe.Trace)
	}
	return cluster.NewSimulation(config, description), nil
}

// traceTo adds a tracer to a simulation, unless the tracer is nil.
func traceTo(config *sim.Config, tracer func(sim.Delivery)) {
	switch earlier := config.Trace; {
	case earlier == nil:
		config.Trace = tracer
	case tracer != nil:
		config.Trace = func(delivery sim.Delivery) {
			earlier(delivery)
			tracer(delivery)
		}
	}
}
