// Package blocks stores data that outlives a task, and moves it between nodes:
// map outputs, large results, and what the driver ships. It is part of the
// engine: programs use package rdd.
//
// A block is written once. It has numbered segments, one for each reducer of a
// map output, and each segment is a list of frames. Frames lie in the order in
// which they were written, so a writer never sorts or merges. An index follows:
//
//	frames
//	extents    for each segment, for each frame: offset u64, length u32, CRC u32
//	directory  for each segment: first extent u32, extents u32, CRC u32
//	footer     in a file: offset of the extents u64, segments u32, version u32, CRC u32
//
// A directory entry's CRC covers its extents and the segment's number, so damage
// anywhere gives an error and never fewer records. Small blocks stay in memory,
// and the others are one file each. The footer lets any process read such a file.
//
// A map task writes a block, and a reducer on any node fetches its segment:
//
//	w := manager.Create(id, reducers)
//	defer w.Abort()
//	err := w.Append(reducer, frame)
//	err = w.Commit()
//
//	data, err := other.Get(ctx, manager.Address(), id, reducer)
package blocks

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/vonk/vonk/executor/scratch"
)

// Kind says what a block is for.
type Kind string

// The kinds of block. Each comment gives the meaning of Owner and Part.
const (
	// Shuffle is a map output: the shuffle, and the task that wrote it.
	Shuffle Kind = "shuffle"
	// Result is a large task result: the task, and zero.
	Result Kind = "result"
	// Spill is what a running task could not keep in memory: the task, and a serial number.
	Spill Kind = "spill"
	// Cache is a persisted partition on disk: the RDD, and the partition with its version.
	Cache Kind = "cache"
	// Broadcast is a value that every executor gets: the broadcast, and zero.
	Broadcast Kind = "broadcast"
	// Call is a definition's name and arguments: the call, and zero.
	Call Kind = "call"
	// Plan is what the tasks of a set share: the stage with its attempt, and zero.
	Plan Kind = "plan"
	// Source is what the driver decided about a dataset: the RDD, and zero.
	Source Kind = "source"
)

// Group names the blocks that are removed together.
type Group struct {
	Kind  Kind
	Owner int64
}

// ID names a block.
type ID struct {
	Group
	Part int64
}

func (id ID) String() string { return fmt.Sprintf("%s-%d-%d", id.Kind, id.Owner, id.Part) }

var errClosed = errors.New("the block store is closed")

// Config describes a Store.
type Config struct {
	// Dir is a path from scratch.NewPath. The folder is created when first needed. If Dir is
	// empty, every block stays in memory.
	Dir string
	// Memory bounds the total bytes of the small blocks that stay in memory.
	Memory int64
	// MaxDirect is how many bytes the origin of a shared block sends to the first nodes that ask,
	// before it has them relay the block to the others.
	MaxDirect int64
	// Driver is the address of an executor's driver. The executor then takes blocks only from that
	// driver and its other executors.
	Driver string
}

// Store holds the blocks of one node. It is safe for concurrent use.
type Store struct {
	config Config
	// folder, if set, gets the map outputs. The store lists those that it wrote, and leaves them at Close.
	folder   *Folder
	provider atomic.Pointer[func(ID) Frames]
	// full counts the calls of Fill that are in force.
	full atomic.Int32

	mu     sync.RWMutex
	groups map[Group]map[int64]*block
	// resident is the bytes of the blocks in memory.
	resident int64
	dir      *scratch.Dir
	files    int
	closed   bool
}

// block is immutable. It has one of data, pieces and path.
type block struct {
	data     []byte
	pieces   pieces
	path     string
	size     int64
	segments int
	// extents is the offset at which the extents start.
	extents int64
}

// newStore returns an empty store.
func newStore(config Config) *Store {
	return &Store{config: config, groups: map[Group]map[int64]*block{}}
}

// Put stores a block whose one segment is data.
func (s *Store) Put(id ID, data []byte) error {
	w := s.Create(id, 1)
	defer w.Abort()
	for len(data) > 0 {
		frame := data[:min(len(data), FrameSize)]
		if err := w.Append(0, frame); err != nil {
			return err
		}
		data = data[len(frame):]
	}
	return w.Commit()
}

// Has reports whether a block is in the store.
func (s *Store) Has(id ID) bool { return s.lookup(id) != nil }

// Size returns the bytes of a block, or zero if it is not here.
func (s *Store) Size(id ID) int64 {
	if b := s.lookup(id); b != nil {
		return b.size
	}
	return 0
}

// Count returns how many blocks of a kind are in the store.
func (s *Store) Count(kind Kind) (n int) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for group, parts := range s.groups {
		if group.Kind == kind {
			n += len(parts)
		}
	}
	return n
}

// Remove drops one block, if it is there.
func (s *Store) Remove(id ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remove(id)
}

// RemoveGroup drops all blocks of a group. Readers that have begun can finish.
func (s *Store) RemoveGroup(group Group) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for part := range s.groups[group] {
		s.remove(ID{group, part})
	}
}

func (s *Store) remove(id ID) {
	b := s.groups[id.Group][id.Part]
	if b == nil {
		return
	}
	if delete(s.groups[id.Group], id.Part); len(s.groups[id.Group]) == 0 {
		delete(s.groups, id.Group)
	}
	s.resident -= int64(len(b.data))
	if mirror := s.mirror(id); mirror != nil {
		mirror.Remove(id)
	}
	if b.path != "" {
		_ = os.Remove(b.path) // a file that stays is removed with the folder
	}
}

// Close removes all blocks and the folder. A task that is still running cannot add a file afterwards.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	dir := s.dir
	if s.closed, s.groups, s.dir = true, nil, nil; dir == nil {
		return nil
	}
	return dir.Remove()
}

func (s *Store) lookup(id ID) *block {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.groups[id.Group][id.Part]
}

var errNoRoom = errors.New("no room in memory")

func (s *Store) add(id ID, b *block) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return errClosed
	}
	if b.path == "" && s.config.Dir != "" && s.resident+b.size > s.config.Memory {
		return errNoRoom
	}
	s.remove(id)
	if s.groups[id.Group] == nil {
		s.groups[id.Group] = map[int64]*block{}
	}
	s.groups[id.Group][id.Part] = b
	s.resident += int64(len(b.data))
	if mirror := s.mirror(id); mirror != nil {
		return mirror.add(id, b)
	}
	return nil
}

func (s *Store) createFile(id ID) (*os.File, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errClosed
	}
	if s.inFolderFile(id) {
		return s.folder.create(id)
	}
	if s.dir == nil {
		var err error
		if s.dir, err = scratch.Make(s.config.Dir); err != nil {
			return nil, err
		}
	}
	s.files++
	return os.OpenFile(filepath.Join(s.dir.Path(), fmt.Sprintf("%s.%d", id, s.files)), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
}
