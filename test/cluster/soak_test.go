//go:build soak

package cluster_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

var soakFor = flag.Duration("soak", 15*time.Minute, "how long the soak lasts")

// soak is a cluster of three workers, with one application that lasts and two places
// in which bundled jobs follow each other. Anything may be killed but what is watched
// for leaks: the first worker, the lasting driver and its executor there, and the
// master after the first fifth. The lasting application adapts its shuffles, and uses
// the shuffle service and fallback storage.
type soak struct {
	*cluster
	random *rand.Rand
	jobs   [][]string
	wants  map[soakJob]string

	lasting *process
	spared  int
	runs    [2]*soakRun
	started int
	counts  map[string]int
}

const fallbackFlag = "--conf=storage.decommission.fallbackStorage.path="

var soakWorker = []string{"--cores=3", "--memory=8g"}

func TestSoak(t *testing.T) {
	s := newSoak(newSandbox(t).with(noAllocationSamples))
	gauges := s.watch()
	began := time.Now()
	for nextKill, nextReading := began, began; time.Since(began) < *soakFor && !t.Failed(); time.Sleep(50 * time.Millisecond) {
		progress := float64(time.Since(began)) / float64(*soakFor)
		if s.lasting.hasEnded() {
			t.Fatal("the lasting application has ended")
		}
		for i := range s.runs {
			s.tend(i)
		}
		if now := time.Now(); now.After(nextKill) {
			s.killSomething(progress < 0.2)
			nextKill = time.Now().Add(2*time.Second + time.Duration(s.random.IntN(4000))*time.Millisecond)
		} else if now.After(nextReading) && progress > 0.25 {
			gauges.read()
			nextReading = now.Add(*soakFor / 300)
		}
	}
	for _, run := range s.runs {
		if isOver := s.finish(run); !isOver {
			s.finish(run) // nothing kills the rerun
		}
	}
	s.lasting.signal(syscall.SIGINT)
	t.Logf("%d rounds of the lasting application were right; %v", strings.Count(s.lasting.succeeds(), "\n"), s.counts)
	gauges.mustBeFlat(t)
	eventually(t, "the workers' folders to be empty", func() bool { return len(s.leftovers()) == 0 })
	if left := must(filepath.Glob(filepath.Join(s.folder("fallback"), "*"))); len(left) > 0 {
		t.Errorf("fallback storage still has %q", left)
	}
}

func newSoak(box sandbox) *soak {
	s := &soak{cluster: box.cluster(0, "--state-dir", box.folder("state")), random: rand.New(rand.NewPCG(1, 1)), wants: map[soakJob]string{}, counts: map[string]int{}}
	for range 3 {
		s.addWorker(soakWorker...)
	}
	s.jobs = s.bundledJobs(s.random)
	for i := range s.jobs {
		for _, job := range []soakJob{{i, false}, {i, true}} {
			run := s.newRun(job, "local[2]")
			s.start(run.command...).succeeds()
			s.wants[job] = readOutput(run.out)
			check(s.t, os.RemoveAll(run.out))
		}
	}
	rounds := filepath.Join(s.dir, "rounds")
	s.withGo().start("go", "build", "-o", rounds, "./testdata/rounds").succeeds()
	// The pages' store is bounded, and with these limits is full early on. The recovery report's store has a
	// fixed limit of 50,000 tasks, which takes the whole soak to fill. At this log level there is no report.
	s.lasting = s.submit("--total-executor-cores=3", "--executor-cores=1", "--executor-memory=256m", "--log-level=error", "--conf=ui.port=0",
		"--conf=ui.retainedJobs=50", "--conf=ui.retainedStages=100", "--conf=ui.retainedTasks=500",
		"--conf=adaptive.enabled=true", "--conf=shuffle.service.enabled=true", fallbackFlag+s.folder("fallback"), rounds, s.folder("checkpoints"))
	s.lasting.until("an executor on each worker", func() bool { return s.lasting.stdout() != "" && len(childrenOf(s.workers[0].process)) == 1 })
	s.spared = childrenOf(s.workers[0].process)[0]
	return s
}

func (s *soak) watch() gauges {
	driverPages := strings.TrimSuffix(s.awaitApplication("rounds", "running").UI, "/")
	executorPages := driverPages + "/executors/" + s.sparedID()
	return gauges{
		{name: "master", pid: func() int { return s.master.cmd.Process.Pid }, pages: func() string { return s.master.logs(`pages at (\S+)/`) }, folder: s.folder("state")},
		{name: "worker", pid: func() int { return s.workers[0].cmd.Process.Pid }, pages: func() string { return s.workers[0].logs(`pages at (\S+)/`) }, folder: s.workers[0].workDir},
		{name: "driver", pid: func() int { return s.lasting.cmd.Process.Pid }, pages: func() string { return driverPages }, folder: s.folder("checkpoints")},
		{name: "executor", pid: func() int { return s.spared }, pages: func() string { return executorPages }},
	}
}

// sparedID is in the name of the log that the spared executor prints to.
func (s *soak) sparedID() string {
	app := s.awaitApplication("rounds", "running").ID
	return regexp.MustCompile(`\d+`).FindString(filepath.Base(s.workers[0].files("logs/" + app + "/*")[0]))
}

func (s *soak) killSomething(masterToo bool) {
	switch draw := s.random.IntN(12); {
	case draw < 2 && masterToo:
		s.master.signal(syscall.SIGKILL)
		s.master.wait()
		s.master = s.start(vonk, "master", "--port", s.url[strings.LastIndex(s.url, ":")+1:], "--ui-port=0", "--state-dir", s.folder("state"))
		s.counts["masters killed"]++
	case draw == 2:
		s.replaceWorker(syscall.SIGKILL)
		s.counts["workers killed"]++
	case draw == 3:
		s.replaceWorker(syscall.SIGTERM)
		s.counts["workers drained"]++
	case draw < 6:
		s.killDriver(s.runs[s.random.IntN(len(s.runs))])
	default:
		executors := slices.DeleteFunc(childrenOf(s.workers[s.random.IntN(3)].process), func(pid int) bool {
			return pid == s.spared || submissionOf(pid) != ""
		})
		if len(executors) > 0 && syscall.Kill(executors[s.random.IntN(len(executors))], syscall.SIGKILL) == nil {
			s.counts["executors killed"]++
		}
	}
}

func (s *soak) replaceWorker(signal syscall.Signal) {
	w := &s.workers[1+s.random.IntN(2)]
	w.logs("registered with the master") // before that, it may not yet catch signals
	w.signal(signal)
	w.wait()
	w.process = s.start(append([]string{vonk, "worker", s.url, "--ui-port=0", "--work-dir", w.workDir}, soakWorker...)...)
}

func childrenOf(p *process) (pids []int) {
	for _, list := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", p.cmd.Process.Pid))) {
		text, _ := os.ReadFile(list) // the thread may have ended
		for pid := range strings.FieldsSeq(string(text)) {
			pids = append(pids, must(strconv.Atoi(pid)))
		}
	}
	return pids
}
