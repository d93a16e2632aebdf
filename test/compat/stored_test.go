package compat_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/backend/cluster"
	"github.com/vonk/vonk/rdd"
)

// Internal packages read these files too, in the tests with StoredBy in their names. See make compat.
const stored = "testdata/stored"

func serveHistory(t *testing.T) string {
	url, _ := serve(t, "history", stored, "--port=0")
	return strings.TrimSuffix(url, "/")
}

func decode[T any](t *testing.T, text []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(text, &value); err != nil {
		t.Fatalf("%v: %.200s", err, text)
	}
	return value
}

func want[T any](t *testing.T, got T, wanted string) {
	t.Helper()
	if text := fmt.Sprint(got); text != wanted {
		t.Errorf("got  %s\nwant %s", text, wanted)
	}
}

func TestHistoryShowsAnEventLogOfVersion1(t *testing.T) {
	app := serveHistory(t) + "/api/v1/applications/events-1.jsonl"
	want(t, decode[[]struct{ Status, JobGroup string }](t, get(t, app+"/jobs")),
		"[{SUCCEEDED } {FAILED } {SUCCEEDED } {SUCCEEDED } {SUCCEEDED } {SUCCEEDED reports}]")
	tasks := 0
	for _, e := range decode[[]struct{ TotalTasks int }](t, get(t, app+"/allexecutors")) {
		tasks += e.TotalTasks
	}
	want(t, tasks, "39")
}

func TestAMasterCarriesOnFromStateOfVersion1(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(stored+"/master-1")); err != nil {
		t.Fatal(err)
	}
	url, logged := serve(t, "master", "--port=0", "--ui-port=0", "--state-dir", dir)
	if leading := "revision 2; the stored state has 1 workers and 1 running applications"; !strings.Contains(logged, leading) {
		t.Errorf("%q is not in:\n%s", leading, logged)
	}
	status := run(t, "status", "--json", url)
	apps := decode[struct {
		Applications []struct{ ID, Name, State, Reason, Driver, Registered, Ended string }
	}](t, status).Applications
	if len(apps) != 4 {
		t.Fatalf("the master knows %s", status)
	}
	want(t, apps[0], "{app-20261226164857-0000-9b50 finished-one finished  127.0.0.1:35215 2026-12-26T16:48:57.54092191Z 2026-12-26T16:48:58.143551488Z}")
	want(t, []string{apps[1].State, apps[2].State, apps[2].Reason, apps[3].Name}, "[failed killed it was killed with vonk kill living-one]")
}

func TestAMasterCarriesOnWithSubmissionsOfVersion1(t *testing.T) {
	const living = "app-20261231023011-0003-e7a1b54689dd"
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(stored+"/master-1-submissions")); err != nil {
		t.Fatal(err)
	}
	// The program is a shell script, so any platform will do.
	record := filepath.Join(dir, "driver-"+living+".json")
	if err := os.WriteFile(record, []byte(strings.Replace(string(must(os.ReadFile(record))), "linux/amd64", cluster.Platform, 1)), 0o600); err != nil {
		t.Fatal(err)
	}
	url, _ := serve(t, "master", "--port=0", "--ui-port=0", "--state-dir", dir)
	worker := exec.CommandContext(t.Context(), vonk, "worker", url, "--cores=2", "--memory=4g", "--ui-port=0")
	worker.Env = sandbox(t)
	if err := worker.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = worker.Wait() }) // the end of the test kills it
	run(t, "wait", url, living)
	want(t, string(run(t, "logs", url, living)), "attempt 2 red 2026\n")
	status := decode[struct {
		Applications []struct{ Name, Outcome string }
		Drivers      []struct{ Attempt int }
	}](t, run(t, "status", "--json", url))
	slices.SortFunc(status.Applications, func(a, b struct{ Name, Outcome string }) int { return strings.Compare(a.Name, b.Name) })
	want(t, status, "{[{failed-one failed} {living-one succeeded}] [{1} {2} {1} {2}]}")
}

