package layout

import (
	"cmp"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// PageSize is how many rows of a table are shown at once.
const PageSize = 100

// Table is the sort order of a page's main table, and which of its rows are shown. The table's element
// must have the id "table".
type Table struct {
	By         string
	Descending bool
	Total      int

	query url.Values
	page  int
}

// NewTable reads the sort order and page number from a query. The default order is by the given column,
// descending.
func NewTable(query url.Values, by string) *Table {
	page, _ := strconv.Atoi(query.Get("page")) // anything else means the first page
	return &Table{query: query, By: cmp.Or(query.Get("sort"), by), Descending: query.Get("order") != "asc", page: min(max(page, 1), math.MaxInt32/PageSize)}
}

// SetTotal sets the number of rows, and moves back to the last page if the requested page is beyond it.
func (t *Table) SetTotal(total int) {
	t.Total, t.page = total, min(t.page, (max(total, 1)-1)/PageSize+1)
}

// Offset returns how many rows come before those that are shown.
func (t *Table) Offset() int { return (t.page - 1) * PageSize }

// URLWith returns the page's URL with some parameters changed. pairs alternates names and values, and an
// empty value removes the parameter. The table goes back to its first page unless pairs sets "page".
func (t *Table) URLWith(pairs ...string) string {
	query := maps.Clone(t.query)
	query.Del("page")
	for i := 0; i < len(pairs); i += 2 {
		if query.Set(pairs[i], pairs[i+1]); pairs[i+1] == "" {
			query.Del(pairs[i])
		}
	}
	return "?" + query.Encode() + "#table"
}

// Heading is the heading of a sortable column, for the template "heading".
type Heading struct {
	Title, URL string
	// Order is empty, ascending or descending.
	Order string
	Class string
}

// Heading returns a column's heading. Its link sorts by the column, or reverses the order if the table is
// already sorted by it. A column of the class "words" is first sorted ascending, and others descending.
func (t *Table) Heading(title, key, class string) Heading {
	h, ascend := Heading{Title: title, Class: class}, slices.Contains(strings.Fields(class), "words")
	if key == t.By {
		if h.Order, ascend = "ascending", t.Descending; t.Descending {
			h.Order = "descending"
		}
	}
	if h.URL = t.URLWith("sort", key, "order", ""); ascend {
		h.URL = t.URLWith("sort", key, "order", "asc")
	}
	return h
}

// Pager holds the links to a table's other pages. A link is empty if there is no such page.
type Pager struct {
	From, To, Total             int
	First, Previous, Next, Last string
}

// Pager is nil if all rows fit on one page.
func (t *Table) Pager() *Pager {
	if t.Total <= PageSize {
		return nil
	}
	to := func(page int) string { return t.URLWith("page", strconv.Itoa(page)) }
	p := &Pager{From: t.Offset() + 1, To: min(t.Offset()+PageSize, t.Total), Total: t.Total}
	if t.page > 1 {
		p.First, p.Previous = to(1), to(t.page-1)
	}
	if p.To < t.Total {
		p.Next, p.Last = to(t.page+1), to((t.Total-1)/PageSize+1)
	}
	return p
}

// Columns maps the key of each sortable column to the function that compares two rows by that column.
type Columns[T any] map[string]func(a, b T) int

// By returns a function that compares two rows by a value.
func By[T any, V cmp.Ordered](value func(T) V) func(a, b T) int {
	return func(a, b T) int { return cmp.Compare(value(a), value(b)) }
}

// SortAndPage sorts rows in the table's order, and returns the rows of the current page.
func (c Columns[T]) SortAndPage(t *Table, rows []T) []T {
	if compare := c[t.By]; compare != nil {
		slices.SortStableFunc(rows, func(a, b T) int {
			if t.Descending {
				a, b = b, a
			}
			return compare(a, b)
		})
	}
	t.SetTotal(len(rows))
	return rows[t.Offset():min(t.Offset()+PageSize, len(rows))]
}
