package rest

import (
	"slices"

	"github.com/vonk/vonk/backend/internal/monitor/status"
)

type executorSummary struct {
	ID                string                  `json:"id"`
	HostPort          string                  `json:"hostPort"`
	IsActive          bool                    `json:"isActive"`
	RDDBlocks         int                     `json:"rddBlocks"`
	MemoryUsed        int64                   `json:"memoryUsed"`
	DiskUsed          int64                   `json:"diskUsed"`
	TotalCores        int                     `json:"totalCores"`
	MaxTasks          int                     `json:"maxTasks"`
	ActiveTasks       int                     `json:"activeTasks"`
	FailedTasks       int                     `json:"failedTasks"`
	CompletedTasks    int                     `json:"completedTasks"`
	TotalTasks        int                     `json:"totalTasks"`
	TotalDuration     int64                   `json:"totalDuration"`
	TotalInputBytes   int64                   `json:"totalInputBytes"`
	TotalShuffleRead  int64                   `json:"totalShuffleRead"`
	TotalShuffleWrite int64                   `json:"totalShuffleWrite"`
	MaxMemory         int64                   `json:"maxMemory"`
	AddTime           string                  `json:"addTime"`
	RemoveTime        string                  `json:"removeTime,omitempty"`
	RemoveReason      string                  `json:"removeReason,omitempty"`
	Resources         map[string]resourceInfo `json:"resources"`
	IsExcluded        bool                    `json:"isExcluded"`
}

type resourceInfo struct {
	Name      string   `json:"name"`
	Addresses []string `json:"addresses"`
}

func listExecutors(_ *request, store *status.Store) []executorSummary {
	memory := store.Application().ExecutorMemory
	return mapSlice(store.Executors(), func(e status.Executor) executorSummary {
		resources := map[string]resourceInfo{}
		for name, addresses := range e.Resources {
			resources[name] = resourceInfo{name, addresses}
		}
		return executorSummary{
			ID: idString(e.ID), HostPort: e.Host, IsActive: e.Live(), TotalCores: e.Cores, MaxTasks: e.Slots, Resources: resources, IsExcluded: e.Excluded,
			RDDBlocks: e.Cached.Partitions, MemoryUsed: e.Cached.Memory, DiskUsed: e.Cached.Disk, MaxMemory: memory,
			ActiveTasks: e.Tasks.Running, FailedTasks: e.Tasks.Failed, CompletedTasks: e.Tasks.Succeeded, TotalTasks: e.Tasks.Total(),
			TotalDuration: e.Metrics.RunTime.Milliseconds(), TotalInputBytes: e.Metrics.InputBytes,
			TotalShuffleRead: e.Metrics.ShuffleReadBytes, TotalShuffleWrite: e.Metrics.ShuffleWriteBytes,
			AddTime: formatDate(e.Start), RemoveTime: formatDate(e.End), RemoveReason: e.Removed,
		}
	})
}

func listActiveExecutors(q *request, store *status.Store) []executorSummary {
	return slices.DeleteFunc(listExecutors(q, store), func(e executorSummary) bool { return !e.IsActive })
}
