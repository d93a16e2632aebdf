package cluster_test

import (
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// elected starts a leader, a standby and three workers. The URL names the standby first.
func (s sandbox) elected(flags ...string) (c *cluster, standby *process) {
	c = s.cluster(0, flags...)
	c.master.logs("leading at revision")
	second := s.cluster(0, flags...)
	second.master.logs("standing by")
	c.url = second.url + "," + strings.TrimPrefix(c.url, "vonk://")
	for range 3 {
		c.addWorker()
	}
	return c, second.master
}

// unharmedBy changes the master in the middle of a job.
func (c *cluster) unharmedBy(change func()) {
	c.t.Helper()
	job := c.gatedCount("--name=survivor", "--total-executor-cores=2")
	executors := job.midReduce()
	before := c.awaitApplication("survivor", "running")
	change()
	state := c.state()
	if state.Recovering || !slices.Contains(state.Applications, before) || !isAlive(executors[0]) || !isAlive(executors[1]) {
		c.t.Errorf("the application was %+v, and now the master has %+v", before, state)
	}
	job.finishes()
	if added := job.events("ExecutorAdded"); len(added) != 2 || len(job.events("ExecutorRemoved")) > 0 || job.ranMapStageAgain() {
		c.t.Errorf("the job had %d executors, and lost %v", len(added), job.events("ExecutorRemoved"))
	}
}

func TestAMasterWithAStateFolderRestartsInMidJob(t *testing.T) {
	s := newSandbox(t)
	dir := s.folder("state")
	c := s.cluster(0, "--state-dir", dir)
	c.addWorker()
	c.addWorker()
	s.start(vonk, "master", "--port=0", "--ui-port=0", "--state-dir", dir).failsWith("another master is using", dir)
	c.unharmedBy(func() {
		for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
			c.master.signal(signal)
			c.master.wait()
			c.master = s.cluster(0, "--state-dir", dir, "--port", c.url[strings.LastIndexByte(c.url, ':')+1:]).master
			c.master.logs("recovered 2 workers and 1 applications")
		}
	})
}

func TestAStandbyTakesOverFromAKilledLeaderInMidJob(t *testing.T) {
	s := newSandbox(t)
	_, endpoint := s.etcd("http")
	c, standby := s.elected("--etcd", endpoint)
	if status := standby.health(); status != http.StatusOK {
		t.Errorf("the standby's health is %d", status)
	}
	c.unharmedBy(func() {
		c.master.signal(syscall.SIGKILL)
		killed := time.Now()
		c.submit(probe, "count", corpus).prints(wordCounts())
		t.Logf("a new application had run %v after the kill", time.Since(killed).Round(10*time.Millisecond))
	})
}

func TestALeaderThatStoodStillIsLeftAndEndsWhenItWakes(t *testing.T) {
	s := newSandbox(t)
	_, endpoint := s.etcd("http")
	c, standby := s.elected("--etcd", endpoint)
	c.unharmedBy(func() {
		c.master.signal(syscall.SIGSTOP)
		standby.logs("recovered 3 workers and 1 applications")
		c.master.signal(syscall.SIGCONT)
		c.master.failsWith("no longer the leader")
	})
}

func TestWithoutEtcdTheLeaderEndsAndJobsGoOn(t *testing.T) {
	s := newSandbox(t)
	server, endpoint := s.etcd("http")
	c, standby := s.elected("--etcd", endpoint)
	c.unharmedBy(func() {
		server.signal(syscall.SIGSTOP)
		c.master.failsWith("no longer the leader", endpoint)
		eventually(t, "an unhealthy standby", func() bool { return standby.health() == http.StatusServiceUnavailable })
		c.start(vonk, "status", c.url).failsWith("it is a standby")
		server.signal(syscall.SIGCONT)
		standby.logs("recovered 3 workers and 1 applications")
	})
}

func TestALeaderThatIsAskedToEndHandsOver(t *testing.T) {
	s := newSandbox(t)
	_, endpoint := s.etcd("http")
	// The lease outlasts the test's patience, so only a resignation lets the standby lead.
	c, standby := s.elected("--etcd", endpoint, "--etcd-lease", (2 * patience).String())
	c.unharmedBy(func() {
		c.master.signal(syscall.SIGTERM)
		c.master.succeeds()
		standby.logs("recovered 3 workers and 1 applications")
	})
}