func TestAFaultPlanOfVersion1MeansWhatItMeant(t *testing.T) {
	const ms = time.Millisecond
	kill := fault.Rule{On: "StageCompleted", Nth: 1, Do: fault.Kill, Target: "executor/0"}
	for name, meant := range map[string]fault.Plan{
		"plan-1-list.yaml": {kill},
		"plan-1-tasks-and-storage.yaml": {
			{On: "TaskStart", Nth: 1, Do: fault.FailTask, After: 3},
			{On: "TaskStart", Where: map[string]string{"stage": "1"}, Nth: 1, Do: fault.Kill, After: fault.AfterLast},
			{On: "StorageRead", Where: map[string]string{"of": "input", "attempt": "1"}, Nth: 1, Do: fault.CutIO},
			{On: "StorageList", Do: fault.SlowIO, By: 2 * time.Second, Target: "driver"},
			{On: "StorageWrite", Where: map[string]string{"of": "output"}, Nth: 2, Do: fault.FailIO, For: time.Second, Probability: 0.5},
			{On: "StorageRename", Where: map[string]string{"of": "resume", "file": "_SUCCESS"}, Do: fault.CutIO},
			{At: 55 * ms, Do: fault.Drain, Target: "worker/3", For: 100 * ms},
		},
		"plan-1.yaml": {
			{On: "TaskStart", Where: map[string]string{"partition": "1"}, Nth: 1, Do: fault.FailTask},
			{On: "TaskEnd", Where: map[string]string{"stage": "0"}, Nth: 2, Do: fault.CorruptShuffle, Target: "sender"},
			{On: "TaskEnd", Where: map[string]string{"partition": "3"}, Nth: 1, Do: fault.LoseShuffle, Target: "executor/random"},
			kill,
			{On: "StatusUpdate", Do: fault.Drop, Probability: 0.1},
			{On: "LaunchTask", Where: map[string]string{"receiver": "executor/1"}, Do: fault.Delay, By: 20 * ms},
			{Do: fault.Duplicate, Probability: 0.5, For: time.Second},
			{At: 55 * ms, Do: fault.Slow, Target: "worker/1", Factor: 2.5, For: 100 * ms},
			{At: 56 * ms, Do: fault.Pause, Target: "master", For: 10 * ms},
			{At: 57 * ms, Do: fault.Partition, Target: "node/worker/2", For: 20 * ms},
			{At: 58 * ms, Do: fault.Disconnect, Target: "driver"},
			{At: 59 * ms, Do: fault.LoseCache, Target: "executor/2"},
			{At: 200 * ms, Do: fault.DiskFull, Target: "executor/3", For: ms},
			{At: 210 * ms, Do: fault.Drain, Target: "worker/3"},
		},
	} {
		path := filepath.Join(stored, name)
		if plan, err := fault.Load(path); err != nil || !slices.EqualFunc(plan, meant, fault.Rule.Equal) {
			t.Errorf("%s reads as:\n%s%v", name, plan, err)
		}
		report := filepath.Join(t.TempDir(), "report.json")
		run(t, "sim", "wordcount", "../../LICENSE", "--faults", path, "--report", report)
		if name == "plan-1.yaml" {
			holdTo(t, "report.txt", append(fieldsOf("", must(os.ReadFile(report))), fieldsOf("", reportOfACrash(t))...))
		}
	}
}

// crashing ends the process of its first attempt.
var crashing = rdd.Define("crashing", func(sc *rdd.Context, _ struct{}) rdd.Job[struct{}] {
	return rdd.Foreach(rdd.Range(sc, 0, 1, 1), func(tc *rdd.TaskContext, _ int64) error {
		if tc.Attempt() == 0 {
			os.Exit(1)
		}
		return nil
	})
})

// reportOfACrash returns a recovery report with costs that no fault explains.
func reportOfACrash(t *testing.T) []byte {
	path := filepath.Join(t.TempDir(), "report.json")
	sc := must(rdd.NewContext(rdd.Master("local-cluster[1,1,512]"), rdd.Set("faults.report", path), rdd.Set("log.level", "disabled")))
	_, err := crashing(sc, struct{}{}).Run(t.Context())
	if err := errors.Join(err, sc.Stop()); err != nil {
		t.Fatal(err)
	}
	return must(os.ReadFile(path))
}

// A plan names events and messages by their Go types, even internal ones, and their fields.
func TestWhatAFaultPlanCanNameOnlyGrows(t *testing.T) {
	choices := func(rule fault.Rule) (names []string) {
		sc, err := rdd.NewContext(rdd.Master("sim[1,1]"), rdd.Faults(fault.Plan{rule}))
		if err == nil {
			t.Fatalf("%s is accepted: %v", rule, sc.Stop())
		}
		// The refusal lists what there is instead.
		for _, listed := range regexp.MustCompile(`(?: are|choose from) ([^;]+)`).FindAllStringSubmatch(err.Error(), -1) {
			names = append(names, strings.Split(listed[1], ", ")...)
		}
		return names
	}
	var facts []string
	for _, topic := range choices(fault.Rule{On: "Nothing", Do: fault.Kill, Target: "driver"}) {
		facts = append(facts, topic)
		for _, field := range choices(fault.Rule{On: topic, Where: map[string]string{"nothing": "1"}, Do: fault.Kill, Target: "driver"}) {
			facts = append(facts, topic+" "+field)
		}
	}
	holdTo(t, "triggers.txt", facts)
}
