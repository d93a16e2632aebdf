package pages

import (
	"cmp"
	"math"
	"slices"
	"strconv"
)

// pageSize is how many rows of a table are shown at once.
const pageSize = 100

// table is the sort order of a page's main table, and which of its rows are shown.
type table struct {
	request    *request
	by         string
	descending bool
	page       int
	Total      int
}

// table reads the sort order and page number from the query. The default order is by the given column,
// descending.
func (req *request) table(by string) *table {
	return &table{request: req, by: cmp.Or(req.query.Get("sort"), by), descending: req.query.Get("order") != "asc", page: min(max(req.intParam("page"), 1), math.MaxInt32/pageSize)}
}

// setTotal sets the number of rows, and moves back to the last page if the requested page is beyond it.
func (t *table) setTotal(total int) {
	t.Total, t.page = total, min(t.page, (max(total, 1)-1)/pageSize+1)
}

func (t *table) offset() int { return (t.page - 1) * pageSize }

// heading is the heading of a sortable column.
type heading struct {
	Title, URL string
	// Order is empty, ascending or descending.
	Order string
	Class string
}

// Heading returns a column's heading. Its link sorts by the column, or reverses the order if the table is
// already sorted by it.
func (t *table) Heading(title, key, class string) heading {
	switch {
	case key != t.by:
		return heading{title, t.request.urlWith("sort", key, "order", ""), "", class}
	case t.descending:
		return heading{title, t.request.urlWith("sort", key, "order", "asc"), "descending", class}
	}
	return heading{title, t.request.urlWith("sort", key, "order", ""), "ascending", class}
}

// pager holds the links to a table's other pages. A link is empty if there is no such page.
type pager struct {
	From, To, Total             int
	First, Previous, Next, Last string
}

// Pager is nil if all rows fit on one page.
func (t *table) Pager() *pager {
	if t.Total <= pageSize {
		return nil
	}
	to := func(page int) string { return t.request.urlWith("page", strconv.Itoa(page)) }
	p := &pager{From: t.offset() + 1, To: min(t.offset()+pageSize, t.Total), Total: t.Total}
	if t.page > 1 {
		p.First, p.Previous = to(1), to(t.page-1)
	}
	if p.To < t.Total {
		p.Next, p.Last = to(t.page+1), to((t.Total-1)/pageSize+1)
	}
	return p
}

// sortAndPage sorts rows by the table's sort key, and returns the rows of the current page.
func sortAndPage[T any](t *table, rows []T, keys map[string]func(T) int64) []T {
	if key := keys[t.by]; key != nil {
		slices.SortStableFunc(rows, func(a, b T) int {
			if t.descending {
				a, b = b, a
			}
			return cmp.Compare(key(a), key(b))
		})
	}
	t.setTotal(len(rows))
	return rows[t.offset():min(t.offset()+pageSize, len(rows))]
}
