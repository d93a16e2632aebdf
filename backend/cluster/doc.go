// Package cluster has the backends whose executors are not on the driver's node.
// It is part of the engine: programs choose one with a master URL.
//
// A driver says what it needs in an [ApplicationDescription], makes a backend from
// the description, and starts with that backend:
//
//	masters, err := cluster.ParseURL("vonk://10.0.0.1:7077")
//	...
//	driver, err := backend.Start(ctx, backend.Config{Backend: cluster.NewStandalone(masters, app)})
//
// The workers then run the driver's own binary. Each such process learns from
// [IsExecutor] that it is an executor, and calls [RunExecutor].
//
// All four backends speak one protocol to a master. [NewStandalone] uses the masters that
// package daemon runs, [NewLocalCluster] and [NewSimulation] bring their own, and
// the master of [NewKubernetes] creates pods instead of using workers.
package cluster
