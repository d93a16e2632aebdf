package clusterpages

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/vonk/vonk/backend/internal/monitor/layout"
	"github.com/vonk/vonk/backend/internal/monitor/logs"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/standalone/driverlogs"
)

// driverLogRoute is the same on a master and on a worker.
const driverLogRoute = "/logs/{app}/driver/{attempt}/log"

func attemptsOf(state standalone.MasterState, app string) []standalone.DriverState {
	return slices.DeleteFunc(slices.Clone(state.Drivers), func(d standalone.DriverState) bool { return d.Application != app })
}

func serveDriverLog(w http.ResponseWriter, r *http.Request, frame func(title, root string) layout.Page, read func(standalone.DriverKey, logs.Place) (driverlogs.Page, error)) {
	attempt, err := strconv.Atoi(r.PathValue("attempt"))
	if err != nil {
		http.NotFound(w, r)
		return
	}
	key, note := standalone.DriverKey{App: r.PathValue("app"), Attempt: attempt}, ""
	last, lastErr := read(key, logs.Place{})
	if last.Stale != "" {
		note = "This is the master's copy, and its last lines may be missing, because " + last.Stale + "."
	}
	serveLog(w, r, frame(fmt.Sprintf("Attempt %d at the driver of %s", attempt, key.App), "../../../../"), note, func(at logs.Place) (logs.Page, error) {
		if at == (logs.Place{}) {
			return last.Page, lastErr
		}
		page, err := read(key, at)
		return page.Page, err
	})
}

func (m master) driverLog(w http.ResponseWriter, r *http.Request) {
	frame := func(title, root string) layout.Page {
		page := m.page(title)
		page.Tabs = tabs(root, "Cluster")
		return page
	}
	serveDriverLog(w, r, frame, func(key standalone.DriverKey, at logs.Place) (driverlogs.Page, error) {
		return driverlogs.Fetch(r.Context(), m.env, "", key, at)
	})
}

func (k worker) driverLog(w http.ResponseWriter, r *http.Request) {
	serveDriverLog(w, r, k.page, func(key standalone.DriverKey, at logs.Place) (driverlogs.Page, error) {
		return driverlogs.Fetch(r.Context(), k.env, "", key, at)
	})
}
