// Package cache keeps an executor's persisted partitions, as records in memory
// or as blocks on disk. It is part of the engine: programs use package rdd.
//
// The cache may use whatever memory tasks leave free. When tasks need more, it evicts
// the least recently used partitions, until it is down to half of the budget. A dataset
// never evicts its own partitions: a scan of one that does not fit would otherwise
// never hit.
//
// A task looks a partition up before computing it, and reserves memory before caching it:
//
//	if records := store.Get(key); records == nil {
//		... // computes the records
//		if store.Reserve(key.RDD, size) {
//			store.Put(key, records, size, false)
//		}
//	}
package cache

import (
	"container/list"
	"sync"

	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/memory"
	"github.com/vonk/vonk/executor/task"
)

// Key names a partition.
type Key struct {
	RDD       task.RDDID
	Version   int
	Partition int
}

func (k Key) part() int64 { return int64(k.Version)<<32 | int64(k.Partition) }

// Block names the partition's block on disk.
func (k Key) Block() blocks.ID {
	return blocks.ID{Group: blocks.Group{Kind: blocks.Cache, Owner: int64(k.RDD)}, Part: k.part()}
}

// Records is a partition in memory, whatever the type of its records.
type Records interface {
	// Frames encodes the records. It splits them into the same frames every time, so that a
	// broken fetch can resume.
	Frames() blocks.Frames
}

type entry struct {
	key     Key
	records Records
	size    int64
	// toDisk says to write the records to disk when they are evicted.
	toDisk bool
}

// Store is safe for concurrent use.
type Store struct {
	budget *memory.Budget
	disk   *blocks.Store

	mu sync.Mutex
	// recent holds *entry, the most recently used first.
	recent   list.List
	inMemory map[task.RDDID]map[int64]*list.Element
	size     int64
	changes  []task.CacheChange
	// losses counts the calls of Lose.
	losses int
}

// NewStore returns an empty cache, which evicts partitions when the budget's tasks need memory.
func NewStore(budget *memory.Budget, disk *blocks.Store) *Store {
	s := &Store{budget: budget, disk: disk, inMemory: map[task.RDDID]map[int64]*list.Element{}}
	budget.OnPressure(func() bool {
		return s.evict(func(*entry) bool { return s.size > budget.Limit()/2 })
	})
	disk.Provide(func(id blocks.ID) blocks.Frames {
		if records := s.get(task.RDDID(id.Owner), id.Part); records != nil {
			return records.Frames()
		}
		return nil
	})
	return s
}

// Get returns a partition that is in memory, or nil.
func (s *Store) Get(key Key) Records { return s.get(key.RDD, key.part()) }

func (s *Store) get(rdd task.RDDID, part int64) Records {
	s.mu.Lock()
	defer s.mu.Unlock()
	element := s.inMemory[rdd][part]
	if element == nil {
		return nil
	}
	s.recent.MoveToFront(element)
	return element.Value.(*entry).records
}

// Size returns the bytes of the budget that the partitions in memory take.
func (s *Store) Size() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.size
}

// Reserve takes n more bytes for a partition that is being computed, and evicts other
// datasets' partitions if it must. Pass the reserved total to Put, or to Release.
func (s *Store) Reserve(rdd task.RDDID, n int64) bool {
	for !s.budget.Take(n) {
		if !s.evict(func(e *entry) bool { return e.key.RDD != rdd }) {
			return false
		}
	}
	return true
}

// Release returns reserved bytes to the budget.
func (s *Store) Release(n int64) { s.budget.Give(n) }

// Put caches a partition, for which size bytes must have been reserved.
func (s *Store) Put(key Key, records Records, size int64, toDisk bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old := s.inMemory[key.RDD][key.part()]; old != nil {
		s.budget.Give(s.unlink(old).size)
	}
	if s.inMemory[key.RDD] == nil {
		s.inMemory[key.RDD] = map[int64]*list.Element{}
	}
	s.inMemory[key.RDD][key.part()] = s.recent.PushFront(&entry{key, records, size, toDisk})
	s.size += size
	s.report(task.CacheChange{RDD: key.RDD, Version: key.Version, Partition: key.Partition, Cached: true, Memory: size})
}

// Note records for the driver whether a partition is cached here. Changes returns the record.
func (s *Store) Note(key Key, cached bool) {
	change := task.CacheChange{RDD: key.RDD, Version: key.Version, Partition: key.Partition, Cached: cached, Disk: s.disk.Size(key.Block())}
	s.mu.Lock()
	defer s.mu.Unlock()
	if element := s.inMemory[key.RDD][key.part()]; element != nil {
		change.Memory = element.Value.(*entry).size
	}
	s.report(change)
}

// report adds a change for the driver. The caller holds the lock.
func (s *Store) report(change task.CacheChange) {
	change.EarlierLosses = s.losses
	s.changes = append(s.changes, change)
}

// Changes returns the partitions that were cached or dropped since the last call.
func (s *Store) Changes() []task.CacheChange {
	s.mu.Lock()
	defer s.mu.Unlock()
	changes := s.changes
	s.changes = nil
	return changes
}

// Drop frees a dataset's partitions in memory.
func (s *Store) Drop(rdd task.RDDID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, element := range s.inMemory[rdd] {
		s.budget.Give(s.unlink(element).size)
	}
}

func (s *Store) unlink(element *list.Element) *entry {
	e := s.recent.Remove(element).(*entry)
	s.size -= e.size
	if delete(s.inMemory[e.key.RDD], e.key.part()); len(s.inMemory[e.key.RDD]) == 0 {
		delete(s.inMemory, e.key.RDD)
	}
	return e
}

// evict removes the least recently used entry that evictable accepts, and reports whether
// there was such an entry. It calls evictable with the lock held.
func (s *Store) evict(evictable func(*entry) bool) bool {
	s.mu.Lock()
	element := s.recent.Back()
	for element != nil && !evictable(element.Value.(*entry)) {
		element = element.Prev()
	}
	if element == nil {
		s.mu.Unlock()
		return false
	}
	e := s.unlink(element)
	s.mu.Unlock()

	defer s.budget.Give(e.size)
	if e.toDisk {
		block := s.disk.Create(e.key.Block(), 1)
		defer block.Abort()
		// If this fails the partition is merely lost, and is computed again.
		e.toDisk = block.AppendAll(0, e.records.Frames()) == nil && block.Commit() == nil
	}
	s.Note(e.key, e.toDisk)
	return true
}
