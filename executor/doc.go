// Package executor runs tasks. It is part of the engine: programs use package rdd.
//
// A [Backend] is the actor that registers with the driver and then obeys
// LaunchTask and KillTask. It hands each task to its Executor, whose TaskRunner
// calls the [Program] on a goroutine of its own and turns whatever happens into
// one StatusUpdate. The same Backend runs inside the driver on local[N], as a
// process on a cluster, and as a node in the simulator.
//
// The sub-packages are the data plane: codec encodes records, shuffle combines
// and partitions them, blocks stores and moves them, and memory says when to
// spill.
//
// To start one on a node:
//
//	config := executor.Config{Identity: identity, Blocks: blocks.NewManager(env, store), Program: program}
//	_, err := env.Spawn("executor", executor.NewBackend(config, func(exit executor.Exit) { ... }))
package executor
