package history

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/vonk/vonk/backend/internal/monitor/status"
)

// quietAfter is how long a log without an end may stay the same and still be followed.
const quietAfter = 10 * time.Minute

// entry is what is known of a file without loading it.
type entry struct {
	File string
	stamp
	App status.Application
	// sharedID is the id in the log, if the file's name has had to take its place.
	sharedID string
	// Problem says why it is no application.
	Problem error
}

// stamp changes when the file does.
type stamp struct {
	Size    int64
	changed time.Time
}

func (e entry) growing() bool { return !e.App.Ended && time.Since(e.changed) < quietAfter }

// scan returns the files as they are now, the latest application first. It opens only
// those that have changed.
func (h *History) scan() ([]entry, error) {
	h.scanning.Lock()
	defer h.scanning.Unlock()
	root, err := os.OpenRoot(h.dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	names, err := h.names(root)
	if err != nil {
		return nil, err
	}
	entries, known, uses := make([]entry, len(names)), map[string]entry{}, map[string]int{}
	for i, name := range names {
		e := h.describe(root, name)
		entries[i], known[name] = e, e
		if uses[name]++; e.App.ID != name {
			uses[e.App.ID]++
		}
	}
	h.known = known
	// A copy of a log has the same id, and so has each simulation of one seed.
	for i, e := range entries {
		if e.App.ID == "" || uses[e.App.ID] > 1 {
			entries[i].sharedID, entries[i].App.ID = e.App.ID, e.File
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(b.App.Start.Compare(a.App.Start), cmp.Compare(a.File, b.File)) })
	return entries, nil
}

func (h *History) names(root *os.Root) (names []string, _ error) {
	if h.file != "" {
		return []string{h.file}, nil
	}
	files, err := fs.ReadDir(root.FS(), ".")
	if err != nil {
		return nil, fmt.Errorf("%s: %w", h.dir, err)
	}
	for _, f := range files {
		if !strings.HasPrefix(f.Name(), ".") {
			names = append(names, f.Name())
		}
	}
	return names, nil
}

func (h *History) describe(root *os.Root, name string) entry {
	info, err := root.Stat(name)
	if err != nil {
		return entry{File: name, Problem: err}
	}
	e := entry{File: name, stamp: stamp{info.Size(), info.ModTime()}}
	// A mode or an owner may be put right with no change to the stamp.
	if old := h.known[name]; old.stamp == e.stamp && !os.IsPermission(old.Problem) {
		return old
	}
	e.App, e.Problem = summarize(h.dir, name, info)
	return e
}
