package browser_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

var secret = []string{"VONK_SECRET=" + strings.Repeat("browser test ", 3)}

var longName = strings.Repeat("long_name_", 13)

// cluster is a standalone cluster, whose master is at url.
type cluster struct {
	t      *testing.T
	master *process
	url    string
}

func newCluster(t *testing.T, flags ...string) cluster {
	master := vonk(t, secret, append([]string{"master", "--port=0", "--ui-port=0"}, flags...)...)
	return cluster{t, master, master.prints(`vonk://[\d.:]+`)}
}

func (c cluster) addWorker(cores int) *process {
	worker := vonk(c.t, secret, "worker", c.url, "--ui-port=0", "--cores", strconv.Itoa(cores), "--memory=24g", "--work-dir", c.t.TempDir())
	c.master.prints("registered worker")
	return worker
}

// occupy returns once an application has an executor, which it keeps until it is told to finish.
func (c cluster) occupy(name string) *process {
	p := vonk(c.t, secret, "submit", "--master", c.url, "--name", name, "--conf", "ui.port=0", "--log-level=info", filepath.Join(scratch, "shop"), "idle")
	p.reads("count 1")
	p.prints("counted 1")
	return p
}

func (c cluster) run(args ...string) *process {
	return vonk(c.t, secret, append([]string{"run", "--master", c.url, "--conf", "ui.port=0", "--log-level=info"}, args...)...)
}

func TestTheMastersPageShowsWhatWaitsAndWhatWasLostAndWhetherItIsLive(t *testing.T) {
	b, c := newTab(t), newCluster(t)
	worker := c.addWorker(1)
	first, waiting := c.occupy(longName), c.run("pi", "--executor-memory", "2g")
	b.open(c.master.url)
	b.shows("#active tr:has(.running) [data-label=Memory]", "1.0 GiB")
	b.shows("#active tr:has(.waiting)", "Needs 1 core and 2.0 GiB for an executor, but the workers that are large enough are busy")
	waiting.signal(syscall.SIGKILL)
	b.shows("#ended", "lost", "Its driver went away")
	b.lacks("#ended", "lost its driver")
	b.inEveryLook("master", "#active td", "#ended td", "#workers td")
	b.click("#workers a", "worker")
	b.shows("#executors", longName)
	b.inEveryLook("worker", "#executors td")
	id := b.text("h1")

	b.open(c.master.url)
	worker.signal(syscall.SIGKILL)
	b.shows("#lost", id, "lost", "connection")
	b.shows("main", "None is left.")
	b.inEveryLook("master-lost", "#lost td")
	status := start(t, secret, vonkPath(t), "status", c.url)
	status.prints(id + ` +lost +\d{4}-\d\d-\d\d [\d:]{8} +1 +connection`)
	start(t, secret, vonkPath(t), "status", c.url, "--json").prints(`"workers":\[\],"lostWorkers":\[\{"id":"` + id + `","address":"[\d.:]+","lost":"20.*"workersLost":1`)
	b.click("#active a", "logs")
	b.shows("#executors", "its worker was lost", "The worker is gone.")
	b.until(`!document.querySelector("#executors a")`)
	b.inEveryLook("master-application")
	b.open(c.master.url + "metrics")
	b.shows("body", "vonk_master_workers_lost_total 1")

	b.open(first.url)
	b.shows(".loss", "Lost executor 0 on "+id)
	b.open(first.url + "executors/0/log")
	b.shows("main", "kept by "+id+", which is lost")

	b.open(c.master.url)
	c.master.signal(syscall.SIGSTOP)
	defer c.master.signal(syscall.SIGCONT)
	b.shows("#pulse", "no answer. This is the state at")
	b.inEveryLook("master-stopped")
	c.master.signal(syscall.SIGCONT)
	b.shows("#pulse", "live")
}

func TestClicksLeadFromTheMasterToEachAttemptAtASubmittedDriver(t *testing.T) {
	b, c, dir := newTab(t), newCluster(t), t.TempDir()
	worker, gate, name := c.addWorker(2), filepath.Join(dir, "gate"), "nightly_"+longName
	start(t, secret, vonkPath(t), "submit", "--master", c.url, "--deploy-mode", "cluster", "--supervise", "--name", name, "--conf", "ui.port=0",
		filepath.Join(scratch, "shop"), "idle", "crash-once "+filepath.Join(dir, "crashed"), "count 7", "hot "+gate).exits(0)
	b.open(c.master.url)
	b.click("#active a", "nightly")
	application := evaluate[string](b, "location.href")
	b.shows("#attempt-1", "failed", "exit status 3")
	b.shows("#executors tr:has(.running)", "for app-")
	b.inEveryLook("master-attempts", "td")
	b.open(worker.url)
	b.shows("#drivers", name)
	b.inEveryLook("worker-drivers", "td")
	b.open(c.master.url)
	b.shows("#active", "driver on the cluster", "jobs")
	b.inEveryLook("master-submitted", "td")

	b.click("#active a", "jobs")
	b.shows("#job-1", "running")
	createFile(t, gate, "")
	b.shows("#outcome", "succeeded")
	b.shows("#farewell", "Its worker keeps all its pages")
	b.open(c.master.url)
	b.shows("#ended", "nightly", "succeeded")
	b.open(application)
	b.inEveryLook("master-attempts-ended", "td")
	b.click("#attempt-2 a", "log")
	b.shows("#log", "counted 7")
	b.open(application)
	b.click("#attempt-2 a", "jobs")
	b.shows("#outcome", "succeeded")
	b.shows("#job-1", "Count", "succeeded")

	b.open(application)
	worker.signal(syscall.SIGKILL)
	b.shows("#executors", "The worker is gone.")
	b.until(`!document.querySelector('main a[href^="http"]')`)
	b.click("#attempt-2 a", "log")
	b.shows("#log", "counted 7")
}

func TestAStandbySaysThatItIsOneUntilItLeads(t *testing.T) {
	path, err := exec.LookPath("etcd")
	if err != nil {
		t.Skip("etcd is not installed: apt-get install etcd-server")
	}
	const anyPort = "http://127.0.0.1:0"
	b := newTab(t)
	etcd := start(t, []string{"ETCD_UNSUPPORTED_ARCH=" + runtime.GOARCH}, path, "--data-dir", t.TempDir(), "--listen-client-urls", anyPort, "--advertise-client-urls", anyPort,
		"--listen-peer-urls", anyPort, "--initial-advertise-peer-urls", anyPort, "--initial-cluster", "default="+anyPort)
	endpoint := etcd.prints(`serving (?:insecure )?client.*?(127\.0\.0\.1:\d+)`)
	leader := newCluster(t, "--etcd", endpoint, "--etcd-lease=1m").master
	leader.prints("leading")
	b.open(newCluster(t, "--etcd", endpoint, "--etcd-lease=1m").master.url)
	b.shows("main", "is a standby")
	b.inEveryLook("master-standby")
	leader.signal(os.Interrupt)
	b.shows("main", "Cluster", "None is registered.")
	b.shows("#pulse", "live")
}
