// Package history serves the pages and REST routes of applications from their event
// logs.
//
// It has no background work: each request sees the folder as it is then.
package history

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/vonk/vonk/backend/internal/monitor/layout"
	"github.com/vonk/vonk/backend/internal/monitor/pages"
	"github.com/vonk/vonk/backend/internal/monitor/rest"
	"github.com/vonk/vonk/backend/internal/monitor/status"
	"github.com/vonk/vonk/backend/internal/monitor/web"
)

//go:embed *.html
var templates embed.FS

var site = layout.NewSite(templates, "*.html", template.FuncMap{"link": link, "hasPrefix": strings.HasPrefix})

// History is a folder of event logs, or one log. It is safe for concurrent use.
type History struct {
	// If file is set, only that file in dir is shown.
	dir, file string

	scanning sync.Mutex
	known    map[string]entry

	mu sync.Mutex
	// cache is ordered from the least to the most recently used. loading is a semaphore for loads.
	cache   []*cacheEntry
	loading chan struct{}
}

// Open opens a folder of event logs, or a single log. It refuses a single file that is not an event log.
// In a folder, such a file is listed with the reason.
func Open(path string) (*History, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	h := &History{loading: make(chan struct{}, maxConcurrentLoads)}
	if h.dir, err = filepath.EvalSymlinks(path); err != nil {
		return nil, err
	} else if info.IsDir() {
		return h, h.health()
	}
	h.dir, h.file = filepath.Dir(h.dir), filepath.Base(h.dir)
	if _, err := summarize(h.dir, h.file, info); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return h, nil
}

func link(file string) string { return "history/" + url.PathEscape(file) + "/" }

// StartPath returns the path of the first page to open: the list of logs, or the only log.
func (h *History) StartPath() string {
	if h.file != "" {
		return "/" + link(h.file)
	}
	return "/"
}

// Configure adds the pages, the REST routes, the health check and the metrics to a server's config.
func (h *History) Configure(config *web.Config) {
	routes := http.NewServeMux()
	routes.HandleFunc("/{$}", h.list)
	routes.HandleFunc("/history/{id}/", h.application)
	rest.Mount(routes, h)
	config.Routes, config.Health, config.Metrics = routes, h.health, h.metrics
}

func (h *History) health() error {
	dir, err := os.Open(h.dir)
	if err != nil {
		return err
	}
	return dir.Close()
}

type listing struct{ Logs, Others []entry }

func (h *History) listing() (l listing, _ error) {
	entries, err := h.scan()
	for _, e := range entries {
		if e.Problem == nil {
			l.Logs = append(l.Logs, e)
		} else {
			l.Others = append(l.Others, e)
		}
	}
	return l, err
}

// page returns the frame of a page. root is the relative URL of the server's root: links are relative so
// that a proxy may add a prefix.
func (h *History) page(root string) layout.Page {
	return layout.Page{Title: "History", Name: "History", Note: filepath.Join(h.dir, h.file), Live: true, Tabs: []layout.Link{
		{Text: "Applications", URL: root, Current: true}, {Text: "REST", URL: root + "api/v1/applications"},
		{Text: "Metrics", URL: root + "metrics"}, {Text: "Profiles", URL: root + "debug/pprof/"},
	}}
}

func (h *History) fail(w http.ResponseWriter, root string, err error) {
	code := http.StatusInternalServerError
	if errors.Is(err, rest.ErrUnknown) {
		code = http.StatusNotFound
	}
	site.RenderProblem(w, h.page(root), code, layout.Bad, err.Error())
}

// find loads the log that has id as its file's name, or as its application's id on the driver or on the
// master.
func (h *History) find(id string) (loadedLog, error) {
	entries, err := h.scan()
	switch i := slices.IndexFunc(entries, func(e entry) bool { return e.File == id || e.App.ID == id || e.App.ClusterID == id }); {
	case err != nil:
		return loadedLog{}, err
	case i < 0 && slices.ContainsFunc(entries, func(e entry) bool { return e.sharedID == id }):
		return loadedLog{}, fmt.Errorf("%w: several logs have the id %s, so use the name of one's file", rest.ErrUnknown, id)
	case i < 0:
		return loadedLog{}, fmt.Errorf("%w: %s", rest.ErrUnknown, id)
	case entries[i].Problem != nil:
		return loadedLog{}, fmt.Errorf("%w: %s: %w", rest.ErrUnknown, id, entries[i].Problem)
	default:
		return h.load(entries[i]), nil
	}
}

func (h *History) application(w http.ResponseWriter, r *http.Request) {
	id := r.PathValue("id")
	log, err := h.find(id)
	if err != nil {
		h.fail(w, "../../", err)
		return
	}
	app := log.store.Application()
	config := pages.Config{Up: &layout.Link{Text: "All applications", URL: "../../"}, Instance: app.ID}
	if log.readErr != nil {
		config.Notice = fmt.Sprintf("The log is damaged, and only what comes before this is shown: %v.", log.readErr)
	} else if app.Live {
		config.Notice = fmt.Sprintf("This log has no end yet. The application is still running, or has crashed since %s.", layout.Clock(log.stamp.changed))
	}
	r = r.Clone(r.Context())
	r.URL.Path, r.URL.RawPath = r.URL.Path[len("/history/"+id):], ""
	pages.New(log.store, config).ServeHTTP(w, r)
}

// Applications implements rest.Source.
func (h *History) Applications() (apps []status.Application, _ error) {
	l, err := h.listing()
	for _, e := range l.Logs {
		apps = append(apps, e.App)
	}
	return apps, err
}

// Store implements rest.Source. It refuses a damaged log, since a REST client could not tell that the data
// is incomplete.
func (h *History) Store(id string) (*status.Store, error) {
	log, err := h.find(id)
	if log.readErr != nil {
		return nil, fmt.Errorf("the log of %s is damaged: %w", id, log.readErr)
	}
	return log.store, err
}

func (h *History) metrics(s web.Samples) error {
	l, err := h.listing()
	files := map[string]float64{"ended": 0, "unfinished": 0, "unreadable": float64(len(l.Others))}
	outcomes := map[status.State]float64{}
	for _, e := range l.Logs {
		if e.App.Ended {
			files["ended"]++
			outcomes[e.App.Outcome]++
		} else {
			files["unfinished"]++
		}
	}
	for state, n := range files {
		s.Gauge("vonk_history_files", "Files in the folder of event logs.", n, "state", state)
	}
	for _, outcome := range []status.State{status.Succeeded, status.Failed, ""} {
		s.Gauge("vonk_history_applications", "Applications whose log has an end.", outcomes[outcome], "outcome", cmp.Or(string(outcome), "unknown"))
	}
	return err
}
