// Package shuffleservice keeps the folders from which a worker serves map output. The Worker
// decides how long each folder lives.
package shuffleservice

import (
	"errors"
	"fmt"
	"sync"

	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/scratch"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

// Service holds one worker's stores, each of which is a folder of one application. A store's name
// is only a key, and never part of a path. The methods block, and are safe for concurrent use.
type Service struct {
	env *rpcenv.Env

	mu sync.Mutex
	// stores is nil after Close.
	stores map[string]*store
}

type store struct {
	*blocks.Folder
	// dir is nil for a store in memory.
	dir         *scratch.Dir
	stopServing func()
}

// New returns the service of the worker on env.
func New(env *rpcenv.Env) *Service { return &Service{env: env, stores: map[string]*store{}} }

// Open returns a store's folder. A new store is made at path, which is from scratch.NewPath, or is
// empty for a store in memory.
func (s *Service) Open(name, path string) (_ *blocks.Folder, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stores == nil {
		return nil, errors.New("its worker has stopped")
	}
	if s.stores[name] == nil {
		made := &store{Folder: blocks.NewFolder(path)}
		if path != "" {
			if made.dir, err = scratch.Make(path); err != nil {
				return nil, fmt.Errorf("shuffle service: %w", err)
			}
		}
		made.stopServing, s.stores[name] = made.Serve(s.env, name), made
	}
	return s.stores[name].Folder, nil
}

// RemoveShuffle removes one shuffle's outputs from a store.
func (s *Service) RemoveShuffle(name string, shuffle task.ShuffleID) {
	s.mu.Lock()
	from := s.stores[name]
	s.mu.Unlock()
	if from != nil {
		from.RemoveShuffle(int64(shuffle))
	}
}

// Remove stops serving a store, and removes its files.
func (s *Service) Remove(name string) {
	s.mu.Lock()
	gone := s.stores[name]
	delete(s.stores, name)
	s.mu.Unlock()
	if gone != nil {
		gone.remove()
	}
}

// Close removes every store, and refuses new ones. Closing a nil Service does nothing.
func (s *Service) Close() {
	if s == nil {
		return
	}
	s.mu.Lock()
	stores := s.stores
	s.stores = nil
	s.mu.Unlock()
	for _, gone := range stores {
		gone.remove()
	}
}

func (s *store) remove() {
	if s.stopServing(); s.dir != nil {
		_ = s.dir.Remove() // the next scratch folder that is made beside it clears what is left
	}
}

// Folders returns the folder of each store, in no order.
func (s *Service) Folders() (folders []*blocks.Folder) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, each := range s.stores {
		folders = append(folders, each.Folder)
	}
	return folders
}
