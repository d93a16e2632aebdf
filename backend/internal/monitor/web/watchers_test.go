package web

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"
)

func TestAServerStaysUpOnlyForThePagesThatAreOpen(t *testing.T) {
	type request struct {
		at            time.Duration
		header, value string
		want          string
	}
	const second, finishAt, navigation = time.Second, 10 * time.Second, "Upgrade-Insecure-Requests"
	for name, c := range map[string]struct {
		requests []request
		want     time.Duration
	}{
		"nobody":                  {nil, 0},
		"a program":               {[]request{{9 * second, "Accept", "text/html", "200"}}, 0},
		"a closed tab":            {[]request{{8 * second, watchHeader, "page a", "200"}, {9 * second, watchHeader, "leave a", "204"}}, 0},
		"a tab long gone":         {[]request{{second, watchHeader, "page a", "200"}}, 0},
		"a silent tab":            {[]request{{8 * second, watchHeader, "page a", "200"}}, 3 * second},
		"a page that is not live": {[]request{{9 * second, navigation, "1", "200"}}, second},
		"a hidden tab": {[]request{
			{9 * second, watchHeader, "last a", "204"}, {11 * second, watchHeader, "last a", "200true"}, {12 * second, watchHeader, "leave a", "204"},
		}, 2 * second},
		"a page that is loading": {[]request{
			{finishAt - second/2, navigation, "1", "200"}, {11 * second, watchHeader, "last a", "200true"}, {12 * second, watchHeader, "leave a", "204"},
		}, 2 * second},
		"a tab that never leaves": {[]request{{9 * second, watchHeader, "page a", "200"}, {13 * second, watchHeader, "page a", "200true"}}, watcherTimeout},
	} {
		synctest.Test(t, func(t *testing.T) {
			ws, start := newWatchers(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})), time.Now()
			for _, q := range c.requests {
				time.AfterFunc(q.at, func() {
					w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil)
					r.Header.Set(q.header, q.value)
					if ws.ServeHTTP(w, r); fmt.Sprint(w.Code, w.Header().Get(lastHeader)) != q.want {
						t.Errorf("%s: %+v got %d %v", name, q, w.Code, w.Header())
					}
				})
			}
			time.Sleep(finishAt)
			if ws.finish(); time.Since(start)-finishAt != c.want {
				t.Errorf("%s kept the server up for %v, want %v", name, time.Since(start)-finishAt, c.want)
			}
		})
	}
}
