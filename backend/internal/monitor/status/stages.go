package status

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

// Stage is a stage and its attempts. Its state is the state of the latest attempt.
type Stage struct {
	ID         task.StageID
	Name, Pool string
	State      State
	Jobs       []task.JobID
	Parents    []task.StageID
	// Done is how many of the Partitions no longer need a task.
	Partitions, Done int
	Steps            []dagscheduler.Step
	MoreSteps        bool
	Attempts         []Attempt
}

// Unattempted returns a placeholder for the first attempt of a stage that has not run.
func (s Stage) Unattempted() Attempt {
	return Attempt{ID: task.StageAttempt{Stage: s.ID}, State: s.State, Partitions: s.Partitions}
}

// Attempt is one submission of a stage.
type Attempt struct {
	ID    task.StageAttempt
	State State
	Span
	Error string
	// Partitions is how many partitions were missing when the attempt started, and Done how many of them
	// it has computed.
	Partitions, Done int
	Tasks            Counts
	Metrics          task.Metrics
	Work             Work
	Warnings         []Warning
	// Forgotten counts the tasks that were evicted. They are still included in the totals.
	Forgotten int
}

type stage struct {
	dagscheduler.StageInfo
	pool     string
	state    State
	jobs     []*job
	attempts []*attempt
	shuffle  *task.ShuffleID
	launched partitionSet
}

type attempt struct {
	Attempt
	stage *stage
	// slots is the total of the live executors' slots when the attempt ended.
	slots int
	// again says that all its partitions have been computed before.
	again bool
	done  partitionSet
	// tasks is sorted by id, which is also the order of launch.
	tasks     []taskRecord
	errors    map[task.ID]task.Failure
	successes successStats
}

// partitionSet is a sparse bit set of partitions.
type partitionSet map[int]uint64

// add reports whether the partition is new.
func (p *partitionSet) add(partition int) bool {
	if *p == nil {
		*p = partitionSet{}
	}
	word, bit := (*p)[partition>>6], uint64(1)<<(partition&63)
	(*p)[partition>>6] = word | bit
	return word&bit == 0
}

// Stages returns the retained stages, the newest first.
func (s *Store) Stages() []Stage {
	defer s.beginRead()()
	stages := make([]Stage, 0, len(s.stages))
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(s.stages))) {
		stages = append(stages, s.viewStage(s.stages[id]))
	}
	return stages
}

// Stage returns false if the stage is unknown or no longer retained.
func (s *Store) Stage(id task.StageID) (Stage, bool) {
	defer s.beginRead()()
	if st := s.stages[id]; st != nil {
		return s.viewStage(st), true
	}
	return Stage{}, false
}

func (s *Store) viewStage(st *stage) Stage {
	v := Stage{
		ID: st.Stage, Name: st.Name, Pool: st.pool, State: st.state, Parents: st.Parents,
		Partitions: st.Partitions, Done: st.done(), Steps: st.Steps, MoreSteps: st.MoreSteps,
	}
	for _, j := range st.jobs {
		v.Jobs = append(v.Jobs, j.ID)
	}
	for _, a := range st.attempts {
		view := a.Attempt
		view.Span, view.Work, view.Warnings = a.at(s.now), s.workOf(a), s.warnings(a)
		v.Attempts = append(v.Attempts, view)
	}
	return v
}

func (st *stage) done() int {
	switch {
	case st.state == Succeeded:
		return st.Partitions
	case len(st.attempts) == 0:
		return 0
	}
	latest := st.attempts[len(st.attempts)-1]
	return st.Partitions - latest.Partitions + latest.Done
}

func (s *Store) attempt(id task.StageID, number int) *attempt {
	if st := s.stages[id]; st != nil {
		for _, a := range slices.Backward(st.attempts) {
			if a.ID.Attempt == number {
				return a
			}
		}
	}
	return nil
}

// attempts returns all retained stage attempts, the earliest first.
func (s *Store) attempts() (all []*attempt) {
	for _, st := range s.stages {
		all = append(all, st.attempts...)
	}
	slices.SortFunc(all, func(a, b *attempt) int {
		return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.ID.Stage, b.ID.Stage), cmp.Compare(a.ID.Attempt, b.ID.Attempt))
	})
	return all
}

func (s *Store) onStageSubmitted(at time.Time, e dagscheduler.StageSubmitted) {
	st := s.stages[e.Stage]
	if st == nil || s.attempt(e.Stage, e.Attempt) != nil {
		return
	}
	st.Name, st.Parents, st.Partitions, st.shuffle, st.state = e.Name, e.Parents, max(st.Partitions, e.Tasks), e.Shuffle, Running
	st.attempts = append(st.attempts, &attempt{
		Attempt: Attempt{ID: task.StageAttempt{Stage: e.Stage, Attempt: e.Attempt}, State: Running, Span: Span{Start: at}, Partitions: e.Tasks},
		stage:   st, again: st.Skipped || e.Shuffle != nil && s.writers[*e.Shuffle] != nil,
	})
	s.app.Stages.Running++
	// An ancestor that is still pending when this stage starts is skipped: a cached dataset made it
	// unnecessary.
	for queue := slices.Clone(st.Parents); len(queue) > 0; queue = queue[1:] {
		if parent := s.stages[queue[0]]; parent != nil && parent.state == Pending {
			parent.state, queue = Skipped, append(queue, parent.Parents...)
		}
	}
}

func (s *Store) onStageCompleted(at time.Time, e dagscheduler.StageCompleted) {
	a := s.attempt(e.Stage, e.Attempt)
	if a == nil || a.State != Running {
		return
	}
	a.State, a.End, a.Error, a.slots = outcome(e.Error), at, truncateError(e.Error), s.slots
	s.app.Stages.end(a.State)
	if a.stage.state = a.State; a.State == Succeeded && a.stage.shuffle != nil {
		s.writers[*a.stage.shuffle] = a.stage
	}
}
