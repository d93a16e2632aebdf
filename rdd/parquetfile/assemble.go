package parquetfile

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/vonk/vonk/rdd/internal/fields"
	"github.com/vonk/vonk/rdd/internal/pathcolumn"
)

// filler sets one variable for each slot of a scope, from the current batch. The variables start as zero.
type filler func(dst variables)

// valueFiller is a filler that is given its node's size in each slot. It skips the slots in which the node is
// null or absent. If sizes is nil, every slot has a value.
type valueFiller func(dst variables, sizes []int)

var errNull = errors.New("it is null, and its field cannot be nil: make that a pointer, or tag it optional")

// binding pairs a node of the file's schema with the Go type that it is read into.
type binding struct {
	*assembly
	node  *node
	shape *shape
	in    scope
	// optional lets a null leave the variable zero.
	optional bool
	// leafSources collects the leaves that are read to fill the type.
	leafSources []*source
	// path is set only for the top-level record. It supplies the columns from the file's path.
	path *pathcolumn.Setter
}

// bind returns the filler for a child of b's node.
func (b *binding) bind(n *node, s *shape, in scope, optional bool) (filler, error) {
	inner := &binding{assembly: b.assembly, node: n, shape: s, in: in, optional: optional}
	if s.pointer { // a null allocates nothing, so it has no slot below the pointer
		inner.in.defined = max(in.defined, n.defined)
	}
	fill, err := inner.bindValue()
	if err != nil {
		return nil, err
	}
	if b.leafSources = append(b.leafSources, inner.leafSources...); s.pointer {
		fill = throughPointers(s.Type, fill)
	}
	z := &sizer{assembly: b.assembly, node: n, in: in, leafSources: inner.leafSources}
	nilable := optional || s.nilable()
	return func(dst variables) {
		sizes := z.measure(dst.n)
		if b.damage != nil {
			return
		}
		for i := 0; !nilable && i < len(sizes); i++ {
			if sizes[i] == null {
				b.reject(n, slotsOf{z.leafSources[0], in}, i, errNull)
			}
		}
		fill(dst, sizes)
	}, nil
}

func (b *binding) bindValue() (valueFiller, error) {
	n, s := b.node, b.shape
	switch {
	case n.class == leafClass && (s.class == leafClass || n.isAlwaysNull()):
		if decode, set := setterFor(n, s); set != nil {
			return b.bindLeaf(decode, set), nil
		}
	case n.class != s.class:
	case n.class == structClass:
		return b.bindStruct()
	case n.class == listClass:
		return b.bindList()
	default:
		return b.bindMap()
	}
	return nil, fmt.Errorf("column %q is %s, which a field of type %v cannot hold", n.path, n.describe(), s.Type)
}

// throughPointers wraps a filler for a pointer field. It allocates all values of a batch in one slice.
func throughPointers(target reflect.Type, fill valueFiller) valueFiller {
	var present []int
	slice := reflect.SliceOf(target)
	return func(dst variables, sizes []int) {
		count := dst.n
		if present = present[:0]; sizes == nil {
			present = nil
		} else {
			present = slices.DeleteFunc(append(present, sizes...), func(size int) bool { return size < 0 })
			count = len(present)
		}
		targets, next := variablesIn(reflect.MakeSlice(slice, count, count)), 0
		for i := range dst.n {
			if sizes == nil || sizes[i] >= 0 {
				*(*unsafe.Pointer)(dst.at(i)) = targets.at(next)
				next++
			}
		}
		fill(targets, present)
	}
}

// bindLeaf calls the setter once for each run of slots that have values.
func (b *binding) bindLeaf(decode decoder, set setter) valueFiller {
	s, v := b.sourceOf(b.node), new(vector)
	b.leafSources = append(b.leafSources, s)
	return func(dst variables, sizes []int) {
		b.decode(s, decode, v)
		for slot, value := 0, 0; value < s.batch.Len(); {
			end := dst.n
			if sizes != nil {
				for sizes[slot] < 0 {
					slot++
				}
				for end = slot + 1; end < dst.n && sizes[end] >= 0; {
					end++
				}
			}
			for slot < end {
				done, err := set(dst.slice(slot, end), v, value)
				if err != nil {
					b.rejectValue(s, value+done, err)
					done++
				}
				slot, value = slot+done, value+done
			}
		}
	}
}

func sameKey(a, b string) bool { return fields.Key(a) == fields.Key(b) }

