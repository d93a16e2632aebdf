// Package clusterpages shows processes, where package pages shows an application: a
// master, a worker, and the logs and goroutines of executors.
package clusterpages

import (
	"context"
	"embed"
	"html/template"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/monitor/layout"
	"github.com/vonk/vonk/backend/internal/monitor/web"
	"github.com/vonk/vonk/rpcenv"
)

// answerWithin keeps a page from waiting for good on an actor that has stopped.
const answerWithin = 5 * time.Second

//go:embed *.html
var templates embed.FS

var site = layout.NewSite(templates, "*.html", template.FuncMap{"elsewhere": elsewhere, "join": strings.Join})

// tabs are relative, like all links within a process, so that a proxy may add a prefix.
func tabs(root, front string) []layout.Link {
	return []layout.Link{{Text: front, URL: root, Current: true}, {Text: "Metrics", URL: root + "metrics"}, {Text: "Profiles", URL: root + "debug/pprof/"}}
}

// ask puts a question to an actor of this process.
func ask(ctx context.Context, env *rpcenv.Env, name string, question any) (any, error) {
	inbox, err := env.System().NewInbox()
	if err != nil {
		return nil, err
	}
	defer inbox.Close()
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	inbox.Send(actors.Ref{Name: name}, question)
	return inbox.Next(ctx)
}

func fail(w http.ResponseWriter, page layout.Page, status int, problem string) {
	page.Status, page.Body = status, problem
	site.Render(w, "problem", page)
}

// elsewhere reports whether pages listen on the loopback of a node that may be
// another machine, so that a link to them would lead to the reader's own.
func elsewhere(pages, node string) bool {
	u, err := url.Parse(pages)
	return err == nil && web.IsLoopback(u.Hostname()) && !web.IsLoopback((&url.URL{Host: node}).Hostname())
}

// usage is how much of some machines is given out.
type usage struct {
	Cores, CoresUsed   int
	Memory, MemoryUsed int64
}
