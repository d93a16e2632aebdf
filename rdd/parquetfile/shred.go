package parquetfile

import (
	"cmp"
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/vonk/vonk/rdd/format"
)

// shredder adds v, which is addressable, to the columns of its leaves. The first value in each
// has the given repetition level.
type shredder func(v reflect.Value, repetition int) error

// levels counts the steps on the way to a value: all that may be absent, and those that repeat.
type levels struct{ definition, repetition int }

func (l levels) inList() levels { return levels{l.definition + 1, l.repetition + 1} }

// absence returns a function that marks the columns made since first as defined only so far.
func (b *batch) absence(first int, at levels) func(repetition int) {
	end := len(b.columns)
	return func(repetition int) {
		for column := first; column < end; column++ {
			b.add(column, parquet.Value{}, repetition, at.definition)
		}
	}
}

// bindShape returns the schema of a Go type, and makes a column for each of its leaves.
func (b *batch) bindShape(s *shape, at levels) (parquet.Node, shredder, error) {
	bind := [...]func(*shape, levels) (parquet.Node, shredder, error){
		leafClass: b.bindLeaf, listClass: b.bindList, mapClass: b.bindMap, structClass: b.bindStruct,
	}[s.class]
	if !s.nilable() {
		return bind(s, at)
	}
	first := len(b.columns)
	n, shred, err := bind(s, levels{at.definition + 1, at.repetition})
	null := b.absence(first, at)
	return parquet.Optional(n), func(v reflect.Value, repetition int) error {
		if v.IsNil() {
			null(repetition)
			return nil
		}
		return shred(reflect.Indirect(v), repetition)
	}, err
}

func (b *batch) bindStruct(s *shape, at levels) (parquet.Node, shredder, error) {
	var g group
	shreds := make([]shredder, len(s.members))
	for i, m := range s.members {
		n, shred, err := b.bindShape(m.shape, at)
		if err != nil {
			return nil, nil, fmt.Errorf("field %s: %w", m.GoName, err)
		}
		g.add(m.Name, n)
		shreds[i] = shred
	}
	return &g, func(v reflect.Value, repetition int) error {
		for i, shred := range shreds {
			if err := shred(v.FieldByIndex(s.members[i].Index), repetition); err != nil {
				return fmt.Errorf("field %s: %w", s.members[i].GoName, err)
			}
		}
		return nil
	}, nil
}

func (b *batch) bindList(s *shape, at levels) (parquet.Node, shredder, error) {
	first := len(b.columns)
	element, shred, err := b.bindShape(s.elem, at.inList())
	empty := b.absence(first, at)
	return parquet.List(element), func(v reflect.Value, repetition int) error {
		if v.Len() == 0 {
			empty(repetition)
		}
		for i := range v.Len() {
			if err := shred(v.Index(i), repetition); err != nil {
				return err
			}
			repetition = at.repetition + 1
		}
		return nil
	}, err
}

func (b *batch) bindMap(s *shape, at levels) (parquet.Node, shredder, error) {
	first := len(b.columns)
	keys, shredKey, keyErr := b.bindShape(s.key, at.inList())
	values, shredValue, err := b.bindShape(s.elem, at.inList())
	empty, key, value := b.absence(first, at), reflect.New(s.Key()).Elem(), reflect.New(s.Elem()).Elem()
	return parquet.Map(keys, values), func(v reflect.Value, repetition int) error {
		if v.Len() == 0 {
			empty(repetition)
		}
		for _, entry := range sortedEntries(v) {
			key.Set(entry[0])
			value.Set(entry[1])
			if err := cmp.Or(shredKey(key, repetition), shredValue(value, repetition)); err != nil {
				return err
			}
			repetition = at.repetition + 1
		}
		return nil
	}, cmp.Or(keyErr, err)
}

// sortedEntries makes the same records give the same file.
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

func (b *batch) bindLeaf(s *shape, at levels) (parquet.Node, shredder, error) {
	if s.marshals && !reflect.PointerTo(s.Type).Implements(reflect.TypeFor[encoding.TextMarshaler]()) {
		return nil, nil, fmt.Errorf("%v has UnmarshalText, and needs MarshalText to be written", s.Type)
	}
	column := b.newColumn()
	if n, store := narrowStorer(s); n != nil {
		return n, func(v reflect.Value, repetition int) error {
			b.add(column, store(v), repetition, at.definition)
			return nil
		}, nil
	}
	n, store := b.storerFor(s.column)
	cell := new(format.Value)
	return n, func(v reflect.Value, repetition int) error {
		if err := s.get(v, cell); err != nil {
			return err
		}
		stored, err := store(cell)
		b.add(column, stored, repetition, at.definition)
		return err
	}, nil
}

// narrowStorer keeps the width and sign of a number, which a cell does not. For other types it returns nil.
func narrowStorer(s *shape) (parquet.Node, func(reflect.Value) parquet.Value) {
	switch zero := reflect.Zero(s.Type); {
	case s.marshals:
	case zero.CanInt() && s.Bits() < 64:
		return parquet.Int(s.Bits()), func(v reflect.Value) parquet.Value { return parquet.Int32Value(int32(v.Int())) }
	case zero.CanUint() && s.Bits() < 64:
		return parquet.Uint(s.Bits()), func(v reflect.Value) parquet.Value { return parquet.Int32Value(int32(v.Uint())) }
	case zero.CanUint():
		return parquet.Uint(64), func(v reflect.Value) parquet.Value { return parquet.Int64Value(int64(v.Uint())) }
	case s.Kind() == reflect.Float32:
		return parquet.Leaf(parquet.FloatType), func(v reflect.Value) parquet.Value { return parquet.FloatValue(float32(v.Float())) }
	}
	return nil, nil
}

func (s *shape) get(v reflect.Value, cell *format.Value) error {
	switch kind := s.column.Kind; {
	case s.marshals:
		text, err := v.Addr().Interface().(encoding.TextMarshaler).MarshalText()
		cell.Text = string(text)
		return err
	case kind == format.Bool:
		cell.Bool = v.Bool()
	case kind == format.Int:
		cell.Int = v.Int()
	case kind == format.Float:
		cell.Float = v.Float()
	case kind == format.Time || kind == format.Date:
		cell.Time = *v.Addr().Interface().(*time.Time)
	case kind == format.Bytes:
		cell.Text = string(v.Bytes())
	default:
		cell.Text = v.String()
	}
	return nil
}
