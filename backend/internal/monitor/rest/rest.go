// Package rest shows applications to programs: under Spark's /api/v1 routes, and as
// Prometheus metrics.
//
// Names, units, dates and status codes are those of Spark 4.1. A field that Vonk does not measure is left
// out, since a zero would look like a measurement.
package rest

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/vonk/vonk/backend/internal/monitor/status"
)

// ErrUnknown is wrapped in the error that a Source returns for an unknown application id.
var ErrUnknown = errors.New("unknown app")

// Source has the applications to show.
type Source interface {
	// Applications returns the applications, the newest first. Their totals and settings may be left
	// empty.
	Applications() ([]status.Application, error)
	// Store returns the full state of one application.
	Store(id string) (*status.Store, error)
}

// SingleApp returns the Source of a driver, which has one application.
func SingleApp(store *status.Store) Source { return singleApp{store} }

type singleApp struct{ store *status.Store }

func (o singleApp) Applications() ([]status.Application, error) {
	return []status.Application{o.store.Application()}, nil
}

func (o singleApp) Store(id string) (*status.Store, error) {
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
		routes.Handle(root+slash, jsonHandler(source, listApplications))
		routes.Handle(root+"/{app}"+slash, jsonHandler(source, oneApplication))
		app := func(path string, handler http.Handler) { routes.Handle(root+"/{app}/"+path+slash, handler) }
		app("jobs", appHandler(source, listJobs))
		app("jobs/{job}", appHandler(source, oneJob))
		app("stages", appHandler(source, listStages))
		app("stages/{stage}", appHandler(source, listAttempts))
		app("stages/{stage}/{attempt}", appHandler(source, oneAttempt))
		app("stages/{stage}/{attempt}/taskList", appHandler(source, listTasks))
		app("stages/{stage}/{attempt}/taskSummary", appHandler(source, summarizeTasks))
		app("executors", appHandler(source, listActiveExecutors))
		app("allexecutors", appHandler(source, listExecutors))
		app("storage/rdd", appHandler(source, listRDDs))
		app("storage/rdd/{rdd}", appHandler(source, oneRDD))
		app("environment", appHandler(source, describeEnvironment))
	}
}

// jsonHandler sends what f returns as JSON, unless f has refused the request.
func jsonHandler[R any](source Source, f func(*request, Source) R) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		q := &request{Request: r}
		reply := f(q, source)
		if q.status != 0 {
			http.Error(w, q.problem, q.status)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		if err := encode(reply)(w, ""); err != nil {
			panic(http.ErrAbortHandler) // so that the client cannot take a partial response for a whole one
		}
		fmt.Fprintln(w)
	})
}

// appHandler is jsonHandler for a route within one application.
func appHandler[R any](source Source, f func(*request, *status.Store) R) http.Handler {
	return jsonHandler(source, func(q *request, source Source) (reply R) {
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

// mapSlice applies f to each item. It never returns nil, which JSON would write as null.
func mapSlice[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

func idString[T ~int | ~int32 | ~int64](id T) string { return fmt.Sprint(int64(id)) }
