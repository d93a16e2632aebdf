package web

import (
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"
)

// A live page (layout/live.js) makes a request each second, with a wish and an id of its own in
// watchHeader. Any other wish than these two asks for the page.
const (
	watchHeader = "Vonk-Watch"
	// wishLast asks for the page only if the server is finishing.
	wishLast = "last"
	// wishLeave says that the page has its last state, or is being closed.
	wishLeave = "leave"
	// lastHeader marks the responses of a server that is finishing.
	lastHeader = "Vonk-Last"
)

const (
	// watcherTimeout is how long a page counts as open after its latest request.
	watcherTimeout = 5 * time.Second
	maxWatchers    = 256
	// loadingPage is the id of a page that a browser has asked for, until the page gives its own id.
	loadingPage = ""
	// loadTimeout is shorter than watcherTimeout, since a page that is not live never gives an id.
	loadTimeout = 2 * time.Second
)

// watchers knows which pages are open in browsers, so that a server can stay up until they have their last
// state. No request is held open, since a browser has only six connections for all its tabs.
type watchers struct {
	next http.Handler
	// left wakes finish.
	left chan struct{}

	mu        sync.Mutex
	expiries  map[string]time.Time
	finishing bool
}

func newWatchers(next http.Handler) *watchers {
	return &watchers{next: next, left: make(chan struct{}, 1), expiries: map[string]time.Time{}}
}

func (ws *watchers) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	wish, id, isWatcher := strings.Cut(r.Header.Get(watchHeader), " ")
	isNavigation := r.Header.Get("Upgrade-Insecure-Requests") != "" // only browsers send this, and not for a script
	switch {
	case !isWatcher && !isNavigation:
	case wish == wishLeave:
		ws.leave(id)
		w.WriteHeader(http.StatusNoContent)
		return
	case ws.see(id):
		w.Header().Set(lastHeader, "true")
	case wish == wishLast:
		w.WriteHeader(http.StatusNoContent)
		return
	}
	ws.next.ServeHTTP(w, r)
}

// see notes that a page is open, and reports whether the server is finishing.
func (ws *watchers) see(id string) (finishing bool) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(ws.expiries, func(_ string, expiry time.Time) bool { return expiry.Before(now) })
	_, known := ws.expiries[id]
	if !known {
		delete(ws.expiries, loadingPage)
	}
	if id == loadingPage {
		ws.expiries[id] = now.Add(loadTimeout)
	} else if known || len(ws.expiries) < maxWatchers {
		ws.expiries[id] = now.Add(watcherTimeout)
	}
	return ws.finishing
}

func (ws *watchers) leave(id string) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	delete(ws.expiries, id)
	select {
	case ws.left <- struct{}{}:
	default:
	}
}

// finish returns when every open page has left or expired, and after watcherTimeout at the latest.
func (ws *watchers) finish() {
	ws.mu.Lock()
	ws.finishing = true
	ws.mu.Unlock()
	for deadline := time.Now().Add(watcherTimeout); ; {
		wait := min(ws.untilAllExpire(), time.Until(deadline))
		if wait <= 0 {
			return
		}
		select {
		case <-ws.left:
		case <-time.After(wait):
		}
	}
}

func (ws *watchers) untilAllExpire() (wait time.Duration) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, expiry := range ws.expiries {
		wait = max(wait, time.Until(expiry))
	}
	return wait
}
