package parquetfile

import (
	"math"
	"slices"
	"strings"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/parquetfile/internal/column"
)

// minTruncatedBound is the shortest length to which writers are known to truncate a bound.
const minTruncatedBound = 16

// prune leaves in g.wanted only the rows that the statistics cannot rule out. It uses the row group's
// statistics first, and then those of its pages.
func (f *file) prune(g *rowGroup, filters []*filter, sources []*source) (*pageIndex, error) {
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
	case leaf.order == signedOrdered: // the deprecated Min and Max are always in signed order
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

// mayMatch reports whether a row group or page with these stored bounds may have a matching value.
func (f *filter) mayMatch(lowest, highest []byte) bool {
	leaf := f.source.leaf
	low, high := leaf.bound(lowest), leaf.bound(highest)
	switch {
	case leaf.Kind == format.Float && f.predicate.MatchesNaN(): // bounds leave NaN out
		return true
	case math.IsNaN(low.Float) || math.IsNaN(high.Float): // a NaN has spoiled the writer's comparisons
		return true
	case leaf.binary && (len(high.Text) >= minTruncatedBound || strings.Count(high.Text, "\xff") == len(high.Text)):
		// A writer that truncates a maximum must increment its last byte, but not all writers do.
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
