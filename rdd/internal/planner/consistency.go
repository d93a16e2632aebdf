package planner

import (
	"fmt"

	"github.com/vonk/vonk/rdd/internal/lineage"
)

// Rollbacks implements lineage.Planner.
func (a *Action) Rollbacks() lineage.Rollbacks { return a.rollbacks }

// checkConsistent fails the latest job, which has read d, if the job has mixed records that do not fit
// together and that no rollback can replace.
func (a *Action) checkConsistent(d *lineage.Dataset) error {
	if name, found := lineage.OutdatedSnapshot(d, a.rollbacks); found {
		return fmt.Errorf("%s: the input of %s was computed again and came out differently, and this action needs both the old and the new records: "+
			"make the functions before it deterministic, or Checkpoint it and let all its readers go on from that checkpoint", a.name, name)
	}
	differing := a.graph.Driver.Accumulators.Orders.Differing()
	if len(differing) == 0 {
		return nil
	}
	for _, step := range d.WithAncestors() {
		if partition, found := differing[step.ID]; found {
			return fmt.Errorf("%s: the splits of %s have read partition %d of their input in different orders, so they would share some records and miss others: "+
				"make the functions before it deterministic, or Checkpoint the input", a.name, step.Name(), partition)
		}
	}
	return nil
}
