package syntax

import (
	"bytes"
	"slices"
)

// State is where in a record a byte stands.
type State uint8

// RecordStart is the state before a record's first byte. States counts them all.
const (
	RecordStart State = iota
	cellStart
	bare
	inQuotes
	// closing follows a quote within quotes, which ends them unless another comes.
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

// Skip returns the length of text before the first record that starts in it, and the
// state there. That is not RecordStart if the text ends first.
func (s *Syntax) Skip(from State, text string) (int, State) {
	i := 0
	for ; i < len(text) && from != RecordStart; i++ {
		from = from.after(s.classes[text[i]])
	}
	return i, from
}

// Passage sums up some text: for each state before it, the state after it.
type Passage [States]State

// Machine extends passages.
type Machine struct {
	// steps has a word for each byte, and in it 8 bits for each state: 8 times the next
	// state. So a step is one shift, and waits for no load that depends on the last.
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

// NoText is the passage that changes no state.
func NoText() (p Passage) {
	for from := range States {
		p[from] = from
	}
	return p
}

// Extend returns p followed by text. Within a line or two the states of a passage have
// merged into one or two, inside quotes and outside, and only those are run.
func (m *Machine) Extend(p Passage, text []byte) Passage {
	if last := bytes.LastIndexByte(text, '\n'); last > 0 && bytes.IndexByte(text[:last], '"') < 0 {
		// Without quotes, a line end leaves every state inside quotes or at a record's start,
		// whatever came before it.
		return m.run(p, text[last:])
	}
	return m.run(p, text)
}

// Settled reports whether the state after the text is the same from every state.
func (p Passage) Settled() bool { return slices.Min(p[:]) == slices.Max(p[:]) }

func (m *Machine) run(p Passage, text []byte) Passage {
	var after Passage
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
