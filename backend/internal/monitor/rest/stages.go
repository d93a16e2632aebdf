package rest

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/vonk/vonk/backend/internal/monitor/status"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

type stageData struct {
	Status               string       `json:"status"`
	StageID              task.StageID `json:"stageId"`
	AttemptID            int          `json:"attemptId"`
	NumTasks             int          `json:"numTasks"`
	NumActiveTasks       int          `json:"numActiveTasks"`
	NumCompleteTasks     int          `json:"numCompleteTasks"`
	NumFailedTasks       int          `json:"numFailedTasks"`
	NumKilledTasks       int          `json:"numKilledTasks"`
	NumCompletedIndices  int          `json:"numCompletedIndices"`
	SubmissionTime       string       `json:"submissionTime,omitempty"`
	CompletionTime       string       `json:"completionTime,omitempty"`
	FailureReason        string       `json:"failureReason,omitempty"`
	ExecutorRunTime      int64        `json:"executorRunTime"`
	DiskBytesSpilled     int64        `json:"diskBytesSpilled"`
	PeakExecutionMemory  int64        `json:"peakExecutionMemory"`
	InputBytes           int64        `json:"inputBytes"`
	InputRecords         int64        `json:"inputRecords"`
	OutputBytes          int64        `json:"outputBytes"`
	OutputRecords        int64        `json:"outputRecords"`
	ShuffleFetchWaitTime int64        `json:"shuffleFetchWaitTime"`
	ShuffleReadBytes     int64        `json:"shuffleReadBytes"`
	ShuffleReadRecords   int64        `json:"shuffleReadRecords"`
	ShuffleWriteBytes    int64        `json:"shuffleWriteBytes"`
	ShuffleWriteRecords  int64        `json:"shuffleWriteRecords"`
	Name                 string       `json:"name"`
	Details              string       `json:"details"`
	SchedulingPool       string       `json:"schedulingPool"`
	RDDIDs               []task.RDDID `json:"rddIds"`

	ExecutorSummary          map[task.ExecutorID]executorStageSummary `json:"executorSummary,omitzero"`
	TaskMetricsDistributions *distributions                           `json:"taskMetricsDistributions,omitempty"`
}

var stageStatuses = map[status.State]string{
	status.Running: "ACTIVE", status.Succeeded: "COMPLETE", status.Failed: "FAILED", status.Pending: "PENDING", status.Skipped: "SKIPPED", status.NotRun: "SKIPPED",
}

// attemptsOf gives a stage that has not run an attempt 0, as Spark does.
func attemptsOf(s status.Stage) []stageData {
	if len(s.Attempts) == 0 {
		s.Attempts = []status.Attempt{s.Unattempted()}
	}
	rdds := mapSlice(s.Steps, func(step dagscheduler.Step) task.RDDID { return step.RDD })
	steps := strings.Join(mapSlice(s.Steps, func(step dagscheduler.Step) string { return step.Name }), "\n")
	return mapSlice(s.Attempts, func(a status.Attempt) stageData {
		m := a.Metrics
		return stageData{
			Status: stageStatuses[a.State], StageID: s.ID, AttemptID: a.ID.Attempt, NumTasks: a.Partitions, NumCompletedIndices: a.Done,
			NumActiveTasks: a.Tasks.Running, NumCompleteTasks: a.Tasks.Succeeded, NumFailedTasks: a.Tasks.Failed, NumKilledTasks: a.Tasks.Killed,
			SubmissionTime: formatDate(a.Start), CompletionTime: formatDate(a.End), FailureReason: a.Error,
			ExecutorRunTime: m.RunTime.Milliseconds(), DiskBytesSpilled: m.SpillBytes, PeakExecutionMemory: m.PeakMemory,
			InputBytes: m.InputBytes, InputRecords: m.InputRecords, OutputBytes: m.OutputBytes, OutputRecords: m.OutputRecords,
			ShuffleFetchWaitTime: m.FetchWait.Milliseconds(), ShuffleReadBytes: m.ShuffleReadBytes, ShuffleReadRecords: m.ShuffleReadRecords,
			ShuffleWriteBytes: m.ShuffleWriteBytes, ShuffleWriteRecords: m.ShuffleWriteRecords,
			Name: s.Name, Details: steps, SchedulingPool: cmp.Or(s.Pool, "default"), RDDIDs: rdds,
		}
	})
}

func (d stageData) set() task.StageAttempt {
	return task.StageAttempt{Stage: d.StageID, Attempt: d.AttemptID}
}

// stageEncoder returns a function that encodes a stage attempt, with the tasks and summaries that the
// request asks for.
func (q *request) stageEncoder(store *status.Store, detailsByDefault bool) func(stageData) stream {
	details, wanted := q.flag("details", detailsByDefault), q.filter("taskStatus", taskChoices...)
	summaries, quantiles := q.flag("withSummaries", false), q.quantiles(0, 0.25, 0.5, 0.75, 1)
	return func(d stageData) stream {
		if summaries {
			d.TaskMetricsDistributions = taskDistributions(store, d.set(), quantiles)
		}
		if !details {
			return encode(d)
		}
		tasks, _ := store.Tasks(d.set(), status.Query{})
		d.ExecutorSummary = map[task.ExecutorID]executorStageSummary{}
		for _, t := range tasks {
			d.ExecutorSummary[t.Executor] = d.ExecutorSummary[t.Executor].with(t)
		}
		tasks = slices.DeleteFunc(tasks, func(t status.Task) bool { return !wanted(taskStatuses[t.State]) })
		return withMember(d, member("tasks", object(tasks, func(t status.Task) stream { return member(idString(t.ID), taskStream(t)) })))
	}
}

func listStages(q *request, store *status.Store) stream {
	wanted := q.filter("status", "ACTIVE", "COMPLETE", "FAILED", "PENDING", "SKIPPED")
	var all []stageData
	for _, s := range store.Stages() {
		for _, d := range slices.Backward(attemptsOf(s)) {
			if wanted(d.Status) {
				all = append(all, d)
			}
		}
	}
	return array(all, q.stageEncoder(store, false))
}

func (q *request) attempts(store *status.Store) []stageData {
	id := q.id("stage")
	s, known := store.Stage(task.StageID(id))
	if !known {
		q.refuse(http.StatusNotFound, "unknown stage: %d", id)
	}
	return attemptsOf(s)
}

func (q *request) attempt(store *status.Store) stageData {
	all, id := q.attempts(store), q.id("attempt")
	if i := slices.IndexFunc(all, func(d stageData) bool { return d.AttemptID == id }); i >= 0 {
		return all[i]
	}
	found := mapSlice(all, func(d stageData) string { return idString(d.AttemptID) })
	q.refuse(http.StatusNotFound, "unknown attempt for stage %d.  Found attempts: [%s]", all[0].StageID, strings.Join(found, ","))
	return stageData{}
}

func listAttempts(q *request, store *status.Store) stream {
	return array(q.attempts(store), q.stageEncoder(store, true))
}

func oneAttempt(q *request, store *status.Store) stream {
	return q.stageEncoder(store, true)(q.attempt(store))
}
