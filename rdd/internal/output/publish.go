package output

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/vonk/vonk/rdd/internal/store"
)

// replaced is where the staging folder keeps what is overwritten.
const replaced = "replaced"

// Publish takes one part for each partition, in order. If it fails, the folder is as
// it was before Create, or the error says where its contents are.
func (f *Folder) Publish(ctx context.Context, parts []Part) error {
	if err := f.checkNotPublishing(ctx, f.options.Path); err != nil {
		return errors.Join(err, f.Discard(ctx))
	}
	mark := f.options.Path.Join(store.Unfinished)
	err := f.mark(ctx, mark)
	if errors.Is(err, fs.ErrExist) {
		return errors.Join(store.UnfinishedError(store.File{Path: mark}), f.Discard(ctx))
	} else if err == nil {
		err = f.publish(ctx, parts)
	}
	if errors.Is(err, errHalfway) {
		return err
	}
	unmarked := f.store.Remove(context.WithoutCancel(ctx), mark)
	if err != nil {
		return errors.Join(err, unmarked, f.Discard(ctx))
	}
	return unmarked
}

var errHalfway = errors.New("the folder is left half-published")

func (f *Folder) publish(ctx context.Context, parts []Part) error {
	path := f.options.Path
	staged, err := f.staged(ctx, parts)
	if err != nil {
		return err
	}
	old, err := f.old(ctx)
	if err != nil {
		return err
	}

	var placed []store.Path
	if err = f.setAside(ctx, old); err == nil {
		placed = make([]store.Path, len(parts), len(parts)+1)
		for i := range placed {
			placed[i] = path.Join(PartName(i, len(parts)) + f.options.Extension)
		}
		err = store.Each(ctx, len(parts), func(ctx context.Context, i int) error { return f.store.Move(ctx, staged[i], placed[i]) })
	}
	if err == nil {
		placed = append(placed, path.Join(store.Success))
		err = f.mark(ctx, path.Join(store.Success))
	}
	if ctx = context.WithoutCancel(ctx); err != nil {
		return errors.Join(fmt.Errorf("publishing %s: %w", path, err), f.takeBack(ctx, placed, len(old) > 0))
	}
	if err := f.removeTemporary(ctx, path.Join(store.Temporary)); err != nil {
		return fmt.Errorf("%s is whole, but its %s folder remains: %w", path, store.Temporary, err)
	}
	return nil
}

// staged returns the file of each part.
func (f *Folder) staged(ctx context.Context, parts []Part) ([]store.File, error) {
	all, err := f.store.Contents(ctx, f.Staging)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(all) == 0 {
		return nil, fmt.Errorf("%s has been removed, as it is when another job replaces %s", f.Staging, f.options.Path)
	} else if err != nil {
		return nil, err
	}
	byPath := make(map[store.Path]store.File, len(all))
	for _, file := range all {
		byPath[file.Path] = file
	}
	files := make([]store.File, len(parts))
	for i, part := range parts {
		var found bool
		if files[i], found = byPath[attemptPath(f.Staging, part.Task)]; !found || files[i].Size != part.Size {
			return nil, fmt.Errorf("the driver cannot see what partition %d wrote in %s: %w", i, f.options.Path, ErrNotShared)
		}
	}
	return files, nil
}

// old returns what the output replaces.
func (f *Folder) old(ctx context.Context) (old []store.File, err error) {
	path := f.options.Path
	all, err := f.store.Contents(ctx, path)
	for _, file := range all {
		switch name, _, _ := strings.Cut(file.Path.Within(path), "/"); {
		case name == store.Temporary, name == store.Unfinished:
		case f.options.Overwrite:
			old = append(old, file)
		case name == store.Success, strings.HasPrefix(name, "part-"): // another job was quicker
			return nil, exists(path)
		}
	}
	return old, err
}

func (f *Folder) setAside(ctx context.Context, old []store.File) error {
	if len(old) == 0 {
		return nil
	}
	aside := f.Staging.Join(replaced)
	if err := f.store.MakeFolder(aside); err != nil {
		return err
	}
	data, marks := splitOffMarks(old)
	return f.move(ctx, f.options.Path, aside, marks, data)
}

// splitOffMarks lets _SUCCESS leave before the parts, and arrive after them.
func splitOffMarks(files []store.File) (data, marks []store.File) {
	for _, file := range files {
		if strings.HasSuffix(file.Path.Name, "/"+store.Success) {
			marks = append(marks, file)
		} else {
			data = append(data, file)
		}
	}
	return data, marks
}

func (f *Folder) move(ctx context.Context, from, to store.Path, batches ...[]store.File) error {
	for _, files := range batches {
		if err := store.Each(ctx, len(files), func(ctx context.Context, i int) error {
			return f.store.Move(ctx, files[i], to.Join(files[i].Path.Within(from)))
		}); err != nil {
			return err
		}
	}
	return nil
}

// takeBack undoes a Publish that failed. A move that failed may still have landed.
func (f *Folder) takeBack(ctx context.Context, placed []store.Path, hadOld bool) error {
	path, aside := f.options.Path, f.Staging.Join(replaced)
	var err error
	if last := len(placed) - 1; slices.Contains(placed, path.Join(store.Success)) {
		err = f.store.Remove(ctx, placed[last])
	}
	if err == nil {
		err = store.Each(ctx, len(placed), func(ctx context.Context, i int) error { return f.store.Remove(ctx, placed[i]) })
	}
	if err == nil && hadOld {
		var old []store.File
		if old, err = f.store.Contents(ctx, aside); err == nil {
			data, marks := splitOffMarks(old)
			err = f.move(ctx, aside, path, data, marks)
		} else if errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
	}
	switch {
	case err != nil && hadOld:
		return fmt.Errorf("%w, and what is missing of the old contents is in %s: %w", errHalfway, aside, err)
	case err != nil:
		return fmt.Errorf("%w: %w", errHalfway, err)
	}
	return nil
}
