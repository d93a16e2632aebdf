// Package layout gives all of Vonk's pages one frame and one look.
//
// A page carries its styles and its script, so it needs no other route, works under
// any prefix, and can be saved as one file.
package layout

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io/fs"
	"net/http"
	"reflect"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/vonk/vonk/backend/internal/monitor/timeline"
)

var (
	//go:embed frame.html
	frame string
	//go:embed style.css
	style string
	//go:embed idiomorph/idiomorph.min.js
	idiomorph string
	//go:embed live.js
	live string
)

var script = sync.OnceValue(func() string { return idiomorph + "\n" + live })

// contentSecurityPolicy lets no script run but the frame's own, whatever text a page holds.
var contentSecurityPolicy = sync.OnceValue(func() string {
	hash := sha256.Sum256([]byte(script()))
	return "default-src 'none'; script-src 'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) + "'; style-src 'unsafe-inline'; " +
		"img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
})

// Link is a tab, or any other link.
type Link struct {
	Text, URL string
	Current   bool
}

// Farewell says how to see an application's pages again.
type Farewell struct {
	// Command is empty if the user has asked for no event log.
	Command string
	// KeptByWorker says that the worker which launched the driver goes on showing the pages.
	KeptByWorker bool
}

// Page is what the frame shows.
type Page struct {
	// Title is for the browser. Name and Note are for the top bar.
	Title, Name, Note string
	// Up leads out of this set of pages, if it is not nil.
	Up   *Link
	Tabs []Link
	// Live makes the browser refresh the page periodically.
	Live bool
	// Instance tells apart the subjects that may have the same Name and Note, such as two runs of a program.
	// A live page never shows another subject than its first.
	Instance string
	// Outcome, if set, is shown in the top bar as a state.
	Outcome string
	// Farewell is set on a page whose server is about to stop.
	Farewell *Farewell
	// Target is the id of the element that the keyboard's first stop skips to. By default that is the content.
	Target string
	// Status is zero for 200.
	Status int
	// Body is what the page's own template is given.
	Body any
}

// Site is a set of templates.
type Site struct{ templates func() *template.Template }

// NewSite returns the templates in files that match pattern. They are parsed at the first Render, since
// most processes never show a page. Besides funcs, they may use the functions bytes, size, count, brief,
// clock and headline, and the templates that frame.html defines.
func NewSite(files fs.FS, pattern string, funcs template.FuncMap) *Site {
	return &Site{sync.OnceValue(func() *template.Template {
		common := template.FuncMap{
			"bytes":    func(n any) string { return Bytes(toInt64(n)) },
			"size":     size,
			"count":    func(n any) string { return humanize.Comma(toInt64(n)) },
			"brief":    timeline.Brief,
			"clock":    Clock,
			"headline": timeline.Headline,
		}
		return template.Must(template.Must(template.New("frame").Funcs(common).Funcs(funcs).Parse(frame)).ParseFS(files, pattern))
	})}
}

// toInt64 converts an integer of any type.
func toInt64(n any) int64 { return reflect.ValueOf(n).Convert(reflect.TypeFor[int64]()).Int() }

// Bytes writes a size with two or three digits: 512 B, 1.5 MiB.
func Bytes(n int64) string { return humanize.IBytes(uint64(max(n, 0))) }

// size is Bytes for a table's cell, which stays empty for zero.
func size(n int64) string {
	if n == 0 {
		return ""
	}
	return Bytes(n)
}

// Clock writes a time to the second, in the local zone. It writes nothing for the zero time.
func Clock(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format(time.DateTime)
}

// Render writes the named template, inside the frame, as the response.
func (s *Site) Render(w http.ResponseWriter, name string, page Page) {
	var main, html bytes.Buffer
	err := s.templates().ExecuteTemplate(&main, name, page.Body)
	if err == nil {
		err = s.templates().ExecuteTemplate(&html, "frame", struct {
			Page
			Main   template.HTML
			Style  template.CSS
			Script template.JS
		}{page, template.HTML(main.String()), template.CSS(style), template.JS(script())})
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", contentSecurityPolicy())
	w.WriteHeader(cmp.Or(page.Status, http.StatusOK))
	_, _ = html.WriteTo(w) // the client has gone
}

// Tone is the colour of a notice, as a class of the style sheet.
type Tone string

// The tones.
const (
	Warn Tone = "warn"
	Bad  Tone = "bad"
)

// RenderProblem writes a page whose only content is a notice of what went wrong.
func (s *Site) RenderProblem(w http.ResponseWriter, page Page, status int, tone Tone, text string) {
	page.Status, page.Body = status, struct {
		Tone Tone
		Text string
	}{tone, text}
	s.Render(w, "problem", page)
}
