package results

import (
	"context"
	"errors"

	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/planner"
	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/replay"
)

// Job is an rdd.Job without its result type: it collects the records that its last step makes.
type Job struct {
	Op string
	On replay.Handle
	// Partitions, if set, picks the partitions once the dataset is planned. A nil result means all.
	Partitions func() []int
	// HasEffects says that the job runs for its side effects.
	HasEffects bool
}

// Run gives the collected records to finish, which may call the user's functions.
func (j Job) Run(ctx context.Context, finish func(*records.Slice) error) error {
	if j.On.IsZero() {
		return errors.New("the Job is a zero value")
	}
	return planner.Run(ctx, j.Op, j.On, func(a *planner.Action, d *lineage.Dataset) error {
		return a.CallUser(func() error {
			collected, _, err := collectRemembered(a, d, nil, func() (partitions []int) {
				a.HasEffects = j.HasEffects // only now, since the jobs that planning runs have none
				if j.Partitions != nil {
					partitions = j.Partitions()
				}
				return partitions
			})
			if err != nil {
				return err
			}
			return finish(collected)
		})
	})
}