func (b *binding) bindStruct() (valueFiller, error) {
	var fills []filler
	var offsets []uintptr
	for _, m := range b.shape.members {
		child, err := b.node.child(m.Name, sameKey)
		inPath := false
		if err == nil && b.path != nil {
			inPath, err = b.path.Bind(pathcolumn.Place{Name: m.Name, Offset: m.Offset, Field: m.Field.Type, NullIsZero: m.Has("optional") || m.nilable()}, child != nil)
		}
		switch {
		case err != nil:
			return nil, err
		case child == nil && (inPath || m.Has("optional")):
			continue
		case child == nil:
			return nil, noColumn(b.node, fmt.Sprintf("%q for the field %s (tag it optional if it may be missing)", m.Name, m.GoName))
		}
		fill, err := b.bind(child, m.shape, b.in, m.Has("optional"))
		if err != nil {
			return nil, err
		}
		fills, offsets = append(fills, fill), append(offsets, m.Offset)
	}
	if len(fills) == 0 && (b.path == nil || b.path.Idle()) {
		return nil, noColumn(b.node, fmt.Sprintf("for any field of %v", b.shape.Type))
	}
	return func(dst variables, _ []int) {
		for i, fill := range fills {
			fill(dst.field(offsets[i]))
		}
		b.applyPath(dst)
	}, nil
}

// applyPath sets the columns from the file's path. It takes the addresses of structs, or of each row's first
// cell.
func (b *binding) applyPath(records variables) {
	if b.path == nil || b.path.Idle() {
		return
	}
	for i := 0; i < records.n && b.damage == nil; i++ {
		if len(b.bad) == 0 || b.bad[i] == nil {
			b.damage = b.path.Apply(records.at(i))
		}
	}
}

func noColumn(group *node, wanted string) error {
	var paths []string
	for _, c := range group.children {
		paths = append(paths, c.path)
	}
	return fmt.Errorf("there is no column %s, among: %.500s", wanted, strings.Join(paths, ", "))
}

// sliceHeader is how Go stores a slice.
type sliceHeader struct {
	data     unsafe.Pointer
	len, cap int
}

// elementsFor returns a function that allocates and fills the elements of all lists of a batch.
func elementsFor(element reflect.Type, fill filler) func(sizes []int) reflect.Value {
	slice := reflect.SliceOf(element)
	return func(sizes []int) reflect.Value {
		count := elementCount(sizes)
		all := reflect.MakeSlice(slice, count, count)
		fill(variablesIn(all))
		return all
	}
}

func (b *binding) bindList() (valueFiller, error) {
	t := b.shape.Type
	fill, err := b.bind(b.node.children[0], b.shape.elem, b.in.elementsOf(b.node), b.optional)
	elementsOf, isSlice := elementsFor(t.Elem(), fill), t.Kind() == reflect.Slice
	return func(dst variables, sizes []int) {
		all := elementsOf(sizes)
		elements, next := variablesIn(all), 0
		for i, size := range sizes {
			switch {
			case size < 0:
				continue
			case isSlice && size == 0:
				*(*[]struct{})(dst.at(i)) = []struct{}{} // an empty slice is the same for every type
			case isSlice:
				*(*sliceHeader)(dst.at(i)) = sliceHeader{elements.at(next), size, size}
			case size == t.Len():
				reflect.Copy(reflect.NewAt(t, dst.at(i)).Elem(), all.Slice(next, next+size))
			default:
				b.reject(b.node, slotsOf{b.leafSources[0], b.in}, i, fmt.Errorf("%d elements do not fit %v", size, t))
			}
			next += size
		}
	}, err
}

func (b *binding) bindMap() (valueFiller, error) {
	t, entries := b.shape.Type, b.in.elementsOf(b.node)
	fillKeys, err := b.bind(b.node.children[0], b.shape.key, entries, false)
	if err != nil {
		return nil, err
	}
	fillValues, err := b.bind(b.node.children[1], b.shape.elem, entries, b.optional)
	keysOf, valuesOf := elementsFor(t.Key(), fillKeys), elementsFor(t.Elem(), fillValues)
	return func(dst variables, sizes []int) {
		keys, values, next := keysOf(sizes), valuesOf(sizes), 0
		for i, size := range sizes {
			if size < 0 {
				continue
			}
			m := reflect.MakeMapWithSize(t, size)
			for end := next + size; next < end; next++ { // the last of equal keys wins, as the format specifies
				m.SetMapIndex(keys.Index(next), values.Index(next))
			}
			*(*unsafe.Pointer)(dst.at(i)) = m.UnsafePointer()
		}
	}, err
}
