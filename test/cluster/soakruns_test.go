//go:build soak

package cluster_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// soakJob is all that decides a run's output.
type soakJob struct {
	index  int
	adapts bool
}

// driverMode says what follows when a run's driver is killed.
type driverMode string

const (
	givenUp   driverMode = "plain"
	runAgain  driverMode = "resumed"
	restarted driverMode = "supervised"
)

// soakRun is one bundled job of the soak. Its process is the driver, or "vonk wait" if the cluster runs the driver.
type soakRun struct {
	*process
	job            soakJob
	mode           driverMode
	command        []string
	out, resumeDir string
	submission     string
	killed         bool
}

func (s *soak) newRun(job soakJob, master string) *soakRun {
	s.started++
	run := &soakRun{job: job, out: filepath.Join(s.folder("out"), fmt.Sprint(s.started))}
	run.command = slices.Concat([]string{vonk, "run"}, s.jobs[job.index], []string{
		run.out, "--master", master, "--total-executor-cores=3", "--executor-cores=1", "--executor-memory=512m",
		"--conf=default.parallelism=6", "--conf=ui.port=0", fmt.Sprint("--conf=adaptive.enabled=", job.adapts),
	})
	return run
}

// begin draws a job and its settings, and starts the job on the cluster.
func (s *soak) begin() *soakRun {
	run := s.newRun(soakJob{s.random.IntN(len(s.jobs)), s.random.IntN(2) == 0}, s.url)
	run.mode = []driverMode{givenUp, runAgain, restarted}[s.random.IntN(3)]
	run.command = append(run.command, fmt.Sprint("--conf=shuffle.service.enabled=", s.random.IntN(2) == 0),
		fallbackFlag+s.folder("fallback-of-runs")) // a killed driver leaves its files there
	if run.mode != givenUp {
		run.resumeDir = filepath.Join(s.folder("resume"), fmt.Sprint(s.started))
		run.command = append(run.command, "--conf=resume.dir="+run.resumeDir)
	}
	if run.mode != restarted {
		run.process = s.start(run.command...)
		return run
	}
	run.submission = s.acceptedFrom(s.start(append(run.command, "--deploy-mode=cluster", "--supervise")...)).id
	run.process = s.start(vonk, "wait", s.url, run.submission)
	return run
}

// tend starts the next job in a place whose last has ended.
func (s *soak) tend(place int) {
	if run := s.runs[place]; run == nil || run.hasEnded() && s.finish(run) {
		s.runs[place] = s.begin()
	}
}

// finish waits for a run's process, and checks the output. If the process was killed and the run can be
// resumed, finish starts the run again and returns false.
func (s *soak) finish(run *soakRun) bool {
	status := run.wait()
	_, unpublished := os.Stat(filepath.Join(run.out, "_SUCCESS"))
	switch {
	case run.killed && run.mode == runAgain && unpublished != nil:
		run.process, run.killed = s.start(run.command...), false
		return false
	case run.killed:
	case status != 0:
		s.t.Errorf("%q exited with %d", run.command, status)
	case readOutput(run.out) != s.wants[run.job]:
		s.t.Errorf("%q wrote a wrong answer", run.command)
	case run.mode != givenUp && len(must(filepath.Glob(filepath.Join(run.resumeDir, "*")))) > 0:
		s.t.Errorf("%q left files in its resume.dir", run.command)
	default:
		s.counts["right outputs, "+string(run.mode)]++
	}
	check(s.t, os.RemoveAll(run.out))
	return true
}

func (s *soak) killDriver(run *soakRun) {
	if run.mode != restarted {
		if run.cmd.Process.Kill() == nil {
			run.killed = true
			s.counts["drivers killed, "+string(run.mode)]++
		}
		return
	}
	for _, w := range s.workers {
		for _, pid := range childrenOf(w.process) {
			if submissionOf(pid) == run.submission && syscall.Kill(pid, syscall.SIGKILL) == nil {
				s.counts["drivers killed, "+string(run.mode)]++
			}
		}
	}
}

// submissionOf returns the application whose driver a worker's child is, or "" for an executor.
func submissionOf(pid int) string {
	environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid)) // the process may have ended
	for variable := range strings.SplitSeq(string(environment), "\x00") {
		if id, found := strings.CutPrefix(variable, "VONK_SUBMISSION="); found {
			return id
		}
	}
	return ""
}
