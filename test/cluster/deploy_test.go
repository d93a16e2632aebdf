package cluster_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/vonk/vonk/backend/daemon"
)

// submitted is an application in cluster deploy mode.
type submitted struct {
	*cluster
	id string
	// gates is the first argument of the program supervised.
	gates string
}

func (c *cluster) handOver(args ...string) submitted {
	c.t.Helper()
	return c.acceptedFrom(c.submit(append([]string{"--deploy-mode=cluster"}, args...)...))
}

func (c *cluster) acceptedFrom(submitter *process) submitted {
	c.t.Helper()
	printed := submitter.succeeds()
	if !regexp.MustCompile(`^app-\S+\n$`).MatchString(printed) {
		c.t.Fatalf("the submitter printed %q", printed)
	}
	return submitted{cluster: c, id: strings.TrimSpace(printed)}
}

// handOverGated submits the program supervised, which will wait at the gates that are held.
func (c *cluster) handOverGated(flags, held []string, args ...string) submitted {
	c.t.Helper()
	gates := must(os.MkdirTemp(c.dir, "gates"))
	for _, gate := range held {
		check(c.t, os.WriteFile(filepath.Join(gates, "hold-"+gate), nil, 0o600))
	}
	s := c.handOver(slices.Concat(flags, []string{supervised, gates}, args)...)
	s.gates = gates
	return s
}

func (s submitted) command(name string, flags ...string) *process {
	return s.start(append([]string{vonk, name, s.url, s.id}, flags...)...)
}

func (s submitted) output() string {
	s.t.Helper()
	s.command("wait").prints("")
	return s.command("logs").succeeds()
}

// mark waits for a line that the program leaves, and returns the process id in the first.
func (s submitted) mark(name string) (pid int) {
	s.t.Helper()
	eventually(s.t, "the mark "+name, func() bool {
		text, _ := os.ReadFile(filepath.Join(s.gates, name))
		line, _, whole := strings.Cut(string(text), "\n")
		pid, _ = strconv.Atoi(line)
		return whole
	})
	return pid
}

func (s submitted) open(gate string) { check(s.t, os.Remove(filepath.Join(s.gates, "hold-"+gate))) }

func (s submitted) attempts() []daemon.DriverState {
	return slices.DeleteFunc(s.state().Drivers, func(d daemon.DriverState) bool { return d.Application != s.id })
}

func (s submitted) workerOf(attempt int) worker {
	id := s.attempts()[attempt-1].Worker
	return s.workers[slices.IndexFunc(s.workers, func(w worker) bool { return strings.Contains(w.stderr(), id+" registered") })]
}

func TestADriverOnTheClusterNeedsNothingOfItsSubmitter(t *testing.T) {
	c := newSandbox(t).cluster(2)
	laptop := c.folder("laptop")
	program, side := filepath.Join(laptop, "probe"), filepath.Join(laptop, `side, "file"`)
	check(t, os.Link(probe, program))
	check(t, os.WriteFile(side, []byte("from the laptop"), 0o600))
	// The first application takes every core, so the second starts when the laptop is gone.
	first := c.handOverGated([]string{"--conf=driverEnv.COLOUR=red"}, []string{"task-1"}, "collect")
	first.mark("at-task-1")
	submitter := *c
	submitter.prefix = []string{"sh", "-c", `cd "$0" && exec "$@"`, laptop}
	second := submitter.handOver("--name=second", "--conf=driver.host=unreachable.invalid", "--files", `"side, ""file"""`, "./probe", "read", filepath.Base(side))
	second.cluster = c
	check(t, os.RemoveAll(laptop))
	wantText(t, c.awaitApplication("second", "waiting").Reason, "busy")
	follower := second.command("logs", "--follow")
	first.open("task-1")

	if got, want := first.output(), "attempt 1 of "+first.id+" red\n[by attempt 1]\n"; got != want {
		t.Errorf("the driver printed %q, want %q", got, want)
	}
	wantText(t, second.output(), "lacks the submitter's folder", "from the laptop\n")
	follower.prints(second.output())
	if apps := c.state().Applications; len(apps) != 2 || apps[1].ID != second.id || apps[1].State != "finished" || apps[1].Outcome != "succeeded" {
		t.Errorf("the master lists %+v", apps)
	}
	eventually(t, "the files to go", func() bool { return len(c.leftovers()) == 0 })
}

