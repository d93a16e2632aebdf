package cluster_test

import (
	"encoding/json"
	"html"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

const (
	markupName = `<i>mine</i>`
	uiToken    = "0123456789abcdef"
)

// page is an answer, and the place from which its links lead.
type page struct {
	t      *testing.T
	url    *url.URL
	status int
	text   string
}

func visit(t *testing.T, address string) page {
	t.Helper()
	response, err := http.Get(address)
	check(t, err)
	defer response.Body.Close()
	p := page{t, response.Request.URL, response.StatusCode, string(must(io.ReadAll(response.Body)))}
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") && strings.Contains(p.text, markupName) {
		t.Errorf("%s has the user's markup", address)
	}
	return p
}

func (p *process) pages() page { return visit(p.t, p.logs(`(?:pages|watch the jobs) at (\S+)`)) }

func (p page) at(reference string) page {
	p.t.Helper()
	return visit(p.t, must(p.url.Parse(reference)).String())
}

// click follows the last link whose text matches.
func (p page) click(pattern string) page {
	p.t.Helper()
	links := regexp.MustCompile(`<a href="([^"]*)"[^>]*>`+pattern+`</a>`).FindAllStringSubmatch(p.text, -1)
	if links == nil {
		p.t.Fatalf("%s has no link %s:\n%s", p.url, pattern, p.body())
	}
	return p.at(html.UnescapeString(links[len(links)-1][1]))
}

func (p page) body() string { return p.text[max(strings.Index(p.text, "<header"), 0):] }

func (p page) shows(status int, parts ...string) page {
	p.t.Helper()
	if wantText(p.t, p.body(), parts...); p.status != status {
		p.t.Errorf("%s: got %d, want %d", p.url, p.status, status)
	}
	return p
}

func (p page) hasDiagnostics(metrics ...string) {
	p.t.Helper()
	p.at("healthz").shows(200, "ok")
	p.at("metrics").shows(200, append(metrics, "go_goroutines ")...)
	p.at("debug/pprof").click("goroutine").shows(200, "goroutine profile")
}

// lingering returns once a task has printed. The application then waits at the gate end.
func (c *cluster) lingering(flags ...string) gatedCount {
	gates := must(os.MkdirTemp(c.dir, "gates"))
	flags = append(flags, "--name", markupName, "--log-level=info", "--conf=ui.port=0", "--event-log", filepath.Join(gates, "events"))
	g := gatedCount{c.submit(append(flags, probe, "-linger", "-gates", gates, "greet")...), gates}
	c.t.Cleanup(func() { g.open("end") })
	g.waitingAt("end", 1)
	g.await("JobEnd")
	return g
}

func TestPagesLeadFromTheMasterToWorkersApplicationsAndLogs(t *testing.T) {
	c := newSandbox(t).cluster(1)
	driver := c.lingering()
	name := html.EscapeString(markupName)
	master := c.master.pages().shows(200, name, "1 of 1")
	worker := master.click(`worker-\S+`).shows(200, name)
	worker.click("Master").shows(200, c.url)
	for _, from := range []page{master, worker} {
		from.click("jobs").shows(200, name, "Collect at main.go")
	}
	for _, from := range []page{master.click("logs"), worker, driver.pages().click("Executors")} {
		from.click("log").shows(200, "printed by a task").click("All as text").shows(200, "printed by a task\n")
	}
	master.hasDiagnostics("vonk_master_leader 1", `vonk_master_applications{state="running"} 1`, "vonk_master_cores_used 1")
	worker.hasDiagnostics("vonk_worker_registered 1", "vonk_worker_executors 1")
	driver.pages().hasDiagnostics(`vonk_driver_jobs_total{result="succeeded"} 1`)
	master.at("app?id="+url.QueryEscape(markupName)).shows(404, "knows no application")

	driver.open("end")
	driver.succeeds()
	eventually(t, "the executor's end", func() bool { return strings.Contains(worker.at("").text, "Logs of ended executors") })
	c.awaitApplication(markupName, "finished")
	for _, from := range []page{master.at("").shows(200, "Ended applications").click("logs"), worker.at("")} {
		from.click("log").shows(200, "printed by a task")
	}
}

