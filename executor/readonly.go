package executor

import (
	"fmt"
	"slices"
)

// ReadOnly detects a step that modifies data which it shares with other tasks. It costs time
// for each record, so it is used only when asked for.
type ReadOnly struct {
	// step names the step whose function may be running.
	step string
	// betweenSteps is checked each time control passes to another step, so the error names the
	// right step. atTaskEnd is data that is too large to check so often.
	betweenSteps []*Watched
	atTaskEnd    []Watched
	// known holds the addresses of the data in atTaskEnd.
	known map[uintptr]struct{}
}

// Watched is shared data that must not change. What describes the data in an error, and Intact
// reports whether it is unchanged.
type Watched struct {
	What   string
	Intact func() bool
}

// Enter records that control passes to a step, and returns the step that was running. It first
// checks the data that WatchClosely was given.
func (r *ReadOnly) Enter(t *Task, step string) (previous string) {
	for _, w := range r.betweenSteps {
		w.check(t, r.step)
	}
	previous, r.step = r.step, step
	return previous
}

// WatchClosely checks w between steps, until done is called.
func (r *ReadOnly) WatchClosely(w Watched) (done func()) {
	r.betweenSteps = append(r.betweenSteps, &w)
	return func() {
		r.betweenSteps = slices.DeleteFunc(r.betweenSteps, func(other *Watched) bool { return other == &w })
	}
}

// WatchFinally checks w when the task ends. The address identifies the data, so that it is
// watched only once.
func (r *ReadOnly) WatchFinally(address uintptr, w Watched) {
	if r.known == nil {
		r.known = map[uintptr]struct{}{}
	}
	if _, again := r.known[address]; !again {
		r.known[address], r.atTaskEnd = struct{}{}, append(r.atTaskEnd, w)
	}
}

func (r *ReadOnly) finish(t *Task) {
	last := r.Enter(t, "")
	for _, w := range r.atTaskEnd {
		w.check(t, last+", or a step before it in its stage,")
	}
}

func (w Watched) check(t *Task, step string) {
	if !w.Intact() {
		t.Check(Hopeless(fmt.Errorf("%s changed %s, which other tasks share: change a copy instead", step, w.What)))
	}
}
