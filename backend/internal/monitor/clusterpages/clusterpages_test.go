package clusterpages

import (
	"bytes"
	"context"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/internal/monitor/layout"
	"github.com/vonk/vonk/backend/internal/monitor/logs"
	"github.com/vonk/vonk/backend/internal/monitor/status"
	"github.com/vonk/vonk/backend/internal/monitor/web"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/standalone/driverlogs"
	masteractor "github.com/vonk/vonk/backend/internal/standalone/master"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

func get(h http.Handler, path string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest("GET", path, nil))
	return w
}

func TestALogsLinksLeadThroughAllOfIt(t *testing.T) {
	var text bytes.Buffer
	for i := 0; text.Len() < 3*logs.PageSize; i++ {
		fmt.Fprintf(&text, "line %d </pre><b>é & more\n", i)
	}
	tail, routes := &logs.Tail{}, http.NewServeMux()
	_, _ = tail.Write(text.Bytes())
	NewProcesses("name", tail).Mount(routes)
	lines := regexp.MustCompile(`(?s)<pre [^>]*>(.*?)</pre>`)
	for label, query := range map[string]string{"Earlier": "", "Later": "?from=0"} {
		seen, next := "", regexp.MustCompile(`href="([^"]*)">`+label)
		for link := []string{"", query}; link != nil; {
			page := get(routes, "/driver/log"+link[1]).Body.String()
			if piece := html.UnescapeString(lines.FindStringSubmatch(page)[1]); label == "Later" {
				seen += piece
			} else {
				seen = piece + seen
			}
			link = next.FindStringSubmatch(page)
		}
		if seen != text.String() {
			t.Errorf("by %s: got %d bytes of %d", label, len(seen), text.Len())
		}
	}
	if w := get(routes, "/driver/log?text"); w.Body.String() != text.String() || !strings.HasPrefix(w.Header().Get("Content-Type"), "text/plain") {
		t.Errorf("as text: got %d bytes of %d, as %v", w.Body.Len(), text.Len(), w.Header())
	}
	for path, want := range map[string]int{"/driver/log?from=-1": 400, "/driver/log?before=x": 400, "/driver/log?from=99999999999": 200, "/executors/0/log": 404} {
		if w := get(routes, path); w.Code != want {
			t.Errorf("%s: got %d, want %d", path, w.Code, want)
		}
	}
}

func TestALogsPageDropsColoursAndMarksBrokenBytes(t *testing.T) {
	tail, routes := &logs.Tail{}, http.NewServeMux()
	fmt.Fprint(tail, "\x1b[1;31mred\x1b[0m \xff\n")
	NewProcesses("name", tail).Mount(routes)
	if page := get(routes, "/driver/log").Body.String(); !strings.Contains(page, ">red \uFFFD\n<") {
		t.Errorf("got %q", page)
	}
}

func TestALogThatBreaksOffIsNotPassedForWhole(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		serveLog(w, r, layout.Page{}, "", func(at logs.Place) (logs.Page, error) {
			if at.Offset > 0 {
				return logs.Page{}, logs.ErrNoLog
			}
			return logs.Page{Text: []byte("half"), Size: 8}, nil
		})
	}))
	defer server.Close()
	if response, err := http.Get(server.URL + "?text"); err == nil {
		defer response.Body.Close()
		t.Errorf("got %s", response.Status)
	}
}

func TestOnlyTheLatestEndedExecutorsAreRemembered(t *testing.T) {
	p, routes := NewProcesses("name", &logs.Tail{}), http.NewServeMux()
	p.Mount(routes)
	for id := range task.ExecutorID(status.MaxRemovedExecutors + 1) {
		p.onEvent(actors.Event{Value: backend.ExecutorAdded{Executor: id}})
		p.onEvent(actors.Event{Value: backend.ExecutorRemoved{Executor: id}})
	}
	for path, want := range map[string]int{"/executors/0/goroutines": http.StatusNotFound, "/executors/1/goroutines": http.StatusGone} {
		if w := get(routes, path); w.Code != want {
			t.Errorf("%s: got %d, want %d", path, w.Code, want)
		}
	}
}

func TestAStandbySaysThatItIsOne(t *testing.T) {
	env, err := rpcenv.New(rpcenv.Config{Bind: "127.0.0.1:0", Secret: rpcenv.NewSecret()})
	if err != nil {
		t.Fatal(err)
	}
	defer env.Close(context.Background())
	if _, err := env.Spawn(standalone.MasterName, masteractor.New(masteractor.Config{Standby: true})); err != nil {
		t.Fatal(err)
	}
	var config web.Config
	Master(&config, env)
	for path, want := range map[string]int{"/": 200, "/app?id=any": 503} {
		if w := get(config.Routes, path); w.Code != want || !strings.Contains(w.Body.String(), "is a standby") {
			t.Errorf("%s: got %d %s", path, w.Code, w.Body)
		}
	}
}

func TestAMastersPageKeepsWhatPeersSayAsText(t *testing.T) {
	const markup = `"><script>alert(1)</script>`
	app := standalone.ApplicationState{ID: markup, Name: markup, State: markup, Reason: markup, UI: "javascript:alert(1)"}
	far := standalone.ApplicationState{UI: "http://127.0.0.1:4040", Driver: "far.example:7000"}
	v := masterView{Active: []standalone.ApplicationState{app, far}, Ended: []standalone.ApplicationState{app}}
	v.Workers = []standalone.WorkerState{{ID: markup, Rack: markup, UI: markup}}
	w := httptest.NewRecorder()
	site.Render(w, "master", layout.Page{Body: v})
	page := w.Body.String()
	if w.Code != 200 || strings.Contains(page, "<script>alert") || strings.Contains(page, `href="javascript`) || strings.Count(page, "only from the driver's machine") != 1 {
		t.Errorf("got %d %s", w.Code, page)
	}
}

func TestFollowingADriversLogFetchesItsEndOnce(t *testing.T) {
	reads, routes := 0, http.NewServeMux()
	routes.HandleFunc(driverLogRoute, func(w http.ResponseWriter, r *http.Request) {
		serveDriverLog(w, r, func(string, string) layout.Page { return layout.Page{} }, func(standalone.DriverKey, logs.Place) (driverlogs.Page, error) {
			reads++
			return driverlogs.Page{Page: logs.Page{Text: []byte("last words"), Size: 10}, Stale: "the worker is lost"}, nil
		})
	})
	page := get(routes, "/logs/app-1/driver/1/log").Body.String()
	if reads != 1 || !strings.Contains(page, "last words") || !strings.Contains(page, "because the worker is lost") {
		t.Errorf("after %d reads:\n%s", reads, page)
	}
}
