package checkpoint

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"sync"

	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rdd/internal/owned"
	"github.com/vonk/vonk/rdd/internal/store"
)

// FolderPrefix starts the name of every checkpoint's folder.
const FolderPrefix = "rdd-"

var folderName = regexp.MustCompile(`(?:^|/)rdd-\d+-[A-Z2-7]{8}(?:-([A-Z2-7]{12}))?$`)

// NewFolder names a new folder in an absolute place. Run is empty, or names the resumable run that the folder belongs to.
func NewFolder(place store.Path, dataset task.RDDID, run string) store.Path {
	name := fmt.Sprintf("%s%d-%s", FolderPrefix, dataset, rand.Text()[:8])
	if run != "" {
		name += "-" + run
	}
	return place.Join(name)
}

// RunOf returns the run that NewFolder was given. It reports false for a folder that NewFolder has not named.
func RunOf(folder store.Path) (run string, isCheckpoint bool) {
	match := folderName.FindStringSubmatch(folder.Name)
	if match == nil {
		return "", false
	}
	return match[1], true
}

// Folders holds the checkpoint folders that a driver has yet to remove. The zero value is ready.
type Folders struct {
	held  sync.Map // a set of *owned.Folder
	swept sync.Map // store.Path to *sync.Once
}

// SweepOnce calls sweep the first time that a place is used. Other callers wait for that call.
func (f *Folders) SweepOnce(place store.Path, sweep func()) {
	once, _ := f.swept.LoadOrStore(place, new(sync.Once))
	once.(*sync.Once).Do(sweep)
}

// Add remembers a folder.
func (f *Folders) Add(folder *owned.Folder) { f.held.Store(folder, nil) }

// Remove removes a folder with all that is in it.
func (f *Folders) Remove(folder *owned.Folder) error {
	defer f.held.Delete(folder)
	return folder.Remove(context.Background())
}

// RemoveAll removes the folders that are left.
func (f *Folders) RemoveAll() (err error) {
	for folder := range f.held.Range {
		err = errors.Join(err, f.Remove(folder.(*owned.Folder)))
	}
	return err
}
