package cluster_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vonk/vonk/rdd"
)

func TestWordCountUsesBothWorkers(t *testing.T) {
	c := newSandbox(t).cluster(2)
	job := c.gatedCount()
	job.midReduce()
	job.await("StageCompleted") // the log is written while the job runs
	job.finishes()
	for name, want := range map[string]int{"ExecutorAdded": 2, "ExecutorRemoved": 0, "StageCompleted": 2, "JobEnd": 1} {
		if got := len(job.events(name)); got != want {
			t.Errorf("%d %s events, want %d", got, name, want)
		}
	}
	if job.stderr() != "" {
		t.Error("a job without faults logged something")
	}
}

func TestSubmitBuildsAProgramInAnotherModule(t *testing.T) {
	c := newSandbox(t).withGo().cluster(2)
	const module = "github.com/vonk/vonk"
	dir := c.folder("outside")
	check(t, os.CopyFS(dir, os.DirFS("testdata/outside")))
	mod := strings.Replace(string(must(os.ReadFile("../../go.mod"))), module, "example.com/outside", 1)
	mod += fmt.Sprintf("require %s v0.0.0\nreplace %[1]s => %q\n", module, must(filepath.Abs("../..")))
	check(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte(mod), 0o600))
	check(t, os.WriteFile(filepath.Join(dir, "go.sum"), must(os.ReadFile("../../go.sum")), 0o600))
	c.submit(dir, corpus, `^w\d$`).prints(fmt.Sprintln(10 * repeats))
}

func TestLocalClusterWorksUnderGoRun(t *testing.T) {
	s := newSandbox(t).withGo().with(`VONK_CONF={"master":"local-cluster[2,1,512]"}`)
	s.start("go", "run", "./testdata/probe", "count", corpus).prints(wordCounts())
}

var processIDs = rdd.Define("process-ids", func(sc *rdd.Context, n int64) rdd.RDD[int] {
	return rdd.Map(rdd.Range(sc, 0, n, 0), func(int64) int { return os.Getpid() })
})

func TestLocalClusterWorksUnderGoTest(t *testing.T) {
	t.Parallel()
	sc := must(rdd.NewContext(rdd.Master("local-cluster[2,1,512]")))
	pids, err := processIDs(sc, 4).Collect(t.Context())
	check(t, sc.Stop())
	if err != nil || len(pids) != 4 {
		t.Fatalf("got %v, %v", pids, err)
	}
	for _, pid := range pids {
		if isAlive(pid) {
			t.Errorf("process %d ran a task, and is alive after Stop; the driver is %d", pid, os.Getpid())
		}
	}
}

func TestFlagsAgreeAndPrintsGoToTheExecutorsLog(t *testing.T) {
	c := newSandbox(t).cluster(1)
	c.submit(probe, "-greeting", "good day", "greet").prints("good day\n")
	logs := c.workers[0].files("logs/app-*/executor-0.log")
	if len(logs) != 1 {
		t.Fatalf("the logs are %q", logs)
	}
	eventually(t, "the print", func() bool { return strings.Contains(string(must(os.ReadFile(logs[0]))), "printed by a task") })

	local := c.localCluster().submit(probe, "-greeting", "good day", "greet")
	local.prints("good day\n")
	wantText(t, local.stderr(), "printed by a task")
}

func TestAnApplicationWrapsItsExecutorsAndSetsTheirEnvironment(t *testing.T) {
	c := newSandbox(t).cluster(1)
	c.submit("--conf", `executor.command=env "WRAPPED=by env" {program}`, "--conf", "executorEnv.COLOUR=red",
		probe, "getenv", "$WRAPPED, $COLOUR, no secret: $VONK_SECRET.").prints("by env, red, no secret: .\n")
}

func TestLargeArgumentsAndResultsAreNoMessages(t *testing.T) {
	c := newSandbox(t).cluster(2)
	c.submit("--conf", "rpc.message.maxSize=64k", probe, "echo").prints("intact: true\n")
	c.submit("--conf", "driver.maxResultSize=6m", probe, "echo").failsWith("driver.maxResultSize")
}

func TestATaskOverTheMessageSizeFailsItsJob(t *testing.T) {
	c := newSandbox(t).cluster(1)
	c.submit("--conf", "rpc.message.maxSize=64k", probe, "chain").failsWith("rpc.message.maxSize")
	c.submit(probe, "chain").prints("through\nthrough\n")
}

func TestAFailureTooLongForAMessageStillReachesTheUser(t *testing.T) {
	job := newSandbox(t).cluster(1).submit("--conf", "rpc.message.maxSize=64k", probe, "rant")
	if status := job.wait(); status != 1 || strings.Contains(job.stderr(), "lost executor") {
		t.Errorf("the job exited with %d, or lost an executor", status)
	}
	wantText(t, job.stderr(), "a long story")
}

func TestSideFilesReachExecutors(t *testing.T) {
	c := newSandbox(t).cluster(1)
	path := filepath.Join(c.dir, "side.txt")
	for _, content := range []string{"first", "second"} {
		check(t, os.WriteFile(path, []byte(content), 0o600))
		c.submit("--files", path, probe, "read", "side.txt").prints(content + "\n")
	}
	c.submit("--files", path+".absent", probe, "greet").failsWith("side.txt.absent")
}

func cacheName(path string) string {
	return fmt.Sprintf("cache/%x", sha256.Sum256(must(os.ReadFile(path))))
}

func TestAWorkerFetchesABinaryOnceUnlessItsCopyIsDamaged(t *testing.T) {
	c := newSandbox(t).cluster(1)
	run := func() { c.submit(probe, "-greeting=hi", "greet").prints("hi\n") }
	run()
	// The second name keeps a new file from getting the same inode.
	cached, first := filepath.Join(c.workers[0].workDir, cacheName(probe)), filepath.Join(c.dir, "first")
	check(t, os.Link(cached, first))
	run()
	if !os.SameFile(must(os.Stat(first)), must(os.Stat(cached))) {
		t.Error("the binary was fetched again")
	}

	check(t, os.Remove(cached))
	check(t, os.WriteFile(cached, []byte("damaged"), 0o700))
	run()
	if cacheName(cached) != cacheName(probe) {
		t.Error("the damaged copy is still in the cache")
	}
}

func TestAWorkersCacheStaysWithinItsSize(t *testing.T) {
	c := newSandbox(t).cluster(0)
	const sideSize = 1 << 20
	w := c.addWorker(fmt.Sprintf("--cache-size=%dk", (must(os.Stat(probe)).Size()+sideSize*3/2)>>10))
	path := filepath.Join(c.dir, "side")
	for _, letter := range []string{"a", "b", "c"} {
		check(t, os.WriteFile(path, []byte(strings.Repeat(letter, sideSize)), 0o600))
		c.submit("--files", path, probe, "-greeting=hi", "greet").prints("hi\n")
		if kept := w.files("cache/*"); len(kept) != 2 || len(w.files(cacheName(probe))) != 1 || len(w.files(cacheName(path))) != 1 {
			t.Fatalf("the cache holds %q, want the binary and the latest side file", kept)
		}
	}
}
