package rdd

import (
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/vonk/vonk/backend/ui"
)

// Showing an accumulator means merging all its sums, so the cost is kept in step
// with that of receiving them.
const (
	// One that weighs more than alwaysShown waits until an eighth of it is new.
	alwaysShown = 64 << 10
	neverShown  = 16 << 20
	// sumWeight is what a sum weighs beside its bytes.
	sumWeight = 8
)

// display is how an accumulator is shown to people.
type display struct {
	name   string
	format func(sums [][]byte) string
	// weight is that of its sums, and fresh that of those which changed since it was shown.
	weight, fresh int
}

func (d *display) replace(old, next []byte) {
	d.weight += weigh(next) - weigh(old)
	d.fresh += weigh(next) + weigh(old)
}

func weigh(sum []byte) int {
	if sum == nil {
		return 0
	}
	return len(sum) + sumWeight
}

// show announces the accumulators that have changed. It runs the user's Merge, so
// no scheduler may call it.
func (a *accumulators) show(m *ui.Monitor, last bool) {
	if m == nil || !a.inUse.Load() {
		return
	}
	a.showing.Lock()
	defer a.showing.Unlock()
	due := a.due(last)
	for _, id := range slices.Sorted(maps.Keys(due)) {
		value := fmt.Sprintf("(too large to show: about %s)", humanize.IBytes(uint64(due[id].weight)))
		if due[id].weight <= neverShown {
			sums, open := a.values(id)
			if !open {
				continue
			}
			value = due[id].text(sums)
		}
		m.ShowAccumulator(id, due[id].name, value)
	}
}

func (a *accumulators) due(last bool) map[int64]display {
	a.mu.Lock()
	defer a.mu.Unlock()
	due := map[int64]display{}
	for id, t := range a.byID {
		if t.fresh > 0 && (last || t.weight <= alwaysShown || 8*t.fresh >= t.weight) {
			due[id], t.fresh = t.display, 0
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
