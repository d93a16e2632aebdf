package pathcolumn

import (
	"fmt"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/hive"
	"github.com/vonk/vonk/rdd/internal/store"
	"github.com/vonk/vonk/rdd/internal/where"
	"github.com/vonk/vonk/rdd/internal/wheretext"
)

// Matches reports whether a file's path meets all the conditions on its columns. It sets MustAgree on the columns
// that a condition names.
func Matches(columns []Column, conditions []format.Condition) (all bool, fault error) {
	for _, condition := range conditions {
		c, err := Find(columns, condition.Column)
		matches := c == nil
		if c != nil {
			c.MustAgree = true
			matches, err = c.meets(condition)
		}
		if err != nil {
			fault = err // reported only if no other condition excludes the file
		} else if !matches {
			return false, nil
		}
	}
	return fault == nil, fault
}

// Undecided returns the conditions that name none of the columns, and so are for the file's records.
func Undecided(columns []Column, conditions []format.Condition) (left []format.Condition) {
	for _, condition := range conditions {
		if c, _ := Find(columns, condition.Column); c == nil { // Matches has reported any error
			left = append(left, condition)
		}
	}
	return left
}

// Pruner returns a filter that keeps a listing out of the folders that the conditions rule out.
func Pruner(conditions []format.Condition) store.FolderFilter {
	if len(conditions) == 0 {
		return nil
	}
	return func(_, folder store.Path) (bool, error) {
		name, value, ok := hive.ParseFolder(folder.Within(folder.Folder()))
		if !ok {
			return true, nil
		}
		keep, err := Matches([]Column{{Name: name, Value: value}}, conditions)
		if err != nil {
			err = fmt.Errorf("%s: %w", folder, err)
		}
		return keep, err
	}
}

// meets reports whether the column's value, parsed as the type of the condition's values, meets the condition.
func (c *Column) meets(condition format.Condition) (bool, error) {
	kind := wheretext.ValueKind(condition)
	if c.Value.Kind == format.Null || kind == format.Null {
		return false, nil
	}
	cell, err := hive.Parse(c.Value.Text, kind)
	if kind == format.Int || kind == format.Float {
		if _, notPlain := hive.Parse(c.Value.Text, format.Decimal); notPlain == nil {
			cell, err = wheretext.Number(c.Value.Text, kind), nil
		} else {
			cell, err = hive.Parse(c.Value.Text, format.Float)
		}
	}
	if err != nil {
		return false, fmt.Errorf("the condition on column %q needs a value of kind %v, and the path has %s", condition.Column, kind, c)
	}
	predicate, err := where.For(condition, kind)
	return err == nil && predicate.Matches(&cell), err
}
