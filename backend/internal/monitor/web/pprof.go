package web

// These routes are those of net/http/pprof, which is not imported because it adds
// itself to the user's http.DefaultServeMux, and shows the command line.

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"runtime/pprof"
	"runtime/trace"
	"strconv"
	"time"
)

const maxProfileDuration = 90 * time.Second

func listProfiles(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	fmt.Fprint(w, `<!doctype html><meta name="color-scheme" content="light dark"><title>Profiles</title>
<h1>Profiles</h1><p>Give <code>go tool pprof</code> one of these addresses, without <code>?debug=1</code>.<ul>
<li><a href="profile?seconds=10">profile</a>: 10 s of CPU time
<li><a href="trace?seconds=1">trace</a>: 1 s, for <code>go tool trace</code>
`)
	for _, name := range []string{"heap", "allocs", "goroutine", "block", "mutex", "threadcreate"} {
		fmt.Fprintf(w, "<li><a href=\"%s?debug=1\">%[1]s</a>\n", name)
	}
}

func serveProfile(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/octet-stream")
	switch name := r.PathValue("name"); {
	case name == "profile":
		recordProfile(w, r, "30", pprof.StartCPUProfile, pprof.StopCPUProfile)
	case name == "trace":
		recordProfile(w, r, "1", trace.Start, trace.Stop)
	case pprof.Lookup(name) == nil:
		http.Error(w, "there is no such profile", http.StatusNotFound)
	case r.FormValue("seconds") != "":
		http.Error(w, "only profile and trace take seconds: fetch this one twice, and compare with go tool pprof -base", http.StatusBadRequest)
	default:
		debug, _ := strconv.Atoi(r.FormValue("debug"))
		if debug != 0 {
			w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		}
		if r.FormValue("gc") == "1" {
			runtime.GC()
		}
		_ = pprof.Lookup(name).WriteTo(w, debug) // the client has gone
	}
}

// recordProfile buffers the recording in memory, so that a slow client cannot keep the profiler running.
func recordProfile(w http.ResponseWriter, r *http.Request, defaultSeconds string, start func(io.Writer) error, stop func()) {
	length, err := time.ParseDuration(cmp.Or(r.FormValue("seconds"), defaultSeconds) + "s")
	if err != nil || length <= 0 || length > maxProfileDuration {
		http.Error(w, fmt.Sprintf("seconds must be a number above 0, and at most %g", maxProfileDuration.Seconds()), http.StatusBadRequest)
		return
	}
	var recording bytes.Buffer
	if err := start(&recording); err != nil {
		http.Error(w, err.Error()+", by another request or the setting profile.dir", http.StatusConflict)
		return
	}
	select {
	case <-time.After(length):
	case <-r.Context().Done():
	}
	stop()
	_, _ = recording.WriteTo(w) // the client has gone
}
