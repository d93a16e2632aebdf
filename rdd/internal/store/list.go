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
func List(ctx context.Context, paths ...string) (files []File, err error) {
	for _, text := range paths {
		found, err := list(ctx, text)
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

func list(ctx context.Context, text string) ([]File, error) {
	pieces := cutAtCommas(text)
	// A second URL is no part of a name, and the whole could show its credentials.
	if slices.ContainsFunc(pieces[1:], isURL) {
		return List(ctx, pieces...)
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
		if files, err = s.Find(ctx, p); err == nil && len(files) == 0 {
			err = checkEmpty(ctx, s, p)
		}
	}
	switch {
	case errors.Is(err, ErrNoMatch) && len(pieces) > 1:
		if files, err = List(ctx, pieces...); err != nil {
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
var ErrNoMatch error = noMatch{}

type noMatch struct{}

func (noMatch) Error() string { return "no such file or folder" }
func (noMatch) Unwrap() error { return fs.ErrNotExist }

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

// Hidden reports whether a relative path has a name that starts with _ or . and that
// the glob, which may be empty, does not ask for by starting a name so itself.
func Hidden(path, glob string) bool {
	marked := func(name string) bool { return strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") }
	for name := range strings.SplitSeq(path, "/") {
		if marked(name) && name != "." && !slices.ContainsFunc(strings.Split(glob, "/"), func(part string) bool {
			return marked(part) && doublestar.MatchUnvalidated(part, name)
		}) {
			return true
		}
	}
	return false
}
