package output

import (
	"context"
	"fmt"
	"slices"

	"github.com/vonk/vonk/rdd/internal/store"
)

// move is a file or folder, and where it goes.
type move struct {
	file store.File
	to   store.Path
}

// checkSpelling fails if the file system has merged two folders whose names differ, as macOS does with k=a and
// k=A.
func (f *Folder) checkSpelling(ctx context.Context, placed []move) error {
	if f.path.Bucket != "" {
		return nil
	}
	targets := make([]store.Path, len(placed))
	for i, m := range placed {
		targets[i] = m.to
	}
	listed, exists := map[store.Path]bool{}, map[store.Path]bool{f.path: true}
	for _, folder := range f.foldersOf(targets) {
		if parent := folder.Folder(); folder != f.path && !listed[parent] {
			contents, err := f.store.Contents(ctx, parent)
			if err != nil {
				return err
			}
			listed[parent] = true
			for _, file := range contents {
				exists[file.Path] = true
			}
		}
		if !exists[folder] {
			return fmt.Errorf("this file system takes the folder %s for one with another spelling, such as another case, which would change the values of its records", folder.Within(f.path))
		}
	}
	return nil
}

// splitOffSuccess separates the move of _SUCCESS from the other moves into a folder. _SUCCESS must leave
// before the parts, and arrive after them.
func splitOffSuccess(moves []move, into store.Path) (success, data []move) {
	for _, m := range moves {
		if m.to == into.Join(store.Success) {
			success = append(success, m)
		} else {
			data = append(data, m)
		}
	}
	return success, data
}

// moveAll makes the folders that the moves need, and syncs all that they change.
func (f *Folder) moveAll(ctx context.Context, moves []move) error {
	var targets, both []store.Path
	for _, m := range moves {
		targets, both = append(targets, m.to), append(both, m.to, m.file.Path)
	}
	if err := f.checkNotTaken(ctx); err != nil {
		return err
	}
	for _, folder := range f.foldersOf(targets) {
		if err := f.store.MakeFolder(folder); err != nil {
			return err
		}
	}
	err := f.eachLocked(ctx, len(moves), func(ctx context.Context, i int) error { return f.store.Move(ctx, moves[i].file, moves[i].to) })
	if err != nil {
		return err
	}
	return f.syncAll(ctx, f.foldersOf(both))
}

// foldersOf returns every folder from the output folder down to the parents of the paths. Children come before
// their parents.
func (f *Folder) foldersOf(paths []store.Path) (folders []store.Path) {
	seen := map[store.Path]bool{}
	for _, p := range paths {
		for p != f.path && !seen[p.Folder()] {
			p = p.Folder()
			seen[p], folders = true, append(folders, p)
		}
	}
	slices.SortStableFunc(folders, func(a, b store.Path) int { return len(b.Name) - len(a.Name) })
	return folders
}

func (f *Folder) syncAll(ctx context.Context, folders []store.Path) error {
	return store.Each(ctx, len(folders), func(_ context.Context, i int) error { return f.store.Sync(folders[i]) })
}

// eachLocked is like store.Each, but checks before each step that this job still holds the lock.
func (f *Folder) eachLocked(ctx context.Context, n int, step func(ctx context.Context, i int) error) error {
	return store.Each(ctx, n, func(ctx context.Context, i int) error {
		if f.path.Bucket == "" { // in a bucket, the fence checks before each request
			if err := f.lock.Check(ctx); err != nil {
				return err
			}
		}
		return step(store.Fenced(ctx, f.lock), i)
	})
}
