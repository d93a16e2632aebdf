package cluster_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func (s sandbox) plan(rules string) (flag string) {
	path := filepath.Join(must(os.MkdirTemp(s.dir, "plan")), "plan.yaml")
	check(s.t, os.WriteFile(path, []byte(rules), 0o600))
	return "--faults=" + path
}

const killAfterMaps = "- {on: StageCompleted, nth: 1, do: kill, target: executor/0}"

func TestAClusterRefusesPlansUnlessAllOfItAllowsThem(t *testing.T) {
	s := newSandbox(t)
	refusal := func(c *cluster) string {
		p := c.submit(s.plan(killAfterMaps), probe, "count", corpus)
		if status := p.wait(); status != 2 || len(c.state().Applications) > 0 {
			t.Errorf("exit status %d, and the master has %v", status, c.state().Applications)
		}
		return p.stderr()
	}
	wantText(t, refusal(s.cluster(0)), "started with --allow-faults, and these were not: the master")

	mixed := s.cluster(1, "--allow-faults")
	mixed.addWorker()
	wantText(t, refusal(mixed), "and these were not: worker-")
}

func TestAWorkerThatJoinsLaterWithoutTheFlagObeysNoPlan(t *testing.T) {
	c := newSandbox(t).cluster(1, "--allow-faults")
	job := c.gatedCount(c.plan("- {on: StageCompleted, nth: 1, do: kill, target: executor/1}"))
	job.waitingAt("map", 1)
	c.addWorker()
	job.waitingAt("map", 2)
	job.finishes()
	wantText(t, job.stderr(), "the kill did not land: executor/1: its worker was not started with --allow-faults")
}

func TestAPlanKillsItsOwnExecutorAndNotAnotherApplications(t *testing.T) {
	c := newSandbox(t).cluster(0, "--allow-faults")
	c.addWorker("--allow-faults", "--cores=2")
	bystander := c.gatedCount("--total-executor-cores=1")
	theirs := bystander.waitingAt("map", 1)[0]

	job := c.gatedCount(c.plan(killAfterMaps))
	ours := job.waitingAt("map", 1)[0]
	job.finishes()
	if lost := job.await("ExecutorRemoved"); lost.Reason != "signal: killed" || isAlive(ours) || !isAlive(theirs) {
		t.Errorf("lost %+v; ours lives: %v; theirs lives: %v", lost, isAlive(ours), isAlive(theirs))
	}
	if bystander.finishes(); len(bystander.events("ExecutorRemoved")) > 0 {
		t.Error("the other application lost an executor")
	}
}

func TestNoStoppedExecutorOutlivesItsDriver(t *testing.T) {
	for name, newCluster := range map[string]func(sandbox) *cluster{
		"local-cluster": sandbox.localCluster,
		"standalone":    func(s sandbox) *cluster { return s.cluster(2, "--allow-faults") },
	} {
		for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT} {
			t.Run(name+"/"+signal.String(), func(t *testing.T) {
				c := newCluster(newSandbox(t))
				job := c.gatedCount(c.plan("- {on: StageCompleted, nth: 1, do: pause, target: executor/0}"))
				pids := job.waitingAt("map", 2)
				job.open("map")
				job.await("FaultInjected")
				if !slices.ContainsFunc(pids, isStopped) {
					t.Fatal("no executor is stopped")
				}
				job.signal(signal)
				eventually(t, "the executors to end", func() bool { return !slices.ContainsFunc(pids, isAlive) })
			})
		}
	}
}

func isStopped(pid int) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return strings.Contains(string(stat), ") T ")
}
