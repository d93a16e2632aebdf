package explore

import (
	"fmt"
	"maps"
	"slices"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/executor/task"
)

// openings are the plans of the first seeds. They catch the commonest mistake in a job, which is a
// function that counts on running once, and to its end.
var openings = map[uint64]func(work) fault.Plan{1: cutEveryTaskOff, 2: runEveryTaskTwice, 3: killInsideTasks}

// maxOwnRules is the most tasks that each get a rule of their own.
const maxOwnRules = 64

// cutEveryTaskOff fails the first attempt of each task halfway. In a large job, the tasks of a stage
// share the halfway point of their median task.
func cutEveryTaskOff(w work) (plan fault.Plan) {
	byStage := map[task.StageID][]int64{}
	for _, t := range w.tasks {
		if len(w.tasks) <= maxOwnRules {
			plan = append(plan, t.rule(fault.FailTask, t.halfway))
		} else {
			byStage[t.stage] = append(byStage[t.stage], t.halfway)
		}
	}
	for _, stage := range slices.Sorted(maps.Keys(byStage)) {
		halfway := slices.Sorted(slices.Values(byStage[stage]))
		where := map[string]string{"stage": fmt.Sprint(stage), "attempt": "0"}
		plan = append(plan, fault.Rule{On: "TaskStart", Where: where, Do: fault.FailTask, After: halfway[len(halfway)/2]})
	}
	return plan
}

func runEveryTaskTwice(work) fault.Plan {
	return fault.Plan{{On: "TaskStart", Where: map[string]string{"attempt": "0"}, Do: fault.FailTask, After: fault.AfterLast}}
}

// killInsideTasks kills the executors of the middle task and of the last, so that earlier stages run again too.
func killInsideTasks(w work) (plan fault.Plan) {
	if len(w.tasks) == 0 {
		return nil
	}
	for _, t := range slices.Compact([]*taskWork{w.tasks[len(w.tasks)/2], w.tasks[len(w.tasks)-1]}) {
		plan = append(plan, t.rule(fault.Kill, t.halfway))
	}
	return plan
}

// rule returns a rule that hits the task's first launch.
func (t *taskWork) rule(do fault.Kind, after int64) fault.Rule {
	where := map[string]string{"stage": fmt.Sprint(t.stage), "partition": fmt.Sprint(t.partition)}
	return fault.Rule{On: "TaskStart", Where: where, Nth: 1, Do: do, Target: "sender", After: after}
}
