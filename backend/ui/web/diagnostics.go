package web

import (
	"fmt"
	"net/http"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Handler returns a process's diagnostics and the config's Routes, unguarded. It
// is for a process that is reached some other way than by a port.
func Handler(config Config) http.Handler {
	routes := http.NewServeMux()
	if config.Routes != nil {
		routes.Handle("/", config.Routes)
	}
	routes.HandleFunc("/healthz", func(w http.ResponseWriter, _ *http.Request) {
		if config.Health != nil {
			if err := config.Health(); err != nil {
				http.Error(w, err.Error(), http.StatusServiceUnavailable)
				return
			}
		}
		fmt.Fprintln(w, "ok")
	})
	// The registry is private: the default one belongs to the user's program.
	metrics := sync.OnceValue(func() http.Handler {
		registry := prometheus.NewRegistry()
		registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
		if config.Metrics != nil {
			registry.MustRegister(config.Metrics()...)
		}
		return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	})
	routes.HandleFunc("/metrics", func(w http.ResponseWriter, r *http.Request) { metrics().ServeHTTP(w, r) })
	routes.HandleFunc("/debug/pprof/{$}", listProfiles)
	routes.HandleFunc("/debug/pprof/{name}", serveProfile)
	return routes
}
