package pages

import (
	"strings"
	"testing"

	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

func TestADecisionShowsWhereItsStepIsComputed(t *testing.T) {
	const text = `4 tasks share 2 MiB of skewed data; the heaviest key is "<b>"`
	store, run := start()
	run.Job(task.Metrics{})
	run.Publish(
		dagscheduler.PlanAdapted{RDD: 5, Name: "Join at main.go:9", Kind: "shared", Text: text},
		dagscheduler.JobStart{Job: 1, Stages: []task.StageID{1}, Graph: []dagscheduler.StageInfo{{Stage: 1, Partitions: 4, Steps: []dagscheduler.Step{{RDD: 5}}}}},
		dagscheduler.StageSubmitted{Stage: 1, Tasks: 4},
	)
	for _, address := range []string{"/", "/job?id=1", "/stage?id=1"} {
		shows(t, store, address, "Join at main.go:9 shared "+text)
	}
	if strings.Contains(get(store, "/job?id=0").Body.String(), "Adapted") {
		t.Error("a job without the step shows the decision")
	}
}
