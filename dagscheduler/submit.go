package dagscheduler

import (
	"fmt"
	"maps"
	"slices"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/task"
)

// submitStage starts an attempt of an idle stage. If parents are missing, it submits them
// instead, and the stage waits for them. For a complete stage, it submits the waiting
// children.
func (d *DAGScheduler) submitStage(ctx actors.Context, first *stage) {
	for stack := []*stage{first}; len(stack) > 0; {
		s := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; s.state != idle {
			continue
		}
		if d.isComplete(s) { // late tasks of an earlier attempt may also have completed it
			stack = append(stack, d.finishStage(ctx, s)...)
			continue
		}
		missing := d.missingParents(ctx, s)
		if len(missing) == 0 {
			d.submitMissingTasks(ctx, s)
			continue
		}
		s.state = waiting
		for _, parent := range slices.Backward(missing) {
			parent.waitingChildren = append(parent.waitingChildren, s)
			stack = append(stack, parent)
		}
	}
}

// missingParents returns the parent stages whose output is incomplete. It ignores the parents
// behind a fully cached dataset, unless the stage needsAllParents.
func (d *DAGScheduler) missingParents(ctx actors.Context, s *stage) []*stage {
	d.dropOutdatedCache(ctx, s.rdd)
	d.expand(ctx, s)
	missing := map[task.StageID]*stage{}
	walkNarrow(s.rdd, func(r *RDD) bool {
		if d.fullyCached(r) && !s.needsAllParents {
			return false
		}
		for _, shuffle := range r.Shuffles {
			if parent := d.mapStages[shuffle.ID]; !d.isComplete(parent) {
				missing[parent.id] = parent
			}
		}
		return true
	})
	return sortedValues(missing)
}

// submitMissingTasks starts a new attempt of the stage, with a task for each missing partition.
func (d *DAGScheduler) submitMissingTasks(ctx actors.Context, s *stage) {
	if s.skipped {
		s.attempt = max(s.attempt, 0)
	}
	if limit := d.config.MaxAttempts; limit > 0 && s.attempt+1 >= limit {
		d.abortStage(ctx, s, fmt.Errorf("it has had the %d attempts that stage.maxAttempts allows", limit))
		return
	}
	s.state = running
	s.attempt++
	if d.recordInputs(ctx, s); s.result != nil {
		s.result.rollbacks = d.rollbacks
	}
	oldest := s.jobs[slices.Min(slices.Collect(maps.Keys(s.jobs)))]
	set := &TaskSet{
		ID: s.latestAttempt(), Job: oldest.id, Pool: oldest.pool, WritesShuffle: s.shuffle != nil, HasEffects: s.result != nil && s.result.hasEffects,
		Epoch: d.tracker.epoch, Partitions: d.missingPartitions(s),
	}
	set.Preferred = d.preferences(s.rdd, set.Partitions)
	if set.WritesShuffle {
		s.pending, s.doneEarlier = make(map[int]struct{}, len(set.Partitions)), map[int]struct{}{}
		for _, partition := range set.Partitions {
			s.pending[partition] = struct{}{}
		}
	}
	submitted := StageSubmitted{Stage: s.id, Attempt: s.attempt, Name: s.name, Tasks: len(set.Partitions)}
	for _, parent := range s.parents {
		submitted.Parents = append(submitted.Parents, parent.id)
	}
	if set.WritesShuffle {
		submitted.Shuffle = new(s.shuffle.ID)
	}
	ctx.Publish(submitted)

	var err error
	if set.Plan, err = codec.Marshal(d.plan(s)); err != nil {
		d.abortStage(ctx, s, err)
		return
	}
	ctx.Send(d.config.Driver, SubmitTasks{Set: set})
}

// plan takes a snapshot of where the stage's inputs are, so that its tasks never have to ask
// the driver. A stale snapshot causes a fetch failure, and then a new attempt.
func (d *DAGScheduler) plan(s *stage) task.Plan {
	p := task.Plan{RDD: s.rdd.ID, Origin: s.rdd.Origin}
	if s.shuffle != nil {
		p.Origin, p.Shuffle, p.Reducers = s.shuffle.Origin, s.shuffle.ID, s.shuffle.Reducers
		p.WantSizes = d.usesReducerLocality(s.shuffle)
	} else {
		p.Action = s.result.action
	}
	inReach := d.reachOfStage(s)
	for i, r := range slices.Concat(inReach.computable, inReach.cacheOnly) {
		dataset := task.Dataset{ID: r.ID, Partitions: r.Partitions, Checkpoint: r.Checkpoint, Slices: r.Slices, CacheOnly: i >= len(inReach.computable)}
		if cached := d.persisted[r.ID]; cached != nil {
			cached.describe(&dataset)
		}
		p.Datasets = append(p.Datasets, dataset)
	}
	for _, parent := range s.parents {
		p.Inputs = append(p.Inputs, d.tracker.locate(parent.shuffle))
	}
	return p
}

func (d *DAGScheduler) endAttempt(ctx actors.Context, s *stage, err error) {
	s.state, s.pending, s.doneEarlier = idle, nil, nil
	ctx.Publish(StageCompleted{Stage: s.id, Attempt: s.attempt, Error: errorText(err), Err: err})
	if len(d.evacuations) > 0 { // a holder may have stayed only for this attempt
		d.releaseDrained(ctx)
	}
}

// finishStage handles a complete stage. It ends the jobs whose final stage this is, and
// returns the children that were waiting for it.
func (d *DAGScheduler) finishStage(ctx actors.Context, s *stage) (woken []*stage) {
	s.setbacks = setbacks{}
	for _, j := range sortedValues(s.jobs) {
		if j.final == s {
			d.endJob(ctx, j, nil)
		}
	}
	for _, child := range s.waitingChildren {
		if child.state == waiting {
			child.state = idle
			woken = append(woken, child)
		}
	}
	s.waitingChildren = nil
	slices.SortFunc(woken, func(a, b *stage) int { return int(b.id - a.id) }) // the caller's stack pops the lowest id first
	return woken
}
