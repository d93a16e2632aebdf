package csvfile

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"
	"unsafe"

	"github.com/vonk/vonk/rdd/csvfile/internal/syntax"
	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/fields"
	"github.com/vonk/vonk/rdd/internal/where"
	"github.com/vonk/vonk/rdd/internal/wheretext"
)

// condition is an rdd.Where, compiled for the rows of one file.
type condition struct {
	// name is the column's. If isTarget is set, it is exactly the name of a target.
	name, label string
	isTarget    bool
	// cell is the column's place in a row, or -1 if the file lacks it.
	cell int
	// textual and numeric are as for a setter. keepsWords says that the words in Nulls are ordinary values in
	// this column.
	textual, numeric, keepsWords bool
	// matches is never called with a null.
	matches func(text string) (bool, error)
}

// indexOfName prefers the exact name to one that differs in case and outer spaces.
func indexOfName(names []string, name string) int {
	if i := slices.Index(names, name); i >= 0 {
		return i
	}
	return slices.IndexFunc(names, func(other string) bool { return fields.Key(other) == fields.Key(name) })
}

func conditionsOf(all []format.Condition, targets []target, vf *valueFormat) (conditions []condition, err error) {
	conditions = make([]condition, len(all))
	for i := 0; i < len(all) && err == nil; i++ {
		conditions[i], err = conditionOf(all[i], targets, vf)
	}
	return conditions, err
}

func conditionOf(c format.Condition, targets []target, vf *valueFormat) (on condition, err error) {
	names := make([]string, len(targets))
	for i, t := range targets {
		names[i] = t.name
	}
	i := indexOfName(names, c.Column)
	if i < 0 {
		on, err = vf.asValue(c)
		on.name, on.label = c.Column, fmt.Sprintf("column %q", c.Column)
		return on, err
	}
	t := targets[i]
	switch {
	case t.field != nil:
		on, err = vf.asField(c, t.field)
		on.keepsWords = t.textual && !t.nullable
	case t.kind == format.String || t.kind == format.JSON: // cells of CSV have no type of their own
		on, err = vf.asValue(c)
	default:
		on, err = vf.asKind(c, t.kind, t.zoneless)
	}
	on.name, on.label, on.isTarget = t.name, t.label, true
	return on, err
}

func (vf *valueFormat) asField(c format.Condition, field reflect.Type) (condition, error) {
	typed, err := wheretext.ForField(c, field)
	if err != nil {
		return condition{}, err
	} else if typed == nil {
		return vf.asValue(c)
	}
	s, value := vf.fieldSetter(typed.Type), reflect.New(typed.Type).Elem()
	return condition{textual: s.textual, numeric: s.numeric, matches: func(text string) (bool, error) {
		value.SetZero()
		err := s.set(value.Addr().UnsafePointer(), text)
		return err == nil && typed.Matches(value), err
	}}, nil
}

// asKind compiles a condition that parses cells as a Row's column of that kind would.
func (vf *valueFormat) asKind(c format.Condition, kind format.Kind, zoneless bool) (condition, error) {
	predicate, err := where.For(c, kind)
	s, cell := vf.valueSetter(kind, zoneless), new(format.Value)
	return condition{textual: s.textual, numeric: s.numeric, matches: func(text string) (bool, error) {
		err := s.set(unsafe.Pointer(cell), text)
		return err == nil && predicate.Matches(cell), err
	}}, err
}

// asValue reads a cell as the type of the condition's own values.
func (vf *valueFormat) asValue(c format.Condition) (condition, error) {
	kind := wheretext.ValueKind(c)
	if kind != format.Int && kind != format.Float {
		return vf.asKind(c, cmp.Or(kind, format.String), false)
	}
	predicate, err := where.For(c, kind)
	return condition{numeric: true, matches: func(text string) (bool, error) {
		cell, err := vf.number(text, kind)
		return err == nil && predicate.Matches(&cell), err
	}}, err
}

func (vf *valueFormat) number(text string, kind format.Kind) (format.Value, error) {
	plain, err := vf.numbers.Plain(text)
	if err == nil {
		return wheretext.Number(plain, kind), nil
	}
	if x, other := vf.numbers.Float(text, 64); other == nil && (math.IsNaN(x) || math.IsInf(x, 0)) {
		return format.Value{Kind: format.Float, Float: x}, nil
	}
	return format.Value{}, err
}

// bindConditions finds each condition's cell among the names in a header. A target that the file lacks counts
// as null, since the header search has already allowed it to be missing.
func (t *table) bindConditions(conditions []condition, names []string) error {
	for _, c := range conditions {
		if c.isTarget {
			if c.cell = slices.IndexFunc(t.bound, func(b binding) bool { return b.name == c.name }); c.cell >= 0 {
				c.cell = t.bound[c.cell].cell
			}
		} else if c.cell = indexOfName(names, c.name); c.cell < 0 {
			return fmt.Errorf("the file has no column %q, which a condition names; it has %s", c.name, list(names))
		} else if other := duplicateOf(names, c.cell, c.name); other >= 0 {
			return fmt.Errorf("columns %d and %d could both be the %s of a condition: rename one", min(c.cell, other)+1, max(c.cell, other)+1, c.label)
		}
		t.conditions = append(t.conditions, c)
	}
	return nil
}

// meetsConditions returns an error for a cell that cannot be compared, unless another condition excludes the
// row anyway.
func (d *decoder) meetsConditions(row []syntax.Cell) (keep bool, fault error) {
	for i := range d.conditions {
		c := &d.conditions[i]
		if c.cell < 0 || c.cell >= len(row) {
			return false, nil
		}
		cell := row[c.cell]
		if d.isNull(cell, c.textual) && (cell.Text == "" || !c.keepsWords) {
			return false, nil
		}
		if matches, err := c.matches(cell.Text); err == nil && !matches {
			return false, nil
		} else if err != nil && fault == nil {
			fault = fmt.Errorf("the condition on %s: %s %w%s", c.label, excerpt(cell.Text), err, nullAdvice(true, cell.Text))
		}
	}
	return fault == nil, fault
}
