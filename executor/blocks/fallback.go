package blocks

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/vonk/vonk/actors"
)

const (
	// fallbackPrefix starts the address of a file in fallback storage. The file's name follows.
	fallbackPrefix = "fallback/"
	// maxMovedBytes keeps a file small enough that a drain which runs out of time has saved something.
	maxMovedBytes = 512 << 20

	// The virtual time that fallback storage takes in a simulation.
	modelPerRequest = 20 * time.Millisecond
	modelPerByte    = 10 * time.Nanosecond
)

var errNoFallback = errors.New("storage.decommission.fallbackStorage.path is not set")

// FallbackStorage is an application's folder, on a disk or in a bucket, that all its nodes reach.
// Its methods are called concurrently.
type FallbackStorage interface {
	// Write makes a new file, named FOLDER/FILE. If fill fails, it leaves no file.
	Write(ctx context.Context, name string, fill func(io.Writer) error) error
	// Open returns a file's size, and the means to read the file with one request for each range.
	Open(ctx context.Context, name string) (size int64, read RangeReader, err error)
	// RemoveAll removes a folder, which need not exist.
	RemoveAll(ctx context.Context, folder string) error
}

// RangeReader streams a part of a file.
type RangeReader func(ctx context.Context, offset, length int64) (io.ReadCloser, error)

// fallback is a node's access to fallback storage.
type fallback struct {
	mu      sync.Mutex
	storage FallbackStorage
	// bundles has the indexes that this node has read, by group and file name.
	bundles map[Group]map[string]*bundle
}

// UseFallback lets the node move blocks to a storage, and fetch blocks from there.
func (m *Manager) UseFallback(storage FallbackStorage) {
	m.fallback.mu.Lock()
	defer m.fallback.mu.Unlock()
	m.fallback.storage, m.fallback.bundles = storage, map[Group]map[string]*bundle{}
}

func (f *fallback) get() (FallbackStorage, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.storage == nil {
		return nil, errNoFallback
	}
	return f.storage, nil
}

func (g Group) folder() string { return fmt.Sprintf("%s-%d", g.Kind, g.Owner) }

// Move describes blocks that are to be copied into one file of fallback storage.
type Move struct {
	// From is the address of the node that has the blocks.
	From  string
	Group Group
	// Parts is in the order in which readers will ask for the blocks.
	Parts    []int64
	Segments int
	// File must be a new name within the group.
	File string
}

// MoveToFallback copies the first n of some blocks, and at least one. Fetch and AddSizes then find
// them at address.
func (m *Manager) MoveToFallback(ctx context.Context, move Move) (address string, n int, _ error) {
	storage, err := m.fallback.get()
	if err != nil {
		return "", 0, err
	}
	if n, err = m.partsForOneFile(ctx, move); err != nil {
		return "", 0, err
	}
	move.Parts = move.Parts[:n]
	name := move.Group.folder() + "/" + move.File
	err = storage.Write(ctx, name, func(to io.Writer) error {
		size, err := writeBundle(to, name, move.Parts, move.Segments, func(segment int) *Fetch {
			return m.Fetch(ctx, move.From, move.Group, move.Parts, segment)
		})
		spendRequest(ctx, size)
		return err
	})
	return fallbackPrefix + name, n, err
}

// partsForOneFile returns how many blocks of average size come to about maxMovedBytes.
func (m *Manager) partsForOneFile(ctx context.Context, move Move) (int, error) {
	sizes := make([]int64, move.Segments)
	var total int64
	if move.From == m.Address() {
		for _, part := range move.Parts {
			total += m.Size(ID{move.Group, part})
		}
	} else if err := m.AddSizes(ctx, move.From, move.Group, move.Parts, sizes); err != nil {
		return 0, err
	}
	for _, size := range sizes {
		total += size
	}
	files := int(total/maxMovedBytes) + 1
	return (len(move.Parts) + files - 1) / files, nil
}

// RemoveFromFallback removes all files of a group.
func (m *Manager) RemoveFromFallback(ctx context.Context, group Group) error {
	storage, err := m.fallback.get()
	if err != nil {
		return err
	}
	m.fallback.forget(group)
	return storage.RemoveAll(ctx, group.folder())
}

// forget drops the indexes of a group's files.
func (f *fallback) forget(group Group) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.bundles, group)
}

func spendRequest(ctx context.Context, bytes int64) {
	actors.Spend(ctx, modelPerRequest+time.Duration(bytes)*modelPerByte)
}

func isFallback(address string) bool { return strings.HasPrefix(address, fallbackPrefix) }

// bundle returns the index of the file at address, which is read once on each node.
func (f *fallback) bundle(ctx context.Context, group Group, address string) (*bundle, error) {
	name := strings.TrimPrefix(address, fallbackPrefix)
	f.mu.Lock()
	storage, b := f.storage, f.bundles[group][name]
	f.mu.Unlock()
	if b != nil {
		return b, nil
	} else if storage == nil {
		return nil, errNoFallback
	}
	b, err := openBundle(ctx, storage, name)
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.bundles[group] == nil {
		f.bundles[group] = map[string]*bundle{}
	}
	f.bundles[group][name] = b
	return b, nil
}
