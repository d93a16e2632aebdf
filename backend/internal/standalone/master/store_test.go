package master_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/standalone/internal/rig"
	"github.com/vonk/vonk/backend/internal/standalone/master"
	"github.com/vonk/vonk/backend/internal/standalone/statestore"
)

const fixtureApp = "app-20260101120000-0001-5d3c"

func openDir(r *rig.Rig, dir string) *statestore.Dir {
	store, err := statestore.OpenDir(dir)
	r.Check(err)
	r.T.Cleanup(func() { _ = store.Close() })
	return store
}

// fixture copies state of version 1, which must never be changed to suit the code.
func fixture(r *rig.Rig) (dir string) {
	dir = r.T.TempDir()
	r.Check(os.CopyFS(dir, os.DirFS("testdata/state-v1")))
	return dir
}

func TestStateOfVersionOneIsRead(t *testing.T) {
	r := rig.New(t, 1)
	r.StartMaster("m", master.Config{Store: openDir(r, fixture(r))})
	r.Run(rig.Moment)
	registered := time.Date(2026, time.January, 1, 12, 0, 0, 0, time.UTC)
	m := r.Masters["m"]
	if diff := cmp.Diff([]standalone.ApplicationState{
		{ID: "app-20260101120000-0000-9f2a", Name: "stray", State: standalone.Killed, Outcome: standalone.Killed, Reason: "it was killed with vonk kill", Registered: registered, Ended: registered.Add(5 * time.Minute), Driver: "b:1"},
		{ID: fixtureApp, Name: "report", State: standalone.Waiting, Reason: "the master is recovering", Registered: registered, Driver: "a:1"},
	}, m.State().Applications); diff != "" {
		t.Fatal(diff)
	}
	app := m.FirstApp()
	if m.Term() != (standalone.Term{Cluster: "6a1f0c44d2b7e985", Revision: 4}) || app.NextExecutor != 7 || app.Driver != "a:1" || app.Token != "c0d9a2417be35f68" {
		t.Errorf("the term is %v, and the application %+v", m.Term(), app)
	}
	if id := m.AwaitedWorker("w0:1"); id != "worker-w0:1-41be" {
		t.Errorf("the master waits for the worker %q", id)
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
		r := rig.New(t, 1)
		dir := fixture(r)
		path := filepath.Join(dir, fixtureApp+".json")
		r.Check(os.WriteFile(path, []byte(content), 0o600))
		var failure error
		r.Observe = func(_, _ string, msg any) {
			if failed, ok := msg.(standalone.MasterFailed); ok {
				failure = failed.Err
			}
		}
		r.StartMaster("m", master.Config{Store: openDir(r, dir)})
		if r.Run(rig.Moment); failure == nil || !strings.Contains(failure.Error(), path+" "+complaint) {
			t.Errorf("with %q the master ended with %v, want %q", content, failure, complaint)
		}
		if after, _ := os.ReadFile(path); string(after) != content {
			t.Errorf("%q was replaced by %q", content, after)
		}
	}
}

func TestStateIsPrivateAndHoldsNoEnvironment(t *testing.T) {
	r, dir := rig.New(t, 1), filepath.Join(t.TempDir(), "state")
	r.StartMaster("m", master.Config{Store: openDir(r, dir)})
	r.Run(rig.Moment)
	r.AddWorker("w0", standalone.WorkerDescription{Cores: 1})
	r.AddWorker("w1", standalone.WorkerDescription{Cores: 1})
	r.Submit("a", standalone.ApplicationDescription{Env: []string{"PASSWORD=hunter2"}, Args: []string{"hunter2"}, Settings: map[string]string{"x": "hunter2"}})
	r.Run(rig.Moment)
	r.Kill("w1")
	r.Run(5 * time.Second)
	records := 0
	r.Check(filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		r.Check(err)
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

func TestAKilledApplicationStaysDeadWhenItHasBeenForgotten(t *testing.T) {
	r := rig.New(t, 1)
	r.StartMaster("m", master.Config{Store: &r.Store})
	killed := r.Submit("a", standalone.ApplicationDescription{})
	r.Run(rig.Moment)
	r.Cuts = [][2]string{{"a"}}
	r.Send("m", standalone.MasterName, standalone.KillApplication{App: killed.Client.App()})
	for range master.RetainedApplications {
		r.Submit("b", standalone.ApplicationDescription{})
		r.Run(rig.Moment)
		r.Check(r.Nodes["b"].System().Stop(t.Context(), actors.Ref{Name: standalone.ClientName}))
		r.Run(rig.Moment)
	}
	r.StartMaster("m", master.Config{Store: &r.Store})
	r.Heal()
	if r.Run(time.Minute); killed.End == nil || !strings.Contains(killed.End.Error(), "forgotten") {
		t.Errorf("the application ended with %v", killed.End)
	}
	_, entries, err := r.Store.Load(t.Context())
	if r.Check(err); len(entries) != master.RetainedApplications+1 {
		t.Errorf("the store has %d entries, want the master's and those of %d applications", len(entries), master.RetainedApplications)
	}
}
