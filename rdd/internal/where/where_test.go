package where_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/where"
)

func TestABadOperatorOrValueIsNamed(t *testing.T) {
	for _, c := range []struct {
		column, op string
		value      any
		want       string
	}{
		{"a", "==", 1, `the operator "==" is not one of`}, {"", "=", 1, "no name"}, {"a", "=", nil, "a null matches nothing"},
		{"a", "=", new(1), "is a *int, and must be"}, {"a", "=", []int{1}, "needs the operator in"}, {"a", "in", 1, "needs a slice"},
		{"a", "in", []any{1, "1"}, `mixes the number 1 with the string "1"`}, {"a", "in", []any{time.Time{}, nil}, "nil"},
	} {
		if _, err := where.Parse(c.column, c.op, c.value); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q %s %v: got %v, want an error with %q", c.column, c.op, c.value, err, c.want)
		}
	}
}

func TestBoundsRuleOutARangeExactlyIfNoCellInItMatches(t *testing.T) {
	cell := func(x float64) *format.Value { return &format.Value{Kind: format.Float, Float: x} }
	bound := func(n int) *format.Value {
		if n == -5 || n == 5 {
			return &format.Value{} // no bound
		}
		return cell(float64(n))
	}
	for _, op := range []string{"=", "!=", "<", "<=", ">", ">=", "in"} {
		values := []any{0, -1.5, math.NaN()}
		if op == "in" {
			values = []any{[]int{}, []int{0}, []any{2, -1.5, math.NaN()}}
		}
		for _, value := range values {
			c, _ := where.Parse("a", op, value)
			p, err := where.For(c, format.Float)
			if err != nil {
				t.Fatal(err)
			}
			for low := -5; low < 5; low++ {
				for high := max(low, -4); high <= 5; high++ {
					some := false
					for half := 2 * low; half <= 2*high; half++ {
						some = some || p.Matches(cell(float64(half)/2))
					}
					if got := p.MayMatch(bound(low), bound(high)); got != some {
						t.Errorf("%s %v from %d to %d: MayMatch is %v", op, value, low, high, got)
					}
				}
			}
			if !p.MayMatch(cell(4), cell(3)) {
				t.Errorf("%s %v trusts bounds that are out of order", op, value)
			}
		}
	}
}
