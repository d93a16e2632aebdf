package cluster_test

import (
	"net/http"
	"slices"
	"syscall"
	"testing"

	"github.com/vonk/vonk/backend/daemon"
)

func TestAWorkerThatDrainsInMidJobLosesNoTask(t *testing.T) {
	t.Parallel()
	for name, masterLives := range map[string]bool{"with a master": true, "without one": false} {
		t.Run(name, func(t *testing.T) {
			c := newSandbox(t).cluster(1)
			leaving := c.addWorker("--drain-timeout", (2 * patience).String())
			job := c.gatedCountWith([]string{"-linger"})
			job.waitingAt("map", 2)
			if !masterLives {
				c.master.signal(syscall.SIGKILL)
			}
			leaving.signal(syscall.SIGTERM)
			job.await("ExecutorDecommissioned")
			if status := leaving.health(); status != http.StatusServiceUnavailable {
				t.Errorf("the draining worker's health is %d", status)
			}
			if masterLives {
				eventually(t, "the master to know", func() bool {
					return slices.ContainsFunc(c.state().Workers, func(w daemon.WorkerState) bool { return w.Draining })
				})
			}
			job.open("map")
			job.open("reduce")
			leaving.succeeds() // while the application lives on
			wantText(t, leaving.stderr(), "ended: exit status 0", "drained")
			job.open("end")
			job.finishes()
			if launched := len(job.events("TaskStart")); launched != 12 {
				t.Errorf("%d tasks were launched for two stages of six", launched)
			}
		})
	}
}

func TestADrainEndsAtItsTimeoutOrAtASecondSignal(t *testing.T) {
	c := newSandbox(t).cluster(0)
	hasty, patient := c.addWorker("--drain-timeout=100ms"), c.addWorker("--drain-timeout", (2*patience).String())
	job := c.gatedCount("--conf", "task.maxFailures=1")
	executors := job.waitingAt("map", 2)
	hasty.signal(syscall.SIGTERM)
	hasty.succeeds()
	patient.signal(syscall.SIGTERM)
	patient.logs("draining")
	patient.signal(syscall.SIGTERM)
	patient.succeeds()
	if slices.ContainsFunc(executors, isAlive) {
		t.Error("an executor has outlived its worker")
	}
	c.addWorker()
	job.finishes()
}

func TestAWorkersRackAndResourcesReachItsExecutors(t *testing.T) {
	c := newSandbox(t).cluster(0)
	c.addWorker("--cores=3", "--rack=r7", "--resource=gpu=0,1", "--resource=gpu=2", "--resource=fpga=a")
	job := c.gatedCount("--executor-cores=1", "--conf", "task.resource.gpu.amount=2")
	job.waitingAt("map", 1)
	wantText(t, c.start(vonk, "status", c.url).succeeds(), "r7", "1 of 3", "fpga [] of [a], gpu [0 1] of [0 1 2]")
	if e := job.await("ExecutorAdded"); e.Rack != "r7" || !slices.Equal(e.Resources["gpu"], []string{"0", "1"}) {
		t.Errorf("the executor registered with %+v", e)
	}
	job.finishes()
}
