package csvfile

import (
	"errors"
	"io"
	"slices"

	"github.com/vonk/vonk/rdd/csvfile/internal/syntax"
	"github.com/vonk/vonk/rdd/format"
)

// No amount of text tells whether it lies within quotes. So each split is run through the
// quoting rules from every state that it might start in, all splits at once, and the driver
// then chains the results from the top of the file.

// Survey returns, for each state before the split, the state after it.
func (r Reader[T]) Survey(s format.Split) ([]byte, error) {
	_, t, _, err := r.open(s)
	if err != nil {
		return nil, err
	}
	// Up to the first row, every state leads to the start of a record.
	var passage syntax.Passage
	if start, end := s.Bounds(); t != nil && end > t.start {
		if start > t.start {
			passage = syntax.NoText()
		}
		start = max(start, t.start)
		if _, err := io.Copy(&surveyor{t.syntax.Machine(), &passage}, io.LimitReader(s.Text(start), end-start)); err != nil {
			return nil, err
		}
	}
	survey := make([]byte, len(passage))
	for from, to := range passage {
		survey[from] = byte(to)
	}
	return survey, nil
}

type surveyor struct {
	machine *syntax.Machine
	passage *syntax.Passage
}

func (s *surveyor) Write(text []byte) (int, error) {
	*s.passage = s.machine.Extend(*s.passage, text)
	return len(text), nil
}

// Hints returns the state that each split starts in.
func (Reader[T]) Hints(surveys [][]byte) ([][]byte, error) {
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
