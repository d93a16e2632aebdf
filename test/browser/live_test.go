package browser_test

import (
	"net/url"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp/kb"
)

func TestALivePageKeepsUpWithoutDisturbingItsReader(t *testing.T) {
	b := newTab(t)
	driver := shop(t, "local[2]", "")
	b.open(driver.url)
	evaluate[bool](b, "window.neverReloaded = true")
	b.focus("#job-0 a")
	driver.reads("again")
	b.shows("#table tr:nth-child(2)", "3\tCount", "succeeded")
	b.until("window.neverReloaded === true")
	b.submit()
	b.shows("h1", "Job 0")

	b.open(driver.url)
	evaluate[bool](b, `getSelection().selectAllChildren(document.querySelector("#job-0")), true`)
	b.shows("#pulse", "paused while text is selected")
	driver.reads("count 1")
	driver.prints("counted 1")
	evaluate[bool](b, "getSelection().removeAllRanges(), true")
	b.shows("#pulse", "live")
	b.shows("#job-4", "succeeded")

	b.open(driver.url + "storage")
	evaluate[bool](b, `document.querySelector("details").open = true`)
	driver.reads("cache")
	b.shows("#table", "ReduceByKey")
	b.shows("details[open]", "Executor 0")

	b.resize(phoneWidth)
	b.open(driver.url + "timeline")
	b.shows(".timeline", "Scroll sideways")
	evaluate[int](b, `document.querySelector("#plot").scrollLeft = 200`)
	driver.reads("count 250")
	b.until(`document.querySelectorAll("#plot a").length > 250`)
	b.until(`document.querySelector("#plot").scrollLeft === 200`)
	driver.prints("counted 250")

	b.resize(desktopWidth)
	b.open(driver.url + "stages")
	b.click("#table td a", "")
	b.shows("#pager", "of 250")
	const inTasks = `document.activeElement.closest("#tasks") !== null`
	for presses := 0; !evaluate[bool](b, inTasks); presses++ {
		if b.press(kb.Tab); presses > 20 {
			t.Fatal("the task table is over 20 presses of Tab away")
		}
	}
	b.focus(".skip")
	b.press(kb.Enter + kb.Tab + kb.Tab + kb.Tab)
	b.until(inTasks)
}

func TestAnOpenPageNeverShowsTheNextApplicationOnItsPort(t *testing.T) {
	b := newTab(t)
	first := idleShop(t)
	first.reads("count 1")
	b.open(first.url)
	b.shows("#job-0", "succeeded")
	first.signal(syscall.SIGKILL)
	first.exits(-1)
	b.shows("#pulse", "no longer reachable")

	address, err := url.Parse(first.url)
	check(t, err)
	if next := idleShop(t, "--conf", "ui.port="+address.Port()); next.url != first.url {
		t.Skip("another program has taken the port")
	}
	b.shows("#pulse", "something else now has this address")
	b.shows("#job-0", "succeeded")
}

func TestARunningTaskCountsInTheFiguresAndItsSkewShowsToTheEnd(t *testing.T) {
	b, gate := newTab(t), filepath.Join(t.TempDir(), "gate")
	driver := idleShop(t, "--master", "local-cluster[1,2,512]")
	driver.reads("hot " + gate)
	b.open(driver.url)
	b.shows(".notice", "Skew", "So far it has read 50,000 records, against 100.")
	b.inEveryLook("jobs-running")
	b.click(".notice a", "stage")
	b.shows("#tasks tr:has(.running)", "50,000")
	b.inEveryLook("stage-running")
	b.click("#tasks tr:has(.running) a", "")
	b.shows("main", "Input records\n50,000")
	b.inEveryLook("task-running")
	b.open(driver.url + "executors")
	b.until(`parseInt(document.querySelector("[data-label=Busy]").textContent) >= 30`)
	b.until(`/^\d+\.\d\d s$/.test(document.querySelector("[data-label='Task time']").textContent)`)

	b.open(driver.url)
	createFile(t, gate, "")
	driver.finish()
	b.shows("#outcome", "succeeded")
	b.shows(".notice", "Skew", "It read 50,000 records, against 100.")
}

func TestAFirstPassAndAStragglerWithLittleInputAreExplained(t *testing.T) {
	b, gate := newTab(t), filepath.Join(t.TempDir(), "gate")
	driver := idleShop(t, "--conf", "files.maxPartitionBytes=1k")
	driver.reads("csv " + writeFile(t, "orders.csv", "Item\n"+strings.Repeat("apple\n", 1000)))
	b.open(driver.url)
	b.shows("#job-0", "Count", "Prepares", "a first pass finds where the records start")
	b.shows("#job-1", "Count", "succeeded")
	b.lacks("#job-1", "Prepares")

	driver.reads("stuck " + gate)
	b.shows(".notice", "Straggler", "has run for")
	createFile(t, gate, "")
	b.shows(".notice", "It read only 9 records, against 100.")
	b.lacks(".notice", "about as much")
}
