package clusterpages

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/vonk/vonk/backend/internal/monitor/layout"
	"github.com/vonk/vonk/backend/internal/monitor/web"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/rpcenv"
)

var errStandby = errors.New("this master is starting, or is a standby: the workers and applications are on the leader's page")

// Master adds the pages and metrics of the master on env to a server's config.
func Master(config *web.Config, env *rpcenv.Env) {
	m, routes := master{env}, http.NewServeMux()
	routes.HandleFunc("/{$}", m.overview)
	routes.HandleFunc("/app", m.application)
	routes.HandleFunc(driverLogRoute, m.driverLog)
	config.Routes, config.Metrics = routes, m.metrics
}

type master struct{ env *rpcenv.Env }

type masterView struct {
	standalone.MasterState
	usage
	// Ended and LostWorkers are ordered with the latest first.
	Active, Ended []standalone.ApplicationState
}

func (m master) view(ctx context.Context) (masterView, error) {
	reply, err := ask(ctx, m.env, standalone.MasterName, standalone.RequestMasterState{})
	if err != nil {
		return masterView{}, fmt.Errorf("the master does not answer: %w", err)
	}
	state, leads := reply.(standalone.MasterState)
	if !leads {
		return masterView{}, errStandby
	}
	v := masterView{MasterState: state}
	pagesOf := map[string]string{}
	for _, w := range state.Workers {
		v.usage = usage{v.Cores + w.Cores, v.CoresUsed + w.CoresUsed, v.Memory + w.Memory, v.MemoryUsed + w.MemoryUsed}
		pagesOf[w.ID] = w.UI
	}
	for i, d := range v.Drivers {
		v.Drivers[i].WorkerUI = pagesOf[d.Worker] // so that no link leads to a worker that is gone
	}
	for _, app := range state.Applications {
		if app.State == standalone.Waiting || app.State == standalone.Running {
			v.Active = append(v.Active, app)
		} else {
			v.Ended = append(v.Ended, app)
		}
	}
	slices.Reverse(v.Ended)
	slices.Reverse(v.LostWorkers)
	return v, nil
}

// explain says why an application has ended, or why it is waiting and for what.
func explain(app standalone.ApplicationState) string {
	switch {
	case app.Needs != "" && !strings.Contains(app.Reason, app.Needs):
		return fmt.Sprintf("Needs %s for an executor, but %s", app.Needs, app.Reason)
	case strings.HasPrefix(app.Reason, "lost its driver"): // which would follow the state "lost"
		return "Its driver went away" + strings.TrimPrefix(app.Reason, "lost its driver")
	}
	return app.Reason
}

func (m master) page(title string) layout.Page {
	return layout.Page{Title: title, Name: "Master", Note: "vonk://" + m.env.Address(), Live: true, Tabs: tabs("./", "Cluster")}
}

func (m master) overview(w http.ResponseWriter, r *http.Request) {
	page := m.page("Cluster")
	switch v, err := m.view(r.Context()); {
	case errors.Is(err, errStandby):
		site.Render(w, "standby", page)
	case err != nil:
		fail(w, page, http.StatusServiceUnavailable, err.Error())
	default:
		page.Body = v
		site.Render(w, "master", page)
	}
}

func (m master) application(w http.ResponseWriter, r *http.Request) {
	id := r.FormValue("id")
	page := m.page(id)
	v, err := m.view(r.Context())
	var reply any
	if err == nil {
		reply, err = ask(r.Context(), m.env, standalone.MasterName, standalone.RequestExecutorStates{App: id})
	}
	switch i := slices.IndexFunc(v.Applications, func(a standalone.ApplicationState) bool { return a.ID == id }); {
	case err != nil:
		fail(w, page, http.StatusServiceUnavailable, err.Error())
	case i < 0:
		fail(w, page, http.StatusNotFound, fmt.Sprintf("this master knows no application %q", id))
	default:
		page.Body = struct {
			App       standalone.ApplicationState
			Executors standalone.ExecutorStates
			Attempts  []standalone.DriverState
		}{v.Applications[i], reply.(standalone.ExecutorStates), attemptsOf(v.MasterState, id)}
		site.Render(w, "application", page)
	}
}

func (m master) metrics(s web.Samples) error {
	v, err := m.view(context.Background())
	s.Flag("vonk_master_leader", "Whether this master leads.", err == nil)
	if errors.Is(err, errStandby) {
		return nil
	} else if err != nil {
		return err
	}
	workers, apps, executors := map[bool]float64{}, map[string]float64{}, 0
	for _, w := range v.Workers {
		workers[w.Draining]++
	}
	for _, app := range v.Active {
		apps[app.State]++
		executors += app.Executors
	}
	for state, n := range map[string]float64{"alive": workers[false], "draining": workers[true]} {
		s.Gauge("vonk_master_workers", "Registered workers.", n, "state", state)
	}
	s.Counter("vonk_master_workers_lost_total", "Workers that this master has lost, other than by a drain.", float64(v.WorkersLost))
	for _, state := range []string{standalone.Waiting, standalone.Running} {
		s.Gauge("vonk_master_applications", "Applications that have not ended.", apps[state], "state", state)
	}
	for _, outcome := range standalone.Outcomes {
		s.Counter("vonk_master_applications_ended_total", "Applications that have ended under this master.", float64(v.Outcomes[outcome]), "outcome", outcome)
	}
	v.metrics(s, "vonk_master_", executors)
	return nil
}

func (u usage) metrics(s web.Samples, prefix string, executors int) {
	s.Gauge(prefix+"executors", "Executors that have not ended.", float64(executors))
	s.Gauge(prefix+"cores", "Cores on offer.", float64(u.Cores))
	s.Gauge(prefix+"cores_used", "Cores given to executors and drivers.", float64(u.CoresUsed))
	s.Gauge(prefix+"memory_bytes", "Memory on offer.", float64(u.Memory))
	s.Gauge(prefix+"memory_used_bytes", "Memory given to executors and drivers.", float64(u.MemoryUsed))
}