func TestADriverRelaysToItsExecutors(t *testing.T) {
	for master, log := range map[string]string{"local[1]": "watch the jobs", "local-cluster[1,1,512]": "printed by a task"} {
		t.Run(master, func(t *testing.T) {
			driver := (&cluster{sandbox: newSandbox(t), url: master}).lingering()
			executors := driver.pages().click("Executors")
			executors.click("log").shows(200, log).click("Executors").shows(200, "goroutines")
			executors.click("goroutines").shows(200, "[running]")
			executors.click("profiles").at("../../").hasDiagnostics()
			executors.at("driver/log").shows(200, "watch the jobs")
			executors.at("executors/7/log").shows(404, "no such executor")
		})
	}
}

func TestAKilledExecutorLeavesItsLog(t *testing.T) {
	job := newSandbox(t).cluster(1).gatedCount("--log-level=info", "--conf=ui.port=0")
	check(t, syscall.Kill(job.waitingAt("map", 1)[0], syscall.SIGKILL))
	job.await("ExecutorRemoved")
	eventually(t, "the driver to know", func() bool { return job.pages().at("executors/0/goroutines").status == http.StatusGone })
	job.pages().at("executors/0/log").shows(200, "Executor 0 on")
	job.finishes()
}

func TestHistoryAnswersAsTheDriverDidBeforeItWasKilled(t *testing.T) {
	s := newSandbox(t)
	driver := (&cluster{sandbox: s, url: "local[1]"}).lingering("--conf=executorEnv.DB_PASSWORD=hunter2")
	var apps []struct{ ID string }
	live := driver.pages()
	check(t, json.Unmarshal([]byte(live.at("api/v1/applications").text), &apps))
	answers := map[string]string{}
	for _, route := range []string{"jobs", "stages", "allexecutors", "storage/rdd", "environment"} {
		route = "/api/v1/applications/" + apps[0].ID + "/" + route
		if answers[route] = live.at(route).shows(200).text; strings.Contains(answers[route], "hunter2") {
			t.Errorf("%s shows a secret", route)
		}
	}
	check(t, syscall.Kill(driver.waitingAt("end", 1)[0], syscall.SIGKILL))
	driver.wait()

	server := s.start(vonk, "history", "--port=0", driver.gates)
	server.until("its URL", func() bool { return strings.HasSuffix(server.stdout(), "\n") })
	list := visit(t, strings.TrimSpace(server.stdout()))
	for route, answer := range answers {
		list.at(route).shows(200, answer)
	}
	list.click(html.EscapeString(markupName)).click("Settings").shows(200, "DB_PASSWORD", "(hidden)").click("All applications").shows(200, "unfinished")
	list.hasDiagnostics(`vonk_history_files{state="unfinished"} 1`)
	server.signal(syscall.SIGTERM)
	server.succeeds()
}

func TestATokenGuardsEveryProcessAndReachesNoTask(t *testing.T) {
	c := newSandbox(t).with("VONK_UI_TOKEN=" + uiToken).cluster(1)
	c.submit(probe, "getenv", "[$VONK_UI_TOKEN]").prints("[]\n")
	for _, p := range []*process{c.master, c.workers[0].process, c.lingering().process} {
		front := p.pages().shows(401, "VONK_UI_TOKEN")
		front.at("healthz").shows(200)
		front.at("metrics").shows(401)
		front.at("debug/pprof/heap").shows(401)
		front.url.User = url.UserPassword("anyone", uiToken)
		if text := front.at("").shows(200, html.EscapeString(markupName)).text + p.stderr(); strings.Contains(text, uiToken) {
			t.Errorf("%s shows the token", p.cmd)
		}
	}
}

func TestAWorkerServesNoFileOutsideItsLogs(t *testing.T) {
	w := newSandbox(t).cluster(1).workers[0]
	private, app := filepath.Join(w.workDir, "executor-0.log"), filepath.Join(w.workDir, "logs", "app")
	check(t, os.MkdirAll(app, 0o700))
	check(t, os.WriteFile(private, []byte("private"), 0o600))
	check(t, os.Symlink(private, filepath.Join(app, "executor-0.log")))
	check(t, os.WriteFile(filepath.Join(app, "executor-1.log"), []byte(markupName), 0o600))
	front := w.pages()
	for _, name := range []string{"app", "%2e%2e", "app%2f..%2f..", url.PathEscape(w.workDir)} {
		if p := front.at("logs/" + name + "/0/log?text"); p.status == 200 || strings.Contains(p.text, "private") {
			t.Errorf("%s: got %d %s", name, p.status, p.body())
		}
	}
	front.click("log").shows(200, html.EscapeString(markupName))
}
