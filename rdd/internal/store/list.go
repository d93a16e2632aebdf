package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// List returns the files of some paths: those of each in order of name, and no
// path twice. A path is a file, a folder, a glob or, if it is none of these, several
// with commas between them.
//
// It refuses a path in or above a folder that is half-published.
func List(ctx context.Context, paths ...string) ([]File, error) { return ListWhere(ctx, nil, paths...) }

// listAttempts is how often a listing starts when jobs keep publishing to its folders.
const listAttempts = 3

// ListWhere is like List, but does not enter the folders that keep refuses. It is no error if that leaves no
// files. In a bucket, a filter costs a request for each folder that is kept, so pass nil if nothing can be
// pruned.
func ListWhere(ctx context.Context, keep FolderFilter, paths ...string) (files []File, err error) {
	answers := map[[2]Path]bool{}
	for range listAttempts {
		search := &Search{keep: keep, answers: answers, watched: map[Path]File{}}
		files, err = search.listAll(ctx, paths)
		// A concurrent publish may also explain a missing file, such as a part that has just been moved.
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			if unsettled := search.verify(ctx); unsettled != nil {
				files, err = nil, fmt.Errorf("input: %w", unsettled)
			}
		}
		if !errors.Is(err, errRepublished) {
			break
		}
	}
	return files, err
}

func (search *Search) listAll(ctx context.Context, paths []string) (files []File, err error) {
	for _, text := range paths {
		found, err := search.list(ctx, text)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	seen := make(map[Path]bool, len(files))
	return slices.DeleteFunc(files, func(f File) bool {
		again := seen[f.Path]
		seen[f.Path] = true
		return again
	}), nil
}

func (search *Search) list(ctx context.Context, text string) ([]File, error) {
	pieces := cutAtCommas(text)
	// Text with a second URL must be a list. Treated as one name, it could leak that URL's credentials in an
	// error.
	if slices.ContainsFunc(pieces[1:], isURL) {
		return search.listAll(ctx, pieces)
	}
	if text == "" {
		return nil, errors.New("an input path is empty")
	}
	p, err := Parse(text)
	if err != nil {
		return nil, fmt.Errorf("input: %w", err)
	}
	var files []File
	s, err := For(ctx, p)
	if err == nil {
		search.pruned = false
		if files, err = s.Find(ctx, p, search); err == nil && len(files) == 0 && !search.pruned {
			err = checkEmpty(ctx, s, p)
		}
	}
	switch {
	case errors.Is(err, ErrNoMatch) && search.pruned && len(pieces) == 1:
		return nil, nil
	case errors.Is(err, ErrNoMatch) && len(pieces) > 1:
		if files, err = search.listAll(ctx, pieces); err != nil {
			err = fmt.Errorf("%s is no file, so it was taken for a list: %w", p, err)
		}
		return files, err
	case err != nil:
		return nil, fmt.Errorf("input %s: %w", p, err)
	}
	slices.SortFunc(files, func(a, b File) int { return strings.Compare(a.Path.Name, b.Path.Name) })
	return files, nil
}

// ErrNoMatch is what Find returns for a path that names nothing.
var ErrNoMatch error = absentError("no such file or folder")

// absentError is an fs.ErrNotExist with a text of its own.
type absentError string

func (e absentError) Error() string { return string(e) }
func (absentError) Unwrap() error   { return fs.ErrNotExist }

// cutAtCommas splits text at its commas, except those within a glob's braces and brackets.
func cutAtCommas(text string) (pieces []string) {
	depth, start := 0, 0
	for i, c := range text {
		switch {
		case c == '{', c == '[':
			depth++
		case c == '}', c == ']':
			depth = max(depth-1, 0)
		case c == ',' && depth == 0:
			pieces, start = append(pieces, strings.TrimSpace(text[start:i])), i+1
		}
	}
	return append(pieces, strings.TrimSpace(text[start:]))
}

// Hidden reports whether a relative path has a component that listings skip, such as _temporary. The glob,
// which may be empty, can ask for such a component by matching it with a pattern that is itself a skipped
// name, such as _*.
func Hidden(path, glob string) bool {
	for name := range strings.SplitSeq(path, "/") {
		if isSkipped(name) && name != "." && !slices.ContainsFunc(strings.Split(glob, "/"), func(part string) bool {
			return isSkipped(part) && doublestar.MatchUnvalidated(part, name)
		}) {
			return true
		}
	}
	return false
}

// isSkipped reports whether listings skip a name. A name such as _day=1 is kept, since it is a folder of a
// partitioned table. EMR marks a folder with an empty object name_$folder$, and Hadoop adds ._COPYING_ to an
// unfinished copy.
func isSkipped(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && !strings.Contains(name, "=") ||
		strings.HasSuffix(name, "_$folder$") || strings.HasSuffix(name, "._COPYING_")
}
