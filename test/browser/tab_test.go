package browser_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

const desktopWidth, phoneWidth = 1280, 390

// tab is a page in the browser that all tests share.
type tab struct {
	t   testing.TB
	ctx context.Context
}

// closeBrowser does nothing unless the browser has been started.
var closeBrowser = func() {}

var sharedBrowser = sync.OnceValues(func() (context.Context, error) {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath("chromium"), chromedp.DisableGPU, chromedp.WindowSize(desktopWidth, 900),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-component-update", true), chromedp.Flag("hide-scrollbars", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true), chromedp.WSURLReadTimeout(patience))
	ctx, cancel := chromedp.NewExecAllocator(context.Background(), options...)
	closeBrowser = cancel
	ctx, _ = chromedp.NewContext(ctx) // it ends with its allocator
	return ctx, chromedp.Do(ctx)
})

// newTab opens a window of the test's own, and lets the test run in parallel with others: most of its time
// goes to waiting for the pages' next update.
func newTab(t testing.TB) tab {
	t.Helper()
	if _, err := exec.LookPath("chromium"); err != nil {
		t.Skip("chromium is not installed: apt-get install chromium")
	}
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	check(t, build())
	ctx, err := sharedBrowser()
	check(t, err)
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx, chromedp.WithNewBrowserContext())
	t.Cleanup(cancel)
	return tab{t, ctx}
}

// newTab opens another window.
func (b tab) newTab() tab {
	ctx, cancel := chromedp.NewContext(b.ctx, chromedp.WithNewBrowserContext())
	b.t.Cleanup(cancel)
	return tab{b.t, ctx}
}

// setWindow hides the page, with the state "minimized", or shows it again.
func (b tab) setWindow(state browser.WindowState) {
	b.t.Helper()
	window, err := chromedp.Call(b.ctx, browser.GetWindowForTarget, browser.GetWindowForTargetParams{})
	check(b.t, err)
	_, err = chromedp.Call(b.ctx, browser.SetWindowBounds, browser.SetWindowBoundsParams{WindowID: window.WindowID, Bounds: &browser.Bounds{WindowState: state}})
	check(b.t, err)
	b.until(fmt.Sprint("document.hidden === ", state == browser.WindowStateMinimized))
}

func evaluate[T any](b tab, script string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script))
	check(b.t, err)
	return value
}

func (b tab) open(url string) {
	b.t.Helper()
	check(b.t, chromedp.Do(b.ctx, chromedp.Navigate(url)))
}

// click puts the mouse on the first element that matches and holds a text, and
// returns on the next page.
func (b tab) click(selector, text string) {
	b.t.Helper()
	at := evaluate[[]float64](b, fmt.Sprintf(`(() => {
		const e = [...document.querySelectorAll(%q)].find(e => e.textContent.includes(%q));
		e?.scrollIntoView({block: "center", inline: "center"});
		const r = e?.getClientRects()[0];
		return r ? [r.x + r.width / 2, r.y + r.height / 2] : [];
	})()`, selector, text))
	if len(at) == 0 {
		b.t.Fatalf("no %s holds %q in:\n%s", selector, text, b.text("body"))
	}
	_, err := chromedp.RunResponse(b.ctx, chromedp.MouseClickXY(at[0], at[1]))
	check(b.t, err)
}

func (b tab) focus(selector string) {
	b.t.Helper()
	evaluate[bool](b, fmt.Sprintf(`document.querySelector(%q).focus(), true`, selector))
}

func (b tab) press(keys string) {
	b.t.Helper()
	check(b.t, chromedp.Do(b.ctx, chromedp.KeyEvent(keys)))
}

// submit presses Enter, and returns on the next page.
func (b tab) submit() {
	b.t.Helper()
	_, err := chromedp.RunResponse(b.ctx, chromedp.KeyEvent(kb.Enter))
	check(b.t, err)
}

func (b tab) text(selector string) string {
	b.t.Helper()
	return evaluate[string](b, fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.innerText ?? e.textContent).join("\n")`, selector))
}

// shows waits until the elements that match hold each of the texts.
func (b tab) shows(selector string, texts ...string) {
	b.t.Helper()
	deadline := time.Now().Add(patience / 4)
	for _, want := range texts {
		for got := b.text(selector); !strings.Contains(got, want); got = b.text(selector) {
			if time.Sleep(50 * time.Millisecond); time.Now().After(deadline) {
				b.t.Fatalf("%s of %s does not show %q, but:\n%s", selector, evaluate[string](b, "location.href"), want, got)
			}
		}
	}
}

func (b tab) lacks(selector, text string) {
	b.t.Helper()
	if got := b.text(selector); got == "" || strings.Contains(got, text) {
		b.t.Errorf("%s should show something other than %q, but shows:\n%s", selector, text, got)
	}
}

// until waits for a script to give true.
func (b tab) until(script string) {
	b.t.Helper()
	for deadline := time.Now().Add(patience / 4); !evaluate[bool](b, script); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("%s never holds on:\n%s", script, b.text("body"))
		}
	}
}

// inEveryLook checks the page narrow and wide, and dark and light. The page must fit its window. So must
// the tiles' text, and the elements that match the selectors, even within a card that scrolls. No two elements
// may have one id, since a live page is updated by id.
func (b tab) inEveryLook(name string, selectors ...string) {
	b.t.Helper()
	if ids := evaluate[[]string](b, `[...document.querySelectorAll("[id]")].filter(e => document.getElementById(e.id) !== e).map(e => e.id)`); len(ids) > 0 {
		b.t.Errorf("%s repeats the ids %q", name, ids)
	}
	for _, width := range []int64{phoneWidth, desktopWidth} {
		b.resize(width)
		cutOff := evaluate[[]string](b, fmt.Sprintf(`[...document.querySelectorAll(%q)]
			.filter(e => e.getBoundingClientRect().right > innerWidth + 1 || e.scrollWidth > e.clientWidth + 1).map(e => e.outerHTML.slice(0, 200))`,
			strings.Join(append(selectors, "html", ".tiles > div"), ",")))
		if len(cutOff) > 0 {
			b.t.Errorf("%s does not fit in %d pixels: %q", name, width, cutOff)
		}
		for _, scheme := range []string{"dark", "light"} {
			b.prefer(scheme)
			b.photograph(fmt.Sprint(name, "-", width, "-", scheme))
			if red := evaluate[int](b, `+getComputedStyle(document.body).backgroundColor.match(/\d+/)`); red < 128 != (scheme == "dark") {
				b.t.Errorf("%s has a background of %d/255 when it should be %s", name, red, scheme)
			}
		}
	}
}

func (b tab) prefer(scheme string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
	check(b.t, err)
}

func (b tab) resize(width int64) {
	b.t.Helper()
	check(b.t, chromedp.Do(b.ctx, chromedp.EmulateViewport(width, 500)))
}

func (b tab) photograph(name string) {
	b.t.Helper()
	if *screenshots != "" {
		picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		check(b.t, err)
		check(b.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o600))
	}
}
