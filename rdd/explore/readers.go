package explore

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/vonk/vonk/rdd/internal/probe"
	"github.com/vonk/vonk/rdd/internal/store"
)

// readers lists the folder of a Save as another job would, before each change that the driver makes to storage.
// Such a reader must get all of the old files, all of the new files, or a refusal.
type readers struct {
	fail func(check, detail string)

	mu sync.Mutex
	// lastRead has each folder's files when no Save was running and the folder could be read.
	lastRead map[store.Path]view
	// saving is zero between Saves. seen has the different views since the Save began.
	saving store.Path
	seen   []view
	// skip is how many changes pass before the next look, which keeps a Save of many files from taking
	// quadratic time.
	skip int
}

// view names the files that a reader gets, each with its size and inode.
type view string

const (
	// nothing is the view of a folder that is absent, or has no entry at all.
	nothing view = "no folder"
	refusal view = "a refusal"
)

// filesPerSkip is how many files of a folder make the reader skip one more change.
const filesPerSkip = 32

func watchSaves(p *probe.Probe, fail func(check, detail string)) {
	r := &readers{fail: fail, lastRead: map[store.Path]view{}}
	p.WatchSave = r.begin
	p.Session = &store.Session{Guard: func(isCheck bool) error {
		if !isCheck {
			r.beforeChange()
		}
		return nil
	}}
}

func (r *readers) look(folder store.Path) view {
	entries, _ := os.ReadDir(folder.Name) // an absent folder has none
	if r.skip = len(entries) / filesPerSkip; len(entries) == 0 {
		return nothing
	}
	files, err := store.List(context.Background(), folder.Name)
	if err != nil {
		return refusal
	}
	names := make([]string, len(files))
	for i, file := range files {
		var stat syscall.Stat_t
		_ = syscall.Stat(file.Path.Name, &stat) // a file that is gone shows as inode 0
		names[i] = fmt.Sprintf("%s (%d bytes, inode %d)", file.Path.Within(folder), file.Size, stat.Ino)
	}
	return view(fmt.Sprint("[", strings.Join(names, ", "), "]"))
}

func (r *readers) beforeChange() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.skip--; r.saving != (store.Path{}) && r.skip < 0 {
		r.seen = slices.Compact(append(r.seen, r.look(r.saving)))
	}
}

func (r *readers) begin(folder store.Path) (ended func(error)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	folder, err := folder.Absolute()
	if err != nil || folder.Bucket != "" || r.saving != (store.Path{}) { // each look into a bucket would be several requests
		return func(error) {}
	}
	if now := r.look(folder); now != refusal {
		r.lastRead[folder] = now
	}
	r.saving, r.seen = folder, nil
	return r.end
}

// end also checks that a failed Save has left the old files, or a refusal, unless its error says otherwise.
func (r *readers) end(failure error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	folder, last := r.saving, r.look(r.saving)
	r.saving = store.Path{}
	old, isKnown := r.lastRead[folder]
	switch {
	case failure == nil && (last == refusal || last == nothing):
		r.fail(tornOutput, fmt.Sprintf("a Save has succeeded, and a reader gets %s", last))
	case failure != nil && isKnown && last != old && last != refusal && !admitsPublishing(failure):
		r.fail(tornOutput, fmt.Sprintf("a Save has failed, and a reader gets %s in place of %s: %v", last, old, failure))
	}
	for _, seen := range r.seen {
		if isKnown && seen != old && seen != last && seen != refusal {
			r.fail(tornOutput, fmt.Sprintf("during a Save, a reader got %s, which is neither the old %s nor the new %s", seen, old, last))
		}
	}
}

func admitsPublishing(failure error) bool {
	return slices.ContainsFunc([]string{"is published, but", "is whole, but", "it is not known whether the new output stands"},
		func(text string) bool { return strings.Contains(failure.Error(), text) })
}
