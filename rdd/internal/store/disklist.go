package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bmatcuk/doublestar/v4"
)

// diskSearch finds the files of one path.
type diskSearch struct {
	*Search
	ctx   context.Context
	root  Path
	files []File
}

func (disk) Find(ctx context.Context, p Path, search *Search) ([]File, error) {
	d := &diskSearch{Search: search, ctx: ctx}
	name, notAbsolute := Absolute(p.Name)
	if notAbsolute == nil {
		if err := d.watch(filepath.Dir(name)); err != nil {
			return nil, err
		}
	}
	info, err := os.Stat(p.Name)
	if isMissing(err) {
		err = d.glob(p.Name)
	} else if err = errors.Join(err, notAbsolute); err == nil {
		if d.root.Name = name; !info.IsDir() {
			d.root = d.root.Folder()
		}
		err = d.walk(name, true)
	}
	return d.files, err
}

// watch calls Watch for a folder, and also for its target if the path has a symbolic link.
func (d *diskSearch) watch(folder string) error {
	if target, err := filepath.EvalSymlinks(folder); err == nil && target != folder {
		if err := d.Watch(d.ctx, Path{Name: target}); err != nil {
			return err
		}
	}
	return d.Watch(d.ctx, Path{Name: folder})
}

func (d *diskSearch) glob(glob string) (err error) {
	base, pattern := doublestar.SplitPattern(glob)
	var matches []string
	if d.root.Name, err = Absolute(base); err == nil {
		pattern = filepath.Clean(pattern)
		matches, err = doublestar.Glob(globFS{os.DirFS(d.root.Name), d, pattern}, pattern, doublestar.WithFailOnIOErrors())
	}
	if err != nil && !isMissing(err) && !errors.Is(err, doublestar.ErrBadPattern) { // a malformed pattern is taken for a plain name, which was not found
		return err
	}
	matched := false
	for _, match := range matches {
		if Hidden(match, pattern) {
			continue
		}
		matched = true
		if err := d.walk(filepath.Join(d.root.Name, match), true); err != nil {
			return err
		}
	}
	if !matched {
		return ErrNoMatch
	}
	return nil
}

// globFS is the file system below the root of a glob. It watches the folders that the glob looks into, and
// hides the folders that are hidden or pruned.
type globFS struct {
	fs.FS
	search  *diskSearch
	pattern string
}

func (g globFS) enter(name string) error {
	if Hidden(name, g.pattern) {
		return fs.ErrNotExist
	}
	folder := filepath.Join(g.search.root.Name, name)
	if kept, err := g.search.Enters(g.search.root, Path{Name: folder}); err != nil {
		return err
	} else if !kept {
		return fs.ErrNotExist
	}
	return g.search.watch(folder)
}

func (g globFS) ReadDir(name string) ([]fs.DirEntry, error) {
	if err := g.enter(name); err != nil {
		return nil, err
	}
	return fs.ReadDir(g.FS, name)
}

func (g globFS) Stat(name string) (fs.FileInfo, error) {
	if err := g.enter(filepath.Dir(name)); err != nil {
		return nil, err
	}
	return fs.Stat(g.FS, name)
}

// walk adds a file, or the files in and below a folder.
func (d *diskSearch) walk(name string, mayBeLink bool) error {
	if mayBeLink {
		if target, err := filepath.EvalSymlinks(name); err == nil && target != name {
			if err := d.Watch(d.ctx, Path{Name: filepath.Dir(target)}); err != nil {
				return err
			}
		}
	}
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return err
	case info.Mode().IsRegular():
		f := describe(name, info).Under(d.root)
		f.Tail, err = hashTail(f)
		d.files = append(d.files, f)
		return err
	case !info.IsDir():
		return fmt.Errorf("%s is a pipe or a device, and a task must be able to read its input again: save it to a file", name)
	}
	if kept, err := d.Enters(d.root, Path{Name: name}); err != nil || !kept {
		return err
	}
	if err := d.Watch(d.ctx, Path{Name: name}); err != nil {
		return err
	}
	entries, err := os.ReadDir(name)
	for i := 0; err == nil && i < len(entries); i++ {
		if entry := entries[i]; !Hidden(entry.Name(), "") {
			err = d.walk(filepath.Join(name, entry.Name()), entry.Type()&fs.ModeSymlink != 0)
		}
	}
	return err
}
