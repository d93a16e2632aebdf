package rest

import (
	"net/http"
	"slices"
	"time"

	"github.com/vonk/vonk/backend/internal/monitor/status"
	"github.com/vonk/vonk/executor/task"
)

type distributions struct {
	Quantiles []float64 `json:"quantiles"`
	Duration  []float64 `json:"duration"`
	metrics[[]float64]
	ShuffleReadMetrics struct {
		ReadBytes     []float64 `json:"readBytes"`
		ReadRecords   []float64 `json:"readRecords"`
		FetchWaitTime []float64 `json:"fetchWaitTime"`
	} `json:"shuffleReadMetrics"`
	ShuffleWriteMetrics struct {
		WriteBytes   []float64 `json:"writeBytes"`
		WriteRecords []float64 `json:"writeRecords"`
	} `json:"shuffleWriteMetrics"`
}

// taskDistributions returns the quantiles of a stage attempt's metrics, or nil if no task has succeeded.
func taskDistributions(store *status.Store, set task.StageAttempt, quantiles []float64) *distributions {
	quantiles = slices.Sorted(slices.Values(quantiles))
	of := map[string][]float64{}
	for _, d := range store.Quantiles(set, quantiles...) {
		of[d.Key] = mapSlice(d.Values, func(value int64) float64 {
			if d.Unit == status.Nanoseconds {
				return float64(time.Duration(value).Milliseconds())
			}
			return float64(value)
		})
	}
	tasks, n := store.Tasks(set, status.Query{State: status.Succeeded, SortBy: "duration"})
	if len(of) == 0 || n == 0 {
		return nil
	}
	d := &distributions{Quantiles: quantiles, Duration: mapSlice(quantiles, func(q float64) float64 {
		return float64(tasks[min(int(q*float64(n)), n-1)].Duration.Milliseconds())
	})}
	d.ExecutorRunTime, d.DiskBytesSpilled, d.PeakExecutionMemory = of["runTime"], of["spillBytes"], of["peakMemory"]
	d.InputMetrics.BytesRead, d.InputMetrics.RecordsRead = of["inputBytes"], of["inputRecords"]
	d.OutputMetrics = written[[]float64]{of["outputBytes"], of["outputRecords"]}
	read, write := &d.ShuffleReadMetrics, &d.ShuffleWriteMetrics
	read.ReadBytes, read.ReadRecords, read.FetchWaitTime = of["shuffleReadBytes"], of["shuffleReadRecords"], of["fetchWait"]
	write.WriteBytes, write.WriteRecords = of["shuffleWriteBytes"], of["shuffleWriteRecords"]
	return d
}

func summarizeTasks(q *request, store *status.Store) *distributions {
	set := q.attempt(store).set()
	d := taskDistributions(store, set, q.quantiles(0.05, 0.25, 0.5, 0.75, 0.95))
	if d == nil {
		q.refuse(http.StatusNotFound, "No tasks reported metrics for %d / %d yet.", set.Stage, set.Attempt)
	}
	return d
}

type executorStageSummary struct {
	TaskTime            int64 `json:"taskTime"`
	FailedTasks         int   `json:"failedTasks"`
	SucceededTasks      int   `json:"succeededTasks"`
	KilledTasks         int   `json:"killedTasks"`
	InputBytes          int64 `json:"inputBytes"`
	InputRecords        int64 `json:"inputRecords"`
	OutputBytes         int64 `json:"outputBytes"`
	OutputRecords       int64 `json:"outputRecords"`
	ShuffleRead         int64 `json:"shuffleRead"`
	ShuffleReadRecords  int64 `json:"shuffleReadRecords"`
	ShuffleWrite        int64 `json:"shuffleWrite"`
	ShuffleWriteRecords int64 `json:"shuffleWriteRecords"`
	DiskBytesSpilled    int64 `json:"diskBytesSpilled"`

	// busy is TaskTime before rounding, since most tasks take less than a millisecond.
	busy time.Duration
}

func (s executorStageSummary) with(t status.Task) executorStageSummary {
	switch t.State {
	case status.Succeeded:
		s.SucceededTasks++
	case status.Failed:
		s.FailedTasks++
	case status.Killed:
		s.KilledTasks++
	default:
		return s
	}
	m := t.Metrics
	s.busy += t.Duration
	s.TaskTime = s.busy.Milliseconds()
	s.InputBytes += m.InputBytes
	s.InputRecords += m.InputRecords
	s.OutputBytes += m.OutputBytes
	s.OutputRecords += m.OutputRecords
	s.ShuffleRead += m.ShuffleReadBytes
	s.ShuffleReadRecords += m.ShuffleReadRecords
	s.ShuffleWrite += m.ShuffleWriteBytes
	s.ShuffleWriteRecords += m.ShuffleWriteRecords
	s.DiskBytesSpilled += m.SpillBytes
	return s
}
