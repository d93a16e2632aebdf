package rest

import (
	"net/http"
	"slices"

	"github.com/vonk/vonk/backend/internal/monitor/status"
	"github.com/vonk/vonk/executor/task"
)

type jobData struct {
	JobID               task.JobID     `json:"jobId"`
	Name                string         `json:"name"`
	SubmissionTime      string         `json:"submissionTime,omitempty"`
	CompletionTime      string         `json:"completionTime,omitempty"`
	StageIDs            []task.StageID `json:"stageIds"`
	JobGroup            string         `json:"jobGroup,omitempty"`
	JobTags             [0]string      `json:"jobTags"`
	Status              string         `json:"status"`
	NumTasks            int            `json:"numTasks"`
	NumActiveTasks      int            `json:"numActiveTasks"`
	NumCompletedTasks   int            `json:"numCompletedTasks"`
	NumSkippedTasks     int            `json:"numSkippedTasks"`
	NumFailedTasks      int            `json:"numFailedTasks"`
	NumKilledTasks      int            `json:"numKilledTasks"`
	NumCompletedIndices int            `json:"numCompletedIndices"`
	NumActiveStages     int            `json:"numActiveStages"`
	NumCompletedStages  int            `json:"numCompletedStages"`
	NumSkippedStages    int            `json:"numSkippedStages"`
	NumFailedStages     int            `json:"numFailedStages"`
}

var jobStatuses = map[status.State]string{status.Running: "RUNNING", status.Succeeded: "SUCCEEDED", status.Failed: "FAILED"}

// newJobData counts the stages and tasks that never ran because the job failed as skipped, as Spark does.
func newJobData(j status.Job) jobData {
	return jobData{
		JobID: j.ID, Name: j.Name, SubmissionTime: formatDate(j.Start), CompletionTime: formatDate(j.End), JobGroup: j.Group, Status: jobStatuses[j.State],
		StageIDs: append([]task.StageID{}, j.Stages...),
		NumTasks: j.Partitions + j.SkippedPartitions, NumSkippedTasks: j.SkippedPartitions + j.NotRunPartitions, NumCompletedIndices: j.Done,
		NumActiveTasks: j.Tasks.Running, NumCompletedTasks: j.Tasks.Succeeded, NumFailedTasks: j.Tasks.Failed, NumKilledTasks: j.Tasks.Killed,
		NumActiveStages: j.StageCounts.Running, NumCompletedStages: j.StageCounts.Succeeded, NumSkippedStages: j.SkippedStages + j.NotRunStages, NumFailedStages: j.StageCounts.Failed,
	}
}

func listJobs(q *request, store *status.Store) []jobData {
	wanted := q.filter("status", "RUNNING", "SUCCEEDED", "FAILED", "UNKNOWN")
	return slices.DeleteFunc(mapSlice(store.Jobs(), newJobData), func(j jobData) bool { return !wanted(j.Status) })
}

func oneJob(q *request, store *status.Store) jobData {
	id := q.id("job")
	job, known := store.Job(task.JobID(id))
	if !known {
		q.refuse(http.StatusNotFound, "unknown job: %d", id)
	}
	return newJobData(job)
}
