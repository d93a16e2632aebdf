package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"
)

// The marker files and folders that show the state of an output folder.
const (
	// Locked is the file by which a job keeps other writers out.
	Locked = "_LOCK"
	// Temporary holds the parts until all are written.
	Temporary = "_temporary"
	// Unfinished exists while parts are moved into place, and keeps readers out. It holds the record of the
	// moves. The first release left it empty.
	Unfinished = "_UNFINISHED"
	// Success is the first file to leave a folder that changes, and the last to arrive.
	Success = "_SUCCESS"
)

// UnfinishedError returns the error for a folder with the marker _UNFINISHED. It tells the user what to do.
func UnfinishedError(mark File) error {
	if mark.Size == 0 {
		return fmt.Errorf("%s says that a job of an older Vonk is moving its output into place, or was killed at it: if none is running, "+
			"recover any old contents from %s/*/replaced beside it, and then remove the mark", mark.Path, Temporary)
	}
	return fmt.Errorf("%s says that a job is moving its output into place, or was killed at it: wait for that job, or run it again, "+
		"which first puts the old contents back, as any job does that saves to %s", mark.Path, mark.Path.Folder())
}

// CheckMark refuses a folder that has the marker _UNFINISHED. The exception is the first release's empty
// marker beside _SUCCESS, which meant that the folder was complete.
func CheckMark(mark File, hasSuccess bool) error {
	if mark.Size == 0 && hasSuccess {
		return nil
	}
	return UnfinishedError(mark)
}

// Watch checks a folder and the folders above it, and notes their state, before a listing looks into
// them. The listing then fails or starts again if a job publishes to any of them meanwhile.
func (s *Search) Watch(ctx context.Context, folder Path) error {
	var folders []Path
	for _, f := range Ancestors(folder) {
		if _, known := s.watched[f]; known {
			break
		}
		folders = append(folders, f)
	}
	successes := make([]File, len(folders))
	err := Each(ctx, len(folders), func(_ context.Context, i int) (err error) {
		successes[i], err = checkFolder(ctx, folders[i])
		return err
	})
	for i := 0; err == nil && i < len(folders); i++ {
		s.watched[folders[i]] = successes[i]
	}
	return err
}

// WatchListed is like Watch for a folder whose _SUCCESS, or the lack of it, is already known from a listing.
func (s *Search) WatchListed(folder Path, success File) {
	if _, known := s.watched[folder]; !known {
		s.watched[folder] = success
	}
}

// Ancestors returns a folder and the folders above it that could be outputs. It stops below _temporary, so
// that a user can read the old contents that are kept there.
func Ancestors(folder Path) (folders []Path) {
	for ; folder.Name != "" && folder.Name != "/" && path.Base(folder.Name) != Temporary; folder = folder.Folder() {
		folders = append(folders, folder)
	}
	return folders
}

// statMark returns the zero File for a missing marker. It ignores a permission error, since a reader may have
// no access to the folders above its input.
func statMark(ctx context.Context, mark Path) (File, error) {
	s, err := For(ctx, mark)
	if err != nil {
		return File{}, err
	}
	found, err := s.Stat(ctx, mark)
	if isMissing(err) || errors.Is(err, fs.ErrPermission) {
		return File{}, nil
	}
	return found, err
}

// CheckPublished fails if a job is publishing to a folder or to any folder above it, or was killed while
// publishing.
func CheckPublished(ctx context.Context, folder Path) error {
	folders := Ancestors(folder)
	return Each(ctx, len(folders), func(_ context.Context, i int) error {
		_, err := checkFolder(ctx, folders[i])
		return err
	})
}

// checkFolder fails on a half-published folder, and otherwise returns its _SUCCESS. It must look for
// _UNFINISHED first. If that is absent, any publish that overlapped the listing has ended, and has left a
// different _SUCCESS.
func checkFolder(ctx context.Context, folder Path) (success File, err error) {
	mark, err := statMark(ctx, folder.Join(Unfinished))
	if err == nil {
		success, err = statMark(ctx, folder.Join(Success))
	}
	if err == nil && mark != (File{}) {
		err = CheckMark(mark, success != File{})
	}
	return success, err
}

var errRepublished = errors.New("was published anew while it was being listed: try again")

// verify fails unless every watched folder was whole, and the same, throughout the listing.
func (s *Search) verify(ctx context.Context) error {
	folders := slices.SortedFunc(maps.Keys(s.watched), func(a, b Path) int { return strings.Compare(a.Name, b.Name) })
	return Each(ctx, len(folders), func(_ context.Context, i int) error {
		success, err := checkFolder(ctx, folders[i])
		if err == nil && !isSameMark(s.watched[folders[i]], success) {
			err = fmt.Errorf("%s %w", folders[i], errRepublished)
		}
		return err
	})
}

// isSameMark tolerates a difference below a second in a bucket, where only listings give finer times.
func isSameMark(a, b File) bool {
	if a.Path.Bucket == "" || b.Path.Bucket == "" {
		return a == b
	}
	return time.Duration(a.Modified-b.Modified).Abs() < time.Second
}

// checkEmpty refuses an output that was never published, which would otherwise be read as empty.
func checkEmpty(ctx context.Context, s Store, folder Path) error {
	contents, err := s.Contents(ctx, folder)
	if err != nil && !isMissing(err) { // a glob is no folder
		return err
	}
	has := func(name string) bool {
		return slices.ContainsFunc(contents, func(f File) bool { return strings.HasPrefix(f.Path.Within(folder), name) })
	}
	if (has(Temporary) || folder.Bucket != "" && has(Locked)) && !has(Success) {
		return absentError("it holds only " + Temporary + " or " + Locked + ", so the job that writes it is still running or was killed: wait for that job, or run it again")
	}
	return nil
}
