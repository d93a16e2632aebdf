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

// condition is an rdd.Where that is ready for the rows of one file.
type condition struct {
	// name is the column's. If isTarget is set, it is exactly the name of a target.
	name, label string
	isTarget    bool
	// cell is the column's place in a row, or -1 if the file lacks it.
	cell int
	// textual and numeric are as for a setter. If keepsWords is set, the Nulls are values.
	textual, numeric, keepsWords bool
	// matches is not given a null.
	matches func(text string) (bool, error)
}

// indexOfName prefers the exact name to one that differs in case and outer spaces.
func indexOfName(names []string, name string) int {
	if i := slices.Index(names, name); i >= 0 {
		return i
	}
	return slices.IndexFunc(names, func(other string) bool { return fields.Key(other) == fields.Key(name) })
}

func conditionsOf(all []format.Condition, targets []target, sp *spelling) (conditions []condition, err error) {
	conditions = make([]condition, len(all))
	for i := 0; i < len(all) && err == nil; i++ {
		conditions[i], err = conditionOf(all[i], targets, sp)
	}
	return conditions, err
}

func conditionOf(c format.Condition, targets []target, sp *spelling) (on condition, err error) {
	names := make([]string, len(targets))
	for i, t := range targets {
		names[i] = t.name
	}
	i := indexOfName(names, c.Column)
	if i < 0 {
		on, err = sp.asValue(c)
		on.name, on.label = c.Column, fmt.Sprintf("column %q", c.Column)
		return on, err
	}
	t := targets[i]
	switch {
	case t.field != nil:
		on, err = sp.asField(c, t.field)
		on.keepsWords = t.textual && !t.nullable
	case t.kind == format.String || t.kind == format.JSON: // cells of CSV have no type of their own
		on, err = sp.asValue(c)
	default:
		on, err = sp.asKind(c, t.kind, t.zoneless)
	}
	on.name, on.label, on.isTarget = t.name, t.label, true
	return on, err
}

func (sp *spelling) asField(c format.Condition, field reflect.Type) (condition, error) {
	typed, err := wheretext.ForField(c, field)
	if err != nil {
		return condition{}, err
	} else if typed == nil {
		return sp.asValue(c)
	}
	s, value := sp.fieldSetter(typed.Type), reflect.New(typed.Type).Elem()
	return condition{textual: s.textual, numeric: s.numeric, matches: func(text string) (bool, error) {
		value.SetZero()
		err := s.set(value.Addr().UnsafePointer(), text)
		return err == nil && typed.Matches(value), err
	}}, nil
}

// asKind reads a cell as a Row does.
func (sp *spelling) asKind(c format.Condition, kind format.Kind, zoneless bool) (condition, error) {
	predicate, err := where.For(c, kind)
	s, cell := sp.valueSetter(kind, zoneless), new(format.Value)
	return condition{textual: s.textual, numeric: s.numeric, matches: func(text string) (bool, error) {
		err := s.set(unsafe.Pointer(cell), text)
		return err == nil && predicate.Matches(cell), err
	}}, err
}

// asValue reads a cell as the type of the condition's own values.
func (sp *spelling) asValue(c format.Condition) (condition, error) {
	kind := wheretext.ValueKind(c)
	if kind != format.Int && kind != format.Float {
		return sp.asKind(c, cmp.Or(kind, format.String), false)
	}
	predicate, err := where.For(c, kind)
	return condition{numeric: true, matches: func(text string) (bool, error) {
		cell, err := sp.number(text, kind)
		return err == nil && predicate.Matches(&cell), err
	}}, err
}

func (sp *spelling) number(text string, kind format.Kind) (format.Value, error) {
	plain, err := sp.numbers.Plain(text)
	if err == nil {
		return wheretext.Number(plain, kind), nil
	}
	if x, other := sp.numbers.Float(text, 64); other == nil && (math.IsNaN(x) || math.IsInf(x, 0)) {
		return format.Value{Kind: format.Float, Float: x}, nil
	}
	return format.Value{}, err
}

// bindConditions finds the conditions' cells among the names in a header. A target that the file
// lacks is null, since the search for the header has allowed that.
func (t *table) bindConditions(conditions []condition, names []string) error {
	for _, c := range conditions {
		if c.isTarget {
			if c.cell = slices.IndexFunc(t.bound, func(b binding) bool { return b.name == c.name }); c.cell >= 0 {
				c.cell = t.bound[c.cell].cell
			}
		} else if c.cell = indexOfName(names, c.name); c.cell < 0 {
			return fmt.Errorf("the file has no column %q, which a condition names; it has %s", c.name, list(names))
		} else if other := rival(names, c.cell, c.name); other >= 0 {
			return fmt.Errorf("columns %d and %d could both be the %s of a condition: rename one", min(c.cell, other)+1, max(c.cell, other)+1, c.label)
		}
		t.conditions = append(t.conditions, c)
	}
	return nil
}

// meetsConditions reports a cell that cannot be compared only if no other condition excludes the row.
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
