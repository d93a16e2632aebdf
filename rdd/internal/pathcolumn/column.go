// Package pathcolumn gives records the columns that are in their file's path: those of folders
// such as day=2024-01-31, and the file's own name.
package pathcolumn

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/fields"
	"github.com/vonk/vonk/rdd/internal/hive"
	"github.com/vonk/vonk/rdd/internal/store"
)

// Column has the same value in every record of a file.
type Column struct {
	Name string
	// Value is a null, or of kind String. It is read as the type of the field that takes it.
	Value format.Value
	// Kind is the narrowest that holds the column's value for every file of the input.
	Kind format.Kind
	// InRoot marks a folder that is part of the path that the user gave. Its column can fill a field and be
	// used in a condition, but AppendTo leaves it out.
	InRoot bool
	// MustAgree says that if the file has a column of this name, all its values must equal Value.
	MustAgree bool
}

// OfFile returns the columns in a file's path, outermost first. If nameColumn is set, a last column of that
// name holds the path itself.
func OfFile(f store.File, nameColumn string) (columns []Column) {
	for _, folder := range slices.Backward(strings.Split(strings.TrimSuffix(f.Root().Name, "/"), "/")) {
		name, value, ok := hive.ParseFolder(folder)
		if !ok {
			break
		}
		columns = slices.Insert(columns, 0, Column{Name: name, Value: value, InRoot: true})
	}
	for _, folder := range f.Folders() {
		if name, value, ok := hive.ParseFolder(folder); ok {
			columns = append(columns, Column{Name: name, Value: value})
		}
	}
	if nameColumn != "" {
		columns = append(columns, Column{Name: nameColumn, Value: format.Value{Kind: format.String, Text: f.Path.String()}, MustAgree: true})
	}
	return columns
}

// Find returns the column with the name, in any letter case, or nil. It fails if several columns match equally
// well and have different values.
func Find(columns []Column, name string) (found *Column, err error) {
	for i := range columns {
		switch c := &columns[i]; {
		case fields.Key(c.Name) != fields.Key(name):
		case found == nil || found.Name != name && c.Name == name:
			found = c
		case c.Value != found.Value && (c.Name == name) == (found.Name == name):
			return nil, fmt.Errorf("the path gives the column %q two values: %s and %s", name, found, c)
		}
	}
	return found, nil
}

func (c Column) String() string {
	if c.Value.Kind == format.Null {
		return c.Name + "=null"
	}
	return fmt.Sprintf("%s=%.100q", c.Name, c.Value.Text)
}

// Of returns the columns of a split's file.
func Of(s format.Split) []Column {
	if engines, ok := s.(interface{ PathColumns() []Column }); ok {
		return engines.PathColumns()
	}
	return nil
}

// AppendTo adds the columns in a split's path to the columns that the file itself has.
func AppendTo(own []format.Column, s format.Split) []format.Column {
	for _, c := range Of(s) {
		if !c.InRoot && !slices.ContainsFunc(own, func(other format.Column) bool { return fields.Key(other.Name) == fields.Key(c.Name) }) {
			own = append(own, format.Column{Name: c.Name, Kind: cmp.Or(c.Kind, format.String)})
		}
	}
	return own
}

// SetKinds takes the columns of every file of an input, and gives each column the kind that holds all its
// values.
func SetKinds(files [][]Column) {
	kinds := map[string]format.Kind{}
	for _, columns := range files {
		for _, c := range columns {
			kinds[c.Name] = widen(kinds[c.Name], kindOf(c.Value))
		}
	}
	for _, columns := range files {
		for i := range columns {
			columns[i].Kind = kinds[columns[i].Name]
		}
	}
}

// kindOf infers a number or a time only if formatting that value gives the same text again, so that 007 stays
// text.
func kindOf(v format.Value) format.Kind {
	for _, kind := range []format.Kind{format.Int, format.Float, format.Date, format.Time} {
		if parsed, err := hive.Parse(v.Text, kind); err == nil {
			if spelled, _ := hive.Format(parsed); spelled == v.Text {
				return kind
			}
		}
	}
	return v.Kind
}

// widen returns a kind that holds both kinds. A mix of integers and floats stays text, since a float may not
// hold every integer.
func widen(a, b format.Kind) format.Kind {
	switch low, high := min(a, b), max(a, b); {
	case low == format.Null, low == high, low == format.Date && high == format.Time:
		return high
	}
	return format.String
}
