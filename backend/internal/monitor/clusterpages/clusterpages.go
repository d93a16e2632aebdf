// Package clusterpages serves the pages about processes: a master, a worker, and the logs and goroutines
// of executors. Package pages serves the pages about an application.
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

// askTimeout keeps a page from waiting forever for an actor that has stopped.
const askTimeout = 5 * time.Second

//go:embed *.html
var templates embed.FS

var site = layout.NewSite(templates, "*.html", template.FuncMap{"localOnly": localOnly, "join": strings.Join, "explain": explain})

// tabs returns a process's tabs. Like all links within a process they are relative, so that a proxy may
// add a prefix.
func tabs(root, front string) []layout.Link {
	return []layout.Link{{Text: front, URL: root, Current: true}, {Text: "Metrics", URL: root + "metrics"}, {Text: "Profiles", URL: root + "debug/pprof/"}}
}

// ask sends a request to an actor of this process, and waits for the reply.
func ask(ctx context.Context, env *rpcenv.Env, name string, request any) (any, error) {
	inbox, err := env.System().NewInbox()
	if err != nil {
		return nil, err
	}
	defer inbox.Close()
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	inbox.Send(actors.Ref{Name: name}, request)
	return inbox.Next(ctx)
}

func fail(w http.ResponseWriter, page layout.Page, status int, problem string) {
	site.RenderProblem(w, page, status, layout.Warn, problem)
}

// localOnly reports whether a node serves its pages on loopback although the node may be on another
// machine. A link to those pages would lead to the reader's own machine.
func localOnly(pages, node string) bool {
	u, err := url.Parse(pages)
	return err == nil && web.IsLoopback(u.Hostname()) && !web.IsLoopback((&url.URL{Host: node}).Hostname())
}

// usage is the cores and memory of one or more workers, and how much of each is given to executors and
// drivers.
type usage struct {
	Cores, CoresUsed   int
	Memory, MemoryUsed int64
}
