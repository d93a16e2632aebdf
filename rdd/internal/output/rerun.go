package output

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"

	"github.com/vonk/vonk/rdd/internal/store"
)

// Rerun ties a job to the earlier and later runs of its program.
type Rerun struct {
	// Check fails once another run has taken over from this run.
	Check func(context.Context) error
	// Kept names the staging folders in which earlier runs have left parts that this job may publish.
	Kept []string
	// HasSaved says that this run or an earlier run has stored a finished Save to the folder.
	HasSaved bool
	// Announce, if set, is told of the new files before the first is moved into place. An error stops the publish.
	Announce func(ctx context.Context, added []Added) error
	// Announced, if set, is a publish whose parts an undo moves back to their staging folders, for a rerun.
	Announced *Announced
	// KeepsParts says that a publish which fails must leave its parts for a rerun.
	KeepsParts bool
}

// Announced is a publish that this run or an earlier run has announced.
type Announced struct {
	// Job names the staging folder of the job that publishes.
	Job   string
	Added []Added
}

// Added is a file that a publish adds.
type Added struct {
	// Name is within the output folder.
	Name string
	Size int64
	// From is the file's name before the publish, also within the output folder.
	From string
}

func (r *Rerun) check(ctx context.Context) error {
	if r == nil {
		return nil
	}
	return r.Check(ctx)
}

// Path returns the absolute path of the output.
func (f *Folder) Path() store.Path { return f.path }

// Job returns the name of the job's staging folder.
func (f *Folder) Job() string { return f.job }

func (f *Folder) keptJobs() []string {
	if f.options.Rerun == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(f.options.Rerun.Kept), func(job string) bool { return !isJob(job) })
}

func (f *Folder) keptFiles(ctx context.Context) (map[store.Path]store.File, error) {
	byPath := map[store.Path]store.File{}
	for _, job := range f.keptJobs() {
		files, err := f.contents(ctx, f.stagingOf(job), nil)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			byPath[file.Path] = file
		}
	}
	return byPath, nil
}

// KeptParts returns a function that reports whether some parts of earlier runs are all still there.
func (f *Folder) KeptParts(ctx context.Context) (func([]Part) bool, error) {
	byPath, err := f.keptFiles(ctx)
	return func(parts []Part) bool {
		return !slices.ContainsFunc(parts, func(part Part) bool {
			file, found := byPath[part.path(f.Staging)]
			return !found || file.Size != part.Size
		})
	}, err
}

// Suspend gives up the job as Discard does, but leaves its finished parts for a rerun.
func (f *Folder) Suspend(ctx context.Context) {
	if ctx = context.WithoutCancel(ctx); f.lock.Check(ctx) == nil {
		_ = f.store.Remove(ctx, f.Staging.Join(started)) // the next job removes it too
	}
	f.abandonLock(ctx)
}

// giveUp ends a job whose publish has failed, and has either moved nothing or been undone.
func (f *Folder) giveUp(ctx context.Context) error {
	if r := f.options.Rerun; r == nil || !r.KeepsParts || f.checkNotTaken(context.WithoutCancel(ctx)) != nil {
		return f.Discard(ctx)
	}
	f.Suspend(ctx)
	return nil
}

// takeBack moves parts out of the output and back to their staging folders, if the job's publish is the announced
// publish. The names are those that the undo is about to remove.
func (f *Folder) takeBack(ctx context.Context, job string, names []string) error {
	r := f.options.Rerun
	if r == nil || r.Announced == nil || r.Announced.Job != job {
		return nil
	}
	mayEnter := leadsTo(r.Announced.Added)
	files, err := f.filesByName(ctx, func(name string) bool {
		return mayEnter[name] || name == store.Temporary || path.Dir(name) == store.Temporary
	})
	if err != nil {
		return err
	}
	isRemoved := map[string]bool{}
	for _, name := range names {
		isRemoved[name] = true
	}
	var back []move
	for _, a := range r.Announced.Added {
		file, isPlaced := files[a.Name]
		_, isStaged := files[a.From]
		// A move in a bucket is a copy and a removal. So an interrupted undo by another job may have removed the part,
		// and have left the old file both under the part's name and in the backup.
		old, hasBackup := files[path.Join(store.Temporary, job, replaced, a.Name)]
		mayBeOld := f.path.Bucket != "" && hasBackup && old.Size == a.Size
		if isRemoved[a.Name] && isPlaced && file.Size == a.Size && !isStaged && !mayBeOld && isStagedPart(a.From) {
			back = append(back, move{file, f.path.Join(a.From)})
		}
	}
	return f.moveAll(ctx, back)
}

