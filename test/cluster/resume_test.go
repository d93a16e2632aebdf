package cluster_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// resumable is built only for these tests, since it links the S3 client.
var resumable = sync.OnceValue(func() string {
	path := filepath.Join(filepath.Dir(vonk), "resumable")
	if output, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "./testdata/resumable").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v: %s", err, output))
	}
	return path
})

// resuming is a place on a disk or in a bucket, with the program's data and its resume.dir.
type resuming struct {
	cluster
	root    string
	program string
	// files returns the content of each file below the root, by its path there.
	files func() map[string]string
}

var resumeScenarios = map[string]func(resuming){
	"a killed driver":  goesOnAfterAKill,
	"another binary":   reusesForAnotherBinaryOnlyIfTold,
	"a cut-off driver": fencesAnEarlierAttempt,
	"dead drivers":     clearsTheFoldersOfDeadDriversOnly,
}

func TestResumingOnADisk(t *testing.T) {
	t.Parallel()
	for name, scenario := range resumeScenarios {
		t.Run(name, func(t *testing.T) {
			s := newSandbox(t)
			root := s.folder("data")
			scenario(resuming{*s.cluster(2), root, resumable(), func() map[string]string {
				files := map[string]string{}
				check(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
					if err == nil && !entry.IsDir() {
						files[name] = string(must(os.ReadFile(filepath.Join(root, name))))
					}
					return err
				}))
				return files
			}})
		})
	}
}

func resumesInABucket(s sandbox, server s3Server) {
	for name, scenario := range resumeScenarios {
		s.t.Run(name, func(t *testing.T) {
			s, prefix := s, "resuming/"+strings.ReplaceAll(name, " ", "-")
			s.t = t
			scenario(resuming{*s.localCluster(), "s3://data/" + prefix, resumable(), func() map[string]string {
				files := map[string]string{}
				for _, key := range server.keys(t, prefix+"/") {
					files[key[len(prefix)+1:]] = string(must(server.bucket.ReadAll(t.Context(), key)))
				}
				return files
			}})
		})
	}
}

func (r resuming) with(env ...string) resuming {
	r.sandbox = r.sandbox.with(env...)
	return r
}

// run leaves a core to another run.
func (r resuming) run(flags ...string) *process {
	return r.submit(slices.Concat([]string{"--conf=cores.max=1", "--conf=executor.memory=256MiB"}, flags, []string{r.program, r.root})...)
}

func (r resuming) resume(flags ...string) *process {
	return r.run(append(flags, "--conf=resume.dir="+r.root+"/resume")...)
}

// held starts a run, and returns once that has finished round 5 and its first append.
func (r resuming) held(start func(resuming, ...string) *process, flags ...string) (_ *process, release func()) {
	hold := filepath.Join(must(os.MkdirTemp(r.dir, "hold")), "hold")
	check(r.t, os.WriteFile(hold, nil, 0o600))
	release = func() { check(r.t, os.RemoveAll(hold)) }
	p := start(r.with("HOLD="+hold), flags...)
	r.t.Cleanup(release)
	p.logs("holding")
	return p, release
}

func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	p.wait()
}

// leavesOnlyTheTable takes how often the table has the numbers of round 5, and those of round 6.
func (r resuming) leavesOnlyTheTable(fifth, sixth int) {
	r.t.Helper()
	var lines []string
	for name, text := range r.files() {
		if strings.HasPrefix(name, "table/part-") {
			lines = append(lines, strings.Fields(text)...)
		} else if name != "table/_SUCCESS" && !strings.HasSuffix(name, ".succeeded") {
			r.t.Errorf("%s is left", name)
		}
	}
	want := slices.Concat(slices.Repeat([]string{"50", "51", "52"}, fifth), slices.Repeat([]string{"60", "61", "62"}, sixth))
	wantSame(r.t, slices.Sorted(slices.Values(lines)), slices.Sorted(slices.Values(want)))
}

func goesOnAfterAKill(r resuming) {
	first, _ := r.held(resuming.resume)
	r.resume().failsWith("resume.dir "+r.root, "another run is using it", fmt.Sprint("process ", first.cmd.Process.Pid))
	first.kill()
	events := filepath.Join(r.t.TempDir(), "events.jsonl")
	second := r.resume("--event-log", events)
	second.succeeds()
	wantText(r.t, second.stderr(), "reused the result", "reused the checkpoint "+r.root, "reused the output in "+r.root)
	wantSame(r.t, strings.Count(string(must(os.ReadFile(events))), `"TaskEnd"`), 4*2) // the shuffles of rounds 5 and 6, a count and an append
	r.leavesOnlyTheTable(1, 1)
}

func reusesForAnotherBinaryOnlyIfTold(r resuming) {
	first, _ := r.held(resuming.resume)
	first.kill()
	rebuild := func() {
		binary := append(must(os.ReadFile(r.program)), 0)
		r.program = filepath.Join(r.t.TempDir(), "resumable")
		syscall.ForkLock.RLock() // a child that inherited the open file would make it too busy to run
		defer syscall.ForkLock.RUnlock()
		check(r.t, os.WriteFile(r.program, binary, 0o700))
	}
	rebuild()
	second, _ := r.held(resuming.resume)
	second.kill()
	if wantText(r.t, second.stderr(), "any Foreach or Append happens again", "resume.anyBinary is not set"); strings.Contains(second.stderr(), ": reused") {
		r.t.Error("another binary has reused a step")
	}
	rebuild()
	third := r.resume("--conf=resume.anyBinary=true")
	third.succeeds()
	wantText(r.t, third.stderr(), "reused the checkpoint")
	r.leavesOnlyTheTable(2, 1)
}

func fencesAnEarlierAttempt(r resuming) {
	r = r.with("VONK_SUBMISSION=driver-1")
	r.url = "local[1]" // so that no master stops the earlier attempt
	first, wakeFirst := r.with("VONK_ATTEMPT=1").held(resuming.resume)
	second, wakeSecond := r.with("VONK_ATTEMPT=2").held(resuming.resume)
	third, wakeThird := r.with("VONK_ATTEMPT=3").held(resuming.resume)
	changesNothing := func(p *process, wake func()) {
		before := r.files()
		wake()
		p.failsWith("another run has taken over the resume.dir")
		after := r.files()
		for _, files := range []map[string]string{before, after} {
			delete(files, "resume/_LOCK") // a live run renews its lease
		}
		wantSame(r.t, after, before)
	}
	changesNothing(first, wakeFirst)
	wakeThird()
	third.succeeds()
	changesNothing(second, wakeSecond)
	r.with("VONK_ATTEMPT=4").resume().failsWith("attempt 3 of this application has already finished")
	r.leavesOnlyTheTable(1, 1)
}

func clearsTheFoldersOfDeadDriversOnly(r resuming) {
	fallback := "--conf=storage.decommission.fallbackStorage.path=" + r.root + "/fallback"
	folders := func() (names []string) {
		for name := range r.files() {
			if folder, isLock := strings.CutSuffix(name, "/_LOCK"); isLock {
				names = append(names, folder)
			}
		}
		return slices.Sorted(slices.Values(names))
	}
	live, release := r.held(resuming.run, fallback)
	ofLive := folders()
	dead, _ := r.held(resuming.run, fallback)
	dead.kill()
	if len(ofLive) != 2 || len(folders()) != 4 {
		r.t.Fatalf("one driver had the folders %v, and two have %v", ofLive, folders())
	}
	r.run(fallback).succeeds()
	wantSame(r.t, folders(), ofLive)
	release()
	live.succeeds()
	r.leavesOnlyTheTable(3, 2)
}
