package parquetfile

import (
	"fmt"
	"slices"

	"github.com/vonk/vonk/rdd/parquetfile/internal/column"
)

// source is a leaf that is being read, with its part of the current batch of rows.
type source struct {
	leaf   *node
	reader *column.Reader
	batch  *column.Batch
	// filtered says that a condition uses the leaf, so it is read before the other leaves.
	filtered bool
}

// scope says which entries of a leaf start a slot. A slot is a variable that has to be filled:
// a record of the batch, an element of a list, or the target of a pointer.
type scope struct {
	// An entry with a higher repetition level continues a list within the slot.
	repetition int
	// An entry with a lower definition level stands for a null or an empty list above the slot.
	defined int
}

// elementsOf returns the scope whose slots are the elements of a list, or the entries of a map.
func (in scope) elementsOf(n *node) scope { return scope{in.repetition + 1, n.defined + 1} }

// A node's size in a slot is the length of its list or map, 0 for any other value, or one of these constants.
const (
	null = -1
	// absent is the size of a node whose enclosing group is null.
	absent = -2
)

// sizer finds the size of one node in each slot.
type sizer struct {
	assembly *assembly
	node     *node
	in       scope
	// leafSources has the leaves below the node that are read. The levels of any one of them give the node's
	// sizes.
	leafSources       []*source
	sizes, otherSizes []int
}

// measure returns the node's size in each slot. It returns nil if the node is outside any list and is never
// null in this batch. If the leaves disagree with each other or with the number of slots, it reports damage
// and makes every slot absent.
func (z *sizer) measure(slots int) []int {
	if !slices.ContainsFunc(z.leafSources, func(s *source) bool { return len(s.batch.Definitions) > 0 }) && slots == z.assembly.rows {
		return nil
	}
	z.sizes = z.appendSizes(z.sizes[:0], z.leafSources[0])
	for i, s := range z.leafSources {
		if i > 0 {
			z.otherSizes = z.appendSizes(z.otherSizes[:0], s)
		}
		if len(z.sizes) != slots || i > 0 && !slices.Equal(z.sizes, z.otherSizes) {
			z.assembly.fail(s.leaf, column.Damaged("the column is out of step with the others"))
			return slices.Repeat([]int{absent}, slots)
		}
	}
	return z.sizes
}

func (z *sizer) appendSizes(sizes []int, s *source) []int {
	n, b := z.node, s.batch
	if len(b.Definitions) == 0 {
		return append(sizes, make([]int, b.Len())...)
	}
	repeats := n.class == listClass || n.class == mapClass
	for i, level := range b.Definitions {
		definition, repetition := int(level), 0
		if len(b.Repetitions) > 0 {
			repetition = int(b.Repetitions[i])
		}
		switch last := len(sizes) - 1; {
		case repetition > z.in.repetition:
			if !repeats || repetition > z.in.repetition+1 {
				continue
			} else if last < 0 || sizes[last] < 1 || definition <= n.defined {
				z.assembly.fail(s.leaf, column.Damaged("a value continues a list that is not there"))
				return sizes
			}
			sizes[last]++
		case definition < z.in.defined:
		case definition > n.defined && repeats:
			sizes = append(sizes, 1)
		case definition >= n.defined:
			sizes = append(sizes, 0)
		case definition == n.defined-1 && n.optional:
			sizes = append(sizes, null)
		default:
			sizes = append(sizes, absent)
		}
	}
	return sizes
}

// elementCount adds up the lengths among some sizes.
func elementCount(sizes []int) (count int) {
	for _, size := range sizes {
		count += max(size, 0)
	}
	return count
}

// assembly builds a batch of records from their leaves, and collects the errors in those rows.
type assembly struct {
	sources []*source
	// rows is the size of the current batch.
	rows int
	// bad is empty, or has the first fault of each row of the batch.
	bad []error
	// damage is an error in the file itself, which ends the read.
	damage error

	// rowOfSlot maps each slot of rowsFor to its row. It is a cache for reject, and is valid for one batch.
	rowOfSlot []int
	rowsFor   slotsOf
}

type slotsOf struct {
	source *source
	in     scope
}

// sourceOf gives every user of a leaf the same source, so that the leaf is read once.
func (a *assembly) sourceOf(leaf *node) *source {
	if i := slices.IndexFunc(a.sources, func(s *source) bool { return s.leaf == leaf }); i >= 0 {
		return a.sources[i]
	}
	s := &source{leaf: leaf, reader: column.NewReader(leaf.stored)}
	a.sources = append(a.sources, s)
	return s
}

func (a *assembly) startBatch(rows int) { a.rows, a.bad, a.rowsFor = rows, a.bad[:0], slotsOf{} }

func (a *assembly) fail(leaf *node, err error) {
	if err != nil && a.damage == nil {
		a.damage = fmt.Errorf("column %q: %w", leaf.path, err)
	}
}

// reject marks the row that contains a slot as a bad record.
func (a *assembly) reject(n *node, slots slotsOf, slot int, err error) {
	row, b := slot, slots.source.batch
	if len(b.Definitions) > 0 {
		if a.rowsFor != slots {
			a.rowsFor, a.rowOfSlot = slots, appendRowOfEachSlot(a.rowOfSlot[:0], b, slots.in)
		}
		row = a.rowOfSlot[slot]
	}
	if len(a.bad) == 0 {
		a.bad = append(a.bad, make([]error, a.rows)...)
	}
	if a.bad[row] == nil {
		a.bad[row] = fmt.Errorf("column %q: %w", n.path, err)
	}
}

// rejectValue is like reject, given the index of a value among the leaf's values that are not null.
func (a *assembly) rejectValue(s *source, value int, err error) {
	a.reject(s.leaf, slotsOf{s, scope{s.leaf.stored.MaxRepetition, s.leaf.stored.MaxDefinition}}, value, err)
}

func appendRowOfEachSlot(rows []int, b *column.Batch, in scope) []int {
	row := -1
	for i, definition := range b.Definitions {
		repetition := 0
		if len(b.Repetitions) > 0 {
			repetition = int(b.Repetitions[i])
		}
		if repetition == 0 {
			row++
		}
		if repetition <= in.repetition && int(definition) >= in.defined {
			rows = append(rows, row)
		}
	}
	return rows
}

// decode sets a vector to the values that a leaf has in the batch.
func (a *assembly) decode(s *source, decode decoder, v *vector) {
	decode(&s.batch.Values, v)
	for _, f := range v.faults {
		a.rejectValue(s, f.index, f.err)
	}
}
