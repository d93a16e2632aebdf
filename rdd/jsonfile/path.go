package jsonfile

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/pathcolumn"
)

// pathKeys sets the columns from a file's path in its records. JSON has no header, so each line is checked for
// a key of its own that overrides the path's value.
type pathKeys struct {
	keys []pathKey
	// fieldOfKey is set for a struct that decodes itself, whose lines the inspector does not see.
	fieldOfKey *keyTable[match]
	// failure ends the read. It concerns the whole file, so it cannot be skipped as a bad record.
	failure error
}

type pathKey struct {
	// index is that of the struct's field, or of the row's column.
	index             int
	ifPresent, ifNone *pathcolumn.Setter
	// unfit is the error for a line that lacks the key, if the path's value does not fit the field.
	unfit error
}

// add returns nil if the path has no column for the place.
func (p *pathKeys) add(s format.Split, index int, place pathcolumn.Place) *pathKey {
	key := pathKey{index: index, ifPresent: pathcolumn.NewSetter(s), ifNone: pathcolumn.NewSetter(s)}
	if !key.ifNone.Has(place.Name) {
		return nil
	}
	_, _ = key.ifPresent.Bind(place, true) // this cannot fail, since the line's own value is used
	_, key.unfit = key.ifNone.Bind(place, false)
	p.keys = append(p.keys, key)
	return &p.keys[len(p.keys)-1]
}

func pathKeysOfRow(s format.Split, columns []format.Column) *pathKeys {
	p := new(pathKeys)
	for i := range columns {
		p.add(s, i, pathcolumn.Cell(columns, i))
	}
	return p
}

// pathKeys also makes a required key optional if the path has that column.
func (d *decoder) pathKeys(s format.Split) *pathKeys {
	p := new(pathKeys)
	fields := d.shape
	if t := (schema{record: d.record}).base(); fields == nil && t.Kind() == reflect.Struct { // it has its own UnmarshalJSON
		fields = &shape{fields: keysOf(nil, t, nil)}
		p.fieldOfKey = newKeyTable(fields.match)
	}
	for i := 0; fields != nil && i < len(fields.fields); i++ {
		f := &fields.fields[i]
		key := p.add(s, i, pathcolumn.Place{Name: f.name, Offset: f.offset, Field: f.typ, NullIsZero: !f.required || f.canBeNil()})
		if key == nil {
			continue
		}
		if f.required = false; f.behindPointer {
			key.ifPresent = pathcolumn.NewSetter(s)
			key.unfit = fmt.Errorf("the column %q of the path cannot be set through an embedded pointer: embed the struct itself", f.name)
		}
	}
	return p
}

// apply reports whether the record can be yielded.
func (p *pathKeys) apply(base unsafe.Pointer, lineHas func(index int) bool) bool {
	for i := 0; i < len(p.keys) && p.failure == nil; i++ {
		if key := &p.keys[i]; lineHas(key.index) {
			p.failure = key.ifPresent.Apply(base)
		} else if p.failure = key.unfit; p.failure == nil {
			p.failure = key.ifNone.Apply(base)
		}
	}
	return p.failure == nil
}

func (p *pathKeys) applyToRow(row format.Row, parser *rowParser) bool {
	return p.apply(unsafe.Pointer(&row[0]), func(i int) bool { return parser.seen[i] })
}

// applyToStruct takes a pointer to the record that the decoder has just filled from the line.
func (p *pathKeys) applyToStruct(variable any, line string, d *decoder) bool {
	if len(p.keys) == 0 {
		return true
	}
	record := reflect.ValueOf(variable).UnsafePointer()
	for t := d.record; t.Kind() == reflect.Pointer; t = t.Elem() {
		if record = *(*unsafe.Pointer)(record); record == nil {
			return true
		}
	}
	if p.fieldOfKey == nil {
		return p.apply(record, func(i int) bool { return d.inspector.outermost[i] != 0 })
	}
	return p.apply(record, func(i int) bool {
		for m := range p.fieldOfKey.members(line) {
			if m.field == i {
				return true
			}
		}
		return false
	})
}
