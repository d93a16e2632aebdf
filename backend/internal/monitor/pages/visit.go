package pages

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"

	"github.com/vonk/vonk/backend/internal/monitor/status"
)

// pageSize is the rows of a table that are shown at once.
const pageSize = 100

// visit is one request, and what its template is given.
type visit struct {
	Config
	App  status.Application
	Body any

	store *status.Store
	query url.Values
}

// number is -1 for a parameter that is missing, or no number.
func (v *visit) number(name string) int {
	n, err := strconv.Atoi(v.query.Get(name))
	if err != nil {
		return -1
	}
	return n
}

func (v *visit) missing(what string) error {
	return fmt.Errorf("no %s %q", what, v.query.Get("id"))
}

// with returns the page's address with some parameters changed, at the first page
// of its table unless those say otherwise. An empty value removes one.
func (v *visit) with(pairs ...string) string {
	query := maps.Clone(v.query)
	query.Del("page")
	for i := 0; i < len(pairs); i += 2 {
		if query.Set(pairs[i], pairs[i+1]); pairs[i+1] == "" {
			query.Del(pairs[i])
		}
	}
	return "?" + query.Encode() + "#table"
}

// table is the order of a page's main table, and which rows of it are shown.
type table struct {
	visit      *visit
	by         string
	descending bool
	page       int
	Total      int
}

// table sorts by a column from the largest down, unless asked otherwise.
func (v *visit) table(by string) *table {
	return &table{visit: v, by: cmp.Or(v.query.Get("sort"), by), descending: v.query.Get("order") != "asc", page: min(max(v.number("page"), 1), math.MaxInt32/pageSize)}
}

// fit moves back to the last page, if the one asked for is beyond it.
func (t *table) fit(total int) { t.Total, t.page = total, min(t.page, (max(total, 1)-1)/pageSize+1) }

func (t *table) offset() int { return (t.page - 1) * pageSize }

// heading is that of a column which can be sorted by.
type heading struct {
	Title, URL string
	// Order is empty, ascending or descending.
	Order string
	Class string
}

// Heading links to the column's other order, if the table is sorted by it already.
func (t *table) Heading(title, key, class string) heading {
	switch {
	case key != t.by:
		return heading{title, t.visit.with("sort", key, "order", ""), "", class}
	case t.descending:
		return heading{title, t.visit.with("sort", key, "order", "asc"), "descending", class}
	}
	return heading{title, t.visit.with("sort", key, "order", ""), "ascending", class}
}

// pager has no address where there is no such page.
type pager struct {
	From, To, Total             int
	First, Previous, Next, Last string
}

// Pager is nil if all rows fit on one page.
func (t *table) Pager() *pager {
	if t.Total <= pageSize {
		return nil
	}
	to := func(page int) string { return t.visit.with("page", strconv.Itoa(page)) }
	p := &pager{From: t.offset() + 1, To: min(t.offset()+pageSize, t.Total), Total: t.Total}
	if t.page > 1 {
		p.First, p.Previous = to(1), to(t.page-1)
	}
	if p.To < t.Total {
		p.Next, p.Last = to(t.page+1), to((t.Total-1)/pageSize+1)
	}
	return p
}

// arrange sorts rows by one of some keys, and returns the table's page of them.
func arrange[T any](t *table, rows []T, keys map[string]func(T) int64) []T {
	if key := keys[t.by]; key != nil {
		slices.SortStableFunc(rows, func(a, b T) int {
			if t.descending {
				a, b = b, a
			}
			return cmp.Compare(key(a), key(b))
		})
	}
	t.fit(len(rows))
	return rows[t.offset():min(t.offset()+pageSize, len(rows))]
}
