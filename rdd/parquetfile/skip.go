package parquetfile

import (
	"math"
	"slices"
	"strings"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/parquetfile/internal/column"
)

// shortestCut is the least length to which writers are known to cut a bound.
const shortestCut = 16

// narrowDown leaves in g.wanted only the rows that the statistics cannot rule out: first those
// of the row group, and then those of its pages.
func (f *file) narrowDown(g *rowGroup, filters []*filter, sources []*source) (*pageIndex, error) {
	index := &pageIndex{file: f, group: g}
	if slices.ContainsFunc(filters, func(test *filter) bool { return !f.groupMayMatch(g, test) }) {
		g.wanted = nil
	}
	if len(filters) == 0 || len(g.wanted) == 0 {
		return index, nil
	}
	if err := index.fetch(sources); err != nil {
		return nil, err
	}
	for _, test := range filters {
		if leaf := test.source.leaf; leaf.order == signedOrdered || f.knowsOrder(leaf) {
			g.wanted = intersect(g.wanted, index.rowsThatMayMatch(test))
		}
	}
	return index, nil
}

func (f *file) groupMayMatch(g *rowGroup, test *filter) bool {
	if test.source == nil {
		return false
	}
	leaf := test.source.leaf
	statistics := &g.Columns[leaf.index].MetaData.Statistics
	switch {
	case statistics.NullCount == g.NumRows:
		return false
	case f.knowsOrder(leaf) && statistics.MaxValue != nil:
		return test.mayMatch(statistics.MinValue, statistics.MaxValue)
	case leaf.order == signedOrdered: // the fields that came first are always in signed order
		return test.mayMatch(statistics.Min, statistics.Max)
	}
	return true
}

// knowsOrder reports whether the writer says that it ordered a leaf by its annotation.
func (f *file) knowsOrder(leaf *node) bool {
	if leaf.order == unordered || len(f.footer.ColumnOrders) != f.leaves {
		return false
	}
	_, ok := f.footer.ColumnOrders[leaf.index].Value.(*meta.TypeDefinedOrder)
	return ok
}

// mayMatch takes the bounds of a row group or a page, as they are stored.
func (f *filter) mayMatch(lowest, highest []byte) bool {
	leaf := f.source.leaf
	low, high := leaf.bound(lowest), leaf.bound(highest)
	switch {
	case leaf.Kind == format.Float && f.predicate.MatchesNaN(): // bounds leave NaN out
		return true
	case math.IsNaN(low.Float) || math.IsNaN(high.Float): // the writer's comparisons met a NaN, and so tell nothing
		return true
	case leaf.binary && (len(high.Text) >= shortestCut || strings.Trim(high.Text, "\xff") == ""):
		// A writer that cuts a maximum must raise its last byte, but not all do.
		var ok bool
		if high.Text, ok = column.Successor(high.Text, column.DefaultOrder); !ok {
			high.Kind = format.Null
		}
	}
	return f.predicate.MayMatch(&low, &high)
}

// bound returns a null for a bound that is missing or cannot be trusted.
func (n *node) bound(stored []byte) (cell format.Value) {
	values, ok := n.stored.ParseBound(stored)
	if !ok || len(stored) == 0 {
		return cell
	}
	var v vector
	n.decode(&values, &v)
	if v.cell(n.comparedKind(), 0, &cell); n.oldCalendar && cell.Time.Before(zonesAgreeFrom) {
		return format.Value{}
	}
	return cell
}

func intersect(a, b []rowRange) (both []rowRange) {
	for len(a) > 0 && len(b) > 0 {
		if r := (rowRange{max(a[0].start, b[0].start), min(a[0].end, b[0].end)}); r.start < r.end {
			both = append(both, r)
		}
		if a[0].end < b[0].end {
			a = a[1:]
		} else {
			b = b[1:]
		}
	}
	return both
}
