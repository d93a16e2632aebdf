package objects

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/vonk/vonk/rdd/internal/store"
)

const wildcards = `*?[{\`

func (b bucket) Find(ctx context.Context, p store.Path, search *store.Search) (files []store.File, _ error) {
	fixed := p
	if wild := strings.IndexAny(p.Name, wildcards); wild >= 0 {
		fixed.Name = p.Name[:wild]
	}
	if err := search.Watch(ctx, fixed.Folder()); err != nil {
		return nil, err
	}
	// Neither an empty object nor a permission error ends the search. The object may only be a folder marker,
	// and the user may have access to just the keys below this key.
	named, statErr := store.File{}, fs.ErrNotExist
	if p.Join("") != p {
		if named, statErr = b.Stat(ctx, p); statErr == nil && named.Size > 0 {
			return []store.File{named.Under(p.Folder())}, search.Watch(ctx, p.Folder())
		} else if errors.Is(statErr, errSilent) {
			return nil, statErr
		}
	}
	root := p.Join("").Folder()
	if fixed == p {
		if err := search.Watch(ctx, root); err != nil {
			return nil, err
		}
	}
	all, err := b.walk(ctx, search, p.Join(""), func(folder string) bool { return !store.Hidden(folder, "") })
	for _, f := range all {
		if !isFolderMarker(f) && !store.Hidden(f.Path.Within(p), "") {
			files = append(files, f.Under(root))
		}
	}
	switch {
	case err != nil:
		return nil, err
	case len(all) > 0:
		return files, search.Watch(ctx, root)
	case statErr == nil:
		return []store.File{named.Under(p.Folder())}, nil
	case fixed != p && doublestar.ValidatePattern(p.Name):
		if files, err = b.match(ctx, search, p, fixed); !errors.Is(err, store.ErrNoMatch) {
			return files, err
		}
	}
	if !errors.Is(statErr, fs.ErrNotExist) {
		return nil, statErr
	}
	return nil, store.ErrNoMatch
}

// match returns the objects that a glob matches, and those in the folders that it does.
func (b bucket) match(ctx context.Context, search *store.Search, glob, prefix store.Path) (files []store.File, _ error) {
	root := prefix.Folder()
	pattern, foldersOnly := strings.CutSuffix(glob.Within(root), "/")
	all, err := b.walk(ctx, search, prefix, func(folder string) bool { return mayHoldMatches(folder, pattern) })
	if err != nil {
		return nil, err
	}
	matched := false
	for _, f := range all {
		name := f.Path.Within(root)
		for end := len(name); end > 0; end = strings.LastIndexByte(name[:end], '/') {
			if (foldersOnly && end == len(name)) || !doublestar.MatchUnvalidated(pattern, name[:end]) || store.Hidden(name[:end], pattern) {
				continue
			}
			if matched = true; !isFolderMarker(f) && !store.Hidden(name[end:], "") {
				files = append(files, f.Under(root))
				break
			}
		}
	}
	if !matched {
		return nil, store.ErrNoMatch
	}
	return files, nil
}

// mayHoldMatches reports whether a folder could contain a match of the pattern. It errs towards true where a
// part of the pattern can span several folders.
func mayHoldMatches(folder, pattern string) bool {
	if store.Hidden(folder, pattern) {
		return false
	}
	parts := strings.Split(pattern, "/")
	for i, name := range strings.Split(folder, "/") {
		if i == len(parts) || strings.Contains(parts[i], "**") || !doublestar.ValidatePattern(parts[i]) {
			break
		} else if !doublestar.MatchUnvalidated(parts[i], name) {
			return false
		}
	}
	return true
}

// walk returns the objects that start with a prefix. It also checks that the wanted folders are not
// half-published. wanted takes a folder's path within the prefix's folder. A search that prunes lists one
// folder at a time, and the result then includes a folder marker for each folder.
func (b bucket) walk(ctx context.Context, search *store.Search, prefix store.Path, wanted func(folder string) bool) (all []store.File, _ error) {
	root, delimiter := prefix.Folder(), ""
	if search.Prunes() {
		delimiter = "/"
	}
	// boundaries has the keys at which one request's results end and another's begin.
	var boundaries []store.Path
	for level := []store.Path{prefix}; len(level) > 0; {
		listings := make([]listing, len(level))
		if err := store.Each(ctx, len(level), func(_ context.Context, i int) (err error) {
			listings[i], err = b.list(ctx, level[i], delimiter)
			return err
		}); err != nil {
			return nil, err
		}
		level = nil
		for _, l := range listings {
			all, boundaries = append(all, l.objects...), append(boundaries, l.pageEnds...)
			for _, below := range l.folders {
				all = append(all, store.File{Path: below})
				if folder := below.Folder(); wanted(folder.Within(root)) {
					if kept, err := search.Enters(root, folder); err != nil {
						return nil, err
					} else if kept {
						level, boundaries = append(level, below), append(boundaries, folder)
					}
				}
			}
		}
	}
	return all, checkMarks(search, all, boundaries, func(folder store.Path) bool {
		return len(folder.Name) > len(root.Name) && wanted(folder.Within(root)) || folder == root && prefix == root.Join("")
	})
}

// checkMarks refuses the folders that the listing shows to be half-published. One request gives a consistent
// snapshot, so only the folders whose keys span several requests need to be watched.
func checkMarks(search *store.Search, all []store.File, boundaries []store.Path, wanted func(store.Path) bool) error {
	successes := map[store.Path]store.File{}
	for _, f := range all {
		if path.Base(f.Path.Name) == store.Success && !isFolderMarker(f) {
			successes[f.Path.Folder()] = f
		}
	}
	for _, f := range all {
		if folder := f.Path.Folder(); path.Base(f.Path.Name) == store.Unfinished && wanted(folder) {
			if err := store.CheckMark(f, successes[folder] != store.File{}); err != nil {
				return err
			}
		}
	}
	for _, boundary := range boundaries {
		for _, folder := range store.Ancestors(boundary.Folder()) {
			if wanted(folder) {
				search.WatchListed(folder, successes[folder])
			}
		}
	}
	return nil
}
