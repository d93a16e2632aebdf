package parquetfile

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/fields"
)

// filler sets v, which is zero, from the next values of its cursors.
type filler func(v reflect.Value)

var errNull = errors.New("it is null, and its field cannot be nil: make that a pointer, or tag it optional")

// bind pairs a node with a Go type, and makes a cursor for each leaf that the type uses.
func (a *assembly) bind(n *node, s *shape, optional bool) (filler, error) {
	first := len(a.cursors)
	fill, err := a.bindPresent(n, s, optional)
	under, nilable := branch(a.cursors[first:]), optional || s.nilable()
	return func(v reflect.Value) {
		switch {
		case under.skipBelow(n.defined):
			if !nilable {
				a.reject(n, errNull)
			}
		case s.pointer:
			v.Set(reflect.New(s.Type))
			fill(v.Elem())
		default:
			fill(v)
		}
	}, err
}

func (a *assembly) bindPresent(n *node, s *shape, optional bool) (filler, error) {
	switch {
	case n.Kind == format.Null: // it suits any type
		c := a.newCursor(n)
		return func(reflect.Value) { c.take(); a.reject(n, errNull) }, nil
	case n.class != s.class:
	case n.class == structClass:
		return a.bindStruct(n, s)
	case n.class == listClass:
		return a.bindList(n, s, optional)
	case n.class == mapClass:
		return a.bindMap(n, s, optional)
	default:
		if set := setterFor(n, s); set != nil {
			return a.bindLeaf(n, s, set), nil
		}
	}
	return nil, fmt.Errorf("column %q is %s, which a field of type %v cannot hold", n.path, n.describe(), s.Type)
}

func (a *assembly) bindLeaf(n *node, s *shape, set setter) filler {
	c, decode, cell := a.newCursor(n), n.decode, new(format.Value)
	if s.column.Kind == format.Bytes {
		decode = decodeBytes
	}
	return func(v reflect.Value) {
		decode(c.take(), cell)
		if err := set(v, cell); err != nil {
			a.reject(n, err)
		}
	}
}

func (a *assembly) bindStruct(n *node, s *shape) (filler, error) {
	var fills []filler
	var places [][]int
	for _, m := range s.members {
		child, err := n.child(m.Name, func(a, b string) bool { return fields.Key(a) == fields.Key(b) })
		switch {
		case err != nil:
			return nil, err
		case child == nil && m.Has("optional"):
			continue
		case child == nil:
			return nil, noColumn(n, fmt.Sprintf("%q for the field %s (tag it optional if it may be missing)", m.Name, m.GoName))
		}
		fill, err := a.bind(child, m.shape, m.Has("optional"))
		if err != nil {
			return nil, err
		}
		fills, places = append(fills, fill), append(places, m.Index)
	}
	if len(fills) == 0 {
		return nil, noColumn(n, fmt.Sprintf("for any field of %v", s.Type))
	}
	return func(v reflect.Value) {
		for i, fill := range fills {
			fill(v.FieldByIndex(places[i]))
		}
	}, nil
}

func noColumn(group *node, wanted string) error {
	var paths []string
	for _, c := range group.children {
		paths = append(paths, c.path)
	}
	return fmt.Errorf("there is no column %s, among: %.500s", wanted, strings.Join(paths, ", "))
}

func (a *assembly) bindList(n *node, s *shape, optional bool) (filler, error) {
	first := len(a.cursors)
	fill, err := a.bind(n.children[0], s.elem, optional)
	under := branch(a.cursors[first:])
	// Elements gather here, so that each list is allocated once and at its size.
	gathered := reflect.New(reflect.SliceOf(s.Elem())).Elem()
	return func(v reflect.Value) {
		length := 0
		under.each(n, func() {
			gathered.Grow(1)
			gathered.SetLen(length + 1)
			fill(gathered.Index(length))
			length++
		})
		if s.Kind() == reflect.Slice {
			v.Set(reflect.MakeSlice(s.Type, length, length))
		} else if length != s.Len() {
			a.reject(n, fmt.Errorf("%d elements do not fit %v", length, s.Type))
		}
		reflect.Copy(v, gathered)
		gathered.Clear()
		gathered.SetLen(0)
	}, err
}

func (a *assembly) bindMap(n *node, s *shape, optional bool) (filler, error) {
	first := len(a.cursors)
	fillKey, err := a.bind(n.children[0], s.key, false)
	if err != nil {
		return nil, err
	}
	fillValue, err := a.bind(n.children[1], s.elem, optional)
	under, key, value := branch(a.cursors[first:]), reflect.New(s.Key()).Elem(), reflect.New(s.Elem()).Elem()
	return func(v reflect.Value) {
		v.Set(reflect.MakeMap(s.Type))
		under.each(n, func() { // of equal keys the last counts, as the format says
			key.SetZero()
			value.SetZero()
			fillKey(key)
			fillValue(value)
			v.SetMapIndex(key, value)
		})
	}, err
}
