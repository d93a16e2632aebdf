package explore

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/dagscheduler"
)

// What a run can exercise. These are the keys of Summary.Exercised.
const (
	repeatedTask  = "repeated a task"
	repeatedStage = "repeated a stage"
	cutTaskOff    = "struck inside a task"
	lostExecutor  = "lost an executor"
	lostMapOutput = "lost map output"
	lostCache     = "lost cached data"
	hitStorage    = "hit storage"
	speculated    = "speculated"
	rolledBack    = "rolled back"

	// These are for Restarts.
	killedDriver   = "killed the driver"
	cutDriverOff   = "cut the driver off"
	crashedInStore = "ended the driver while it stored or published"
	reusedStep     = "reused a step"
	keptParts      = "kept parts of a Save"
)

var (
	exercises        = []string{repeatedTask, repeatedStage, cutTaskOff, lostExecutor, lostMapOutput, lostCache, hitStorage, speculated, rolledBack}
	restartExercises = []string{killedDriver, cutDriverOff, crashedInStore, reusedStep, keptParts}
)

// exercised says what has happened in one run.
type exercised map[string]bool

func (x exercised) note(what string, happened bool) {
	if happened {
		x[what] = true
	}
}

func (x exercised) record(event any) {
	switch e := event.(type) {
	case backend.TaskStart:
		x.note(repeatedTask, e.Attempt > 0)
		x.note(speculated, e.Speculative)
	case dagscheduler.StageSubmitted:
		x.note(repeatedStage, e.Attempt > 0)
	case backend.ExecutorRemoved:
		x.note(lostExecutor, !e.Released)
	case dagscheduler.OutputsLost:
		x.note(lostMapOutput, e.MapOutputs > 0)
		x.note(lostCache, e.CachedPartitions > 0)
	case dagscheduler.TaskEnd:
		x.note(lostCache, len(e.Uncached) > 0)
	case dagscheduler.ShuffleChanged:
		x.note(rolledBack, true)
	case fault.FaultInjected:
		x.note(hitStorage, e.Fault.OnStorage())
	}
}

// compare adds what only the plan and the run without faults can tell. A later job repeats a lost
// stage under a new number.
func (x exercised) compare(plan fault.Plan, landed []injected, run, faultFree profile) {
	x.note(repeatedTask, run.counts["TaskStart"] > faultFree.counts["TaskStart"])
	x.note(repeatedStage, run.counts["StageSubmitted"] > faultFree.counts["StageSubmitted"])
	for _, f := range landed {
		x.note(cutTaskOff, f.Rule < len(plan) && plan[f.Rule].After != 0)
	}
}

// shares returns a line for each thing that a run can exercise, with the share of runs that did.
func (s Summary) shares() string {
	var lines strings.Builder
	exercises := exercises
	if s.Exercised[killedDriver]+s.Exercised[cutDriverOff] > 0 {
		exercises = slices.Concat(exercises, restartExercises)
	}
	for i := 0; i < len(exercises) && s.Exercised != nil && s.Seeds > 0; i++ {
		runs := s.Exercised[exercises[i]]
		fmt.Fprintf(&lines, "%s\t%.0f%% (%d)\n", exercises[i], 100*float64(runs)/float64(s.Seeds), runs)
	}
	return lines.String()
}
