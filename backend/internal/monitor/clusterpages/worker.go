package clusterpages

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/vonk/vonk/backend/internal/monitor/layout"
	"github.com/vonk/vonk/backend/internal/monitor/logs"
	"github.com/vonk/vonk/backend/internal/monitor/web"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

// maxListedLogs is how many logs of ended executors a worker's page lists.
const maxListedLogs = 500

// Worker adds the pages and metrics of the worker on env to a server's config.
func Worker(config *web.Config, env *rpcenv.Env, workDir string) {
	w, routes := worker{env, logs.In(workDir)}, http.NewServeMux()
	routes.HandleFunc("/{$}", w.overview)
	routes.HandleFunc("/logs/{app}/{executor}/log", w.log)
	routes.HandleFunc(driverLogRoute, w.driverLog)
	config.Routes, config.Metrics = routes, w.metrics
}

type worker struct {
	env  *rpcenv.Env
	logs logs.Dir
}

type workerView struct {
	Status standalone.WorkerStatus
	usage
	Logs []logs.File
}

func (k worker) view(ctx context.Context) (workerView, error) {
	reply, err := ask(ctx, k.env, executor.WorkerEndpointName, standalone.RequestWorkerStatus{})
	if err != nil {
		return workerView{}, fmt.Errorf("the worker does not answer: %w", err)
	}
	status := reply.(standalone.WorkerStatus)
	v := workerView{Status: status, usage: usage{Cores: status.Cores, Memory: status.Memory}}
	for _, e := range status.Executors {
		v.CoresUsed, v.MemoryUsed = v.CoresUsed+e.Cores, v.MemoryUsed+e.Memory
	}
	for _, d := range status.Drivers {
		v.CoresUsed, v.MemoryUsed = v.CoresUsed+d.Driver.Cores, v.MemoryUsed+d.Driver.Memory
	}
	return v, nil
}

func (k worker) page(title, root string) layout.Page {
	return layout.Page{Title: title, Name: "Worker", Note: k.env.Address(), Live: true, Tabs: tabs(root, "Executors")}
}

func (k worker) overview(w http.ResponseWriter, r *http.Request) {
	page := k.page("Executors", "./")
	v, err := k.view(r.Context())
	if err == nil {
		v.Logs, err = k.logs.List()
	}
	if err != nil {
		fail(w, page, http.StatusServiceUnavailable, err.Error())
		return
	}
	v.Logs = slices.DeleteFunc(v.Logs, func(f logs.File) bool {
		return slices.ContainsFunc(v.Status.Executors, func(e standalone.ExecutorState) bool { return e.App == f.App && e.Executor == f.Executor })
	})
	v.Logs = v.Logs[:min(len(v.Logs), maxListedLogs)]
	if v.Status.MasterUI != "" && !localOnly(v.Status.MasterUI, v.Status.Master) {
		page.Up = &layout.Link{Text: "Master", URL: v.Status.MasterUI + "/"}
	}
	page.Body = v
	site.Render(w, "worker", page)
}

func (k worker) log(w http.ResponseWriter, r *http.Request) {
	app := r.PathValue("app")
	id, err := strconv.Atoi(r.PathValue("executor"))
	if err != nil {
		http.NotFound(w, r)
		return
	}
	serveLog(w, r, k.page(fmt.Sprintf("Executor %d of %s", id, app), "../../../"), "", func(at logs.Place) (logs.Page, error) {
		return k.logs.Page(app, task.ExecutorID(id), at)
	})
}

func (k worker) metrics(s web.Samples) error {
	v, err := k.view(context.Background())
	if err != nil {
		return err
	}
	s.Flag("vonk_worker_registered", "Whether this worker has a master.", v.Status.Master != "")
	s.Flag("vonk_worker_draining", "Whether this worker is draining.", v.Status.Draining)
	v.metrics(s, "vonk_worker_", len(v.Status.Executors))
	return nil
}
