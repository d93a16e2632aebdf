package explore

import (
	"strconv"
	"time"

	"github.com/vonk/vonk/actors/fault"
)

// A repeating fault comes again each time that recovery has dealt with it. Rules that are drawn one by one
// seldom line up that way, and so never meet the pauses and limits that end such a loop.

var repeatingFaults = []theme{
	{manyTaskFailures, generator.crashLoop, 6},
	{tightStageLimit, generator.poisonedPartition, 3},
	{nil, generator.failingStarts, 6},
	{nil, generator.resetsOnOpening, 7},
}

func manyTaskFailures(_ generator, settings map[string]string) {
	settings["task.maxFailures"], settings["stage.maxConsecutiveAttempts"] = "10", "10"
}

func tightStageLimit(_ generator, settings map[string]string) {
	settings["stage.maxConsecutiveAttempts"] = "2"
}

// crashLoop kills each new executor soon after it has joined.
func (d generator) crashLoop(earlier fault.Plan) fault.Rule {
	if len(earlier) == 0 {
		return fault.Rule{On: "TaskStart", Nth: 1, Do: fault.Kill, Target: "sender"}
	}
	replacement := d.executors + len(earlier) - 1
	return fault.Rule{On: "ExecutorStateChanged", Where: map[string]string{"executor": strconv.Itoa(replacement)}, Nth: 1, Do: fault.Kill, Target: "executor/" + strconv.Itoa(replacement)}
}

// poisonedPartition kills the executor of one partition, in each attempt of its stage.
func (d generator) poisonedPartition(earlier fault.Plan) fault.Rule {
	where := map[string]string{"stageAttempt": strconv.Itoa(len(earlier))}
	if len(earlier) > 0 {
		where["stage"], where["partition"] = earlier[0].Where["stage"], earlier[0].Where["partition"]
	} else {
		t := pick(d, d.tasks...)
		where["stage"], where["partition"] = strconv.Itoa(int(t.stage)), strconv.Itoa(t.partition)
	}
	return fault.Rule{On: "TaskStart", Where: where, Nth: 1, Do: fault.Kill, Target: "sender"}
}

// resetsOnOpening slows the driver's network as the executors start, and resets their links before these are accepted.
func (d generator) resetsOnOpening(earlier fault.Plan) fault.Rule {
	const lag = 200 * time.Millisecond
	if len(earlier) == 0 {
		return fault.Rule{Do: fault.Delay, Target: "driver", By: lag, For: 5 * time.Second}
	}
	return fault.Rule{At: earlier[len(earlier)-1].At + lag + d.within(lag), Do: fault.Disconnect, Target: "driver"}
}

// failingStarts kills executors before they have registered. The longest plans also pause the master.
func (d generator) failingStarts(earlier fault.Plan) fault.Rule {
	if len(earlier) == maxRules-1 {
		return fault.Rule{At: d.within(time.Second), Do: fault.Pause, Target: "master", For: d.duration()}
	}
	return fault.Rule{On: "RegisterExecutor", Nth: 1 + len(earlier), Do: fault.Kill, Target: "sender"}
}
