package cluster_test

import (
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/vonk/vonk/rpcenv"
)

// shortTimeout is for the tests in which silence is the point.
const shortTimeout = "5s"

func TestWordCountSurvivesALoss(t *testing.T) {
	t.Parallel()
	losses := []struct {
		name   string
		worker bool
		signal syscall.Signal
		reason string
	}{
		{"stopped executor", false, syscall.SIGSTOP, rpcenv.ErrSilent.Error()},
		{"stopped worker", true, syscall.SIGSTOP, "worker"},
		{"killed executor", false, syscall.SIGKILL, "signal: killed"},
		{"killed worker", true, syscall.SIGKILL, "worker"},
	}
	for _, loss := range losses {
		for _, stage := range []string{"map", "reduce"} {
			t.Run(loss.name+" in "+stage, func(t *testing.T) {
				timeout := "1m"
				if loss.signal == syscall.SIGSTOP {
					timeout = shortTimeout
				}
				c := newSandbox(t).cluster(2, "--timeout", timeout)
				job := c.gatedCount("--conf", "network.timeout="+timeout)
				executors := job.waitingAt("map", 2)
				if stage == "reduce" {
					job.midReduce()
				}

				victim, hit := executors[0], time.Now()
				if loss.worker {
					victim = c.workers[0].cmd.Process.Pid
				}
				check(t, syscall.Kill(victim, loss.signal))
				reason := job.await("ExecutorRemoved").Reason
				t.Logf("noticed after %v: %s", time.Since(hit).Round(time.Millisecond), reason)
				wantText(t, reason, loss.reason)
				// An executor that the driver has given up still serves its blocks while it ends.
				eventually(t, "the lost executor to end", func() bool { return !isAlive(executors[0]) || !isAlive(executors[1]) })

				job.finishes()
				if stage == "reduce" && !job.ranMapStageAgain() {
					t.Error("the lost map output was not computed again")
				}
				eventually(t, "the executors to end", func() bool { return !slices.ContainsFunc(executors, isAlive) })
				eventually(t, "scratch to go", func() bool { return len(c.leftovers()) == 0 })
			})
		}
	}
}

func TestAWorkerThatWakesUpRejoins(t *testing.T) {
	c := newSandbox(t).cluster(1, "--timeout", shortTimeout)
	job := c.gatedCount()
	job.waitingAt("map", 1)
	c.workers[0].signal(syscall.SIGSTOP)
	job.await("ExecutorRemoved")
	c.workers[0].signal(syscall.SIGCONT)
	job.finishes()
}

func TestAJobOutlivesItsMasterAndWorkersJoinTheNext(t *testing.T) {
	c := newSandbox(t).cluster(2)
	job := c.gatedCount()
	job.midReduce()
	c.master.signal(syscall.SIGKILL)
	c.workers[0].logs("lost the master")
	job.finishes()

	next := c.cluster(0, "--port", c.url[strings.LastIndexByte(c.url, ':')+1:])
	eventually(t, "both workers", func() bool { return len(next.state().Workers) == 2 })
	next.submit(probe, "count", corpus).prints(wordCounts())
}

func holdsMapOutput(dir string) bool {
	direct, nested := must(filepath.Glob(dir+"/*shuffle*")), must(filepath.Glob(dir+"/*/*shuffle*"))
	return len(direct)+len(nested) > 0
}

func TestAKilledDriverLeavesNothing(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(sandbox) *cluster{
		"standalone":    func(s sandbox) *cluster { return s.cluster(2) },
		"local-cluster": sandbox.localCluster,
	} {
		t.Run(name, func(t *testing.T) {
			c := start(newSandbox(t))
			job := c.gatedCount()
			executors := job.midReduce()
			if !slices.ContainsFunc(c.leftovers(), holdsMapOutput) {
				t.Fatal("the running job has no map output where the test looks")
			}
			job.signal(syscall.SIGKILL)
			eventually(t, "the executors to end", func() bool { return !slices.ContainsFunc(executors, isAlive) })
			eventually(t, "scratch to go", func() bool { return len(c.leftovers()) == 0 })
		})
	}
}

func TestATaskThatEndsItsProcessFailsTheJobWithTheCause(t *testing.T) {
	c := newSandbox(t).cluster(1)
	c.submit(probe, "exit").failsWith("4 times", "exit status 7", "giving up on this process")
	c.submit(probe, "crash").failsWith("4 times", "panic: out of reach of any recover")
	c.submit(probe, "count", corpus).prints(wordCounts())
}
