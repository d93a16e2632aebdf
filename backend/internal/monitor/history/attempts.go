package history

import (
	"net/http"
	"os"
	"path/filepath"
	"sync"

	"github.com/vonk/vonk/backend/internal/monitor/logs"
)

// attempts serves the pages of a worker's launched drivers, from the event logs beside their output.
type attempts struct {
	dir logs.Dir

	mu sync.Mutex
	// latest is the history of the application that was asked for last.
	latest *History
}

// WithAttempts adds /logs/APPLICATION/history/driver-N.jsonl/ to a worker's routes.
func WithAttempts(others http.Handler, dir logs.Dir) http.Handler {
	routes := http.NewServeMux()
	routes.Handle("/", others)
	routes.Handle("/logs/{app}/history/{id}/", &attempts{dir: dir})
	routes.HandleFunc("/logs/{app}/{$}", func(w http.ResponseWriter, _ *http.Request) { // where the pages' link up leads
		w.Header().Set("Location", "../../")
		w.WriteHeader(http.StatusFound)
	})
	return routes
}

func (a *attempts) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	app := r.PathValue("app")
	dir := filepath.Join(string(a.dir), app)
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() || !filepath.IsLocal(app) || filepath.Base(app) != app {
		http.Error(w, logs.ErrNoLog.Error(), http.StatusNotFound)
		return
	}
	a.mu.Lock()
	if a.latest == nil || a.latest.dir != dir {
		a.latest = &History{dir: dir, loading: make(chan struct{}, maxConcurrentLoads)}
	}
	h := a.latest
	a.mu.Unlock()
	http.StripPrefix("/logs/"+app, http.HandlerFunc(h.application)).ServeHTTP(w, r)
}
