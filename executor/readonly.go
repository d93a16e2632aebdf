package executor

import (
	"fmt"
	"slices"
)

// ReadOnly catches a step that changes data which it shares with other tasks.
// It costs time for each record, so it is used only when asked for.
type ReadOnly struct {
	// step names the step whose function may be running.
	step string
	// closely is checked each time another step takes over, and so blames the
	// right one. What is too large for that is checked when the task ends.
	closely []*Watched
	finally []Watched
	// known holds the addresses of what is in finally.
	known map[uintptr]struct{}
}

// Watched is shared data.
type Watched struct {
	What   string
	Intact func() bool
}

// Enter says that a step takes over, and returns the one that had been running.
func (r *ReadOnly) Enter(t *Task, step string) (previous string) {
	for _, w := range r.closely {
		w.check(t, r.step)
	}
	previous, r.step = r.step, step
	return previous
}

// WatchClosely checks w between steps, until done is called.
func (r *ReadOnly) WatchClosely(w Watched) (done func()) {
	r.closely = append(r.closely, &w)
	return func() { r.closely = slices.DeleteFunc(r.closely, func(other *Watched) bool { return other == &w }) }
}

// WatchFinally checks w, which is the data at an address, when the task ends.
func (r *ReadOnly) WatchFinally(address uintptr, w Watched) {
	if r.known == nil {
		r.known = map[uintptr]struct{}{}
	}
	if _, again := r.known[address]; !again {
		r.known[address], r.finally = struct{}{}, append(r.finally, w)
	}
}

func (r *ReadOnly) finish(t *Task) {
	last := r.Enter(t, "")
	for _, w := range r.finally {
		w.check(t, last+", or a step before it in its stage,")
	}
}

func (w Watched) check(t *Task, step string) {
	if !w.Intact() {
		t.Check(Hopeless(fmt.Errorf("%s changed %s, which other tasks share: change a copy instead", step, w.What)))
	}
}
