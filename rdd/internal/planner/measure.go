package planner

import (
	"errors"
	"slices"

	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/rdd/internal/lineage"
)

// planInRounds plans a lineage in which some layouts depend on measured sizes. Each round plans what it
// can, and then runs together the map stages that the remaining datasets wait for.
func (a *Action) planInRounds(root *lineage.Dataset) error {
	ready, waits := findUnplanned(root)
	for len(ready) > 0 {
		var blocked []*lineage.Dataset
		var wanted lineage.Unmeasured
		for ; len(ready) > 0; ready = ready[1:] {
			var unmeasured lineage.Unmeasured
			if err := a.planStep(ready[0]); errors.As(err, &unmeasured) {
				blocked, wanted = append(blocked, ready[0]), append(wanted, unmeasured...)
				continue
			} else if err != nil {
				return err
			}
			for _, dependent := range waits[ready[0]].dependents {
				if waits[dependent].prerequisites--; waits[dependent].prerequisites == 0 {
					ready = append(ready, dependent)
				}
			}
		}
		if err := a.measure(wanted); err != nil {
			return err
		}
		ready = blocked
	}
	return nil
}

// wait counts a dataset's unplanned prerequisites, and lists the datasets that wait for the dataset in turn.
type wait struct {
	prerequisites int
	dependents    []*lineage.Dataset
}

// findUnplanned returns the waits of root and its unplanned ancestors. Ready has those that wait for nothing,
// the oldest first.
func findUnplanned(root *lineage.Dataset) (ready []*lineage.Dataset, waits map[*lineage.Dataset]*wait) {
	waits = map[*lineage.Dataset]*wait{root: {}}
	for queue := []*lineage.Dataset{root}; len(queue) > 0; queue = queue[1:] {
		d := queue[0]
		for _, prerequisite := range d.Prerequisites() {
			if prerequisite.Plan() != nil {
				continue
			}
			if waits[prerequisite] == nil {
				waits[prerequisite], queue = &wait{}, append(queue, prerequisite)
			}
			waits[d].prerequisites++
			waits[prerequisite].dependents = append(waits[prerequisite].dependents, d)
		}
		if waits[d].prerequisites == 0 {
			ready = append(ready, d)
		}
	}
	slices.SortStableFunc(ready, func(x, y *lineage.Dataset) int { return int(x.ID - y.ID) })
	return ready, waits
}

// measure runs the map stages of some shuffles, which may be listed more than once.
func (a *Action) measure(shuffles []lineage.Shuffle) error {
	slices.SortFunc(shuffles, func(x, y lineage.Shuffle) int { return int(x.Dataset.ID - y.Dataset.ID) })
	shuffles = slices.Compact(shuffles)
	jobs := make([]dagscheduler.MapStageSubmitted, len(shuffles))
	for i, s := range shuffles {
		if err := checkUsable(s.Dataset); err != nil {
			return err
		}
		register(s.Dataset, true)
		properties := a.properties(s.Dataset)
		properties.Purpose = "Prepares " + s.Dataset.Name() + ": writes its shuffle, to adapt to the size"
		jobs[i] = dagscheduler.MapStageSubmitted{Properties: properties, Shuffle: shuffleDependency(s)}
	}
	summaries, err := dagscheduler.SummarizeMapStages(a.ctx, a.graph.Driver.Schedulers.Env.System(), jobs)
	for i := 0; err == nil && i < len(shuffles); i++ {
		shuffles[i].Dataset.SetSummaries(summaries[i])
	}
	return err
}
