package cluster_test

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

func fetchText(t *testing.T, url string) string {
	t.Helper()
	response, err := http.Get(url)
	check(t, err)
	defer response.Body.Close()
	return string(must(io.ReadAll(response.Body)))
}

func TestAFailedApplicationIsShownAsFailedEverywhere(t *testing.T) {
	s := newSandbox(t)
	state, logs := s.folder("state"), s.folder("logs")
	c := s.cluster(0, "--state-dir", state)
	c.addWorker()
	c.submit("--name=good", "--conf=eventLog.dir="+logs, probe, "count", corpus).succeeds()
	c.submit("--name=bad", "--conf=eventLog.dir="+logs, probe, "count", corpus+".absent").failsWith("corpus.absent")
	wantOutcomes := func() {
		good, bad := c.awaitApplication("good", "finished"), c.awaitApplication("bad", "finished")
		if good.Outcome != "succeeded" || good.Reason != "" || bad.Outcome != "failed" || !strings.Contains(bad.Reason, "corpus.absent") {
			t.Errorf("the master has %+v and %+v", good, bad)
		}
		if table := c.start(vonk, "status", c.url).succeeds(); !regexp.MustCompile(`good +finished .*\n.* bad +failed .*corpus.absent`).MatchString(table) {
			t.Errorf("vonk status prints:\n%s", table)
		}
	}
	wantOutcomes()
	pages := c.master.logs(`pages at (\S+)`)
	wantText(t, fetchText(t, pages), `class="state failed"`, "corpus.absent")
	wantText(t, fetchText(t, pages+"metrics"), `vonk_master_applications_ended_total{outcome="failed"} 1`, `vonk_master_applications_ended_total{outcome="succeeded"} 1`)

	c.master.signal(syscall.SIGKILL)
	c.master.wait()
	c.url = s.cluster(0, "--state-dir", state).url
	wantOutcomes()

	history := s.start(vonk, "history", logs, "--port=0")
	history.until("the URL", func() bool { return strings.HasSuffix(history.stdout(), "\n") })
	pages = strings.TrimSpace(history.stdout())
	list := fetchText(t, pages)
	wantText(t, list, `class="state failed"`, `class="state succeeded"`, "corpus.absent")
	wantText(t, fetchText(t, pages+regexp.MustCompile(`href="(history/[^"]+)">bad`).FindStringSubmatch(list)[1]), "The application failed", "corpus.absent")
	wantText(t, fetchText(t, pages+"api/v1/applications"), `"failed"`, `"succeeded"`, "corpus.absent")
	wantText(t, fetchText(t, pages+"metrics"), `vonk_history_applications{outcome="failed"} 1`)
}
