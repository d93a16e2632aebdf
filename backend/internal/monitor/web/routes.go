package web

import (
	"fmt"
	"net/http"
	"sync"
)

// routes returns the handler for the process's diagnostics and the config's Routes. It does no access
// control.
func routes(config Config) http.Handler {
	mux := http.NewServeMux()
	if config.Routes != nil {
		mux.Handle("/", config.Routes)
	}
	mux.HandleFunc("/healthz", func(w http.ResponseWriter, _ *http.Request) {
		if config.Health != nil {
			if err := config.Health(); err != nil {
				http.Error(w, err.Error(), http.StatusServiceUnavailable)
				return
			}
		}
		fmt.Fprintln(w, "ok")
	})
	// Most runs are never scraped, and should not pay for it when they start.
	metrics := sync.OnceValue(func() http.Handler { return newMetrics(config.Metrics) })
	mux.HandleFunc("/metrics", func(w http.ResponseWriter, r *http.Request) { metrics().ServeHTTP(w, r) })
	mux.HandleFunc("/debug/pprof/{$}", listProfiles)
	mux.HandleFunc("/debug/pprof/{name}", serveProfile)
	return mux
}
