package clusterpages

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"sync"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/internal/monitor/layout"
	"github.com/vonk/vonk/backend/internal/monitor/logs"
	"github.com/vonk/vonk/backend/internal/monitor/status"
	"github.com/vonk/vonk/backend/internal/monitor/web"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/standalone/launcher"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

const goroutines = "debug/pprof/goroutine?debug=2"

// DriverLinks links to the driver's log and diagnostics, relative to the root of the application's pages.
var DriverLinks = []layout.Link{
	{Text: "log", URL: "driver/log"}, {Text: "goroutines", URL: goroutines}, {Text: "profiles", URL: "debug/pprof/"},
	{Text: "metrics", URL: "metrics"}, {Text: "REST", URL: "api/v1/applications"},
}

// ExecutorLinks links to an executor's log and, while the executor is live, to its diagnostics.
func ExecutorLinks(e status.Executor) []layout.Link {
	link := func(text, path string) layout.Link {
		return layout.Link{Text: text, URL: fmt.Sprintf("executors/%d/%s", e.ID, path)}
	}
	if !e.Live() {
		return []layout.Link{link("log", "log")}
	}
	return []layout.Link{link("log", "log"), link("goroutines", "goroutines"), link("profiles", "debug/pprof/")}
}

// Processes serves a driver's /driver/log and /executors/ID/. It fetches over the
// cluster's own connections, so a reader needs to reach only the driver.
type Processes struct {
	app, instance string
	driverLog     *logs.Tail
	env           *rpcenv.Env

	mu    sync.Mutex
	known map[task.ExecutorID]knownExecutor
	// removed lists the known executors that have ended, the earliest first.
	removed []task.ExecutorID
}

type knownExecutor struct {
	backend.ExecutorAdded
	ended bool
}

// NewProcesses returns the process pages of the named application. They show no executor until Attach is
// called.
func NewProcesses(app string, driverLog *logs.Tail) *Processes {
	return &Processes{app: app, instance: rand.Text(), driverLog: driverLog, known: map[task.ExecutorID]knownExecutor{}}
}

// Attach sets the driver's node. Call it before any executor registers or any request arrives.
func (p *Processes) Attach(env *rpcenv.Env) {
	p.env = env
	web.Offer(env) // for an executor that runs in the driver's process
	env.System().Subscribe(p.onEvent)
}

func (p *Processes) onEvent(e actors.Event) {
	switch e := e.Value.(type) {
	case backend.ExecutorAdded:
		p.mu.Lock()
		defer p.mu.Unlock()
		p.known[e.Executor] = knownExecutor{ExecutorAdded: e}
	case backend.ExecutorRemoved:
		p.mu.Lock()
		defer p.mu.Unlock()
		p.known[e.Executor] = knownExecutor{p.known[e.Executor].ExecutorAdded, true}
		if p.removed = append(p.removed, e.Executor); len(p.removed) > status.MaxRemovedExecutors {
			delete(p.known, p.removed[0])
			p.removed = p.removed[1:]
		}
	}
}

// Mount adds the routes.
func (p *Processes) Mount(routes *http.ServeMux) {
	routes.HandleFunc("/driver/log", func(w http.ResponseWriter, r *http.Request) {
		serveLog(w, r, p.page("Driver", "../"), "This is the engine's log, at the setting log.level. What the program prints is not here.", p.driverLog.Page)
	})
	routes.HandleFunc("/executors/{id}/{path...}", p.executor)
}

func (p *Processes) page(title, root string) layout.Page {
	return layout.Page{Title: title, Name: p.app, Instance: p.instance, Up: &layout.Link{Text: "Executors", URL: root + "executors"}}
}

func (p *Processes) executor(w http.ResponseWriter, r *http.Request) {
	id, err := strconv.Atoi(r.PathValue("id"))
	p.mu.Lock()
	e, known := p.known[task.ExecutorID(id)]
	p.mu.Unlock()
	switch path := r.PathValue("path"); {
	case err != nil || !known:
		http.Error(w, "there is no such executor", http.StatusNotFound)
	case path == "log":
		p.log(w, r, e)
	case e.ended:
		http.Error(w, "this executor has ended, and only its log is left", http.StatusGone)
	case path == "goroutines":
		p.relay(w, r, e, "/"+goroutines)
	case path == "debug/pprof":
		w.Header().Set("Location", "pprof/")
		w.WriteHeader(http.StatusFound)
	default:
		p.relay(w, r, e, (&url.URL{Path: "/" + path, RawQuery: r.URL.RawQuery}).RequestURI())
	}
}

func (p *Processes) relay(w http.ResponseWriter, r *http.Request, e knownExecutor, uri string) {
	if err := web.Relay(r.Context(), w, p.env, e.Address, uri); err != nil {
		http.Error(w, fmt.Sprintf("executor %d does not answer: %v", e.Executor, err), http.StatusBadGateway)
	}
}

func (p *Processes) log(w http.ResponseWriter, r *http.Request, e knownExecutor) {
	page := p.page(fmt.Sprintf("Executor %d on %s", e.Executor, e.Host), "../../")
	switch {
	case e.Keeper.Worker != "":
		serveLog(w, r, page, "", func(at logs.Place) (logs.Page, error) {
			piece, err := launcher.FetchLog(r.Context(), p.env, e.Keeper.Worker, standalone.ExecutorKey{App: e.Keeper.App, Executor: e.Executor}, at)
			if err != nil && !errors.As(err, new(*rpcenv.ServiceError)) {
				err = fmt.Errorf("it is kept by %s, which is lost or out of reach: %w", e.Host, err)
			}
			return piece, err
		})
	case e.Address == p.env.Address():
		serveLog(w, r, page, "This executor is in the driver's process, so this is the driver's log, at the setting log.level. What tasks print goes to the program's own output.", p.driverLog.Page)
	default:
		fail(w, page, http.StatusNotFound, "no worker started this executor, so its output is with whatever did")
	}
}