func TestABundledJobRunsOnTheClusterWithItsFlagsAndRelativePaths(t *testing.T) {
	c := newSandbox(t).cluster(2)
	check(t, os.WriteFile(filepath.Join(c.dir, "in.csv"), []byte("n\n1\n2\n3\n"), 0o600))
	c.prefix = []string{"sh", "-c", `cd "$0" && exec "$@"`, c.dir}
	c.acceptedFrom(c.start(vonk, "run", "--master", c.url, "convert", "--where", "n>1", "in.csv", "--deploy-mode", "cluster", "out.csv", "--where=n<3", "--name", "mine")).output()
	var saved strings.Builder
	for _, part := range must(filepath.Glob(filepath.Join(c.dir, "out.csv", "part-*"))) {
		saved.Write(must(os.ReadFile(part)))
	}
	if rows := strings.Fields(strings.ReplaceAll(saved.String(), "n", "")); !slices.Equal(rows, []string{"2"}) {
		t.Errorf("the job saved %q", saved.String())
	}
	c.awaitApplication("mine", "finished")
}

func TestASupervisedDriverThatKeepsFailingIsGivenUpAndEachAttemptCanBeSeen(t *testing.T) {
	c := newSandbox(t).cluster(2)
	s := c.handOverGated([]string{"--supervise", "--conf=driver.maxAttempts=2"}, nil, "fail")
	s.command("wait").failsWith(s.id, "gave up after 2 attempts", "exit status 1: the totals do not add up")
	wantText(t, s.command("logs").succeeds(), "attempt 1 of "+s.id, "attempt 2 of "+s.id, "the totals do not add up")

	pages := c.master.logs(`pages at (\S+)`)
	page := fetchText(t, pages+"app?id="+s.id)
	for attempt := 1; attempt <= 2; attempt++ {
		link := func(pattern string) string {
			match := regexp.MustCompile(fmt.Sprintf(pattern, attempt)).FindStringSubmatch(page)
			if match == nil {
				t.Fatalf("no link of attempt %d is in:\n%s", attempt, page)
			}
			return match[1]
		}
		wantText(t, fetchText(t, pages+link(`href="(logs/[^"]*/driver/%d/log)"`)), fmt.Sprint("attempt ", attempt, " of "))
		wantText(t, fetchText(t, link(`href="([^"]*/driver-%d.jsonl/)"`)), "The application failed", "the totals do not add up")
	}
	wantText(t, fetchText(t, pages+"metrics"), `vonk_master_applications_ended_total{outcome="failed"} 1`)
}

func TestKillEndsASupervisedDriverForGood(t *testing.T) {
	c := newSandbox(t).cluster(2)
	s := c.handOverGated([]string{"--supervise"}, []string{"task-1"}, "collect")
	executor, driver, waiter := s.mark("at-task-1"), s.mark("driver-1"), s.command("wait")
	wantText(t, fetchText(t, s.workerOf(1).logs(`pages at (\S+)`)), "/driver/1/log", "1 of 1")
	s.command("kill").prints("")
	waiter.failsWith("killed with vonk kill")
	eventually(t, "the processes to end", func() bool { return !isAlive(driver) && !isAlive(executor) })
	if attempts := s.attempts(); len(attempts) != 1 || attempts[0].State != "killed" {
		t.Errorf("the attempts are %+v", attempts)
	}
}

