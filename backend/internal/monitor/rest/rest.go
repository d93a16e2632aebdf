// Package rest shows applications to programs: under Spark's /api/v1 routes, and as
// Prometheus metrics.
//
// Names, units, dates and status codes are those of Spark 4.1. A field that Vonk
// does not measure is left out, where a zero would pass for a measurement.
package rest

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/vonk/vonk/backend/internal/monitor/status"
)

// ErrUnknown is within a Source's error for an id that it does not have.
var ErrUnknown = errors.New("unknown app")

// Source has the applications to show.
type Source interface {
	// Applications returns the newest first. They need no totals and no settings.
	Applications() ([]status.Application, error)
	// Store returns one of them in full.
	Store(id string) (*status.Store, error)
}

// Only is the Source of a driver.
func Only(store *status.Store) Source { return only{store} }

type only struct{ store *status.Store }

func (o only) Applications() ([]status.Application, error) {
	return []status.Application{o.store.Application()}, nil
}

func (o only) Store(id string) (*status.Store, error) {
	if own := o.store.Application().ID; id != own {
		return nil, fmt.Errorf("%w: %s; this driver's id is %s", ErrUnknown, id, own)
	}
	return o.store, nil
}

// Mount adds the routes under /api/v1/.
func Mount(routes *http.ServeMux, source Source) {
	const root = "/api/v1/applications"
	routes.HandleFunc("/api/", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "there is no such route; under "+root+"/ID there are jobs, stages, executors, allexecutors, storage/rdd and environment", http.StatusNotFound)
	})
	for _, slash := range []string{"", "/{$}"} {
		routes.Handle(root+slash, answer(source, listApplications))
		routes.Handle(root+"/{app}"+slash, answer(source, oneApplication))
		app := func(path string, handler http.Handler) { routes.Handle(root+"/{app}/"+path+slash, handler) }
		app("jobs", about(source, listJobs))
		app("jobs/{job}", about(source, oneJob))
		app("stages", about(source, listStages))
		app("stages/{stage}", about(source, listAttempts))
		app("stages/{stage}/{attempt}", about(source, oneAttempt))
		app("stages/{stage}/{attempt}/taskList", about(source, listTasks))
		app("stages/{stage}/{attempt}/taskSummary", about(source, summarizeTasks))
		app("executors", about(source, listActiveExecutors))
		app("allexecutors", about(source, listExecutors))
		app("storage/rdd", about(source, listRDDs))
		app("storage/rdd/{rdd}", about(source, oneRDD))
		app("environment", about(source, describeEnvironment))
	}
}

// answer sends what f returns as JSON, unless f has refused the request.
func answer[R any](source Source, f func(*request, Source) R) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		q := &request{Request: r}
		reply := f(q, source)
		if q.status != 0 {
			http.Error(w, q.problem, q.status)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		if err := whole(reply)(w, ""); err != nil {
			panic(http.ErrAbortHandler) // the client has gone, or must not take a part for the whole
		}
		fmt.Fprintln(w)
	})
}

// about is answer for a route within one application.
func about[R any](source Source, f func(*request, *status.Store) R) http.Handler {
	return answer(source, func(q *request, source Source) (reply R) {
		switch store, err := source.Store(q.PathValue("app")); {
		case errors.Is(err, ErrUnknown):
			q.refuse(http.StatusNotFound, "%v", err)
		case err != nil:
			q.refuse(http.StatusInternalServerError, "%v", err)
		default:
			reply = f(q, store)
		}
		return reply
	})
}

// each never returns nil, which JSON would write as null.
func each[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

func text[T ~int | ~int32 | ~int64](id T) string { return fmt.Sprint(int64(id)) }
