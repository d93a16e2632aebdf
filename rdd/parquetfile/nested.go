package parquetfile

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/hive"
)

// nesting is the type of a list, map or group that a format.Row holds as JSON text. It is stored as JSON in
// format.Column's Nesting, so that a Writer can restore the column's type.
type nesting struct {
	Name  string `json:",omitempty"`
	Class class  `json:",omitempty"`
	// These are for a leaf.
	Kind             format.Kind `json:",omitempty"`
	Precision, Scale int         `json:",omitempty"`
	Zoneless         bool        `json:",omitempty"`
	// Parts is a list's element, a map's key and value, or a group's fields.
	Parts []nesting `json:",omitempty"`
}

func nestingOf(n *node) nesting {
	t := nesting{Class: n.class}
	if n.class == leafClass {
		t.Kind, t.Precision, t.Scale, t.Zoneless = n.Kind, n.Precision, n.Scale, n.Zoneless
	}
	for i, child := range n.children {
		if t.Parts = append(t.Parts, nestingOf(child)); n.class == structClass {
			t.Parts[i].Name = child.Name
		}
	}
	return t
}

// column describes a field of the file's root.
func (n *node) column() format.Column {
	c := n.Column
	if n.class != leafClass {
		text, _ := json.Marshal(nestingOf(n)) // a nesting always marshals
		c.Nesting = string(text)
	}
	return c
}

// jsonShredder adds a JSON value to the columns of its leaves. An empty value stands for a null.
type jsonShredder func(value json.RawMessage, repetition int) error

var errNesting = errors.New("its Nesting is not one that parquetfile.Schema gave")

func (w writeOptions) nestedShredder(c format.Column, at position) (cellShredder, error) {
	var t nesting
	err := json.Unmarshal([]byte(c.Nesting), &t)
	var shred jsonShredder
	if err == nil {
		shred, err = w.jsonShredder(c.Name, t, true, at)
	}
	if err != nil {
		return nil, fmt.Errorf("column %q: %w", c.Name, errNesting)
	}
	return func(cell *format.Value, repetition int) error { return shred(json.RawMessage(cell.Text), repetition) }, nil
}

func (w writeOptions) jsonShredder(name string, t nesting, optional bool, at position) (jsonShredder, error) {
	first := len(at.file.Columns())
	shred, err := jsonShredder(nil), errNesting
	switch {
	case t.Class == leafClass && t.Kind <= format.JSON:
		shred, err = w.jsonLeafShredder(name, t, optional, at)
	case t.Class == listClass && len(t.Parts) == 1:
		shred, err = w.jsonListShredder(t, at.addList(name, optional))
	case t.Class == mapClass && len(t.Parts) == 2:
		shred, err = w.jsonMapShredder(t, at.addMap(name, optional))
	case t.Class == structClass && len(t.Parts) > 0:
		shred, err = w.jsonGroupShredder(t, at.addGroup(name, optional, len(t.Parts)))
	}
	addNull := at.nullWriter(first, at.definition)
	return func(value json.RawMessage, repetition int) error {
		if len(value) > 0 && string(value) != "null" {
			return shred(value, repetition)
		} else if !optional {
			return errors.New("a key of a map is null")
		}
		addNull(repetition)
		return nil
	}, err
}

func (w writeOptions) jsonLeafShredder(name string, t nesting, optional bool, at position) (jsonShredder, error) {
	shred, err := w.cellShredder(format.Column{Name: name, Kind: t.Kind, Precision: t.Precision, Scale: t.Scale, Zoneless: t.Zoneless}, optional, at)
	return func(value json.RawMessage, repetition int) error {
		text := string(value)
		if value[0] == '"' && t.Kind != format.JSON {
			if err := json.Unmarshal(value, &text); err != nil {
				return err
			}
		}
		cell, err := hive.Parse(text, max(t.Kind, format.String)) // JSON and folders spell numbers and times alike
		if t.Kind == format.Bytes {
			var decoded []byte
			decoded, err = base64.StdEncoding.DecodeString(text)
			cell.Text = string(decoded)
		}
		if err != nil {
			return err
		}
		return shred(&cell, repetition)
	}, err
}

func (w writeOptions) jsonListShredder(t nesting, elements position) (jsonShredder, error) {
	first := len(elements.file.Columns())
	shred, err := w.jsonShredder("element", t.Parts[0], true, elements)
	addEmpty := elements.nullWriter(first, elements.definition-1)
	return func(value json.RawMessage, repetition int) error {
		var list []json.RawMessage
		err := json.Unmarshal(value, &list)
		if len(list) == 0 {
			addEmpty(repetition)
		}
		for i := 0; i < len(list) && err == nil; i, repetition = i+1, elements.repetition {
			err = shred(list[i], repetition)
		}
		return err
	}, err
}

func (w writeOptions) jsonMapShredder(t nesting, entries position) (jsonShredder, error) {
	first := len(entries.file.Columns())
	shredKey, keyErr := w.jsonShredder("key", t.Parts[0], false, entries)
	shredValue, err := w.jsonShredder("value", t.Parts[1], true, entries)
	addEmpty := entries.nullWriter(first, entries.definition-1)
	return func(value json.RawMessage, repetition int) error {
		var object map[string]json.RawMessage
		if err := json.Unmarshal(value, &object); err != nil {
			return err
		} else if len(object) == 0 {
			addEmpty(repetition)
		}
		for _, key := range slices.Sorted(maps.Keys(object)) {
			spelled := json.RawMessage(key) // a key that is itself nested has been put in quotes
			if t.Parts[0].Class == leafClass {
				spelled, _ = json.Marshal(key)
			}
			if err := errors.Join(shredKey(spelled, repetition), shredValue(object[key], repetition)); err != nil {
				return err
			}
			repetition = entries.repetition
		}
		return nil
	}, errors.Join(keyErr, err)
}

func (w writeOptions) jsonGroupShredder(t nesting, at position) (jsonShredder, error) {
	shreds := make([]jsonShredder, len(t.Parts))
	for i, part := range t.Parts {
		var err error
		if shreds[i], err = w.jsonShredder(part.Name, part, true, at); err != nil {
			return nil, err
		}
	}
	return func(value json.RawMessage, repetition int) error {
		var object map[string]json.RawMessage
		err := json.Unmarshal(value, &object)
		for i := 0; i < len(shreds) && err == nil; i++ {
			err = shreds[i](object[t.Parts[i].Name], repetition)
			delete(object, t.Parts[i].Name)
		}
		if err == nil && len(object) > 0 {
			err = fmt.Errorf("its group has no field %q", slices.Min(slices.Collect(maps.Keys(object))))
		}
		return err
	}, nil
}
