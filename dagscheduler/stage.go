package dagscheduler

import (
	"fmt"
	"slices"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/executor/task"
)

type stageState uint8

const (
	// An idle stage has not been submitted yet, or its attempt has ended.
	idle stageState = iota
	// A waiting stage is in the waitingChildren of a parent that is not idle.
	waiting
	running
	// A retrying stage is in DAGScheduler.retrying, and waits for the resubmit timer.
	retrying
	removed
)

// stage is Spark's ShuffleMapStage if shuffle is set, and its ResultStage if result is set.
type stage struct {
	id      task.StageID
	name    string
	rdd     *RDD
	shuffle *ShuffleDependency
	result  *resultStage

	// parents has the stages of the shuffles that have been in this stage's reach, by shuffle id.
	// A stage whose output exists gets none until some of the output is lost, so a job does not
	// pay for the lineage behind it.
	parents []*stage
	// waitingChildren lists the stages to submit when this stage is complete. It may also list
	// stages that have since stopped waiting.
	waitingChildren []*stage
	jobs            map[task.JobID]*job

	state stageState
	// attempt is the number of the latest attempt, or -1 before the first.
	attempt int
	// skipped says that the output already existed when the stage was created. That counts as
	// attempt 0.
	skipped bool
	// firstValidAttempt is the first attempt whose tasks count. Earlier attempts read a
	// shuffle that has since come out differently.
	firstValidAttempt int
	// needsAllParents says that a task found neither a cached partition nor the shuffle to
	// compute it from. From then on, even the parents behind a fully cached dataset must be
	// complete.
	needsAllParents bool
	// pending holds the partitions that a running map attempt has yet to report. It can become
	// empty while outputs are missing: only the tracker knows which outputs exist.
	pending map[int]struct{}
	// doneEarlier holds the partitions that the running attempt was told to skip, because an
	// earlier attempt finished them.
	doneEarlier map[int]struct{}
	// mostDone is the most partitions that have been done at one time.
	mostDone int
	setbacks
}

type resultStage struct {
	action     []byte
	hasEffects bool
	partitions []int
	// version is the sum of the versions of the input shuffles that the delivered results were
	// computed from.
	version int
	// rollbacks is what DAGScheduler.rollbacks was when the latest attempt began.
	rollbacks []task.ShuffleID
	// undelivered maps each partition whose result has not been delivered to its index in partitions.
	undelivered map[int]int
}

func newResultStage(m JobSubmitted) (*resultStage, error) {
	r := &resultStage{action: m.Action, hasEffects: m.HasEffects, partitions: m.Partitions, undelivered: make(map[int]int, len(m.Partitions))}
	for i, partition := range m.Partitions {
		if partition < 0 || partition >= m.RDD.Partitions {
			return nil, fmt.Errorf("%s: there is no partition %d among the %d of %s", m.Name, partition, m.RDD.Partitions, m.RDD.Name)
		}
		if r.undelivered[partition] = i; len(r.undelivered) <= i {
			return nil, fmt.Errorf("%s: partition %d is asked for twice", m.Name, partition)
		}
	}
	return r, nil
}

func (s *stage) latestAttempt() task.StageAttempt {
	return task.StageAttempt{Stage: s.id, Attempt: s.attempt}
}

func (s *stage) isRunning(attempt int) bool { return s.state == running && s.attempt == attempt }

func (d *DAGScheduler) newStage(name string, rdd *RDD) *stage {
	s := &stage{id: d.nextStage, name: name, rdd: rdd, jobs: map[task.JobID]*job{}, attempt: -1}
	d.nextStage++
	d.stages[s.id] = s
	return s
}

// getOrCreateMapStages returns the map stages of some shuffles, and creates the stages and
// ancestors that do not exist yet. Parents are created before their children, and so have
// lower ids. It creates no ancestors for a shuffle whose output exists.
func (d *DAGScheduler) getOrCreateMapStages(shuffles []*ShuffleDependency) []*stage {
	type visit struct {
		shuffle *ShuffleDependency
		parents []*ShuffleDependency
		next    int
	}
	stack := []*visit{{parents: shuffles}}
	for {
		top := stack[len(stack)-1]
		if top.next < len(top.parents) {
			shuffle := top.parents[top.next]
			if top.next++; d.mapStages[shuffle.ID] == nil {
				v := &visit{shuffle: shuffle}
				if !d.tracker.available(shuffle) {
					v.parents = d.reachOf(shuffle.Parent, false).shuffles()
				}
				stack = append(stack, v)
			}
			continue
		}
		parents := make([]*stage, len(top.parents))
		for i, shuffle := range top.parents {
			parents[i] = d.mapStages[shuffle.ID]
		}
		if stack = stack[:len(stack)-1]; len(stack) == 0 {
			return parents
		}
		s := d.newStage(top.shuffle.Name, top.shuffle.Parent)
		s.shuffle, s.parents, s.skipped = top.shuffle, parents, d.tracker.available(top.shuffle)
		d.mapStages[s.shuffle.ID] = s
	}
}

// expand finds the parents of a skipped stage that has to run after all, or of a stage that
// reaches further since a cache was lost. It adds them to the stage's jobs.
func (d *DAGScheduler) expand(ctx actors.Context, s *stage) {
	known := len(s.parents)
	parents := slices.Concat(s.parents, d.getOrCreateMapStages(d.reachOfStage(s).shuffles()))
	slices.SortFunc(parents, func(a, b *stage) int { return int(a.shuffle.ID - b.shuffle.ID) })
	if s.parents = slices.Compact(parents); len(s.parents) == known {
		return
	}
	for _, j := range sortedValues(s.jobs) {
		ctx.Publish(JobExtended{Job: j.id, Graph: d.graph(append(j.addStages(s.parents...), s))})
	}
}

// isComplete reports whether the stage has nothing left to compute.
func (d *DAGScheduler) isComplete(s *stage) bool {
	if s.shuffle != nil {
		return d.tracker.available(s.shuffle)
	}
	return len(s.result.undelivered) == 0
}

func (d *DAGScheduler) missingPartitions(s *stage) (missing []int) {
	if s.shuffle != nil {
		return d.tracker.missing(s.shuffle)
	}
	for _, partition := range s.result.partitions {
		if _, wanted := s.result.undelivered[partition]; wanted {
			missing = append(missing, partition)
		}
	}
	return missing
}

// removeStage removes a stage that no job needs. It keeps the stage's map outputs, which a
// later job may use.
func (d *DAGScheduler) removeStage(ctx actors.Context, s *stage, why error) {
	// Cancel the stage's tasks, unless none can be running. That is certain only if the stage
	// never ran, or if its first attempt ran to its end.
	if s.attempt > 0 || s.attempt == 0 && (s.state != idle || !d.isComplete(s)) {
		ctx.Send(d.config.Driver, CancelTasks{Stage: s.id, Reason: why.Error()})
	}
	if s.state == running {
		d.endAttempt(ctx, s, why)
	}
	s.state = removed
	delete(d.stages, s.id)
	if s.shuffle != nil {
		delete(d.mapStages, s.shuffle.ID)
	}
}
