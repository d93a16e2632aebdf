package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/vonk/vonk/rpcenv"
)

const token = "0123456789abcdef"

var hello = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") })

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func serve(t *testing.T, config Config) *Server {
	s, err := Serve(config)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func expect(t *testing.T, url string, status int, parts ...string) {
	t.Helper()
	response, err := http.Get(url)
	check(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(t, err)
	for _, part := range parts {
		if response.StatusCode != status || !strings.Contains(string(body), part) {
			t.Errorf("%s: got %d %.300q, want %d with %q", url, response.StatusCode, body, status, part)
		}
	}
}

func TestWhoMayLook(t *testing.T) {
	local, public, locked := guard{loopback: true, name: "alias"}, guard{token: token}, guard{}
	for _, c := range []struct {
		guard                        guard
		method, url, scheme, offered string
		want                         int
	}{
		{local, "GET", "http://127.0.0.1:4040/", "", "", 200},
		{local, "HEAD", "http://LOCALHOST:9000/", "", "", 200},
		{local, "GET", "http://[::1]:4040/", "", "", 200},
		{local, "GET", "http://alias/", "", "", 200},
		{local, "GET", "http://site.example:4040/", "", "", 403},
		{local, "GET", "http://localhost.site.example/healthz", "", "", 403},
		{local, "POST", "http://localhost/", "", "", 405},
		{guard{loopback: true, token: token}, "GET", "http://localhost/", "", "", 401},
		{public, "GET", "http://node/healthz", "", "", 200},
		{public, "GET", "http://node/healthz/../metrics", "", "", 401},
		{public, "GET", "http://localhost/metrics", "", "", 401},
		{public, "GET", "http://node/?token=" + token, "", "", 401},
		{public, "GET", "http://node/", "Bearer", token[1:], 401},
		{public, "GET", "http://node/", "Bearer", token, 200},
		{public, "GET", "http://node/", "Basic", token + "0", 401},
		{public, "GET", "http://node/", "Basic", token, 200},
		{public, "DELETE", "http://node/", "Bearer", token, 405},
		{locked, "GET", "http://node/healthz", "", "", 200},
		{locked, "GET", "http://localhost/", "Bearer", "", 403},
	} {
		// The request goes to the handler, and never to a network.
		r, w := httptest.NewRequest(c.method, c.url, nil), httptest.NewRecorder()
		if r.Header.Set("Authorization", c.scheme+" "+c.offered); c.scheme == "Basic" {
			r.SetBasicAuth("anyone", c.offered)
		}
		c.guard.next = hello
		c.guard.ServeHTTP(w, r)
		if body := w.Body.String(); w.Code != c.want || (body == "hello") != (c.want == 200) || strings.Contains(body, token) {
			t.Errorf("%s %s with %s %q: got %d %q, want %d", c.method, c.url, c.scheme, c.offered, w.Code, body, c.want)
		}
		if h := w.Header(); (h.Get("WWW-Authenticate") != "") != (c.want == 401) || h.Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("%s %s: the headers are %v", c.method, c.url, h)
		}
	}
}

func TestAPublicAddressNeedsAGoodToken(t *testing.T) {
	t.Setenv(TokenVariable, "")
	if _, err := Serve(Config{Host: "0.0.0.0"}); !errors.Is(err, ErrNoToken) {
		t.Errorf("without a token: %v", err)
	}
	t.Setenv(TokenVariable, "guessable")
	if _, err := Serve(Config{Host: "0.0.0.0"}); err == nil || !strings.Contains(err.Error(), "too short") || strings.Contains(err.Error(), "guessable") {
		t.Errorf("with a short token: %v", err)
	}
	t.Setenv(TokenVariable, token+"\r\n")
	s := serve(t, Config{Routes: hello})
	expect(t, s.URL(), 401, TokenVariable)
	expect(t, strings.Replace(s.URL(), "//", "//me:"+token+"@", 1), 200, "hello")
}

func TestATakenPortIsPassedOverOnlyIfThatIsAllowed(t *testing.T) {
	t.Setenv(TokenVariable, "")
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer taken.Close()
	port := taken.Addr().(*net.TCPAddr).Port
	if _, err := Serve(Config{Port: port}); err == nil || !strings.Contains(err.Error(), "address already in use") {
		t.Errorf("got %v", err)
	}
	expect(t, serve(t, Config{Port: port, Tries: 100, Routes: hello}).URL(), 200, "hello")
}

func TestEveryServerHasDiagnostics(t *testing.T) {
	t.Setenv(TokenVariable, "")
	url := serve(t, Config{Health: func() error { return errors.New("starting") }, Metrics: func(s Samples) error {
		s.Counter("things_total", "Things.", 3, "kind", `a"b`)
		s.Counter("things_total", "Things.", 4, "kind", "c")
		s.Flag("ready", "Whether it is.", true)
		return nil
	}}).URL()
	expect(t, url+"/healthz", 503, "starting")
	expect(t, url+"/metrics", 200, "go_goroutines ", "# TYPE things_total counter\n"+`things_total{kind="a\"b"} 3`, "\nready 1\n")
	expect(t, url+"/debug/pprof", 200, "heap?debug=1")
	expect(t, url+"/debug/pprof/goroutine?debug=2", 200, t.Name())
	expect(t, url+"/debug/pprof/profile?seconds=0.01", 200, "\x1f\x8b")
	expect(t, url+"/debug/pprof/trace?seconds=0.01", 200, " trace\x00")
	expect(t, url+"/debug/pprof/profile?seconds=91", 400, "at most 90")
	expect(t, url+"/debug/pprof/heap?seconds=1", 400, "-base")
	expect(t, url+"/debug/pprof/cmdline", 404, "no such profile")
	expect(t, serve(t, Config{Metrics: func(Samples) error { return errors.New("no answer") }}).URL()+"/metrics", 500, "no answer")
	if _, pattern := http.DefaultServeMux.Handler(httptest.NewRequest("GET", "/debug/pprof/", nil)); pattern != "" {
		t.Errorf("the program's own mux has %q", pattern)
	}
}

func TestARelayedProfileMayTakeLongerThanALinkMayBeSilent(t *testing.T) {
	const silence = 2 * time.Second
	config := rpcenv.Config{Bind: "127.0.0.1:0", Secret: rpcenv.NewSecret(), Timeout: silence}
	var nodes [2]*rpcenv.Env
	for i := range nodes {
		env, err := rpcenv.New(config)
		check(t, err)
		defer env.Close(context.Background())
		nodes[i] = env
	}
	Offer(nodes[1])
	for uri, want := range map[string]int{"/debug/pprof/profile?seconds=2.2": 200, "/metrics": 200, "/debug/pprof/cmdline": 404} {
		w := httptest.NewRecorder()
		if err := Relay(t.Context(), w, nodes[0], nodes[1].Address(), uri); err != nil || w.Code != want || w.Body.Len() == 0 {
			t.Errorf("%s: got %d with %d bytes, %v", uri, w.Code, w.Body.Len(), err)
		}
	}
}
