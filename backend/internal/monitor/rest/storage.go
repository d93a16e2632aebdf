package rest

import (
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/vonk/vonk/backend/internal/monitor/status"
	"github.com/vonk/vonk/executor/task"
)

type rddInfo struct {
	ID                  task.RDDID         `json:"id"`
	Name                string             `json:"name"`
	NumPartitions       int                `json:"numPartitions"`
	NumCachedPartitions int                `json:"numCachedPartitions"`
	StorageLevel        string             `json:"storageLevel"`
	MemoryUsed          int64              `json:"memoryUsed"`
	DiskUsed            int64              `json:"diskUsed"`
	DataDistribution    []dataDistribution `json:"dataDistribution"`
	Partitions          []partitionInfo    `json:"partitions"`
}

type partitionInfo struct {
	BlockName    string   `json:"blockName"`
	StorageLevel string   `json:"storageLevel"`
	MemoryUsed   int64    `json:"memoryUsed"`
	DiskUsed     int64    `json:"diskUsed"`
	Executors    []string `json:"executors"`
}

type dataDistribution struct {
	Address    string `json:"address"`
	MemoryUsed int64  `json:"memoryUsed"`
	DiskUsed   int64  `json:"diskUsed"`
}

var storageLevels = map[task.Storage]string{
	{Memory: true}:             "Memory Deserialized 1x Replicated",
	{Memory: true, Disk: true}: "Disk Memory Deserialized 1x Replicated",
	{Disk: true}:               "Disk Serialized 1x Replicated",
}

func newRDDInfo(store *status.Store, d status.Dataset) rddInfo {
	copies := store.Copies(d.ID)
	partitions := mapSlice(slices.Sorted(maps.Keys(copies)), func(partition int) partitionInfo {
		p := partitionInfo{BlockName: fmt.Sprintf("rdd_%d_%d", d.ID, partition)}
		for _, h := range copies[partition] {
			p.MemoryUsed, p.DiskUsed, p.Executors = p.MemoryUsed+h.Memory, p.DiskUsed+h.Disk, append(p.Executors, idString(h.Executor))
		}
		p.StorageLevel = storageLevels[task.Storage{Memory: d.Storage.Memory && (p.MemoryUsed > 0 || p.DiskUsed == 0), Disk: p.DiskUsed > 0 || !d.Storage.Memory}]
		return p
	})
	return rddInfo{
		ID: d.ID, Name: d.Name, NumPartitions: d.Partitions, NumCachedPartitions: d.Cached.Partitions, StorageLevel: storageLevels[d.Storage],
		MemoryUsed: d.Cached.Memory, DiskUsed: d.Cached.Disk, Partitions: partitions,
		DataDistribution: mapSlice(d.Holders, func(h status.Holder) dataDistribution { return dataDistribution{h.Host, h.Memory, h.Disk} }),
	}
}

func listRDDs(_ *request, store *status.Store) []rddInfo {
	cached := slices.DeleteFunc(store.Datasets(), func(d status.Dataset) bool { return d.Cached.Partitions == 0 })
	return mapSlice(cached, func(d status.Dataset) rddInfo { return newRDDInfo(store, d) })
}

func oneRDD(q *request, store *status.Store) rddInfo {
	id := task.RDDID(q.id("rdd"))
	for _, d := range store.Datasets() {
		if d.ID == id {
			return newRDDInfo(store, d)
		}
	}
	q.refuse(http.StatusNotFound, "no rdd found w/ id %d", id)
	return rddInfo{}
}
