package parquetfile

import (
	"cmp"
	"encoding"
	"fmt"
	"math"
	"reflect"
	"slices"
	"time"
	"unsafe"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/parquetfile/internal/column"
)

// shredder adds the variable at a pointer to the columns of its leaves. The first entry in each
// has the given repetition level.
type shredder func(value unsafe.Pointer, repetition int) error

// shredderFor adds a Go type to the schema, as a field below a position.
func (w writeOptions) shredderFor(name string, s *shape, at position) (shredder, error) {
	var shred shredder
	var err error
	first, nilable := len(at.file.Columns()), s.nilable()
	switch s.class {
	case leafClass:
		shred, err = w.leafShredder(name, s, at)
	case listClass:
		shred, err = w.listShredder(s, at.addList(name, nilable))
	case mapClass:
		shred, err = w.mapShredder(s, at.addMap(name, nilable))
	default:
		shred, err = w.structShredder(s, at.addGroup(name, nilable, len(s.members)))
	}
	if !nilable || err != nil {
		return shred, err
	}
	addNull := at.nullWriter(first, at.definition)
	return func(value unsafe.Pointer, repetition int) error {
		switch target := *(*unsafe.Pointer)(value); { // a slice and a map start with a pointer too
		case target == nil:
			addNull(repetition)
			return nil
		case s.pointer:
			value = target
		}
		return shred(value, repetition)
	}, nil
}

func (w writeOptions) structShredder(s *shape, at position) (shredder, error) {
	type field struct {
		offset uintptr
		shred  shredder
	}
	fields := make([]field, len(s.members))
	for i, m := range s.members {
		shred, err := w.shredderFor(m.Name, m.shape, at)
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", m.GoName, err)
		}
		fields[i] = field{m.Offset, shred}
	}
	return func(value unsafe.Pointer, repetition int) error {
		for i, f := range fields {
			if err := f.shred(unsafe.Add(value, f.offset), repetition); err != nil {
				return fmt.Errorf("field %s: %w", s.members[i].GoName, err)
			}
		}
		return nil
	}, nil
}

func (w writeOptions) listShredder(s *shape, elements position) (shredder, error) {
	first := len(elements.file.Columns())
	shred, err := w.shredderFor("element", s.elem, elements)
	addEmpty, elementSize, isSlice := elements.nullWriter(first, elements.definition-1), s.Elem().Size(), s.Kind() == reflect.Slice
	arrayLength := 0
	if !isSlice {
		arrayLength = s.Len()
	}
	return func(value unsafe.Pointer, repetition int) error {
		list := variables{value, elementSize, arrayLength}
		if isSlice {
			list.first, list.n = (*sliceHeader)(value).data, (*sliceHeader)(value).len
		}
		if list.n == 0 {
			addEmpty(repetition)
		}
		for i := range list.n {
			if err := shred(list.at(i), repetition); err != nil {
				return err
			}
			repetition = elements.repetition
		}
		return nil
	}, err
}

func (w writeOptions) mapShredder(s *shape, entries position) (shredder, error) {
	first := len(entries.file.Columns())
	shredKey, keyErr := w.shredderFor("key", s.key, entries)
	shredValue, err := w.shredderFor("value", s.elem, entries)
	addEmpty, key, element := entries.nullWriter(first, entries.definition-1), reflect.New(s.Key()), reflect.New(s.Elem())
	return func(value unsafe.Pointer, repetition int) error {
		m := reflect.NewAt(s.Type, value).Elem()
		if m.Len() == 0 {
			addEmpty(repetition)
		}
		for _, entry := range sortedEntries(m) {
			key.Elem().Set(entry[0])
			element.Elem().Set(entry[1])
			if err := cmp.Or(shredKey(key.UnsafePointer(), repetition), shredValue(element.UnsafePointer(), repetition)); err != nil {
				return err
			}
			repetition = entries.repetition
		}
		return nil
	}, cmp.Or(keyErr, err)
}

