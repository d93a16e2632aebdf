package resume

import (
	"context"
	"slices"
	"strings"

	"github.com/vonk/vonk/rdd/internal/store"
)

// A program may save to a folder that it has read. A rerun then lists the program's own output, and would take that
// for a changed input: it would append a second time, or apply an update twice. So a Save stores the listings that
// it is about to outdate. The rerun gets those listings until it has passed that Save.

// Listed takes the files that a source has found. It returns the files that the source must read, and their digest.
func (j *Journal) Listed(ctx context.Context, source Digest, files []store.File) ([]store.File, Digest, error) {
	sum := sumOfFiles(files)
	j.mu.Lock()
	before, isStored := j.earlierListings[source]
	ahead := slices.DeleteFunc(slices.Clone(j.saves), func(e *entry) bool { return e.isClaimed })
	j.mu.Unlock()
	if isStored && sumOfFiles(before) != sum {
		isOwn, err := j.isOwnChange(ctx, before, files, ahead)
		if err != nil || isOwn {
			j.mu.Lock()
			defer j.mu.Unlock()
			j.outdatedSources[source] = isOwn
			return slices.Clone(before), sumOfFiles(before), err
		}
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.filesBySum[sum] == nil { // a loop that reads the same files in each round keeps them once
		j.filesBySum[sum] = slices.Clone(files)
	}
	j.listings = append(j.listings, listing{source, j.filesBySum[sum]})
	return files, sum, nil
}

// isOwnChange reports whether two listings differ only in folders to which an earlier run has saved.
func (j *Journal) isOwnChange(ctx context.Context, before, now []store.File, saves []*entry) (bool, error) {
	explained := map[store.Path]bool{}
	for _, e := range slices.Backward(saves) {
		folder := e.Save.Folder
		if explained[folder] || !mayChange(folder, before) {
			continue
		}
		state, err := j.standingOf(ctx, e)
		if err != nil {
			return false, err
		} else if state == gone {
			continue
		}
		isInside := func(f store.File) bool { return contains(folder, f.Path) }
		explained[folder], before, now = true, slices.DeleteFunc(slices.Clone(before), isInside), slices.DeleteFunc(slices.Clone(now), isInside)
	}
	return sumOfFiles(before) == sumOfFiles(now), nil
}

// mayChange reports whether a save to a folder could change a listing.
func mayChange(folder store.Path, listed []store.File) bool {
	return len(listed) == 0 || slices.ContainsFunc(listed, func(f store.File) bool { return overlap(folder, f.Root()) })
}

// storeListingsOf puts the listings that a save may change in the news. It needs mu.
func (j *Journal) storeListingsOf(folder store.Path) {
	j.listings = slices.DeleteFunc(j.listings, func(l listing) bool {
		isAtRisk := mayChange(folder, l.Files)
		if isAtRisk {
			j.news.Listings = append(j.news.Listings, l)
		}
		return isAtRisk
	})
}

func contains(folder, p store.Path) bool {
	return folder.Bucket == p.Bucket && (folder.Name == p.Name || strings.HasPrefix(p.Name, folder.Join("").Name))
}

func overlap(a, b store.Path) bool { return contains(a, b) || contains(b, a) }
