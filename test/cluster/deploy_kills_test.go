//go:build kills

package cluster_test

import (
	"bytes"
	"debug/buildinfo"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestASupervisedJobThatIsKilledThreeTimesRepeatsOnlyTheRoundsSinceItsCheckpoints(t *testing.T) {
	box := newSandbox(t)
	answerIn := regexp.MustCompile(`answer: .*`).FindString
	answer := answerIn(box.start(supervised, box.folder("undisturbed"), "iterate").succeeds())
	_, endpoint := box.etcd("http")
	c, standby := box.elected("--etcd", endpoint, "--etcd-lease=6s")
	resumeDir := filepath.Join(c.dir, "resume")
	s := c.handOverGated([]string{"--supervise", "--conf=resume.dir=" + resumeDir}, []string{"round-12", "round-23", "round-34"}, "iterate")
	killAt := func(gate string, before func()) {
		driver := s.mark("at-" + gate)
		before()
		_ = syscall.Kill(driver, syscall.SIGKILL) // it may have gone with its worker
		eventually(t, "the driver's end", func() bool { return !isAlive(driver) })
		s.open(gate)
	}
	waiter := s.command("wait")
	killAt("round-12", func() {})
	killAt("round-23", func() { s.workerOf(2).signal(syscall.SIGKILL) })
	killAt("round-34", func() {
		if c.master.signal(syscall.SIGKILL); strings.Contains(standby.stderr(), "leading at revision") {
			t.Fatal("the standby leads already")
		}
	})
	waiter.prints("")

	if got := answerIn(s.output()); got != answer || answer == "" {
		t.Errorf("the answer is %s, and that of an undisturbed run %s", got, answer)
	}
	var want []string
	for _, attempt := range [][2]int{{1, 12}, {11, 23}, {21, 34}, {31, 40}} { // every fifth round is a checkpoint
		for round := attempt[0]; round <= attempt[1]; round++ {
			want = append(want, strconv.Itoa(round))
		}
	}
	if got := strings.Fields(string(must(os.ReadFile(filepath.Join(s.gates, "computed"))))); !slices.Equal(got, want) {
		t.Errorf("the rounds computed are %v, want %v", got, want)
	}
	var states []string
	for _, attempt := range s.attempts() {
		states = append(states, attempt.State)
		t.Logf("attempt %d %s: %s", attempt.Attempt, attempt.State, attempt.Reason)
	}
	if !slices.Equal(states, []string{"failed", "failed", "failed", "succeeded"}) {
		t.Errorf("the attempts are %v", states)
	}
	if left := contents(t, resumeDir, filepath.Join(s.gates, "checkpoints")); len(left) > 0 {
		t.Errorf("these files are left: %q", left)
	}
}

// The first attempt's task ends while its driver is stopped, so the driver's next step is to store and publish. The
// worker stays stopped, or it would kill the driver. A driver that runs its own tasks has no link to lose.
func TestASupervisedDriverThatWasOnlyCutOffStoresAndPublishesNothing(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		name              string
		ownTasks, resumes bool
		// successorAt is the gate at which the second attempt waits. Without a gate, it ends.
		successorAt string
	}{
		{"before its successor saves", false, true, "start-2"},
		{"while its successor saves", false, true, "task-2"},
		{"after its successor has published", false, true, ""},
		{"with its own tasks, before its successor saves", true, true, "start-2"},
		{"with its own tasks, while its successor saves", true, true, "task-2"},
		{"with its own tasks, after its successor has published", true, true, ""},
		{"without resume.dir, while its successor saves", true, false, "task-2"},
		{"without resume.dir, after its successor has published", true, false, ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := newSandbox(t).cluster(3)
			out, resumeDir := filepath.Join(c.dir, "out"), filepath.Join(c.dir, "resume")
			flags := []string{"--supervise", fmt.Sprint("--conf=driverEnv.OWN_TASKS=", test.ownTasks)}
			if test.resumes {
				flags = append(flags, "--conf=resume.dir="+resumeDir)
			}
			s := c.handOverGated(flags, []string{"task-1", test.successorAt}, "save", out)
			s.mark("at-task-1")
			driver, host := s.mark("driver-1"), s.workerOf(1)
			suspend(t, host.cmd.Process.Pid)
			suspend(t, driver)
			s.open("task-1")
			if test.successorAt == "" {
				s.command("wait").prints("")
			} else {
				s.mark("at-" + test.successorAt)
			}

			stored := func() map[string]string {
				files := contents(t, out, resumeDir)
				if test.successorAt == "start-2" { // the first attempt still has the output's lock, and a folder of its own there
					maps.DeleteFunc(files, func(path, _ string) bool {
						return path == filepath.Join(out, "_LOCK") || strings.HasPrefix(path, filepath.Join(out, "_temporary"))
					})
				}
				return files
			}
			before := stored()
			check(t, syscall.Kill(driver, syscall.SIGCONT))
			eventually(t, "the first driver's end", func() bool { return !isAlive(driver) })
			if diff := cmp.Diff(before, stored()); diff != "" {
				t.Errorf("the first driver has changed files:\n%s", diff)
			}
			if result := string(must(os.ReadFile(filepath.Join(s.gates, "saved-1")))); strings.Contains(result, "<nil>") {
				t.Error("the first driver was told that it had saved")
			} else {
				t.Log("the first driver was told:", result)
			}

			host.signal(syscall.SIGCONT)
			s.open(test.successorAt)
			s.command("wait").prints("")
			if saved := string(must(os.ReadFile(filepath.Join(out, "part-00000")))); saved != "by attempt 2\n" || len(s.attempts()) != 2 {
				t.Errorf("%q was saved, and the attempts are %+v", saved, s.attempts())
			}
		})
	}
}

