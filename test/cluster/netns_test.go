//go:build netns

package cluster_test

import (
	"fmt"
	"os"
	"testing"
	"time"
)

// machines returns three sandboxes, each in a network namespace of its own, at
// 10.77.0.1 to 3. The bridge is in the first, so the real network is untouched.
func machines(t *testing.T) (hosts [3]sandbox) {
	if os.Geteuid() != 0 {
		t.Fatal("making network namespaces needs root")
	}
	s := newSandbox(t)
	var names [3]string
	for i := range hosts {
		names[i] = fmt.Sprintf("vonk-%d-%s-%d", os.Getpid(), t.Name(), i)
		s.start("ip", "netns", "add", names[i]).succeeds()
		t.Cleanup(func() { s.start("ip", "netns", "delete", names[i]).succeeds() })
		hosts[i] = s
		hosts[i].prefix = []string{"ip", "netns", "exec", names[i]}
		if i == 0 {
			hosts[0].ip("link", "add", "eth0", "type", "bridge")
		} else {
			hosts[0].ip("link", "add", fmt.Sprint("cable", i), "type", "veth", "peer", "name", "eth0", "netns", names[i])
			hosts[0].ip("link", "set", fmt.Sprint("cable", i), "master", "eth0", "up")
		}
		hosts[i].ip("address", "add", fmt.Sprintf("10.77.0.%d/24", i+1), "dev", "eth0")
		hosts[i].ip("link", "set", "eth0", "up")
		hosts[i].ip("link", "set", "lo", "up")
	}
	return hosts
}

func (s sandbox) ip(args ...string) { s.start(append([]string{"ip"}, args...)...).succeeds() }

// acrossMachines has the master and the driver on one machine, and a worker on
// each of the others. It returns in the middle of the reduce stage.
func acrossMachines(t *testing.T, timeout string) (*cluster, gatedCount) {
	hosts := machines(t)
	c := hosts[0].cluster(0, "--host=10.77.0.1", "--timeout", timeout)
	c.sandbox = hosts[1]
	c.addWorker("--host=10.77.0.2", "--timeout", timeout)
	c.sandbox = hosts[2]
	c.addWorker("--host=0.0.0.0", "--advertise=10.77.0.3", "--port=7078", "--timeout", timeout)
	c.sandbox = hosts[0]
	job := c.gatedCount("--conf=driver.host=10.77.0.1", "--conf=driver.port=7079", "--conf=blockManager.port=7100", "--conf=network.timeout="+timeout)
	job.midReduce()
	return c, job
}

// Off the bridge a cable stays up, so packets vanish without an error.
func (c *cluster) cut()  { c.ip("link", "set", "cable2", "nomaster") }
func (c *cluster) heal() { c.ip("link", "set", "cable2", "master", "eth0") }

func TestNetnsAShortCutCostsNothing(t *testing.T) {
	c, job := acrossMachines(t, "15s")
	c.cut()
	job.open("reduce")
	time.Sleep(9 * time.Second) // the length of the fault, in which TCP backs off
	if job.hasEnded() {
		t.Fatal("the job ended during the cut, so nothing was cut")
	}
	c.heal()
	job.finishes()
	if lost := job.events("ExecutorRemoved"); len(lost) > 0 || job.ranMapStageAgain() {
		t.Errorf("work was done again, after the losses %v", lost)
	}
}

func TestNetnsALongCutLosesAWorkerUntilItHeals(t *testing.T) {
	c, job := acrossMachines(t, shortTimeout)
	c.cut()
	job.await("ExecutorRemoved")
	c.master.logs("lost worker")
	c.workers[1].logs("lost the master")
	c.heal()
	job.until("an executor on the healed machine", func() bool { return len(job.events("ExecutorAdded")) > 2 })
	job.finishes()
	if !job.ranMapStageAgain() {
		t.Error("the lost map output was not computed again")
	}
}

func TestNetnsAJobFinishesWithoutAMachineThatStaysCutOff(t *testing.T) {
	c, job := acrossMachines(t, shortTimeout)
	c.cut()
	job.finishes()
	job.await("ExecutorRemoved")
	eventually(t, "scratch to go, on the lost machine too", func() bool { return len(c.leftovers()) == 0 })
}

func TestNetnsAddressesLeftOnLoopbackAreNamed(t *testing.T) {
	hosts := machines(t)
	c := hosts[0].cluster(0, "--host=10.77.0.1")
	c.sandbox = hosts[1]
	wantText(t, c.addWorker().stderr(), "set --host")
	c.sandbox = hosts[2]
	c.submit(probe, "greet").failsWith("cannot reach the driver at 127.0.0.1", "driver.host")
}
