package dagscheduler

import (
	"fmt"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/executor/task"
)

type stageState uint8

const (
	// idle is a stage that nothing has asked for yet, or whose attempt has ended.
	idle stageState = iota
	// waiting is listed among the waiters of a parent that is not idle.
	waiting
	running
	// retrying is listed for the resubmit timer.
	retrying
	removed
)

// stage is a ShuffleMapStage if it has shuffle, and a ResultStage if it has result.
type stage struct {
	id      task.StageID
	name    string
	rdd     *RDD
	shuffle *ShuffleDependency
	result  *resultStage

	// parents is known only if expanded. A stage whose output exists is expanded
	// when some is lost, so a job costs nothing for the history behind it.
	parents  []*stage
	expanded bool
	// waiters may also list stages that have since stopped waiting.
	waiters []*stage
	jobs    map[task.JobID]*job

	state stageState
	// attempt is the latest, or -1 before the first.
	attempt int
	// skipped says that the output was there when the stage was made, which counts
	// as its attempt 0.
	skipped bool
	// firstValid is the first attempt whose successes count. Earlier ones read a
	// shuffle that has since come out differently.
	firstValid int
	// distrustsCache says that a task found neither a cached partition nor the
	// shuffle to make it from, so all parents are needed from now on.
	distrustsCache bool
	// pending holds the partitions that a running map attempt has yet to report.
	// It can empty while outputs are missing: only the tracker knows those.
	pending map[int]struct{}
	// excused holds the partitions that the running attempt was told to skip.
	excused map[int]struct{}
	// fetchFailures counts the attempts that failed to fetch since the last success.
	fetchFailures int
}

type resultStage struct {
	action     []byte
	hasEffects bool
	partitions []int
	// version is that of the input from which the delivered results were made.
	version int
	// undelivered maps a partition to its index in partitions.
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

func (s *stage) set() task.StageAttempt { return task.StageAttempt{Stage: s.id, Attempt: s.attempt} }

func (s *stage) isRunning(attempt int) bool { return s.state == running && s.attempt == attempt }

func (d *DAGScheduler) newStage(name string, rdd *RDD) *stage {
	s := &stage{id: d.nextStage, name: name, rdd: rdd, jobs: map[task.JobID]*job{}, attempt: -1}
	d.nextStage++
	d.stages[s.id] = s
	return s
}

// stagesFor returns the map stages of some shuffles. Those that it has to make
// come after their own parents, and so have higher ids.
func (d *DAGScheduler) stagesFor(shuffles []*ShuffleDependency) []*stage {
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
					v.parents = shufflesRead(shuffle.Parent)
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
		s.expanded = !s.skipped
		d.mapStages[s.shuffle.ID] = s
	}
}

func (d *DAGScheduler) expand(ctx actors.Context, s *stage) {
	if s.expanded {
		return
	}
	s.parents, s.expanded = d.stagesFor(shufflesRead(s.rdd)), true
	for _, j := range inOrder(s.jobs) {
		if added := j.adopt(s.parents...); len(s.parents) > 0 {
			ctx.Publish(JobExtended{Job: j.id, Graph: d.graph(append(added, s))})
		}
	}
}

// complete reports whether the stage has nothing left to compute.
func (d *DAGScheduler) complete(s *stage) bool {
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

// removeStage keeps the stage's map outputs, which a later job may use.
func (d *DAGScheduler) removeStage(ctx actors.Context, s *stage, why error) {
	// Only a first attempt that ran to its end is known to have left no task.
	if s.attempt > 0 || s.attempt == 0 && (s.state != idle || !d.complete(s)) {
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
