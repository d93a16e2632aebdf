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
package executor
