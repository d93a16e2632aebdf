package cluster_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vonk/vonk/backend/daemon"
)

// cluster is a master and its workers, or only a URL if it is a local-cluster.
type cluster struct {
	sandbox
	url     string
	master  *process
	workers []worker
}

type worker struct {
	*process
	workDir string
}

// cluster starts a master and one-core workers, and gives the flags to each.
func (s sandbox) cluster(workers int, flags ...string) *cluster {
	c := &cluster{sandbox: s, master: s.start(append([]string{vonk, "master", "--port=0", "--ui-port=0"}, flags...)...)}
	c.master.until("the master's URL", func() bool { return strings.HasSuffix(c.master.stdout(), "\n") })
	c.url = strings.TrimSpace(c.master.stdout())
	for range workers {
		c.addWorker(flags...)
	}
	return c
}

func (s sandbox) localCluster() *cluster { return &cluster{sandbox: s, url: "local-cluster[2,1,512]"} }

func (c *cluster) addWorker(flags ...string) worker {
	w := worker{workDir: must(os.MkdirTemp(c.dir, "work"))}
	w.process = c.start(append([]string{vonk, "worker", c.url, "--cores=1", "--memory=4g", "--ui-port=0", "--work-dir", w.workDir}, flags...)...)
	w.logs("registered with the master")
	c.workers = append(c.workers, w)
	return w
}

func (c *cluster) submit(args ...string) *process {
	return c.start(append([]string{vonk, "submit", "--master", c.url}, args...)...)
}

func (c *cluster) state() (state daemon.MasterState) {
	check(c.t, json.Unmarshal([]byte(c.start(vonk, "status", "--json", c.url).succeeds()), &state))
	return state
}

func (c *cluster) awaitApplication(name, state string) (app daemon.ApplicationState) {
	c.t.Helper()
	eventually(c.t, name+" to be "+state, func() bool {
		return slices.ContainsFunc(c.state().Applications, func(a daemon.ApplicationState) bool {
			app = a
			return a.Name == name && a.State == state
		})
	})
	return app
}

// leftovers lists what only a running application should have.
func (c *cluster) leftovers() []string {
	paths := must(filepath.Glob(filepath.Join(c.dir, "tmp", "*")))
	for _, w := range c.workers {
		paths = append(paths, slices.DeleteFunc(w.files("*"), func(path string) bool {
			return filepath.Base(path) == "cache" || filepath.Base(path) == "logs"
		})...)
	}
	return paths
}

func (w worker) files(pattern string) []string {
	return must(filepath.Glob(filepath.Join(w.workDir, pattern)))
}

func (p *process) health() (status int) {
	response, err := http.Get(p.logs(`health at (\S+)`))
	check(p.t, err)
	defer response.Body.Close()
	return response.StatusCode
}
