package status

import (
	"slices"

	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

const maxDecisions = 1000

func (s *Store) onPlanAdapted(e dagscheduler.PlanAdapted) {
	e.Text = truncateError(e.Text)
	s.decisions = keepLast(append(s.decisions, e), maxDecisions)
}

// Decisions returns the retained decisions of adaptive planning, the oldest first.
func (s *Store) Decisions() []dagscheduler.PlanAdapted {
	defer s.beginRead()()
	return slices.Clone(s.decisions)
}

// DecisionsIn returns the decisions about the steps of some stages.
func (s *Store) DecisionsIn(stages ...Stage) []dagscheduler.PlanAdapted {
	isStep := map[task.RDDID]bool{}
	for _, st := range stages {
		for _, step := range st.Steps {
			isStep[step.RDD] = true
		}
	}
	return slices.DeleteFunc(s.Decisions(), func(d dagscheduler.PlanAdapted) bool { return !isStep[d.RDD] })
}