func TestAStateFolderKeepsASubmissionThroughTheLossOfEveryProcess(t *testing.T) {
	sandbox := newSandbox(t)
	dir := sandbox.folder("state")
	c := sandbox.cluster(0, "--state-dir", dir)
	c.addWorker("--cores=2")
	s := c.handOverGated([]string{"--supervise"}, []string{"start-1"}, "collect")
	driver := s.mark("at-start-1")
	address := s.attempts()[0].WorkerAddress
	for _, p := range []*process{c.master, c.workers[0].process} {
		p.signal(syscall.SIGKILL)
		p.wait()
	}
	s.cluster = sandbox.cluster(0, "--state-dir", dir)
	s.addWorker("--cores=2", "--port", address[strings.LastIndexByte(address, ':')+1:]) // with a new work folder
	s.command("wait").prints("")
	logs := s.command("logs")
	wantText(t, logs.succeeds(), "[by attempt 2]")
	wantText(t, logs.stderr(), "attempt 1: cannot read the log")
	if runtime.GOOS == "linux" && isAlive(driver) {
		t.Error("the first driver has outlived its worker")
	}
	eventually(t, "the files to go", func() bool { return len(must(filepath.Glob(filepath.Join(dir, "files", "*")))) == 0 })
}

func TestWhatCannotRunOnTheClusterIsRefusedWithTheCause(t *testing.T) {
	c := newSandbox(t).cluster(1)
	refused := func(args ...string) *process { return c.submit(append([]string{"--deploy-mode=cluster"}, args...)...) }
	refused("--driver-memory=5g", probe).failsWith("no worker is large enough", "5.0 GiB", "driver.memory")
	refused(probe).failsWith("no room for an executor", "add a worker")
	refused("--files=absent.txt", probe).failsWith("absent.txt")
	refused(probe, "\xff").failsWith("UTF-8")
	refused(probe, strings.Repeat("a", 100<<10), strings.Repeat("b", 100<<10)).failsWith("128 KiB")

	// A Go binary states its platform in plain text.
	foreign := filepath.Join(c.dir, "foreign")
	other := strings.Repeat("z", len(runtime.GOARCH))
	check(t, os.WriteFile(foreign, []byte(strings.ReplaceAll(string(must(os.ReadFile(noInit))), "GOARCH="+runtime.GOARCH, "GOARCH="+other)), 0o700))
	refused(foreign).failsWith("built for "+runtime.GOOS+"/"+other, "the workers run "+runtime.GOOS+"/"+runtime.GOARCH)

	for usage, args := range map[string][]string{
		"add --deploy-mode cluster":        {"--supervise"},
		"not one of: client, cluster":      {"--deploy-mode=clutser"},
		"the nearest is executor.memory":   {"--deploy-mode=cluster", "--conf=executor.memroy=1g"},
		"needs a master of the form vonk:": {"--deploy-mode=cluster", "--master=local"},
	} {
		if p := c.submit(append(args, probe)...); p.wait() != 2 || !strings.Contains(p.stderr(), usage) {
			t.Errorf("%q exits with %d, and says %s", args, p.wait(), p.stderr())
		}
	}
	c.start(vonk, "wait", c.url, "app-none").failsWith("no application", "app-none")
	if apps := c.state().Applications; len(apps) > 0 {
		t.Errorf("the master lists %+v", apps)
	}
	eventually(t, "the files to go", func() bool { return len(c.leftovers()) == 0 })
}

func TestWaitKnowsTheOutcomeInClientMode(t *testing.T) {
	c := newSandbox(t).cluster(1)
	c.submit("--name=good", "--deploy-mode=client", probe, "greet").succeeds()
	c.submit("--name=bad", probe, "count", corpus+".absent").wait()
	good := submitted{cluster: c, id: c.awaitApplication("good", "finished").ID}
	good.command("wait").prints("")
	good.command("logs").failsWith("--deploy-mode cluster")
	c.start(vonk, "wait", c.url, c.awaitApplication("bad", "finished").ID).failsWith("corpus.absent")
}
