package browser_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// The runs wait for the cluster's only core, so that their pages are open before their jobs start.
func TestAWatchedRunShowsHowItEndedAndHistoryLeadsToItsLogs(t *testing.T) {
	b, c, log := newTab(t), newCluster(t), filepath.Join(t.TempDir(), "a log")
	c.addWorker(1)
	blocker := c.occupy("blocker")
	words := writeFile(t, "words.txt", "to be or not to be\n")
	good, bad := c.run("wordcount", words, "--event-log", log), c.run("kmeans", words)
	b.open(good.url)
	b.shows("#pulse", "live")
	b.shows("#table", "running")
	other := b.newTab()
	other.open(bad.url)
	other.shows("#table", "running")
	b.setWindow("minimized")

	blocker.finish()
	good.exits(0)
	bad.exits(1)
	other.shows("#outcome", "failed")
	other.shows("#failure", "The application failed.", `"to"`)
	other.shows("#farewell", "It wrote no event log.")
	other.inEveryLook("ended-failed")
	b.shows("#outcome", "succeeded")
	b.shows("#farewell", "vonk history '"+log+"'")
	b.lacks("body", "running")
	b.lacks("header", "live")
	b.setWindow("normal")
	b.inEveryLook("ended-succeeded")

	b.open(c.master.url)
	b.click("#ended a", "wordcount")
	id, _, _ := strings.Cut(b.text(".lead"), ",")
	history := vonk(t, nil, "history", filepath.Dir(log), "--port", "0")
	b.open(history.url)
	b.shows("#table", id+" on the master")
	b.open(history.url + "history/" + id + "/executors")
	b.click("#table a", "log")
	b.shows("h1", "Executor 0 of "+id)
}

func TestAWatchedRunThatIsInterruptedSaysSo(t *testing.T) {
	b, c := newTab(t), newCluster(t)
	c.addWorker(1)
	c.occupy("blocker")
	run := c.run("pi")
	b.open(run.url)
	b.shows("main", "Waiting for executors.")
	run.signal(os.Interrupt)
	b.shows("#outcome", "failed")
	b.shows("#failure", "interrupt")
	b.lacks("main", "running")
}

func TestHistoryListsHowEachRunEndedAndFiltersAndSortsThem(t *testing.T) {
	b, logs := newTab(t), t.TempDir()
	run := func(name string, code int, args ...string) {
		start(t, nil, vonkPath(t), append([]string{"run", "--name", name, "--event-log", filepath.Join(logs, name)}, args...)...).exits(code)
	}
	run("good", 0, "pi", "--samples", "10")
	run("missing", 1, "wordcount", "/no/such/input")
	plan := "- {on: ExecutorAdded, nth: 1, do: slow, target: executor/0, factor: 2, for: 10s}\n- {on: TaskStart, nth: 1, do: kill, target: driver}"
	run("killed", 1, "pi", "--samples", "10", "--master", "sim[1,1]", "--faults", writeFile(t, "plan.yaml", plan))
	stub := filepath.Join(logs, "stub")
	check(t, os.WriteFile(stub, []byte(`{"event":"LogStart","version":1,"app":"stub","master":"local"}`+"\n"), 0o600))
	check(t, os.Chtimes(stub, time.Time{}, time.Now().Add(-5*time.Minute)))
	check(t, os.WriteFile(filepath.Join(logs, "notes.txt"), []byte("no log"), 0o600))

	history := vonk(t, nil, "history", logs, "--port", "0")
	lists := func(names ...string) {
		t.Helper()
		if got := b.text("#table td a"); got != strings.Join(names, "\n") {
			t.Errorf("history lists %q, want %q", got, names)
		}
	}
	b.open(history.url)
	lists("killed", "missing", "good", "stub")
	b.lacks("main", "2000-")
	b.shows("#log-good", "succeeded")
	b.shows("#log-missing", "failed", "/no/such/input")
	b.shows("#log-killed", "failed", "the driver was killed")
	b.inEveryLook("history")
	b.click("th a", "Name")
	lists("good", "killed", "missing", "stub")
	b.click("#filter a", "2 failed")
	lists("killed", "missing")

	b.focus("#words")
	b.press("SUCH")
	check(t, os.Remove(filepath.Join(logs, "notes.txt")))
	b.until(`!document.querySelector("#others")`) // an update comes in the middle of the typing
	b.press(" input")
	b.submit()
	lists("missing")
	b.click("#table a", "missing")
	b.shows("#failure", "/no/such/input")

	b.open(history.url + "history/killed/")
	b.shows("#job-0", "failed")
	b.lacks("main", "running")
	b.open(history.url + "history/stub/")
	b.shows("main", "has crashed since")
	b.lacks("main", "0001")
}
