package browser_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const cluster = "local-cluster[2,2,512]"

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
	{"executors", "executors", "removed"},
	{"storage", "storage", "TryMap at shop.go:"},
	{"pools", "pools", "default"},
	{"accumulators", "accumulators", "1200"},
	{"settings", "settings", "(hidden)"},
	{"missing", "job?id=99", "Not found"},
}

func TestEveryPageIsLightOrDarkAndFitsItsWindow(t *testing.T) {
	b := newTab(t)
	plan := filepath.Join(t.TempDir(), "plan.yaml")
	check(t, os.WriteFile(plan, []byte("- {on: TaskStart, stage: 2, partition: 7, nth: 1, do: kill, target: executor/1}"), 0o600))
	driver := shop(t, "local-cluster[3,2,512]", "nightly", "--faults", plan, "--conf", "executorEnv.API_TOKEN=abc",
		"--conf", "scheduler.minRegisteredResourcesRatio=1")
	for _, page := range everyPage {
		b.open(driver.url + page.path)
		if !strings.Contains(evaluate[string](b, `document.querySelector("main").textContent`), page.shows) {
			t.Errorf("%s does not show %q, but:\n%s", page.name, page.shows, b.text("main"))
		}
		for _, look := range []struct {
			name, scheme string
			width        int64
		}{{"narrow", "light", 420}, {"dark", "dark", 1280}, {"light", "light", 1280}} {
			b.prefer(look.scheme)
			b.resize(look.width)
			b.photograph(page.name + "-" + look.name)
			if red := evaluate[int](b, `+getComputedStyle(document.body).backgroundColor.match(/\d+/)`); red < 128 != (look.scheme == "dark") {
				t.Errorf("%s has a background of %d/255 when it should be %s", page.name, red, look.scheme)
			}
			if width := evaluate[int64](b, "document.documentElement.scrollWidth"); width > look.width {
				t.Errorf("%s is %d pixels wide in a window of %d", page.name, width, look.width)
			}
		}
	}
}