// sortedEntries sorts a map by key, so that the same records always give the same file.
func sortedEntries(m reflect.Value) [][2]reflect.Value {
	entries := make([][2]reflect.Value, 0, m.Len())
	for key, value := range m.Seq2() {
		entries = append(entries, [2]reflect.Value{key, value})
	}
	slices.SortFunc(entries, func(a, b [2]reflect.Value) int {
		switch x, y := a[0], b[0]; {
		case x.Kind() == reflect.String:
			return cmp.Compare(x.String(), y.String())
		case x.CanInt():
			return cmp.Compare(x.Int(), y.Int())
		default:
			return cmp.Compare(fmt.Sprint(x), fmt.Sprint(y))
		}
	})
	return entries
}

// leafShredder stores numbers directly, since a format.Value would lose their width and sign. Most other types
// pass through a format.Value.
func (w writeOptions) leafShredder(name string, s *shape, at position) (shredder, error) {
	switch kind := s.column.Kind; {
	case s.marshals:
		if !reflect.PointerTo(s.Type).Implements(reflect.TypeFor[encoding.TextMarshaler]()) {
			return nil, fmt.Errorf("%v has UnmarshalText, and needs MarshalText to be written", s.Type)
		}
	case kind == format.Bool:
		return integerShredders[reflect.Uint8](at.addLeaf(name, s.pointer, storedType{physical: meta.Boolean})), nil
	case kind == format.Int:
		return integerShredders[s.Kind()](at.addLeaf(name, s.pointer, intType(s.Bits(), reflect.Zero(s.Type).CanInt()))), nil
	case s.Kind() == reflect.Float64: // a column holds a float as its bits
		return integerShredders[reflect.Int64](at.addLeaf(name, s.pointer, storedType{physical: meta.Double})), nil
	case s.Kind() == reflect.Float32:
		leaf := at.addLeaf(name, s.pointer, storedType{physical: meta.Float})
		return func(value unsafe.Pointer, repetition int) error {
			leaf.AddNumber(int64(math.Float64bits(float64(*(*float32)(value)))), repetition)
			return nil
		}, nil
	case kind == format.String:
		leaf := at.addLeaf(name, s.pointer, textType)
		return func(value unsafe.Pointer, repetition int) error {
			return storeText(leaf, *(*string)(value), repetition)
		}, nil
	}
	t, store := w.storerFor(s.column)
	leaf, get, cell := at.addLeaf(name, s.nilable(), t), s.cellGetter(), new(format.Value)
	return func(value unsafe.Pointer, repetition int) error {
		if err := get(value, cell); err != nil {
			return err
		}
		return store(leaf, cell, repetition)
	}, nil
}

var integerShredders = map[reflect.Kind]func(*column.Writer) shredder{
	reflect.Int: shredInteger[int], reflect.Int8: shredInteger[int8], reflect.Int16: shredInteger[int16], reflect.Int32: shredInteger[int32],
	reflect.Int64: shredInteger[int64], reflect.Uint: shredInteger[uint], reflect.Uint8: shredInteger[uint8], reflect.Uint16: shredInteger[uint16],
	reflect.Uint32: shredInteger[uint32], reflect.Uint64: shredInteger[uint64], reflect.Uintptr: shredInteger[uintptr],
}

func shredInteger[T integer](leaf *column.Writer) shredder {
	return func(value unsafe.Pointer, repetition int) error {
		leaf.AddNumber(int64(*(*T)(value)), repetition)
		return nil
	}
}

// cellGetter returns a function that puts a leaf in a cell. The cell may share the leaf's memory.
func (s *shape) cellGetter() func(value unsafe.Pointer, cell *format.Value) error {
	switch {
	case s.marshals:
		return func(value unsafe.Pointer, cell *format.Value) error {
			text, err := reflect.NewAt(s.Type, value).Interface().(encoding.TextMarshaler).MarshalText()
			cell.Text = unsafe.String(unsafe.SliceData(text), len(text))
			return err
		}
	case s.Kind() == reflect.Struct:
		return func(value unsafe.Pointer, cell *format.Value) error { cell.Time = *(*time.Time)(value); return nil }
	case s.Kind() == reflect.Array:
		length := s.Len()
		return func(value unsafe.Pointer, cell *format.Value) error {
			cell.Text = unsafe.String((*byte)(value), length)
			return nil
		}
	}
	return func(value unsafe.Pointer, cell *format.Value) error { // a slice of bytes starts like a string
		cell.Text = *(*string)(value)
		return nil
	}
}
