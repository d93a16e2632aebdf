package standalone

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

const fixtureApp = "app-20260101120000-0001-5d3c"

func (r *rig) openDir(dir string) *DirStore {
	store, err := OpenDirStore(dir)
	r.check(err)
	r.t.Cleanup(func() { _ = store.Close() })
	return store
}

// fixture copies state of version 1, which must never be changed to suit the code.
func (r *rig) fixture() (dir string) {
	dir = r.t.TempDir()
	r.check(os.CopyFS(dir, os.DirFS("testdata/state-v1")))
	return dir
}

func TestStateOfVersionOneIsRead(t *testing.T) {
	r := newRig(t, 1)
	r.startMaster("m", MasterConfig{Store: r.openDir(r.fixture())})
	r.run(moment)
	registered := time.Date(2026, time.January, 1, 12, 0, 0, 0, time.UTC)
	m := r.masters["m"]
	if diff := cmp.Diff([]ApplicationState{
		{ID: "app-20260101120000-0000-9f2a", Name: "stray", State: Killed, Reason: "it was killed with vonk kill", Registered: registered, Ended: registered.Add(5 * time.Minute), Driver: "b:1"},
		{ID: fixtureApp, Name: "report", State: Waiting, Reason: "the master is recovering", Registered: registered, Driver: "a:1"},
	}, m.state().Applications); diff != "" {
		t.Fatal(diff)
	}
	app := m.apps[0].record
	if m.term != (Term{"6a1f0c44d2b7e985", 4}) || app.NextExecutor != 7 || app.Driver != "a:1" || app.Token != "c0d9a2417be35f68" {
		t.Errorf("the term is %v, and the application %+v", m.term, app)
	}
	if w := m.recovery.absent[workerKey("w0:1")]; w == nil || w.id != "worker-w0:1-41be" {
		t.Errorf("the master waits for the worker %+v", w)
	}
}

func TestStateThatCannotBeReadEndsTheMasterAndIsLeftAlone(t *testing.T) {
	for content, complaint := range map[string]string{
		`{"version":2,"record":[]}`:   "has format version 2, and this vonk reads up to 1",
		``:                            "is damaged (unexpected end",
		`{"version":1,"record":{"id"`: "is damaged (unexpected end",
		`{"record":{}}`:               "is damaged (it states no format version)",
		`{"version":1,"record":{}}`:   "is damaged (a field is missing or wrong)",
	} {
		r := newRig(t, 1)
		dir := r.fixture()
		path := filepath.Join(dir, fixtureApp+".json")
		r.check(os.WriteFile(path, []byte(content), 0o600))
		var failure error
		r.observe = func(_, _ string, msg any) {
			if failed, ok := msg.(MasterFailed); ok {
				failure = failed.Err
			}
		}
		r.startMaster("m", MasterConfig{Store: r.openDir(dir)})
		if r.run(moment); failure == nil || !strings.Contains(failure.Error(), path+" "+complaint) {
			t.Errorf("with %q the master ended with %v, want %q", content, failure, complaint)
		}
		if after, _ := os.ReadFile(path); string(after) != content {
			t.Errorf("%q was replaced by %q", content, after)
		}
	}
}

func TestAStateFolderServesOneMasterAtATime(t *testing.T) {
	r, dir := newRig(t, 1), t.TempDir()
	first := r.openDir(dir)
	if _, err := OpenDirStore(dir); err == nil || !strings.Contains(err.Error(), "another master is using "+dir) {
		t.Errorf("a second master got %v", err)
	}
	r.check(first.Close())
	r.openDir(dir)
}

func TestStateIsPrivateAndHoldsNoEnvironment(t *testing.T) {
	r, dir := newRig(t, 1), filepath.Join(t.TempDir(), "state")
	r.startMaster("m", MasterConfig{Store: r.openDir(dir)})
	r.run(moment)
	r.addWorker("w0", WorkerDescription{Cores: 1})
	r.addWorker("w1", WorkerDescription{Cores: 1})
	r.submit("a", ApplicationDescription{Env: []string{"PASSWORD=hunter2"}, Args: []string{"hunter2"}, Settings: map[string]string{"x": "hunter2"}})
	r.run(moment)
	r.kill("w1")
	r.run(5 * time.Second)
	records := 0
	r.check(filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		r.check(err)
		if content, _ := os.ReadFile(path); info.Mode().Perm()&0o077 != 0 || strings.Contains(string(content), "hunter2") {
			t.Errorf("%s has the mode %v, and holds %q", path, info.Mode(), content)
		}
		if strings.HasSuffix(path, ".json") {
			records++
		}
		return nil
	}))
	if records != 3 {
		t.Errorf("%d records, want those of the master, the living worker and the application", records)
	}
}
