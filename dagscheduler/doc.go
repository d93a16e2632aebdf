// Package dagscheduler splits jobs into stages, and runs the stages in order. It is
// part of the engine: programs use package rdd.
//
// The [DAGScheduler] is an actor. For each JobSubmitted it makes a result stage,
// and a shuffle map stage for each shuffle that the job reads. A stage runs once
// its parents' outputs all exist, as a [TaskSet] of its missing partitions. The
// DriverEndpoint runs the set and reports each task as a CompletionEvent.
//
// The TaskScheduler retries single tasks. This package recovers from lost map output:
// the [MapOutputTracker] forgets the output, and the stages that need it are submitted
// again. If a recomputed output differs from the lost one, the data derived from it is
// rolled back.
//
// To follow a job, read jobs.go, submit.go and completion.go, and then recovery.go and
// rollback.go.
//
// The package sees lineage only as the plain data of [RDD], and never a user's
// type or function. Callers outside any actor use a [JobWaiter].
//
//	results, _, err := dagscheduler.RunJob(ctx, system, dagscheduler.JobSubmitted{
//		RDD: lineage, Partitions: []int{0, 1}, Action: action,
//	})
package dagscheduler
