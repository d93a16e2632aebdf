package history

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/vonk/vonk/backend/internal/monitor/layout"
)

// The states in the list, besides an application's outcome.
const (
	// ended is for a log that does not say how its application ended.
	ended      = "ended"
	unfinished = "unfinished"
)

var statesBySeverity = []string{"succeeded", ended, unfinished, "failed"}

// State is the application's outcome, or else ended or unfinished.
func (e entry) State() string {
	if !e.App.Ended {
		return unfinished
	}
	return cmp.Or(string(e.App.Outcome), ended)
}

// Date is when the application ran. A simulation's clock always starts at the same time, so its date is
// that of its file.
func (e entry) Date() time.Time {
	if e.App.Simulated() {
		return e.changed
	}
	return e.App.Start
}

// matches reports whether each of the words, which are in lower case, is somewhere in the entry's row.
func (e entry) matches(words []string) bool {
	a := e.App
	row := strings.ToLower(strings.Join([]string{a.Name, a.ID, e.sharedID, a.ClusterID, a.Master, a.User, a.Error, e.File, e.State(), layout.Clock(e.Date())}, "\n"))
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(row, word) })
}

var columns = layout.Columns[entry]{
	"name":     layout.By(func(e entry) string { return strings.ToLower(cmp.Or(e.App.Name, e.File)) }),
	"master":   layout.By(func(e entry) string { return e.App.Master }),
	"state":    layout.By(func(e entry) int { return slices.Index(statesBySeverity, e.State()) }),
	"started":  func(a, b entry) int { return a.Date().Compare(b.Date()) },
	"duration": layout.By(func(e entry) time.Duration { return e.App.Duration }),
	"user":     layout.By(func(e entry) string { return e.App.User }),
	"size":     layout.By(func(e entry) int64 { return e.Size }),
}

// listPage has the logs that pass the filter, and all the other files.
type listPage struct {
	*layout.Table
	listing
	// Files counts the logs before the filter.
	Files int
	// Words and State are the filter, and States has a link for each state that the matching logs are in.
	Words, State string
	States       []layout.Link
}

func (h *History) list(w http.ResponseWriter, r *http.Request) {
	l, err := h.listing()
	if err != nil {
		h.fail(w, "./", err)
		return
	}
	query := r.URL.Query()
	p := listPage{Table: layout.NewTable(query, "started"), listing: l, Files: len(l.Logs), Words: query.Get("q"), State: query.Get("state")}
	p.filter()
	p.Logs = columns.SortAndPage(p.Table, p.Logs)
	page := h.page("./")
	page.Body = p
	site.Render(w, "list", page)
}

func (p *listPage) filter() {
	words, counts := strings.Fields(strings.ToLower(p.Words)), map[string]int{}
	p.Logs = slices.DeleteFunc(p.Logs, func(e entry) bool { return !e.matches(words) })
	for _, e := range p.Logs {
		counts[e.State()]++
	}
	p.States = []layout.Link{{Text: "all", URL: p.URLWith("state", ""), Current: p.State == ""}}
	for _, state := range slices.Backward(statesBySeverity) {
		if counts[state] > 0 || state == p.State {
			p.States = append(p.States, layout.Link{Text: fmt.Sprint(counts[state], " ", state), URL: p.URLWith("state", state), Current: state == p.State})
		}
	}
	p.Logs = slices.DeleteFunc(p.Logs, func(e entry) bool { return p.State != "" && e.State() != p.State })
}
