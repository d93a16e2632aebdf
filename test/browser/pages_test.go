package browser_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// markup has to come out as it is, wherever it is shown.
const markup = `<img src=x onerror="document.title='run'"> & </pre>`

// findTheError starts at the list of jobs.
func findTheError(b tab) {
	b.t.Helper()
	b.shows("header", "shop "+markup)
	b.click("tr:has(.state.failed) a", "Count at shop.go")
	b.shows("h1", "Job 2", "failed")
	b.click(".dag a.failed .head", "Stage")
	b.shows(".notice", "4 tasks", "main.invoice")
	b.click("h2 a", "4 failed")
	b.click("#tasks a", "failed")
	b.shows("h1", "Task", "failed")
	b.shows("#error", "panic: customer 13 has no address: "+markup, "main.invoice", "shop.go:")
	if n := evaluate[int](b, "document.images.length"); n > 0 {
		b.t.Errorf("the text has become %d images", n)
	}
}

func TestClicksLeadFromAJobToItsFailedTasksErrorLiveAndFromHistory(t *testing.T) {
	for _, master := range []string{"local-cluster[2,2,512]", "sim[3,2]"} {
		t.Run(master, func(t *testing.T) {
			b, logs := newTab(t), t.TempDir()
			driver := shop(t, master, markup, "--conf", "eventLog.dir="+logs)
			b.open(driver.url)
			findTheError(b)
			b.click(".lead a", "stage")
			live := b.text("main")
			driver.finish()
			b.shows("#farewell", "vonk history "+logs)

			b.open(vonk(t, nil, "history", logs, "--port", "0").url)
			b.click("main a", "shop")
			findTheError(b)
			b.click(".lead a", "stage")
			if past := b.text("main"); past != live {
				t.Errorf("the stage's page was:\n%s\nand from the log is:\n%s", live, past)
			}
		})
	}
}

func TestTheLogOfACrashedDriverOpens(t *testing.T) {
	b, log := newTab(t), filepath.Join(t.TempDir(), "events")
	driver := shop(t, "local[2,4]", markup, "--event-log", log)
	driver.writes(log, `"JobEnd".*"job":2`)
	driver.reads("crash")
	driver.exits(3)
	check(t, os.Chtimes(log, time.Time{}, time.Now().Add(-24*time.Hour))) // a fresh one might still grow
	b.open(vonk(t, nil, "history", log, "--port", "0").url)
	b.shows(".notice", "This log has no end.")
	findTheError(b)
}

func TestATimelinesBarLeadsToItsTaskAndOnToItsExecutorsLogAndGoroutines(t *testing.T) {
	b := newTab(t)
	driver := shop(t, "local-cluster[1,1,512]", markup)
	for link, want := range map[string]string{"log": "looking up " + markup, "goroutines": "goroutine "} {
		b.open(driver.url + "stage?id=7")
		b.click(".timeline a", "outcome: errored")
		b.shows("#error", "customer 13")
		b.click(".tiles a", link)
		b.shows("body", want)
	}
}

// everyPage has each page's address, and something that it shows of the shop.
var everyPage = []struct{ name, path, shows string }{
	{"jobs", "", "Collect at shop.go:"},
	{"job", "job?id=0", "Join"},
	{"job-skipped", "job?id=1", "skipped"},
	{"job-failed", "job?id=2", "read from the cache"},
	{"stages", "stages", "ReduceByKey at shop.go:"},
	{"stage", "stage?id=2", "Median"},
	{"task", "task?id=0", "Peak memory"},
	{"timeline", "timeline", "kill executor/1"},
	{"executors", "executors", "lost"},
	{"storage", "storage", "TryMap at shop.go:"},
	{"pools", "pools", "default"},
	{"accumulators", "accumulators", "1200"},
	{"settings", "settings", "(hidden)"},
	{"stage-failed", "stage?id=7", "main.invoice"},
	{"log", "executors/0/log", "Executor 0"},
	{"missing", "job?id=99", "Not found"},
}

func TestEveryPageIsLightOrDarkAndFitsItsWindowAndSaysWhatWasLost(t *testing.T) {
	b := newTab(t)
	plan := writeFile(t, "plan.yaml", "- {on: TaskStart, stage: 2, partition: 7, nth: 1, do: kill, target: executor/1}\n"+
		"- {on: JobEnd, nth: 1, do: slow, target: executor/0, factor: 1.1, for: 10m}")
	driver := shop(t, "local-cluster[3,2,512]", "nightly", "--faults", plan, "--conf", "executorEnv.API_TOKEN=abc",
		"--conf", "scheduler.minRegisteredResourcesRatio=1")
	for _, page := range everyPage {
		b.open(driver.url + page.path)
		if !strings.Contains(evaluate[string](b, `document.querySelector("main").textContent`), page.shows) {
			t.Errorf("%s does not show %q, but:\n%s", page.name, page.shows, b.text("main"))
		}
		b.inEveryLook(page.name, "#table td", "#tasks td:nth-child(4)", "#quantiles td")
	}

	b.open(driver.url)
	b.shows(".loss", "Lost executor 1 on ", "running task", "map output", "killed")
	b.shows("#repeated", "Repeated work", "tasks ran again")
	b.open(driver.url + "executors")
	b.shows("#executor-1 .state", "lost")
	b.open(driver.url + "timeline")
	b.shows("figcaption", "executor/1 on ", " was removed at ", "killed")
	b.shows("#faults", "Rule 0: kill executor/1 at ")
	b.open(driver.url + "stage?id=7")
	b.shows("#faults", "Rule 1: slow executor/0 from ", " before this timeline starts")
	b.open(driver.url + "accumulators")
	b.shows("#table", "large orders nightly\t1200")
}

func TestAJobsPageSaysHowItWasAdaptedToTheData(t *testing.T) {
	b := newTab(t)
	driver := shop(t, "local[2]", "", "--conf", "adaptive.enabled=true")
	b.open(driver.url)
	b.shows("#job-0", "Prepares Join at shop.go:")
	b.shows("#decisions", "small side")
	b.inEveryLook("jobs-adapted", "#decisions td")
	b.click("#table a", "Collect")
	b.shows("#decisions", "Join at shop.go:", "small side", "every task reads all of it")
	b.inEveryLook("job-adapted", "#decisions td")
}

// BenchmarkOpenAStageOf100000Tasks runs from the request until the browser has drawn the page.
func BenchmarkOpenAStageOf100000Tasks(b *testing.B) {
	tab, driver := newTab(b), shop(b, "local[2]", "")
	driver.reads("count 100000")
	driver.prints("counted 100000")
	tab.open(driver.url)
	for b.Loop() {
		tab.open(driver.url + "stage?id=8")
		_, err := chromedp.Run(tab.ctx, chromedp.CaptureScreenshot())
		check(b, err)
	}
	tab.shows("main", "1 to 100 of 100,000")
	tab.photograph("stage-large")
}
