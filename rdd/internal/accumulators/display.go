package accumulators

import (
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"
)

// Showing an accumulator means merging all its sums. These limits keep the cost of that
// in proportion to the cost of receiving the sums.
const (
	// An accumulator larger than alwaysShown is shown again only when an eighth of it has changed.
	alwaysShown = 64 << 10
	neverShown  = 16 << 20
	// sumOverhead is what each sum counts for, beside its bytes.
	sumOverhead = 8
)

// display is how an accumulator is shown to people.
type display struct {
	name   string
	format func(sums [][]byte) string
	// size counts the bytes of all sums, and changedSize of the sums that changed since the last showing.
	size, changedSize int
}

func (d *display) noteReplaced(old, next []byte) {
	d.size += sizeOf(next) - sizeOf(old)
	d.changedSize += sizeOf(next) + sizeOf(old)
}

func sizeOf(sum []byte) int {
	if sum == nil {
		return 0
	}
	return len(sum) + sumOverhead
}

// Show calls show with the total of each accumulator that has changed enough or, if final
// is set, at all. Show runs the user's Merge, so no scheduler may call it.
func (t *Totals) Show(final bool, show func(id int64, name, total string)) {
	t.showing.Lock()
	defer t.showing.Unlock()
	due := t.takeDue(final)
	for _, id := range slices.Sorted(maps.Keys(due)) {
		total := fmt.Sprintf("(too large to show: about %s)", humanize.IBytes(uint64(due[id].size)))
		if due[id].size <= neverShown {
			sums, isOpen := t.Sums(id)
			if !isOpen {
				continue
			}
			total = due[id].text(sums)
		}
		show(id, due[id].name, total)
	}
}

func (t *Totals) takeDue(final bool) map[int64]display {
	t.mu.Lock()
	defer t.mu.Unlock()
	due := map[int64]display{}
	for id, a := range t.byID {
		if a.changedSize > 0 && (final || a.size <= alwaysShown || 8*a.changedSize >= a.size) {
			due[id], a.changedSize = a.display, 0
		}
	}
	return due
}

// text survives a Merge that panics: being watched must not end a program.
func (d display) text(sums [][]byte) (text string) {
	defer func() {
		if cause := recover(); cause != nil {
			text = fmt.Sprint("(cannot be shown: ", cause, ")")
		}
	}()
	return d.format(sums)
}
