package dagscheduler

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/executor/task"
)

// job is a running job. It ends when its final stage is complete.
type job struct {
	id     task.JobID
	pool   string
	waiter actors.Ref
	final  *stage
	// stages holds final and its known ancestors. Each of these stages lists this job in its jobs.
	stages map[task.StageID]*stage
	// attemptsWithoutProgress counts the tasks of each partition that have ended since the job last
	// made progress. lastLoss is the latest failure among them.
	attemptsWithoutProgress map[partitionOfStage]int
	lastLoss                *task.Failure
}

func (d *DAGScheduler) onJobSubmitted(ctx actors.Context, m JobSubmitted) {
	result, err := newResultStage(m)
	if err = cmp.Or(d.ended, err); err != nil {
		ctx.Reply(JobDone{Err: err})
		return
	}
	if len(m.Partitions) == 0 {
		d.startJob(ctx, m.Properties, nil)
		return
	}
	parents := d.getOrCreateMapStages(d.reachOf(m.RDD, false).shuffles())
	final := d.newStage(m.Name, m.RDD)
	final.result, final.parents = result, parents
	d.startJob(ctx, m.Properties, final)
}

func (d *DAGScheduler) onMapStageSubmitted(ctx actors.Context, m MapStageSubmitted) {
	if d.ended != nil {
		ctx.Reply(JobDone{Err: d.ended})
		return
	}
	d.startJob(ctx, m.Properties, d.getOrCreateMapStages([]*ShuffleDependency{m.Shuffle})[0])
}

// startJob registers a job and submits its final stage, which is nil for a job with no partitions.
func (d *DAGScheduler) startJob(ctx actors.Context, p Properties, final *stage) {
	j := &job{id: d.nextJob, pool: p.Pool, waiter: ctx.Sender(), final: final, stages: map[task.StageID]*stage{}}
	d.nextJob++
	d.jobs[j.waiter] = j
	if final != nil {
		j.addStages(final)
	}
	ctx.Publish(JobStart{Job: j.id, Properties: p, Stages: slices.Sorted(maps.Keys(j.stages)), Graph: d.graph(sortedValues(j.stages))})
	if final == nil || d.isComplete(final) {
		d.endJob(ctx, j, nil)
		return
	}
	d.submitStage(ctx, final)
}

// addStages adds some stages and all their known ancestors to the job. It returns the stages
// that the job did not have yet.
func (j *job) addStages(stages ...*stage) (added []*stage) {
	for queue := slices.Clone(stages); len(queue) > 0; queue = queue[1:] {
		if s := queue[0]; j.stages[s.id] == nil {
			j.stages[s.id], s.jobs[j.id] = s, j
			queue, added = append(queue, s.parents...), append(added, s)
		}
	}
	return added
}

func (d *DAGScheduler) onJobCancelled(ctx actors.Context, m JobCancelled) {
	if j := d.jobs[ctx.Sender()]; j != nil {
		d.endJob(ctx, j, fmt.Errorf("job %d was cancelled: %s", j.id, m.Reason))
	}
}

func (d *DAGScheduler) onApplicationEnded(ctx actors.Context, m ApplicationEnded) {
	d.ended = cmp.Or(d.ended, m.Err)
	for _, j := range slices.SortedFunc(maps.Values(d.jobs), func(a, b *job) int { return cmp.Compare(a.id, b.id) }) {
		d.endJob(ctx, j, d.ended)
	}
}

var errUnneeded = errors.New("its job has ended")

// endJob reports the outcome to the job's waiter, and removes the stages that no other job needs.
func (d *DAGScheduler) endJob(ctx actors.Context, j *job, err error) {
	done := JobDone{Err: err, Rollbacks: d.rollbacks}
	switch {
	case err != nil || j.final == nil:
	case j.final.shuffle != nil:
		done.Outputs, done.Summaries = d.tracker.locate(j.final.shuffle), slices.Clone(d.tracker.outputs(j.final.shuffle).summaries)
	default:
		done.Version, done.Rollbacks = j.final.result.version, j.final.result.rollbacks
	}
	delete(d.jobs, j.waiter)
	for _, s := range sortedValues(j.stages) {
		if delete(s.jobs, j.id); len(s.jobs) == 0 {
			d.removeStage(ctx, s, cmp.Or(err, errUnneeded))
		}
	}
	if isDiskFull(err) {
		d.removeWrittenOutputs(ctx, j)
	}
	ctx.Publish(JobEnd{Job: j.id, Error: errorText(err), Err: err})
	ctx.Send(j.waiter, done)
	d.releaseDrained(ctx)
}

// sortedValues returns a map's values in the order of their keys, so that the map's own order
// decides nothing.
func sortedValues[K cmp.Ordered, V any](m map[K]V) []V {
	values := make([]V, 0, len(m))
	for _, key := range slices.Sorted(maps.Keys(m)) {
		values = append(values, m[key])
	}
	return values
}
