package objects

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"iter"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"gocloud.dev/blob"

	"github.com/vonk/vonk/rdd/internal/store"
)

// pageSize is the most that S3 gives.
const pageSize = 1000

func (b bucket) Stat(ctx context.Context, p store.Path) (f store.File, err error) {
	err = request(ctx, patience, func(ctx context.Context) error {
		found, err := b.blobs.Attributes(ctx, p.Name)
		if err == nil {
			f = store.File{Path: p, Size: found.Size, Modified: found.ModTime.UnixNano()}
		}
		return err
	})
	return f, err
}

// list yields every object whose key starts with the name of a path.
func (b bucket) list(ctx context.Context, prefix store.Path) iter.Seq2[store.File, error] {
	return func(yield func(store.File, error) bool) {
		for token := blob.FirstPageToken; len(token) > 0; {
			var page []*blob.ListObject
			if err := request(ctx, patience, func(ctx context.Context) (err error) {
				page, token, err = b.blobs.ListPage(ctx, token, pageSize, &blob.ListOptions{Prefix: prefix.Name})
				return err
			}); err != nil {
				yield(store.File{}, err)
				return
			}
			for _, object := range page {
				f := store.File{Path: prefix, Size: object.Size, Modified: object.ModTime.UnixNano()}
				if f.Path.Name = object.Key; !yield(f, nil) {
					return
				}
			}
		}
	}
}

// isMarker is true of what consoles put in a bucket to show an empty folder.
func isMarker(f store.File) bool { return strings.HasSuffix(f.Path.Name, "/") }

func (b bucket) Contents(ctx context.Context, folder store.Path) (files []store.File, _ error) {
	for f, err := range b.list(ctx, folder.Join("")) {
		if err != nil {
			return nil, err
		} else if !isMarker(f) {
			files = append(files, f)
		}
	}
	return files, nil
}

func (b bucket) Find(ctx context.Context, p store.Path) (files []store.File, _ error) {
	// An empty object may only be another kind of marker for a folder. And a refusal
	// may be for this key alone, if the rights are to those below it.
	named, statErr := store.File{}, fs.ErrNotExist
	if p.Join("") != p {
		if named, statErr = b.Stat(ctx, p); statErr == nil && named.Size > 0 {
			return []store.File{named}, nil
		} else if errors.Is(statErr, errSilent) {
			return nil, statErr
		}
	}
	exists, marks := false, store.Marks{}
	for f, err := range b.list(ctx, p.Join("")) {
		if err = cmp.Or(err, marks.See(f.Path)); err != nil {
			return nil, err
		}
		if exists = true; !isMarker(f) && !store.Hidden(f.Path.Within(p), "") {
			files = append(files, f)
		}
	}
	switch {
	case exists:
		return files, nil
	case statErr == nil:
		return []store.File{named}, nil
	}
	files, err := b.match(ctx, p)
	if errors.Is(err, store.ErrNoMatch) && !errors.Is(statErr, fs.ErrNotExist) {
		err = statErr
	}
	return files, err
}

// match returns the objects that a glob matches, and those in the folders that it does.
func (b bucket) match(ctx context.Context, glob store.Path) (files []store.File, _ error) {
	wild := strings.IndexAny(glob.Name, `*?[{\`)
	if wild < 0 || !doublestar.ValidatePattern(glob.Name) {
		return nil, store.ErrNoMatch
	}
	prefix, base := glob, strings.LastIndexByte(glob.Name[:wild], '/')+1
	prefix.Name = glob.Name[:wild]
	pattern, foldersOnly := strings.CutSuffix(glob.Name[base:], "/")
	matched := false
	for f, err := range b.list(ctx, prefix) {
		if err != nil {
			return nil, err
		}
		name := f.Path.Name[base:]
		for end := len(name); end > 0; end = strings.LastIndexByte(name[:end], '/') {
			if (foldersOnly && end == len(name)) || !doublestar.MatchUnvalidated(pattern, name[:end]) || store.Hidden(name[:end], pattern) {
				continue
			}
			if matched = true; !isMarker(f) && !store.Hidden(name[end:], "") {
				files = append(files, f)
				break
			}
		}
	}
	if !matched {
		return nil, store.ErrNoMatch
	}
	return files, nil
}
