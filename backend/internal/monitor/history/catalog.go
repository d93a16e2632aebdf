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

// A log without an ApplicationEnd counts as growing until it has not changed for staleAfter.
const staleAfter = 10 * time.Minute

// entry is what is known of a file without loading it.
type entry struct {
	File string
	stamp
	App status.Application
	// sharedID is the application's id in the log, if that id is not unique. App.ID is then the file's
	// name.
	sharedID string
	// Problem says why the file cannot be shown as an application, or is nil.
	Problem error
}

// stamp is a file's size and modification time, by which changes are detected.
type stamp struct {
	Size    int64
	changed time.Time
}

func (e entry) growing() bool { return !e.App.Ended && time.Since(e.changed) < staleAfter }

// scan lists the files, with the latest application first. It opens only the files that have changed since
// the last scan.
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
	// Ids can repeat: copies of a log share one, and so do simulations with the same seed.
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
	// A permission error is never cached, since fixing a file's mode or owner does not change its stamp.
	if old := h.known[name]; old.stamp == e.stamp && !os.IsPermission(old.Problem) {
		return old
	}
	e.App, e.Problem = summarize(h.dir, name, info)
	return e
}
