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

// ListWhere is List without the folders that keep refuses, which are not listed. That is no
// error, even if no file is left. In a bucket it takes a request for each folder that is kept,
// so pass nil where nothing can be left out.
func ListWhere(ctx context.Context, keep Keep, paths ...string) (files []File, err error) {
	answers := map[[2]Path]bool{}
	for range listAttempts {
		search := &Search{keep: keep, answers: answers, watched: map[Path]File{}}
		files, err = search.listAll(ctx, paths)
		// A publish may also be the reason for a failure, as of a part that has just been moved.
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
	// A second URL is no part of a name, and the whole could show its credentials.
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

// cutAtCommas leaves alone those within a glob's braces and brackets.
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

// Hidden reports whether a relative path has a name that listings skip, and that the glob, which
// may be empty, does not ask for by spelling a name so itself.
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

// isSkipped keeps a name such as _day=1, which is a folder of a partitioned table. EMR marks a
// folder with an empty object name_$folder$, and Hadoop names a copy so until it is whole.
func isSkipped(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && !strings.Contains(name, "=") ||
		strings.HasSuffix(name, "_$folder$") || strings.HasSuffix(name, "._COPYING_")
}
