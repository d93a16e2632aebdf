package parquetfile

import (
	"fmt"
	"slices"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/jsontext"
)

// jsonRenderer writes the values of a node as JSON, slot after slot.
type jsonRenderer struct {
	sizer
	parts []*jsonRenderer
	// slotSizes is the node's size in each slot of the batch, and slot is the next.
	slotSizes []int
	slot      int
	// These are for a leaf.
	values vector
	value  int
}

func newJSONRenderer(a *assembly, n *node, in scope) (*jsonRenderer, error) {
	s := &jsonRenderer{sizer: sizer{assembly: a, node: n, in: in}}
	switch n.class {
	case leafClass:
		s.leafSources = []*source{a.sourceOf(n)}
	case listClass, mapClass:
		in = in.elementsOf(n)
	}
	for _, child := range n.children {
		part, err := newJSONRenderer(a, child, in)
		if err != nil {
			return nil, err
		}
		s.parts, s.leafSources = append(s.parts, part), append(s.leafSources, part.leafSources...)
	}
	if len(s.leafSources) == 0 {
		return nil, fmt.Errorf("the group %q has no columns", n.path)
	}
	return s, nil
}

func (s *jsonRenderer) startBatch(slots int) {
	s.slotSizes, s.slot, s.value = s.measure(slots), 0, 0
	switch s.node.class {
	case leafClass:
		s.assembly.decode(s.leafSources[0], s.node.decode, &s.values)
	case listClass, mapClass:
		slots = elementCount(s.slotSizes)
	}
	for _, part := range s.parts {
		part.startBatch(slots)
	}
}

// skip passes over a slot in which the node is null or absent.
func (s *jsonRenderer) skip() {
	if s.slot++; s.node.class == structClass {
		for _, part := range s.parts {
			part.skip()
		}
	}
}

func (s *jsonRenderer) appendNext(out []byte) []byte {
	size := 0
	if s.slotSizes != nil {
		size = s.slotSizes[s.slot]
	}
	if size < 0 {
		s.skip()
		return append(out, "null"...)
	}
	defer func() { s.slot++ }()
	switch s.node.class {
	case listClass:
		out = append(out, '[')
		for range size {
			out = append(s.parts[0].appendNext(out), ',')
		}
		return closeWith(out, ']')
	case mapClass:
		out = append(out, '{')
		for range size {
			start := len(out)
			if out = s.parts[0].appendNext(out); len(out) > start && out[start] != '"' { // a key is always a string
				out = s.check(jsontext.AppendString(out[:start], string(out[start:])))
			}
			out = append(s.parts[1].appendNext(append(out, ':')), ',')
		}
		return closeWith(out, '}')
	case structClass:
		out = append(out, '{')
		for _, part := range s.parts {
			out = s.check(jsontext.AppendString(out, part.node.Name))
			out = append(part.appendNext(append(out, ':')), ',')
		}
		return closeWith(out, '}')
	}
	var cell format.Value
	s.values.cell(s.node.Kind, s.value, &cell)
	s.value++
	return s.check(jsontext.AppendCell(out, cell, &s.node.Column))
}

func (s *jsonRenderer) check(out []byte, err error) []byte {
	if err != nil {
		s.assembly.reject(s.node, slotsOf{s.leafSources[0], s.in}, s.slot, err)
	}
	return out
}

// closeWith appends a closing bracket, in place of any trailing comma.
func closeWith(out []byte, bracket byte) []byte {
	if last := len(out) - 1; out[last] == ',' {
		out = out[:last]
	}
	return append(out, bracket)
}

// renderBatch returns each row of the batch as JSON, with the columns that are being read.
func (a *assembly) renderBatch(root *node) []string {
	// A separate assembly keeps the errors in these rows from being reported twice.
	quiet := &assembly{sources: a.sources, rows: a.rows}
	texts := make([]string, a.rows)
	s, err := newJSONRenderer(quiet, a.withOnlySources(root), scope{})
	if err == nil {
		s.startBatch(a.rows)
	}
	for i := 0; i < len(texts) && err == nil && quiet.damage == nil; i++ {
		texts[i] = string(s.appendNext(nil))
	}
	return texts
}

// withOnlySources returns a copy of a tree without the leaves that are not read. It returns nil if no leaf is
// read.
func (a *assembly) withOnlySources(n *node) *node {
	if slices.ContainsFunc(a.sources, func(s *source) bool { return s.leaf == n }) {
		return n
	}
	pruned := *n
	pruned.children = nil
	for _, child := range n.children {
		if child = a.withOnlySources(child); child != nil {
			pruned.children = append(pruned.children, child)
		}
	}
	if len(pruned.children) == 0 {
		return nil
	} else if n.class == mapClass && len(pruned.children) == 1 { // only its keys are read, to count the rows
		pruned.class = listClass
	}
	return &pruned
}
