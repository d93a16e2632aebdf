// Package owned is for folders that should live no longer than their driver, in a place that outlives the driver.
//
// The driver holds the folder's lock for as long as it needs the folder. A later driver that uses the same place
// removes the folders whose locks have lost their holders. A folder without a lock is left alone, since it may
// belong to a live driver of an older release.
package owned

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/rs/zerolog"

	"github.com/vonk/vonk/rdd/internal/store"
)

const (
	// abandonedAfter is the age at which the lock of another machine counts as having no holder. It is
	// long enough to cover clocks that differ, and file systems whose locks do not reach other machines.
	abandonedAfter = time.Hour
	touchEvery     = time.Minute
)

// Folder is a folder whose lock this driver holds.
type Folder struct {
	path store.Path
	lock store.Lock

	mu sync.Mutex
	// touching keeps the lock's file young on a disk. In a bucket the lease does that.
	touching *time.Timer
}

// Hold takes over the lock of a folder.
func Hold(path store.Path, lock store.Lock) *Folder {
	f := &Folder{path: path, lock: lock}
	if path.Bucket == "" {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.touching = time.AfterFunc(touchEvery, f.touch)
	}
	return f
}

func (f *Folder) touch() {
	_ = os.Chtimes(f.path.Join(store.Locked).Name, time.Time{}, time.Now()) // the next touch may do better
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.touching != nil {
		f.touching.Reset(touchEvery)
	}
}

// Remove removes the folder with all that is in it.
func (f *Folder) Remove(ctx context.Context) error {
	f.mu.Lock()
	if f.touching != nil {
		f.touching.Stop()
		f.touching = nil
	}
	f.mu.Unlock()
	f.lock.Close()
	return Remove(ctx, f.path)
}

// Remove removes a folder, which need not exist. The files that say whose folder it is go last, so that
// an interrupted removal is finished later.
func Remove(ctx context.Context, folder store.Path) error {
	s, err := store.For(store.Using(ctx, store.Unfaulted), folder)
	if err != nil {
		return err
	}
	files, err := s.Contents(ctx, folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	err = store.Each(ctx, len(files), func(ctx context.Context, i int) error {
		switch file := files[i]; {
		case file.IsFolder:
			return s.RemoveAll(ctx, file.Path)
		case file.Path.Within(folder)[0] == '_':
			return nil
		default:
			return s.Remove(ctx, file.Path)
		}
	})
	if err != nil {
		return err
	}
	return s.RemoveAll(ctx, folder)
}

// Sweep removes the folders in a place whose names have a prefix, and that isLeftOver accepts. It returns how many
// it has removed. The place need not exist.
func Sweep(ctx context.Context, place store.Path, prefix string, isLeftOver func(folder store.Path) bool) (removed int, _ error) {
	s, err := store.For(ctx, place)
	if err != nil {
		return 0, err
	}
	folders, err := s.Subfolders(ctx, place, prefix)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	for _, folder := range folders {
		if !isLeftOver(folder) {
			continue
		}
		if failure := Remove(ctx, folder); failure == nil {
			removed++
		} else if !errors.Is(failure, fs.ErrPermission) { // another user's folder is for that user's runs to remove
			err = errors.Join(err, failure)
		}
	}
	return removed, err
}

// Clear is Sweep for a driver that is about to use a place, and that can go on whatever remains there.
func Clear(ctx context.Context, place store.Path, prefix string, log zerolog.Logger, isLeftOver func(folder store.Path) bool) {
	switch removed, err := Sweep(ctx, place, prefix, isLeftOver); {
	case err != nil && ctx.Err() == nil:
		log.Info().Msgf("what dead drivers may have left in %s could not be removed: %v", place, err)
	case removed > 0:
		log.Info().Msgf("removed %s that dead drivers had left in %s", english.Plural(removed, "folder", ""), place)
	}
}

// IsAbandoned reports whether a folder has a lock that has lost its holder. In doubt, it reports false.
func IsAbandoned(ctx context.Context, folder store.Path) bool {
	s, err := store.For(ctx, folder)
	if err != nil {
		return false
	}
	file, err := s.Stat(ctx, folder.Join(store.Locked))
	if err != nil {
		return false
	}
	text, err := store.ReadStart(ctx, s, file.Path, store.MaxLockSize)
	if err != nil {
		return false
	}
	holder, isOld := store.ParseHolder(text), time.Since(time.Unix(0, file.Modified)) > abandonedAfter
	switch {
	case holder.IsSuperseded(ctx), holder.HasExited():
		return true
	case folder.Bucket != "":
		return isOld
	case !isOld && !holder.IsOnThisHost():
		return false
	}
	lock, err := s.Lock(ctx, folder, func() {})
	if err == nil {
		lock.Close()
	}
	return err == nil
}
