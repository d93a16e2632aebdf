package app

import (
	"context"
	"fmt"
	"runtime/pprof"

	"github.com/vonk/vonk/backend/cluster"
	"github.com/vonk/vonk/backend/ui"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/memory"
	"github.com/vonk/vonk/rdd/internal/adaptive"
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/probe"
	"github.com/vonk/vonk/rdd/internal/replay"
	"github.com/vonk/vonk/rdd/internal/resources"
	"github.com/vonk/vonk/rdd/internal/results"
	"github.com/vonk/vonk/rdd/internal/settings"
)

// Executor runs the tasks of one application. It is the executor.Program of an ExecutorBackend.
type Executor struct {
	graph     *lineage.Graph
	rebuilder *replay.Rebuilder
	// labels, if set, has profiler labels for the goroutines of tasks.
	labels context.Context
	// probe is nil unless an option has set it.
	probe *probe.Probe
}

func newExecutor(graph *lineage.Graph, local *lineage.LocalDatasets) *Executor {
	return &Executor{graph: graph, rebuilder: replay.NewRebuilder(graph, local)}
}

// newLocalExecutor returns an Executor for local[N] or a simulation, in the driver's process.
func (d *Driver) newLocalExecutor() *Executor {
	e := newExecutor(&lineage.Graph{Settings: d.settings, Log: d.log, Files: d.Graph.Files, Resources: d.Graph.Resources}, &d.Graph.Driver.Local)
	if d.probe != nil {
		e.labels, e.probe = d.probe.Labels, d.probe
	}
	return e
}

// RunIfExecutor never returns in a process that a cluster has started as an executor.
func RunIfExecutor() {
	if cluster.IsExecutor() {
		cluster.RunExecutor(setUpExecutorProcess)
	}
}

func setUpExecutorProcess(spec cluster.ExecutorSpec) (cluster.ExecutorSetup, error) {
	s, err := settings.Parse(spec.Settings)
	if err != nil {
		return cluster.ExecutorSetup{}, err
	}
	memory.SteerCollector(spec.Identity.Memory)
	log := ui.NewLogger(s.LogLevel).With().Int("executor", int(spec.Identity.ID)).Logger()
	graph := &lineage.Graph{Settings: s, Log: log, Files: spec.Files, Resources: resources.NewSet(log)}
	program, toClose := newExecutor(graph, new(lineage.LocalDatasets)), &closers{graph.Resources}
	setup := cluster.ExecutorSetup{Node: nodeConfig(s, log), Port: s.ExecutorPort, Limits: executorLimits(s), Program: program, Close: toClose.closeAll}
	return setup, startProfile(s, fmt.Sprint("executor-", spec.Identity.ID), toClose)
}

func executorLimits(s *settings.Settings) executor.Limits {
	return executor.Limits{
		MaxDirectResult: s.MaxDirectResult, MaxResult: s.MaxResult, TaskCores: s.Endpoint.TaskCores, KillTimeout: s.KillTimeout, Fallback: fallbackStorage(s),
	}
}

// Run implements executor.Program.
func (e *Executor) Run(t *executor.Task) []byte {
	if e.labels != nil {
		pprof.SetGoroutineLabels(e.labels)
	}
	defer e.prepareFaults(t)()
	plan := t.Plan()
	d := e.rebuilder.Find(t, plan.Origin)
	if e.graph.Settings.CheckReadOnly {
		t.ReadOnly.Enter(t, d.Name())
	}
	if plan.Action == nil {
		if d.WriteShuffle(t); d.IsMeasured {
			adaptive.Summarize(t, d)
		}
		return nil
	}
	if d.ID != plan.RDD { // a checkpoint that was made outside any definition has its parent's origin
		d = &lineage.Dataset{Graph: d.Graph, ID: plan.RDD, Type: d.Type, Op: d.Op, Site: d.Site}
	}
	return results.RunTask(t, d)
}

// Forget implements executor.Program.
func (e *Executor) Forget(group blocks.Group) {
	if e.rebuilder.Forget(group); group.Kind == blocks.Broadcast {
		e.graph.Resources.Retire(group.Owner)
	}
}
