package csvfile

import (
	"errors"
	"io"
	"slices"

	"github.com/vonk/vonk/rdd/csvfile/internal/syntax"
	"github.com/vonk/vonk/rdd/format"
)

// A task that starts in the middle of a file cannot tell whether it is inside quotes. So a first job runs each
// split through the state machine from every possible starting state, all splits in parallel. The driver then
// chains the results from the top of the file.

func (r reader) survey(s format.Split) ([]byte, error) {
	_, t, _, err := r.open(s)
	if err != nil {
		return nil, err
	}
	// Up to the first row, every state leads to the start of a record.
	var transition syntax.Transition
	if start, end := s.Bounds(); t != nil && end > t.start {
		if transition, err = transitionOf(s, t, max(start, t.start), end); err != nil {
			return nil, err
		}
		if start <= t.start {
			transition = syntax.Transition(slices.Repeat(transition[syntax.RecordStart:][:1], len(transition)))
		}
	}
	survey := make([]byte, len(transition))
	for from, to := range transition {
		survey[from] = byte(to)
	}
	return survey, nil
}

// tailBytes is how much of the end of a split is tried first. A few quoted cells usually lead every starting
// state to the same state, and then the earlier text need not be read.
const tailBytes = 32 << 10

func transitionOf(s format.Split, t *table, start, end int64) (syntax.Transition, error) {
	machine := t.syntax.Machine()
	over := func(from int64) (syntax.Transition, error) {
		transition := syntax.Identity()
		_, err := io.Copy(&surveyor{machine, &transition}, io.LimitReader(s.Text(from), end-from))
		return transition, err
	}
	if end-start > tailBytes {
		if tail, err := over(end - tailBytes); err != nil || tail.Converged() {
			return tail, err
		}
	}
	return over(start)
}

type surveyor struct {
	machine    *syntax.Machine
	transition *syntax.Transition
}

func (s *surveyor) Write(text []byte) (int, error) {
	*s.transition = s.machine.Extend(*s.transition, text)
	return len(text), nil
}

func startStates(surveys [][]byte) ([][]byte, error) {
	hints := make([][]byte, len(surveys))
	state := byte(syntax.RecordStart)
	for i, survey := range surveys {
		if len(survey) != int(syntax.States) || slices.Max(survey) >= byte(syntax.States) {
			return nil, errors.New("a split's survey is not a CSV reader's")
		}
		hints[i], state = []byte{state}, survey[state]
	}
	return hints, nil
}
