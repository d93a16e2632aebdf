package report

import (
	"bytes"
	"embed"
	"encoding/json"
	"fmt"
	html "html/template"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	text "text/template"

	"github.com/vonk/vonk/backend/internal/monitor/eventlog"
	"github.com/vonk/vonk/backend/internal/monitor/timeline"
)

//go:embed report.txt page.html page.css
var sources embed.FS

var functions = text.FuncMap{"brief": timeline.Brief, "signed": signed, "counted": counted, "px": timeline.Pixels, "diagram": newDiagram}

// Parsing waits for the first report, since every executor links this package too.
var (
	textTemplate = sync.OnceValue(func() *text.Template {
		return text.Must(text.New("report.txt").Funcs(functions).ParseFS(sources, "report.txt"))
	})
	pageTemplate = sync.OnceValue(func() *html.Template {
		return html.Must(html.New("page.html").Funcs(functions).ParseFS(sources, "page.html", "page.css"))
	})
)

// WriteText writes the report for a terminal.
func (r *Report) WriteText(w io.Writer) error { return textTemplate().Execute(w, r.summary) }

func (r *Report) writeJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r.summary)
}

func (r *Report) writePage(w io.Writer) error {
	figure, err := timeline.Draw(r.chart())
	if err != nil {
		return err
	}
	return pageTemplate().Execute(w, page{r.summary, figure})
}

type format struct {
	// prefix is how every file of this format begins.
	prefix string
	write  func(*Report, io.Writer) error
}

var formats = map[string]format{
	".txt":  {"Recovery report: ", (*Report).WriteText},
	".json": {"{\n  \"report\": \"recovery\"", (*Report).writeJSON},
	".html": {"<!doctype html>\n<html lang=\"en\" data-report=\"recovery\">", (*Report).writePage},
}

// Check returns the error with which Save would refuse a path, or nil.
func Check(path string) error {
	_, err := formatOf(path)
	return err
}

func formatOf(path string) (format, error) {
	f, known := formats[strings.ToLower(filepath.Ext(path))]
	if !known {
		return f, fmt.Errorf("%s does not end in .txt, .json or .html", path)
	}
	if info, err := os.Stat(filepath.Dir(path)); err != nil || !info.IsDir() {
		return f, fmt.Errorf("there is no folder %s for %s", filepath.Dir(path), filepath.Base(path))
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return f, fmt.Errorf("%s is a folder", path)
	}
	return f, eventlog.CheckReplaceable(path, f.prefix)
}

// Save writes a file in the format that its extension names.
func (r *Report) Save(path string) error {
	f, err := formatOf(path)
	if err != nil {
		return err
	}
	var content bytes.Buffer
	if err := f.write(r, &content); err != nil {
		return err
	}
	return os.WriteFile(path, content.Bytes(), 0o644)
}
