package store

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

// The names by which an output folder shows how far its job has come.
const (
	// Temporary holds the parts until all are written.
	Temporary = "_temporary"
	// Unfinished is there while they are moved into place, and keeps other jobs out.
	Unfinished = "_UNFINISHED"
	Success    = "_SUCCESS"
)

// UnfinishedError is for a folder that has the mark Unfinished.
func UnfinishedError(mark Path) error {
	return fmt.Errorf("%s says that a job is moving its output into place, or was killed at it: if none is running, "+
		"recover any old contents from %s/*/replaced beside it, and then remove the mark", mark, Temporary)
}

// Marks finds the half-published folders in a listing that is in order of name.
type Marks map[string]bool

// See takes each path of the listing.
func (whole Marks) See(p Path) error {
	switch folder, name := path.Split(p.Name); {
	case name == Success:
		whole[folder] = true
	case name == Unfinished && !whole[folder]:
		return UnfinishedError(p)
	}
	return nil
}

// checkEmpty keeps an output that was never published from passing for an empty one.
func checkEmpty(ctx context.Context, s Store, folder Path) error {
	contents, _ := s.Contents(ctx, folder) // a glob has none
	if slices.ContainsFunc(contents, func(f File) bool { return strings.HasPrefix(f.Path.Within(folder), Temporary) }) {
		return errors.New("it holds only " + Temporary + ", so the job that writes it is still running or was killed")
	}
	return nil
}
