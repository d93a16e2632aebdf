package status

import (
	"fmt"
	"maps"
	"slices"

	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

// Dataset is an RDD that is persisted, and that some job has used.
type Dataset struct {
	ID         task.RDDID
	Name       string
	Storage    task.Storage
	Partitions int
	// Cached counts a partition once, and the bytes of all its copies.
	Cached  CacheUsage
	Holders []Holder
}

// Holder is an executor, and how much of a Dataset it has cached.
type Holder struct {
	Executor task.ExecutorID
	Host     string
	CacheUsage
}

// CacheUsage is a number of cached partitions, and their bytes in memory and on disk.
type CacheUsage struct {
	Partitions   int
	Memory, Disk int64
}

// Bytes adds memory and disk.
func (s CacheUsage) Bytes() int64 { return s.Memory + s.Disk }

func (s CacheUsage) plus(other CacheUsage) CacheUsage {
	return CacheUsage{s.Partitions + other.Partitions, s.Memory + other.Memory, s.Disk + other.Disk}
}

func sum(copies map[int]CacheUsage) (total CacheUsage) {
	for _, c := range copies {
		total = total.plus(c)
	}
	return total
}

type dataset struct {
	dagscheduler.Step
	// copies maps an executor to its cached partitions. An executor without any has no entry.
	copies map[task.ExecutorID]map[int]CacheUsage
}

// Datasets returns the persisted datasets, sorted by id.
func (s *Store) Datasets() (datasets []Dataset) {
	defer s.beginRead()()
	for _, id := range slices.Sorted(maps.Keys(s.datasets)) {
		d := s.datasets[id]
		v := Dataset{ID: id, Name: d.Name, Storage: d.Storage, Partitions: d.Partitions}
		var seen partitionSet
		for _, executor := range slices.Sorted(maps.Keys(d.copies)) {
			held := sum(d.copies[executor])
			v.Holders, v.Cached = append(v.Holders, Holder{executor, s.executor(executor).Host, held}), v.Cached.plus(held)
			for partition := range d.copies[executor] {
				if !seen.add(partition) {
					v.Cached.Partitions--
				}
			}
		}
		datasets = append(datasets, v)
	}
	return datasets
}

// Copies maps each cached partition of a dataset to the executors that hold it, sorted by id.
func (s *Store) Copies(id task.RDDID) map[int][]Holder {
	defer s.beginRead()()
	holders := map[int][]Holder{}
	if d := s.datasets[id]; d != nil {
		for _, executor := range slices.Sorted(maps.Keys(d.copies)) {
			for partition, stored := range d.copies[executor] {
				holders[partition] = append(holders[partition], Holder{executor, s.executor(executor).Host, stored})
			}
		}
	}
	return holders
}

// dataset returns the dataset with this id, and adds it if it is new. The default name is for a dataset
// that was persisted after its job began, since no job's graph describes it.
func (s *Store) dataset(id task.RDDID) *dataset {
	if s.datasets[id] == nil {
		s.datasets[id] = &dataset{dagscheduler.Step{RDD: id, Name: fmt.Sprint("RDD ", id)}, map[task.ExecutorID]map[int]CacheUsage{}}
	}
	return s.datasets[id]
}

func (s *Store) addDatasets(steps []dagscheduler.Step) {
	for _, step := range steps {
		if step.Storage != (task.Storage{}) {
			s.dataset(step.RDD).Step = step
		}
	}
}

func (s *Store) onCacheChanges(changes []dagscheduler.CachedCopy) {
	for _, c := range changes {
		if !c.Gone {
			copies := s.dataset(c.RDD).copies
			if copies[c.Executor] == nil {
				copies[c.Executor] = map[int]CacheUsage{}
			}
			copies[c.Executor][c.Partition] = CacheUsage{1, c.Memory, c.Disk}
		} else if d := s.datasets[c.RDD]; d != nil {
			if delete(d.copies[c.Executor], c.Partition); len(d.copies[c.Executor]) == 0 {
				delete(d.copies, c.Executor)
			}
		}
	}
}

func (s *Store) onCacheDropped(e dagscheduler.CacheDropped) {
	if d := s.datasets[e.RDD]; d != nil && e.Outdated {
		clear(d.copies)
	} else {
		delete(s.datasets, e.RDD)
	}
}

func (s *Store) dropCopiesOn(id task.ExecutorID) {
	for _, d := range s.datasets {
		delete(d.copies, id)
	}
}
