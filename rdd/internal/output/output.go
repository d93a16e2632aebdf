// Package output publishes a job's files whole or not at all, whenever its driver dies.
//
// The driver holds the folder's lock throughout. Each task attempt writes files of its own in the job's
// staging folder, under _temporary, so no two attempts ever compete for a name. To publish, the driver first
// lists its planned moves in the marker file _UNFINISHED, which keeps readers out. It then moves the replaced
// contents into the staging folder, moves the accepted parts into place, and writes _SUCCESS.
//
// Removing the marker commits. Until then nothing old is deleted, and the next holder of the lock can undo the
// listed moves.
package output

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/vonk/vonk/rdd/internal/store"
)

const (
	// started is a marker file that exists for as long as the staging folder accepts parts.
	started = "_started"
	// replaced is where the staging folder keeps the old contents.
	replaced = "replaced"
)

// ErrNotShared is wrapped by the error when the driver and an executor see different folders.
var ErrNotShared = errors.New("the driver and all executors must share the output folder, at the same path, and no other job may replace it meanwhile")

// storeFor is a variable for the sake of tests.
var storeFor = store.For

// Mode says what becomes of the contents of an output folder.
type Mode int

// The modes.
const (
	// New refuses a folder that exists.
	New Mode = iota
	Overwrite
	Append
	// ReplacePartitions replaces the partition folders that the job writes to.
	ReplacePartitions
)

// Adds reports whether the mode can leave older parts beside the new parts.
func (m Mode) Adds() bool { return m == Append || m == ReplacePartitions }

// Options describes an output.
type Options struct {
	Path      store.Path
	Extension string
	Mode      Mode
	Table     Table
	// Waiting, if set, is called before waiting for the lock of another job that may have died.
	Waiting func()
	// Rerun is set if a later run may go on from this job's parts.
	Rerun *Rerun
	// KeepLock, if set, gets the folder's lock after the commit, in place of the lock being released.
	KeepLock func(store.Lock)
}

// Folder is an output that the driver has begun and not yet published.
type Folder struct {
	// Staging is where the tasks write, after Start.
	Staging store.Path

	options Options
	// path is absolute, unlike that in the options.
	path  store.Path
	store store.Store
	job   string
	began time.Time
	// lock is nil until acquire has locked the folder.
	lock store.Lock
	// unclaim removes the folder if it is empty and was made by this job, or by a job that died.
	unclaim func()
	// mayBeTaken says that another run of the same program may take the folder while this job lives.
	mayBeTaken bool
	// wantsNew says that the job was asked for mode New, whatever the options say now.
	wantsNew bool
	// attemptLines is the start of the text for _SUCCESS.
	attemptLines string
}

// Prepare checks an output. It creates nothing yet, so that the job's inputs can be listed first. A folder
// that exists is locked at once, and any publish of a dead driver is rolled back, since the folder may be the
// job's input too. Follow Prepare with Start or Discard.
func Prepare(ctx context.Context, o Options) (_ *Folder, err error) {
	f := &Folder{options: o, job: rand.Text()[:12], began: time.Now(), wantsNew: o.Mode == New}
	if f.path, err = checkPath(o); err != nil {
		return nil, err
	}
	f.Staging, f.mayBeTaken = f.stagingOf(f.job), o.Rerun != nil || store.SessionOf(ctx).Attempt != store.Attempt{}
	if f.store, err = storeFor(store.Using(ctx, store.ForOutput), f.path); err == nil {
		err = store.CheckPublished(ctx, f.path.Folder())
	}
	if err == nil && f.mayExist(ctx) {
		f.lookForCreator(ctx)
		err = f.acquire(ctx)
	}
	if err != nil {
		return nil, f.fail(ctx, err)
	}
	return f, nil
}

// Start makes the staging folder. Follow it with Publish or Discard, unless it fails.
func (f *Folder) Start(ctx context.Context) (err error) {
	if f.lock == nil {
		err = f.acquire(ctx)
	}
	if err == nil {
		err = f.checkNotTaken(ctx)
	}
	if err == nil {
		err = f.store.MakeFolder(f.Staging)
	}
	if err == nil {
		err = store.WriteFile(ctx, f.store, f.Staging.Join(started), nil)
	}
	if err != nil {
		return f.fail(ctx, err)
	}
	return nil
}

func (f *Folder) stagingOf(job string) store.Path { return f.path.Join(store.Temporary).Join(job) }

// fail gives up before any task has run.
func (f *Folder) fail(ctx context.Context, err error) error {
	_ = f.Discard(ctx) // it would fail for the same reason
	if errors.Is(err, errExists) {
		return fmt.Errorf("output %s %w", f.options.Path, err)
	}
	return fmt.Errorf("output %s: %w", f.options.Path, err)
}

// Discard removes all that this job and its tasks made, even if ctx has ended.
func (f *Folder) Discard(ctx context.Context) (err error) {
	if f.lock != nil && f.checkNotTaken(context.WithoutCancel(ctx)) != nil { // the staging folder is for the next holder to use or clear
		f.abandonLock(ctx)
		return nil
	}
	if f.unclaim != nil {
		defer f.unclaim()
	}
	if f.lock == nil {
		return nil
	}
	defer f.store.RemoveIfEmpty(f.Staging.Folder())
	defer f.lock.Close()
	ctx = context.WithoutCancel(ctx)
	err = f.removeStaging(ctx, f.Staging)
	if released := f.lock.Release(ctx); !errors.Is(released, store.ErrLockLost) {
		err = errors.Join(err, released)
	}
	return err
}

// removeStaging removes the started marker first. A task that is still running then sees that the job has
// ended, and removes its own file.
func (f *Folder) removeStaging(ctx context.Context, staging store.Path) error {
	if err := f.store.Remove(ctx, staging.Join(started)); err != nil {
		return err
	}
	return f.store.RemoveAll(ctx, staging)
}

// removeTemporary leaves the folder _temporary if another tool is using it.
func (f *Folder) removeTemporary(ctx context.Context) error {
	if err := f.checkNotTaken(ctx); err != nil {
		return err
	}
	defer f.store.RemoveIfEmpty(f.Staging.Folder())
	for _, job := range f.keptJobs() {
		if err := f.store.RemoveAll(ctx, f.stagingOf(job)); err != nil {
			return err
		}
	}
	return f.removeStaging(ctx, f.Staging)
}

// contents lists a folder of the output, which need not exist. In a bucket it returns every object below top.
// On a disk it descends only into the folders that enter accepts, by their paths within top, and returns the
// other folders as entries.
func (f *Folder) contents(ctx context.Context, top store.Path, enter func(name string) bool) (all []store.File, _ error) {
	for folders := []store.Path{top}; len(folders) > 0; folders = folders[1:] {
		files, err := f.store.Contents(ctx, folders[0])
		if err != nil && (top.Bucket != "" || !errors.Is(err, fs.ErrNotExist)) {
			return nil, err
		}
		for _, file := range files {
			if file.IsFolder && enter != nil && enter(file.Path.Within(top)) {
				folders = append(folders, file.Path)
			} else {
				all = append(all, file)
			}
		}
	}
	return all, nil
}
