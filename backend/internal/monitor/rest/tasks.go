package rest

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/vonk/vonk/backend/internal/monitor/status"
	"github.com/vonk/vonk/executor/task"
)

type taskData struct {
	TaskID       task.ID      `json:"taskId"`
	Index        int          `json:"index"`
	Attempt      int          `json:"attempt"`
	PartitionID  int          `json:"partitionId"`
	LaunchTime   string       `json:"launchTime"`
	Duration     int64        `json:"duration"`
	ExecutorID   string       `json:"executorId"`
	Host         string       `json:"host"`
	Status       string       `json:"status"`
	TaskLocality string       `json:"taskLocality"`
	Speculative  bool         `json:"speculative"`
	ErrorMessage string       `json:"errorMessage,omitempty"`
	TaskMetrics  *taskMetrics `json:"taskMetrics,omitempty"`
}

// metrics has the fields that a task and the quantiles of tasks have in common.
type metrics[N any] struct {
	ExecutorRunTime     N `json:"executorRunTime"`
	DiskBytesSpilled    N `json:"diskBytesSpilled"`
	PeakExecutionMemory N `json:"peakExecutionMemory"`
	InputMetrics        struct {
		BytesRead   N `json:"bytesRead"`
		RecordsRead N `json:"recordsRead"`
	} `json:"inputMetrics"`
	OutputMetrics written[N] `json:"outputMetrics"`
}

type written[N any] struct {
	BytesWritten   N `json:"bytesWritten"`
	RecordsWritten N `json:"recordsWritten"`
}

type taskMetrics struct {
	metrics[int64]
	ShuffleReadMetrics struct {
		FetchWaitTime int64 `json:"fetchWaitTime"`
		// Clients add these two up. Vonk counts only the sum, and gives it as remote.
		RemoteBytesRead int64 `json:"remoteBytesRead"`
		LocalBytesRead  int64 `json:"localBytesRead"`
		RecordsRead     int64 `json:"recordsRead"`
	} `json:"shuffleReadMetrics"`
	ShuffleWriteMetrics written[int64] `json:"shuffleWriteMetrics"`
}

var (
	taskChoices  = []string{"RUNNING", "SUCCESS", "FAILED", "KILLED", "UNKNOWN"}
	taskStatuses = map[status.State]string{status.Running: "RUNNING", status.Succeeded: "SUCCESS", status.Failed: "FAILED", status.Killed: "KILLED"}
	localities   = map[string]string{"process": "PROCESS_LOCAL", "node": "NODE_LOCAL", "none": "NO_PREF", "rack": "RACK_LOCAL", "any": "ANY"}
)

func taskStream(t status.Task) stream {
	d := taskData{
		TaskID: t.ID, Index: t.Partition, Attempt: t.Attempt, PartitionID: t.Partition, LaunchTime: formatDate(t.Start), Duration: t.Duration.Milliseconds(),
		ExecutorID: idString(t.Executor), Host: t.Host, Status: taskStatuses[t.State], TaskLocality: localities[t.Locality], Speculative: t.Speculative, ErrorMessage: t.Error,
	}
	if t.State != status.Running {
		d.TaskMetrics = newTaskMetrics(t.Metrics)
	}
	return encode(d)
}

func newTaskMetrics(m task.Metrics) *taskMetrics {
	t := &taskMetrics{ShuffleWriteMetrics: written[int64]{m.ShuffleWriteBytes, m.ShuffleWriteRecords}}
	t.ExecutorRunTime, t.DiskBytesSpilled, t.PeakExecutionMemory = m.RunTime.Milliseconds(), m.SpillBytes, m.PeakMemory
	t.InputMetrics.BytesRead, t.InputMetrics.RecordsRead = m.InputBytes, m.InputRecords
	t.OutputMetrics = written[int64]{m.OutputBytes, m.OutputRecords}
	read := &t.ShuffleReadMetrics
	read.FetchWaitTime, read.RemoteBytesRead, read.RecordsRead = m.FetchWait.Milliseconds(), m.ShuffleReadBytes, m.ShuffleReadRecords
	return t
}

func listTasks(q *request, store *status.Store) stream {
	set, offset, length := q.attempt(store).set(), max(q.number("offset", 0), 0), q.number("length", 20)
	if length < 1 {
		q.refuse(http.StatusBadRequest, "length must be at least 1")
	}
	query := status.Query{Limit: offset + length}
	if by := cmp.Or(q.choices("sortBy", "ID", "RUNTIME", "-RUNTIME", "INCREASING_RUNTIME", "DECREASING_RUNTIME")...); by != "" && by != "ID" {
		query.SortBy, query.Descending = "runTime", by == "-RUNTIME" || by == "DECREASING_RUNTIME"
	}
	wanted := q.filter("status", taskChoices...)
	if q.URL.Query().Has("status") { // the store filters by only one state, so all tasks are fetched and filtered here
		query.Limit = 0
	}
	tasks, _ := store.Tasks(set, query)
	tasks = slices.DeleteFunc(tasks, func(t status.Task) bool { return !wanted(taskStatuses[t.State]) })
	tasks = tasks[min(offset, len(tasks)):]
	return array(tasks[:min(max(length, 0), len(tasks))], taskStream)
}
