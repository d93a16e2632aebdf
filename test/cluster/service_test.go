package cluster_test

import (
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
)

const withService = "--conf=shuffle.service.enabled=true"

// mapTasks counts the launches in the job's first stage.
func (g gatedCount) mapTasks() int {
	starts := g.events("TaskStart")
	first := starts[0].Stage
	return len(slices.DeleteFunc(starts, func(e event) bool { return e.Stage != first }))
}

// served lists the map outputs in the worker's stores.
func (w worker) served() []string { return w.files("vonk-scratch-*/[0-9]*/[0-9]*") }

func (c *cluster) awaitNoLeftovers() {
	c.t.Helper()
	eventually(c.t, "the files to go", func() bool { return len(c.leftovers()) == 0 })
}

func kill(t *testing.T, pids ...int) {
	for _, pid := range pids {
		check(t, syscall.Kill(pid, syscall.SIGKILL))
	}
	eventually(t, "the killed processes to end", func() bool { return !slices.ContainsFunc(pids, isAlive) })
}

func TestWithTheShuffleServiceKilledExecutorsCostNoMapTask(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(sandbox) *cluster{
		"standalone": func(s sandbox) *cluster { return s.cluster(2) }, "local-cluster": sandbox.localCluster,
	} {
		t.Run(name, func(t *testing.T) {
			c := start(newSandbox(t))
			job := c.gatedCount(withService)
			kill(t, job.midReduce()...)
			job.finishes()
			if removed, maps := len(job.events("ExecutorRemoved")), job.mapTasks(); removed != 2 || maps != 6 {
				t.Errorf("%d executors were lost, and 6 map partitions took %d tasks", removed, maps)
			}
			c.awaitNoLeftovers()
		})
	}
}

func TestServedFilesGoAfterTheDriverIsKilled(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(sandbox) *cluster{
		"standalone": func(s sandbox) *cluster { return s.cluster(2) }, "local-cluster": sandbox.localCluster,
	} {
		t.Run(name, func(t *testing.T) {
			c := start(newSandbox(t))
			job := c.gatedCount(withService)
			job.midReduce()
			if files := must(filepath.Glob(filepath.Join(c.dir, "*", "vonk-scratch-*", "[0-9]*", "[0-9]*"))); len(files) != 6 {
				t.Errorf("the stores hold %v", files)
			}
			job.signal(syscall.SIGKILL)
			c.awaitNoLeftovers()
		})
	}
}

func TestAKilledWorkersServedOutputIsComputedAgainAndItsFilesGo(t *testing.T) {
	c := newSandbox(t).cluster(2)
	job := c.gatedCount(withService)
	job.midReduce()
	lost := len(c.workers[0].served())
	c.workers[0].signal(syscall.SIGKILL)
	job.await("ShuffleServiceRemoved")
	job.finishes()
	if maps := job.mapTasks(); lost == 0 || maps != 6+lost {
		t.Errorf("%d outputs were lost, and 6 map partitions took %d tasks", lost, maps)
	}
	c.awaitNoLeftovers()
}

// An executor outlives its killed worker by a moment, and takes tasks meanwhile. Without its folders it would fail
// those tasks quickly enough to use up their attempts.
func TestAWorkerThatIsRestartedAtOnceLeavesTheOldExecutorItsFolders(t *testing.T) {
	if _, err := exec.LookPath("setsid"); err != nil {
		t.Skip("this test needs setsid, to keep an executor stopped while its worker dies")
	}
	c := newSandbox(t).cluster(1)
	old := c.workers[0]
	job := c.gatedCount(withService, "--conf=executor.command=setsid --fork --wait {program}")
	executor := job.waitingAt("map", 1)[0]
	folders := old.files("vonk-scratch-*")
	check(t, syscall.Kill(executor, syscall.SIGSTOP))
	old.signal(syscall.SIGKILL)
	old.wait()
	c.addWorker("--work-dir", old.workDir)
	if left := old.files("vonk-scratch-*"); len(folders) != 2 || !slices.Contains(left, folders[0]) || !slices.Contains(left, folders[1]) {
		t.Errorf("the executor had the folders %q, and the new worker has left %q", folders, left)
	}
	check(t, syscall.Kill(executor, syscall.SIGCONT))
	job.finishes()
	c.awaitNoLeftovers()
}

func TestADrainingWorkerServesItsOutputUntilTheJobEnds(t *testing.T) {
	c := newSandbox(t).cluster(1)
	leaving := c.addWorker("--drain-timeout", (2 * patience).String())
	job := c.gatedCountWith([]string{"-linger"}, withService)
	executors := job.midReduce()
	leaving.signal(syscall.SIGTERM)
	job.await("ShuffleServiceDecommissioned")
	kill(t, executors...)
	leaving.logs("executor . of .* ended")
	if leaving.hasEnded() || len(leaving.served()) == 0 {
		t.Fatal("the worker has taken its output with it")
	}
	job.open("reduce")
	leaving.succeeds() // while the application lives on
	job.open("end")
	if job.finishes(); job.mapTasks() != 6 {
		t.Errorf("6 map partitions took %d tasks", job.mapTasks())
	}
	c.awaitNoLeftovers()
}
