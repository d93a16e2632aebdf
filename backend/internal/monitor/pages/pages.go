// Package pages shows one application in a browser.
//
// All pages stand side by side and link to each other by relative addresses, so the
// handler works under any prefix that ends in a slash.
package pages

import (
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"slices"
	"strings"

	"github.com/vonk/vonk/backend/internal/monitor/layout"
	"github.com/vonk/vonk/backend/internal/monitor/status"
)

// Config adds links to what others serve.
type Config struct {
	// Up leads back to a list of applications, if there is one.
	Up            *layout.Link
	ExecutorLinks func(status.Executor) []layout.Link
	DriverLinks   []layout.Link
	// Notice, if set, says on every page what is wrong with the source of the events.
	Notice string
}

//go:embed templates
var templates embed.FS

var site = layout.NewSite(templates, "templates/*.html", template.FuncMap{
	"headline": headline, "measured": measured, "percent": percent, "stageURL": stageURL, "plural": plural, "level": level,
})

// route is a page. Its path also names its template.
type route struct {
	path, title string
	// tab is the title of the tab that it comes under.
	tab  string
	body func(*visit) (any, error)
}

var routes = []route{
	{"", "Jobs", "Jobs", jobsBody},
	{"job", "Job", "Jobs", jobBody},
	{"stages", "Stages", "Stages", stagesBody},
	{"stage", "Stage", "Stages", stageBody},
	{"task", "Task", "Stages", taskBody},
	{"timeline", "Timeline", "Timeline", timelineBody},
	{"executors", "Executors", "Executors", executorsBody},
	{"storage", "Storage", "Storage", func(v *visit) (any, error) { return v.store.Datasets(), nil }},
	{"pools", "Pools", "Pools", func(v *visit) (any, error) { return v.store.Pools(), nil }},
	{"accumulators", "Accumulators", "Accumulators", func(v *visit) (any, error) { return v.store.Accumulators(), nil }},
	{"settings", "Settings", "Settings", func(v *visit) (any, error) { return v.App.Settings, nil }},
}

// New returns the pages of the application in a store.
func New(store *status.Store, config Config) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		i := slices.IndexFunc(routes, func(route route) bool { return route.path == strings.TrimPrefix(r.URL.Path, "/") })
		if i < 0 {
			http.NotFound(w, r)
			return
		}
		routes[i].serve(w, &visit{Config: config, App: store.Application(), store: store, query: r.URL.Query()})
	})
}

func (r route) serve(w http.ResponseWriter, v *visit) {
	title := strings.TrimSpace(r.title + " " + v.query.Get("id"))
	page := layout.Page{Title: fmt.Sprintf("%s · %s · Vonk", title, v.App.Name), Name: v.App.Name, Note: v.App.Master, Up: v.Up, Live: v.App.Live, Body: v}
	for _, other := range routes {
		if other.title == other.tab {
			page.Tabs = append(page.Tabs, layout.Link{Text: other.title, URL: "./" + other.path, Current: other.tab == r.tab})
		}
	}
	var err error
	if v.Body, err = r.body(v); err != nil {
		v.Body, page.Status = err, http.StatusNotFound
		site.Render(w, "missing", page)
		return
	}
	site.Render(w, "/"+r.path, page)
}
