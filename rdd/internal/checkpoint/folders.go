package checkpoint

import (
	"context"
	"errors"
	"sync"

	"github.com/vonk/vonk/rdd/internal/store"
)

// Folders holds the checkpoint folders that a driver has yet to remove. The zero value is ready.
type Folders struct {
	paths sync.Map // a set of store.Path
}

// Add remembers a folder.
func (f *Folders) Add(folder store.Path) { f.paths.Store(folder, nil) }

// Remove removes a folder with all that is in it.
func (f *Folders) Remove(folder store.Path) error {
	defer f.paths.Delete(folder)
	s, err := store.For(context.Background(), folder)
	if err != nil {
		return err
	}
	return s.RemoveAll(context.Background(), folder)
}

// RemoveAll removes the folders that are left.
func (f *Folders) RemoveAll() (err error) {
	for folder := range f.paths.Range {
		err = errors.Join(err, f.Remove(folder.(store.Path)))
	}
	return err
}
