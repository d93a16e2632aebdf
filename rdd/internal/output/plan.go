package output

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/vonk/vonk/rdd/internal/store"
)

// plan returns the moves of a publish and their record. backups move the old contents into the staging folder,
// and placed move the new parts out of it.
func (f *Folder) plan(ctx context.Context, parts [][]Part) (r publishRecord, backups, placed []move, err error) {
	if placed, err = f.placements(ctx, parts); err != nil {
		return r, nil, nil, err
	}
	r.job = f.job
	for _, m := range placed {
		r.added = append(r.added, m.to.Within(f.path))
	}
	old, err := f.oldContents(ctx, r.added)
	for _, file := range old {
		name := file.Path.Within(f.path)
		r.replaced, backups = append(r.replaced, name), append(backups, move{file, f.Staging.Join(replaced).Join(name)})
	}
	return r, backups, placed, err
}

func (f *Folder) placements(ctx context.Context, parts [][]Part) (placed []move, _ error) {
	all, err := f.contents(ctx, f.Staging, nil)
	if err != nil {
		return nil, err
	} else if len(all) == 0 {
		return nil, fmt.Errorf("%s has been removed, as it is when another job replaces %s", f.Staging, f.path)
	}
	byPath, err := f.keptFiles(ctx)
	if err != nil {
		return nil, err
	}
	for _, file := range all {
		byPath[file.Path] = file
	}
	for partition, written := range parts {
		name := f.partName(partition, len(parts))
		for _, part := range written {
			file, found := byPath[part.path(f.Staging)]
			if !found || file.Size != part.Size {
				return nil, fmt.Errorf("the driver cannot see what partition %d wrote in %s: %w", partition, f.path, ErrNotShared)
			}
			placed = append(placed, move{file, f.path.Join(path.Join(part.Folder, name))})
		}
	}
	return placed, nil
}

// partName names a partition's file. When adding to a table, the name is unique to the job and sorts by time.
func (f *Folder) partName(partition, partitions int) string {
	name := PartName(partition, partitions)
	if f.options.Mode.Adds() {
		name = "part-" + f.began.UTC().Format("20060102T150405.000") + "-" + f.job + name[len("part"):]
	}
	return name + f.options.Extension
}

// oldContents returns the files and folders that the output replaces.
func (f *Folder) oldContents(ctx context.Context, added []string) ([]store.File, error) {
	switch f.options.Mode {
	case Append:
		success, err := f.store.Stat(ctx, f.path.Join(store.Success))
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		return []store.File{success}, err
	case ReplacePartitions:
		return f.oldPartitions(ctx, added)
	}
	files, err := f.contents(ctx, f.path, nil)
	var old []store.File
	for _, file := range files {
		switch top, _ := firstTwoNames(file.Path.Within(f.path)); {
		case top == store.Temporary, top == store.Locked, top == store.Unfinished:
		case f.options.Mode == Overwrite:
			old = append(old, file)
		case top == store.Success, strings.HasPrefix(top, "part-"), strings.Contains(top, "="): // from a tool that takes no lock
			return nil, fmt.Errorf("output %s %w", f.path, errExists)
		}
	}
	return old, err
}
