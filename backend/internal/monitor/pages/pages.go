// Package pages shows one application in a browser.
//
// All pages are at the same level of the path and link to each other by relative URLs, so the handler
// works under any prefix that ends in a slash.
package pages

import (
	"cmp"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"slices"
	"strings"

	"github.com/vonk/vonk/backend/internal/monitor/layout"
	"github.com/vonk/vonk/backend/internal/monitor/status"
)

// Config adds links to pages that other packages serve.
type Config struct {
	// Up leads back to a list of applications, if there is one.
	Up            *layout.Link
	ExecutorLinks func(status.Executor) []layout.Link
	DriverLinks   []layout.Link
	// Notice, if set, says on every page what is wrong with the source of the events.
	Notice string
	// Instance is the layout.Page.Instance.
	Instance string
	// Farewell, if set, is shown once the application has ended.
	Farewell *layout.Farewell
}

//go:embed templates
var templates embed.FS

var site = layout.NewSite(templates, "templates/*.html", template.FuncMap{
	"formatValue": formatValue, "percent": percent, "stageURL": stageURL, "plural": plural, "storageLevel": storageLevel, "lostWith": lostWith,
})

// route is a page. Its path also names its template.
type route struct {
	path, title string
	// tab is the title of the tab that is highlighted on this page.
	tab  string
	body func(*request) (any, error)
}

var routes = []route{
	{"", "Jobs", "Jobs", jobsBody},
	{"job", "Job", "Jobs", jobBody},
	{"stages", "Stages", "Stages", stagesBody},
	{"stage", "Stage", "Stages", stageBody},
	{"task", "Task", "Stages", taskBody},
	{"timeline", "Timeline", "Timeline", timelineBody},
	{"executors", "Executors", "Executors", executorsBody},
	{"storage", "Storage", "Storage", func(req *request) (any, error) { return req.store.Datasets(), nil }},
	{"pools", "Pools", "Pools", func(req *request) (any, error) { return req.store.Pools(), nil }},
	{"accumulators", "Accumulators", "Accumulators", func(req *request) (any, error) { return req.store.Accumulators(), nil }},
	{"settings", "Settings", "Settings", func(req *request) (any, error) { return req.App.Settings, nil }},
}

// New returns the pages of the application in a store.
func New(store *status.Store, config Config) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		i := slices.IndexFunc(routes, func(route route) bool { return route.path == strings.TrimPrefix(r.URL.Path, "/") })
		if i < 0 {
			http.NotFound(w, r)
			return
		}
		store.RefreshProgress()
		routes[i].serve(w, &request{Config: config, App: store.Application(), store: store, query: r.URL.Query()})
	})
}

func (r route) serve(w http.ResponseWriter, req *request) {
	title := strings.TrimSpace(r.title + " " + req.query.Get("id"))
	page := layout.Page{
		Title: fmt.Sprintf("%s · %s · Vonk", title, req.App.Name), Name: req.App.Name, Note: req.App.Master, Up: req.Up, Live: req.App.Live, Instance: req.Instance, Body: req,
	}
	if req.App.Ended {
		page.Outcome, page.Farewell = cmp.Or(string(req.App.Outcome), "ended"), req.Farewell
	}
	if r.path == "stage" { // its table comes last
		page.Target = "table"
	}
	for _, other := range routes {
		if other.title == other.tab {
			page.Tabs = append(page.Tabs, layout.Link{Text: other.title, URL: "./" + other.path, Current: other.tab == r.tab})
		}
	}
	var err error
	if req.Body, err = r.body(req); err != nil {
		req.Body, page.Status = err, http.StatusNotFound
		site.Render(w, "missing", page)
		return
	}
	site.Render(w, "/"+r.path, page)
}
