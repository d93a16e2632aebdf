// Package textfile finds files, divides them into partitions and reads their lines.
package textfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// File is an input file as the driver found it.
type File struct {
	// Path is absolute, because executors have another working folder.
	Path string
	Size int64
}

// List returns the files of a path, which is a file, a folder or a glob, in order
// of name. Inside a folder or a glob, names that start with _ or . are skipped.
func List(path string) ([]File, error) {
	if path == "" {
		return nil, errors.New("the input path is empty")
	}
	roots := []string{path}
	_, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		if roots, err = expand(path); err == nil && len(roots) == 0 {
			return nil, fmt.Errorf("input %s: no such file or folder", path)
		}
	}
	var files []File
	for i := 0; err == nil && i < len(roots); i++ {
		var root string
		if root, err = filepath.Abs(roots[i]); err == nil {
			files, err = walk(files, root)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("input %s: %w", path, err)
	}
	// A glob with ** can match both a folder and the files in it.
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return slices.Compact(files), nil
}

func expand(glob string) ([]string, error) {
	base, pattern := doublestar.SplitPattern(filepath.Clean(glob))
	matches, err := doublestar.Glob(os.DirFS(base), pattern, doublestar.WithFailOnIOErrors())
	if errors.Is(err, doublestar.ErrBadPattern) { // then it was a plain name
		return nil, nil
	}
	spelled := strings.Split(pattern, "/")
	wanted := func(name string) bool {
		return !hidden(name) || name == "." || slices.ContainsFunc(spelled, func(part string) bool {
			return hidden(part) && doublestar.MatchUnvalidated(part, name)
		})
	}
	var paths []string
	for _, match := range matches {
		if !slices.ContainsFunc(strings.Split(match, "/"), func(name string) bool { return !wanted(name) }) {
			paths = append(paths, filepath.Join(base, match))
		}
	}
	return paths, err
}

func hidden(name string) bool { return strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") }

func walk(files []File, path string) ([]File, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.Mode().IsRegular():
		return append(files, File{path, info.Size()}), nil
	case !info.IsDir():
		return nil, fmt.Errorf("%s is a pipe or a device, and a task must be able to read its input again: save it to a file", path)
	}
	entries, err := os.ReadDir(path)
	for i := 0; err == nil && i < len(entries); i++ {
		if name := entries[i].Name(); !hidden(name) {
			files, err = walk(files, filepath.Join(path, name))
		}
	}
	return files, err
}
