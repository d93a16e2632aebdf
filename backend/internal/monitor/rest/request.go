package rest

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

const dateLayout = "2006-01-02T15:04:05.000GMT"

// formatDate returns Spark's format, or the empty string for the zero time.
func formatDate(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(dateLayout)
}

// request parses parameters, and remembers the first error. As in Spark, a bad number or name gives 404,
// and a bad date or quantile gives 400.
type request struct {
	*http.Request
	status  int
	problem string
}

func (q *request) refuse(status int, format string, args ...any) {
	if q.status == 0 {
		q.status, q.problem = status, fmt.Sprintf(format, args...)
	}
}

func (q *request) id(name string) int { return q.parse(name, q.PathValue(name)) }

func (q *request) number(name string, fallback int) int {
	if !q.URL.Query().Has(name) {
		return fallback
	}
	return q.parse(name, q.FormValue(name))
}

func (q *request) parse(name, value string) int {
	n, err := strconv.ParseInt(value, 10, 32)
	if err != nil {
		q.refuse(http.StatusNotFound, "%s must be a whole number, not %q", name, value)
	}
	return int(n)
}

func (q *request) flag(name string, fallback bool) bool {
	if !q.URL.Query().Has(name) {
		return fallback
	}
	return strings.EqualFold(q.FormValue(name), "true")
}

// choices returns the values of a parameter that may be repeated, in capitals.
func (q *request) choices(name string, allowed ...string) []string {
	return mapSlice(q.URL.Query()[name], func(value string) string {
		if !slices.Contains(allowed, strings.ToUpper(value)) {
			q.refuse(http.StatusNotFound, "%s must be one of %s, not %q", name, strings.ToLower(strings.Join(allowed, ", ")), value)
		}
		return strings.ToUpper(value)
	})
}

// filter returns a function that accepts the values chosen by a parameter, or all values if the parameter
// is not given.
func (q *request) filter(name string, allowed ...string) func(string) bool {
	chosen := q.choices(name, allowed...)
	return func(value string) bool { return len(chosen) == 0 || slices.Contains(chosen, value) }
}

// time returns the zero time if the parameter is not given.
func (q *request) time(name string) time.Time {
	value := q.FormValue(name)
	for _, layout := range []string{dateLayout, time.DateOnly, time.RFC3339, "2006-01-02T15:04:05-0700"} {
		if t, err := time.Parse(layout, value); err == nil || value == "" {
			return t
		}
	}
	q.refuse(http.StatusBadRequest, "Couldn't parse date: %s; use 2030-01-31 or 2030-01-31T16:42:40.000GMT", value)
	return time.Time{}
}

// mostQuantiles bounds the work of one request.
const maxQuantiles = 1000

func (q *request) quantiles(fallback ...float64) []float64 {
	given := q.FormValue("quantiles")
	if given == "" {
		return fallback
	}
	return mapSlice(strings.SplitN(given, ",", maxQuantiles), func(value string) float64 {
		quantile, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
		if err != nil || !(quantile >= 0 && quantile <= 1) {
			q.refuse(http.StatusBadRequest, "Bad value for parameter \"quantiles\".  Expected up to %d numbers from 0 to 1, got %.40q", maxQuantiles, value)
			return 0
		}
		return quantile
	})
}
