// Package output publishes a job's files whole or not at all.
//
// Each task attempt writes a file of its own in the job's staging folder, which is
// under _temporary. The driver takes the attempt that it accepted for each partition,
// moves those into place, and then writes _SUCCESS. So no two attempts ever compete
// for a file. What is overwritten moves into the staging folder first, and back if
// publishing fails. Meanwhile a mark keeps other jobs from reading or writing the folder.
package output

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/vonk/vonk/rdd/internal/store"
)

// started is in the staging folder for as long as that takes parts.
const started = "_started"

// ErrNotShared is in the error when driver and executor see different folders.
var ErrNotShared = errors.New("the driver and all executors must share the output folder, at the same path, and no other job may replace it meanwhile")

// Options describes an output.
type Options struct {
	Path      store.Path
	Extension string
	Overwrite bool
}

// Folder is an output that the driver has begun and not yet published.
type Folder struct {
	Staging store.Path

	options Options
	store   store.Store
	// unclaim removes the folder, if it was made for this job.
	unclaim func()
}

func exists(path store.Path) error {
	return fmt.Errorf("output %s already exists: remove it, name another folder, or ask for overwriting", path)
}

// Check fails early for an output that Create is likely to refuse, to save work.
func Check(ctx context.Context, o Options) error {
	if o.Path == (store.Path{}) {
		return errors.New("the output path is empty")
	}
	path, err := o.Path.Absolute()
	switch {
	case err != nil:
		return err
	case path.Bucket != "" && path.Name == "":
		return fmt.Errorf("output %s is a whole bucket: name a folder in it", path)
	case path.Bucket != "" && !fs.ValidPath(path.Name):
		return fmt.Errorf("output %s has a name that is empty, . or .., which servers treat differently", path)
	case path.Bucket != "":
		_, err = (&Folder{options: o}).claim(ctx, path) // which makes nothing in a bucket
		return err
	}
	if _, err := os.Lstat(path.Name); err == nil && !o.Overwrite {
		return exists(o.Path)
	} else if err == nil && holdsWorkingFolder(path.Name) {
		return fmt.Errorf("output %s is or holds the working folder, and overwriting would remove all that is in it: name a folder of its own", o.Path)
	}
	return nil
}

func holdsWorkingFolder(path string) bool {
	folder, err := os.Stat(path)
	if err != nil {
		return false
	}
	var below fs.FileInfo
	for up := "."; ; up += string(filepath.Separator) + ".." {
		info, err := os.Stat(up)
		if err != nil || os.SameFile(info, below) {
			return false
		} else if os.SameFile(info, folder) {
			return true
		}
		below = info
	}
}

func (f *Folder) claim(ctx context.Context, path store.Path) (unclaim func(), err error) {
	if f.store, err = store.For(ctx, path); err == nil {
		unclaim, err = f.store.Claim(ctx, path)
	}
	switch {
	case errors.Is(err, fs.ErrExist) && f.options.Overwrite:
		return func() {}, f.checkNotPublishing(ctx, path)
	case errors.Is(err, fs.ErrExist):
		return nil, exists(f.options.Path)
	case err != nil:
		return nil, fmt.Errorf("output %s: %w", f.options.Path, err)
	}
	return unclaim, nil
}

func (f *Folder) checkNotPublishing(ctx context.Context, path store.Path) error {
	if mark, err := f.store.Stat(ctx, path.Join(store.Unfinished)); !errors.Is(err, fs.ErrNotExist) {
		return cmp.Or(err, store.UnfinishedError(mark))
	}
	return nil
}

// Create begins an output. Follow it with Publish or Discard.
func Create(ctx context.Context, o Options) (*Folder, error) {
	path, err := o.Path.Absolute()
	if err != nil {
		return nil, err
	}
	f := &Folder{options: o, Staging: path.Join(store.Temporary).Join(rand.Text()[:12])}
	if f.unclaim, err = f.claim(ctx, path); err != nil {
		return nil, err
	}
	f.options.Path = path
	if err = f.store.MakeFolder(f.Staging); err == nil {
		err = f.mark(ctx, f.Staging.Join(started))
	}
	if err != nil {
		_ = f.Discard(ctx) // it would fail for the same reason
		return nil, fmt.Errorf("output %s: %w", o.Path, err)
	}
	return f, nil
}

func (f *Folder) mark(ctx context.Context, path store.Path) error {
	empty, err := f.store.Create(ctx, path)
	if err != nil {
		return err
	}
	return empty.Close()
}

// Discard removes all that Create and the tasks made, even if ctx has ended.
func (f *Folder) Discard(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	defer f.unclaim()
	if err := f.removeTemporary(ctx, f.Staging); err != nil {
		return err
	}
	_ = f.store.Remove(ctx, f.options.Path.Join(store.Temporary)) // stays if another job is using it
	return nil
}

// removeTemporary first tells stragglers, which then remove their own files.
func (f *Folder) removeTemporary(ctx context.Context, folder store.Path) error {
	if err := f.store.Remove(ctx, f.Staging.Join(started)); err != nil {
		return err
	}
	return f.store.RemoveAll(ctx, folder)
}
