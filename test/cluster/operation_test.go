package cluster_test

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
)

func TestApplicationsShareAClusterAndKillMakesRoom(t *testing.T) {
	c := newSandbox(t).cluster(2)
	first, second := c.gatedCount("--name=first", "--total-executor-cores=1"), c.gatedCount("--name=second", "--total-executor-cores=1")
	doomed := first.waitingAt("map", 1)[0]
	second.waitingAt("map", 1)
	third := c.submit("--name=third", probe, "count", corpus)
	third.logs("waiting for an executor: .* busy")

	id := c.awaitApplication("first", "running").ID
	wantText(t, c.start(vonk, "status", c.url).succeeds(), id, "running", "third", "waiting", "1 of 1", "32 MiB of 4.0 GiB")
	c.start(vonk, "kill", c.url, id).succeeds()
	first.failsWith(id, "vonk kill")
	third.prints(wordCounts())
	if isAlive(doomed) {
		t.Error("the killed application's core was given away while its executor lived")
	}
	second.finishes()
	c.awaitApplication("first", "killed")
	c.awaitApplication("second", "finished")
	c.start(vonk, "kill", c.url, id).failsWith("no application", id)
}

func TestAWorkerIsHealthyOnlyWithAMaster(t *testing.T) {
	c := newSandbox(t).cluster(1)
	if status := c.master.health(); status != http.StatusOK {
		t.Errorf("the master's health is %d", status)
	}
	eventually(t, "a healthy worker", func() bool { return c.workers[0].health() == http.StatusOK })
	c.master.signal(syscall.SIGTERM)
	c.master.succeeds()
	eventually(t, "an unhealthy worker", func() bool { return c.workers[0].health() == http.StatusServiceUnavailable })
}

func TestAnInterruptedWorkerTakesItsExecutorsAlong(t *testing.T) {
	c := newSandbox(t).cluster(1)
	job := c.gatedCount()
	executors := job.waitingAt("map", 1)
	c.workers[0].signal(syscall.SIGINT)
	c.workers[0].succeeds()
	if left := c.leftovers(); slices.ContainsFunc(executors, isAlive) || len(left) > 0 {
		t.Errorf("the worker left an executor, or the files %q", left)
	}
	c.addWorker()
	job.finishes()
}

func TestOneUsersProcessesShareAPrivateSecretFile(t *testing.T) {
	s := newSandbox(t)
	c := s.with("VONK_SECRET=").cluster(1)
	c.submit(probe, "count", corpus).prints(wordCounts())
	config := filepath.Join(s.dir, "home", ".config")
	if _, err := os.Stat(config); err != nil {
		config = filepath.Join(s.dir, "home", "Library", "Application Support")
	}
	if mode := must(os.Stat(filepath.Join(config, "vonk", "secret"))).Mode(); mode != 0o600 {
		t.Errorf("the secret's mode is %v", mode)
	}
}
