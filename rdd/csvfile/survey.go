package csvfile

import (
	"errors"
	"io"
	"slices"

	"github.com/vonk/vonk/rdd/csvfile/internal/syntax"
	"github.com/vonk/vonk/rdd/format"
)

// Text need not tell whether it lies within quotes. So each split is run through the
// quoting rules from every state that it might start in, all splits at once, and the driver
// then chains the results from the top of the file.

func (r reader) survey(s format.Split) ([]byte, error) {
	_, t, _, err := r.open(s)
	if err != nil {
		return nil, err
	}
	// Up to the first row, every state leads to the start of a record.
	var passage syntax.Passage
	if start, end := s.Bounds(); t != nil && end > t.start {
		if passage, err = passageOf(s, t, max(start, t.start), end); err != nil {
			return nil, err
		}
		if start <= t.start {
			passage = syntax.Passage(slices.Repeat(passage[syntax.RecordStart:][:1], len(passage)))
		}
	}
	survey := make([]byte, len(passage))
	for from, to := range passage {
		survey[from] = byte(to)
	}
	return survey, nil
}

// tailBytes is how much of a split is tried first. A few quoted cells mostly lead every state to
// the same one, and then the text before them does not matter.
const tailBytes = 32 << 10

func passageOf(s format.Split, t *table, start, end int64) (syntax.Passage, error) {
	machine := t.syntax.Machine()
	over := func(from int64) (syntax.Passage, error) {
		passage := syntax.NoText()
		_, err := io.Copy(&surveyor{machine, &passage}, io.LimitReader(s.Text(from), end-from))
		return passage, err
	}
	if end-start > tailBytes {
		if tail, err := over(end - tailBytes); err != nil || tail.Settled() {
			return tail, err
		}
	}
	return over(start)
}

type surveyor struct {
	machine *syntax.Machine
	passage *syntax.Passage
}

func (s *surveyor) Write(text []byte) (int, error) {
	*s.passage = s.machine.Extend(*s.passage, text)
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
