package parquetfile

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/google/uuid"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/where"
	"github.com/vonk/vonk/rdd/internal/wheretext"
)

// filter is a condition of rdd.Where on one leaf of a file.
type filter struct {
	// source is nil if the file lacks the column, which is then null in every row.
	source    *source
	predicate where.Predicate
	values    vector
}

// recordColumns describes the columns of a record: the shape of a struct, or the columns of a format.Row.
type recordColumns struct {
	shape   *shape
	columns []format.Column
}

// lookUp returns the type of the record's field for a column, if it has such a field, and
// whether a file may lack the column.
func (d recordColumns) lookUp(name string) (field reflect.Type, mayLack bool) {
	if d.shape == nil {
		return nil, slices.ContainsFunc(d.columns, func(c format.Column) bool { return c.Name == name })
	}
	for _, m := range d.shape.members {
		if sameKey(m.Name, name) {
			return m.shape.Type, m.Has("optional")
		}
	}
	for outer, inner := range where.Paths(name) {
		for _, m := range d.shape.members {
			if sameKey(m.Name, outer) && m.class == structClass {
				field, mayLack = recordColumns{shape: m.shape}.lookUp(inner)
				return field, field != nil && (mayLack || m.Has("optional"))
			}
		}
	}
	return nil, false
}

// checkCondition refuses a value that does not suit the column's field. A string field may hold a
// decimal, so for that field only each file's schema can tell.
//
//go:noinline
func checkCondition(record reflect.Type, columns []format.Column, c format.Condition) error {
	s, err := shapeOfRecord(record, columns)
	if err != nil {
		return err
	}
	if field, _ := (recordColumns{s, columns}).lookUp(c.Column); field != nil && field.Kind() != reflect.String {
		_, err = wheretext.ForField(c, field)
	}
	return err
}

// find returns a group's column, or nil. A column whose own name has a dot is preferred to a field of a nested
// group.
func (n *node) find(name string) (*node, error) {
	found, err := n.child(name, sameKey)
	for outer, inner := range where.Paths(name) {
		if found != nil || err != nil {
			break
		}
		if found, err = n.child(outer, sameKey); found != nil && found.class == structClass {
			found, err = found.find(inner)
		} else if found != nil && found.class == leafClass {
			found = nil
		}
	}
	return found, err
}

func (s *scan) bindFilters(record recordColumns) (filters []*filter, err error) {
	for _, c := range s.file.split.Conditions() {
		leaf, err := s.file.root.find(c.Column)
		field, mayLack := record.lookUp(c.Column)
		f := new(filter)
		switch filters = append(filters, f); {
		case err != nil:
			return nil, err
		case leaf == nil && mayLack:
			continue
		case leaf == nil:
			return nil, noColumn(s.file.root, fmt.Sprintf("%q, which a condition names", c.Column))
		case leaf.class != leafClass:
			return nil, fmt.Errorf("a condition names %q, but the column %q is %s and not a single value", c.Column, leaf.path, leaf.describe())
		}
		if f.predicate, err = where.For(leaf.matchUUIDForm(c, field), leaf.comparedKind()); err != nil {
			return nil, err
		}
		if leaf.Kind == format.Float && (field != nil && field.Kind() == reflect.Float32 || field == nil && !mayLack && leaf.stored.Type == meta.Float) {
			f.predicate = f.predicate.ForFloat32()
		}
		f.source = s.sourceOf(leaf)
		f.source.filtered = true
	}
	return filters, nil
}

// matchUUIDForm converts a condition's UUIDs to text or to bytes, whichever the leaf is decoded to.
// The type of the record's field is nil if the column is not a field.
func (n *node) matchUUIDForm(c format.Condition, field reflect.Type) format.Condition {
	switch {
	case n.isUUID:
		return where.Convert(c, format.Bytes, format.String, func(raw string) (string, bool) {
			id, err := uuid.FromBytes([]byte(raw))
			return id.String(), err == nil
		})
	case n.Kind == format.Bytes && (n.stored.Length == 16 || field == reflect.TypeFor[[16]byte]()):
		return where.UUIDsAsBytes(c)
	}
	return c
}

// comparedKind treats JSON as text, as a struct's field does.
func (n *node) comparedKind() format.Kind {
	if n.Kind == format.JSON {
		return format.String
	}
	return n.Kind
}

// applyFilters sets kept, and reports whether any row is kept. A row whose value cannot be decoded is kept, to
// be reported as a bad record.
func (s *scan) applyFilters() bool {
	s.kept = resize(s.kept, s.rows)
	for i := range s.kept {
		s.kept[i] = true
	}
	for _, f := range s.filters {
		leaf, definitions := f.source.leaf, f.source.batch.Definitions
		s.decode(f.source, leaf.decode, &f.values)
		var cell format.Value
		kind, value, faults := leaf.comparedKind(), 0, f.values.faults
		for row, kept := range s.kept {
			switch {
			case len(definitions) > 0 && int(definitions[row]) < leaf.defined:
				s.kept[row] = false
				continue
			case len(faults) > 0 && faults[0].index == value:
				faults = faults[1:]
			case kept:
				f.values.cell(kind, value, &cell)
				s.kept[row] = f.predicate.Matches(&cell)
			}
			value++
		}
	}
	return slices.Contains(s.kept, true)
}
