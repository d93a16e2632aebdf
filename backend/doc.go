// Package backend connects the schedulers to executors. It is part of the
// engine: programs use package rdd.
//
// A [Driver] is the node that runs an application's DAGScheduler and
// [DriverEndpoint]. The endpoint accepts executors, offers their cores to its
// TaskScheduler, and turns the decisions into LaunchTask and KillTask.
//
// Where executors come from is up to a [SchedulerBackend]: [Local] spawns one in
// the driver's own process, and package cluster has the others. Everything from
// RegisterExecutor on is the same for all. So is dynamic allocation: the endpoint's
// [ExecutorAllocationManager] says how many executors it wants and which can go,
// and the actor that speaks for the cluster manager carries that out.
//
// An application's life is three calls:
//
//	driver, err := backend.Start(ctx, config)
//	results, _, err := dagscheduler.RunJob(ctx, driver.Env.System(), job)
//	err = driver.Stop(ctx, cause)
package backend
