package syntax

import (
	"bytes"
	"slices"
)

// State is the parser's position within a record.
type State uint8

// RecordStart is the state before a record's first byte. States counts them all.
const (
	RecordStart State = iota
	cellStart
	bare
	inQuotes
	// closing follows a quote within a quoted cell. That quote closes the cell, unless a second quote follows.
	closing
	escaped
	States
)

func (from State) after(c class) State {
	switch {
	case from == inQuotes && c == quote:
		return closing
	case from == inQuotes && c == backslash:
		return escaped
	case from == inQuotes, from == escaped, from != bare && c == quote:
		return inQuotes
	case c == lineEnd:
		return RecordStart
	case c == separator, from <= cellStart && c == space:
		return cellStart
	}
	return bare
}

// Skip advances to the first record that starts in text, and returns its offset and RecordStart. If no record
// starts there, it returns the length of text and the state at its end.
func (s *Syntax) Skip(from State, text string) (int, State) {
	i := 0
	for ; i < len(text) && from != RecordStart; i++ {
		from = from.after(s.classes[text[i]])
	}
	return i, from
}

// Transition summarizes some text. It maps each state before the text to the state after it.
type Transition [States]State

// Machine computes the Transition of a text.
type Machine struct {
	// steps has a 64-bit word for each input byte. In that word, each state has 8 bits, which hold 8 times the
	// next state. So a step is one shift, and no memory load depends on the previous step.
	steps [256]uint64
}

// Machine returns the state machine of the syntax.
func (s *Syntax) Machine() *Machine {
	m := new(Machine)
	for b, c := range s.classes {
		for from := range States {
			m.steps[b] |= uint64(8*from.after(c)) << (8 * from)
		}
	}
	return m
}

// Identity is the transition of an empty text.
func Identity() (p Transition) {
	for from := range States {
		p[from] = from
	}
	return p
}

// Extend returns the transition of p followed by text. Within a line or two, all starting states have merged
// into one or two (inside and outside quotes), and only those states are run.
func (m *Machine) Extend(p Transition, text []byte) Transition {
	if last := bytes.LastIndexByte(text, '\n'); last > 0 && bytes.IndexByte(text[:last], '"') < 0 {
		// In text without quotes, the state after a line end depends only on whether the text began inside
		// quotes. So all before the last line end can be skipped.
		return m.run(p, text[last:])
	}
	return m.run(p, text)
}

// Converged reports whether every starting state leads to the same state.
func (p Transition) Converged() bool { return slices.Min(p[:]) == slices.Max(p[:]) }

func (m *Machine) run(p Transition, text []byte) Transition {
	var after Transition
	var known [States]bool
	for i, from := range p {
		if !known[from] {
			shift := uint64(8 * from)
			for _, b := range text {
				shift = m.steps[b] >> (shift & 63)
			}
			after[from], known[from] = State(shift&63/8), true
		}
		p[i] = after[from]
	}
	return p
}