// The worker only claims to have another CPU, so the program reaches it and cannot run.
func TestAPackageIsBuiltForTheWorkersCPU(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux runs a binary that has been changed")
	}
	other := "arm64"
	if runtime.GOARCH == other {
		other = "amd64"
	}
	c := newSandbox(t).withGo().with("CGO_ENABLED=0").cluster(0)
	foreign, work, pkg := filepath.Join(c.dir, "vonk"), c.folder("work"), c.folder("program")
	claim := bytes.ReplaceAll(must(os.ReadFile(vonk)), []byte("linux/"+runtime.GOARCH), []byte("linux/"+other))
	check(t, os.WriteFile(foreign, claim, 0o700))
	check(t, os.WriteFile(filepath.Join(pkg, "go.mod"), []byte("module program\n"), 0o600))
	check(t, os.WriteFile(filepath.Join(pkg, "main.go"), []byte("package main\n\nfunc main() {}\n"), 0o600))
	// With an empty build cache, compiling Go's runtime can take longer than a test waits for a command.
	warmUp := exec.Command("go", "build", "runtime")
	warmUp.Env = append(os.Environ(), "CGO_ENABLED=0", "GOARCH="+other)
	check(t, warmUp.Run())
	c.start(foreign, "worker", c.url, "--cores=2", "--memory=4g", "--ui-port=0", "--work-dir", work).logs("registered with the master")
	c.handOver(pkg).command("wait").wait()
	cached := must(filepath.Glob(filepath.Join(work, "cache", "*")))
	if len(cached) != 1 || !slices.Contains(must(buildinfo.ReadFile(cached[0])).Settings, debug.BuildSetting{Key: "GOARCH", Value: other}) {
		t.Errorf("the worker has %q, and wants one program for %s", cached, other)
	}
}

// suspend waits for every thread to stop, which on a busy machine takes a while.
func suspend(t *testing.T, pid int) {
	check(t, syscall.Kill(pid, syscall.SIGSTOP))
	eventually(t, "a process to stop", func() bool {
		return !slices.ContainsFunc(must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", pid))), func(path string) bool {
			stat, _ := os.ReadFile(path)
			return !strings.Contains(string(stat), ") T ")
		})
	})
}

// contents returns the text of each file below the folders, which need not exist.
func contents(t *testing.T, dirs ...string) map[string]string {
	files := map[string]string{}
	for _, dir := range dirs {
		check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				files[path] = string(must(os.ReadFile(path)))
			} else if !os.IsNotExist(err) {
				return err
			}
			return nil
		}))
	}
	return files
}
