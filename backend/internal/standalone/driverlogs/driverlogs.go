// Package driverlogs brings the output of a launched driver to its reader. The log is a file on the
// driver's worker. The master passes it on, so a reader needs to reach only the master, and keeps a copy of
// its end for when the worker is lost.
package driverlogs

import (
	"context"

	"github.com/vonk/vonk/backend/internal/monitor/logs"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/rpcenv"
)

// service is offered by workers and masters alike.
const service = "driver-logs"

type request struct {
	standalone.DriverKey
	At logs.Place
}

// Page is a piece of a driver's log.
type Page struct {
	logs.Page
	// Growing says that the driver's process has not ended.
	Growing bool
	// Stale is empty, or else says why the page comes from the master's copy, which may lack the last lines.
	Stale string
}

// Serve offers the logs in a worker's folder.
func Serve(env *rpcenv.Env, dir logs.Dir, growing func(standalone.DriverKey) bool) {
	env.Serve(service, rpcenv.Answer(func(r request) (page Page, err error) {
		page.Growing = growing(r.DriverKey) // first, so that a log which has stopped growing is read whole
		if page.Page, err = dir.DriverPage(r.App, r.Attempt, r.At); page.Growing {
			return page, nil // the file may have yet to be made
		}
		return page, err
	}))
}

// Fetch asks a master or a worker for a page of a log.
func Fetch(ctx context.Context, env *rpcenv.Env, address string, key standalone.DriverKey, at logs.Place) (Page, error) {
	return rpcenv.Call[Page](ctx, env, address, service, request{key, at})
}

// KeyOf returns the key of an attempt.
func KeyOf(d standalone.DriverState) standalone.DriverKey {
	return standalone.DriverKey{App: d.Application, Attempt: d.Attempt}
}
