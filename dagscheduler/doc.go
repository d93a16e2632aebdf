// Package dagscheduler cuts jobs into stages and sees them through. It is part
// of the engine: programs use package rdd.
//
// The [DAGScheduler] is an actor. For each JobSubmitted it makes a result stage,
// and a shuffle map stage for each shuffle that the job reads. A stage runs once
// its parents' outputs all exist, as a [TaskSet] of its missing partitions. The
// DriverEndpoint runs the set and reports each task as a CompletionEvent.
//
// Single tasks are retried below, by the TaskScheduler. What is handled here is
// lost map output: the MapOutputTracker forgets it, and the stages that need it
// are submitted again.
//
// The package sees lineage only as the plain data of [RDD], and never a user's
// type or function. Callers outside any actor use a [JobWaiter].
//
//	results, _, err := dagscheduler.RunJob(ctx, system, dagscheduler.JobSubmitted{
//		RDD: lineage, Partitions: []int{0, 1}, Action: action,
//	})
package dagscheduler