func (f *Folder) announce(ctx context.Context, placed []move) error {
	if f.options.Rerun == nil || f.options.Rerun.Announce == nil {
		return nil
	}
	added := make([]Added, len(placed))
	for i, m := range placed {
		added[i] = Added{Name: m.to.Within(f.path), Size: m.file.Size, From: m.file.Path.Within(f.path)}
	}
	return f.options.Rerun.Announce(ctx, added)
}

// WasPublishedBy reports whether a settled folder's _SUCCESS names a job, as it does after the announced publish of
// a whole folder. The parts cannot tell: old parts may have the same names and sizes, and an undo in a bucket gives
// them new versions.
func WasPublishedBy(ctx context.Context, folder store.Path, job string) (bool, error) {
	s, err := storeFor(store.Using(ctx, store.ForOutput), folder)
	if err != nil {
		return false, err
	}
	text, err := readSuccess(ctx, s, folder)
	return job != "" && publisherIn(text).job == job, err
}

// Settle does for a folder what the next job would do first: it undoes the publish of a dead driver, and clears
// what that driver left. The folder then shows whether the publish was committed. The path is absolute.
func Settle(ctx context.Context, o Options) (err error) {
	f := &Folder{options: o, path: o.Path, mayBeTaken: true}
	if f.store, err = storeFor(store.Using(ctx, store.ForOutput), f.path); err != nil {
		return err
	}
	if err := o.Rerun.check(ctx); err != nil {
		return err
	}
	if err := f.takeLock(ctx); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer f.abandonLock(ctx)
	if err := f.undoDeadPublish(ctx); err != nil {
		return err
	}
	if err := f.clearTemporary(ctx); err != nil {
		return err
	}
	// Without _SUCCESS, the folder _temporary shows that nothing was published.
	if _, err := f.store.Stat(ctx, f.path.Join(store.Success)); err == nil {
		f.store.RemoveIfEmpty(f.path.Join(store.Temporary))
	}
	return nil
}

// Find returns those of some added files that a folder has, in the same order and whatever their sizes. It also
// reports whether the folder has _SUCCESS.
func Find(ctx context.Context, folder store.Path, added []Added) (found []store.File, hasSuccess bool, err error) {
	f := &Folder{path: folder}
	if f.store, err = storeFor(store.Using(ctx, store.ForOutput), folder); err != nil {
		return nil, false, err
	}
	mayEnter := leadsTo(added)
	byName, err := f.filesByName(ctx, func(name string) bool { return mayEnter[name] })
	for _, a := range added {
		if file, exists := byName[a.Name]; exists {
			found = append(found, file)
		}
	}
	_, hasSuccess = byName[store.Success]
	return found, hasSuccess, err
}

// leadsTo returns the names of the folders above some added files.
func leadsTo(added []Added) map[string]bool {
	folders := map[string]bool{}
	for _, a := range added {
		for name := path.Dir(a.Name); !folders[name]; name = path.Dir(name) {
			folders[name] = true
		}
	}
	return folders
}

// filesByName returns the contents of the output, by their names within the output.
func (f *Folder) filesByName(ctx context.Context, enter func(name string) bool) (map[string]store.File, error) {
	files, err := f.contents(ctx, f.path, enter)
	byName := make(map[string]store.File, len(files))
	for _, file := range files {
		byName[file.Path.Within(f.path)] = file
	}
	return byName, err
}

// HoldsOnly reports whether a folder has no files but those with some names and sizes, and those that every job keeps there.
func HoldsOnly(ctx context.Context, folder store.Path, sizes map[string]int64) (_ bool, err error) {
	f := &Folder{path: folder}
	if f.store, err = storeFor(store.Using(ctx, store.ForOutput), folder); err != nil {
		return false, err
	}
	files, err := f.contents(ctx, folder, func(name string) bool { return name != store.Temporary })
	return err == nil && !slices.ContainsFunc(files, func(file store.File) bool {
		name := file.Path.Within(folder)
		top, _ := firstTwoNames(name)
		size, isKnown := sizes[name]
		return (!isKnown || size != file.Size) && top != store.Success && top != store.Locked && top != store.Temporary
	}), err
}
