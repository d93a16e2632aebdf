package where

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"sort"

	"github.com/vonk/vonk/rdd/format"
)

// Predicate is a condition that has been checked against the kind of its column.
type Predicate struct {
	accepted outcome
	values   []format.Value
}

var isDecimal = regexp.MustCompile(`^-?(\d+\.?\d*|\.\d+)$`).MatchString

// For fails unless cells of the kind can be compared with the condition's values. Any value
// suits the kind Null, and a string such as "12.50" is a number for the kind Decimal.
func For(c format.Condition, kind format.Kind) (Predicate, error) {
	p := Predicate{accepted: outcomesOf[c.Op], values: c.Values}
	if len(c.Values) > 0 && kind == format.Decimal && c.Values[0].Kind == format.String {
		p.values = slices.Clone(c.Values)
		for i := range p.values {
			if !isDecimal(p.values[i].Text) {
				return p, mismatch(c, kind, &c.Values[i])
			}
			p.values[i].Kind = format.Decimal
		}
		sortValues(p.values)
	}
	if len(p.values) > 0 && kind != format.Null && familyOf(kind) != familyOf(p.values[0].Kind) {
		return p, mismatch(c, kind, &c.Values[0])
	}
	return p, nil
}

func mismatch(c format.Condition, kind format.Kind, v *format.Value) error {
	return fmt.Errorf("the condition on column %q compares values of kind %v with %s", c.Column, kind, describe(v))
}

// ForFloat32 rounds the values that are floats to 32 bits, as Go does with a constant that is
// compared with a float32. So 0.1 equals the float32 that prints as 0.1.
func (p Predicate) ForFloat32() Predicate {
	p.values = slices.Clone(p.values)
	for i := range p.values {
		if x := &p.values[i].Float; math.Abs(*x) <= asPrinted(math.MaxFloat32) {
			*x = float64(float32(*x))
		}
	}
	sortValues(p.values)
	return p
}

// Matches reports whether a cell meets the condition. The cell must be null, or comparable with the kind that
// For was given. NaN matches only the operator !=, as in Go.
func (p Predicate) Matches(cell *format.Value) bool {
	switch {
	case cell.Kind == format.Null:
		return false
	case len(p.values) == 1:
		return compare(cell, &p.values[0])&p.accepted != 0
	}
	return p.hasValueBetween(cell, cell)
}

// MayMatch reports whether any value from low to high could match. Neither bound is NaN, and a null means
// unbounded. The bounds need not be values that occur.
func (p Predicate) MayMatch(low, high *format.Value) bool {
	switch {
	case low.Kind != format.Null && high.Kind != format.Null && compare(low, high) == greater:
		return true // the writer used another sort order, so the bounds mean nothing
	case len(p.values) != 1:
		return p.hasValueBetween(low, high)
	}
	lowest, highest := less, greater
	if low.Kind != format.Null {
		lowest = compare(low, &p.values[0])
	}
	if high.Kind != format.Null {
		highest = compare(high, &p.values[0])
	}
	if math.IsNaN(p.values[0].Float) {
		return p.MatchesNaN()
	}
	// Outcomes are ordered bits. 2*highest-lowest sets every bit from the low bound's outcome to the high
	// bound's.
	return (2*highest-lowest)&p.accepted != 0
}

// MatchesNaN reports whether NaN meets the condition. Statistics cannot rule that out, since their bounds
// ignore NaN.
func (p Predicate) MatchesNaN() bool { return p.accepted&unordered != 0 }

func (p Predicate) hasValueBetween(low, high *format.Value) bool {
	first := sort.Search(len(p.values), func(i int) bool { return low.Kind == format.Null || compare(low, &p.values[i])&(less|equal) != 0 })
	return first < len(p.values) && (high.Kind == format.Null || compare(high, &p.values[first])&(greater|equal) != 0)
}
