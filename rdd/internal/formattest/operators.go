package formattest

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/vonk/vonk/rdd/format"
)

// randomCondition returns a condition on a column with a random operator and values, and the
// filter that means the same in Go.
func randomCondition[V any](t testing.TB, r *rand.Rand, column string, values []V, compare func(a, b V) int) (format.Condition, func(V) bool) {
	t.Helper()
	value := values[r.IntN(len(values))]
	if r.IntN(7) == 0 {
		list := []V{values[r.IntN(len(values))], value, values[r.IntN(len(values))]}[:r.IntN(4)]
		return Where(t, column, "in", list), func(cell V) bool {
			return slices.ContainsFunc(list, func(v V) bool { return compare(cell, v) == 0 })
		}
	}
	ops, signs := []string{"=", "!=", "<", "<=", ">", ">="}, [][]int{{0}, {-1, 1}, {-1}, {-1, 0}, {1}, {0, 1}}
	i := r.IntN(len(ops))
	return Where(t, column, ops[i], value), func(cell V) bool { return slices.Contains(signs[i], cmp.Compare(compare(cell, value), 0)) }
}
