package clusterpages

import (
	"cmp"
	"errors"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/vonk/vonk/backend/internal/monitor/layout"
	"github.com/vonk/vonk/backend/internal/monitor/logs"
	"github.com/vonk/vonk/rpcenv"
)

// colours matches what programs print to colour a terminal.
var colours = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("\x1b\\[[0-9;]*m") })

type logView struct {
	logs.Page
	Title, Note, Lines string
	Following          bool
}

// serveLog shows the end of a log as it grows, the page ?before= or ?from= an
// offset, or with ?text all of it.
func serveLog(w http.ResponseWriter, r *http.Request, page layout.Page, note string, read func(logs.Place) (logs.Page, error)) {
	query := r.URL.Query()
	offset, err := strconv.ParseUint(cmp.Or(query.Get("from"), query.Get("before"), "0"), 10, 63)
	if err != nil {
		fail(w, page, http.StatusBadRequest, "from and before take a number of bytes")
		return
	}
	at := logs.Place{Offset: int64(offset), Forward: query.Has("from") || query.Has("text")}
	page.Live = at == logs.Place{}
	var refusal *rpcenv.ServiceError
	switch piece, err := read(at); {
	case errors.Is(err, logs.ErrNoLog) || errors.As(err, &refusal):
		fail(w, page, http.StatusNotFound, err.Error())
	case err != nil:
		fail(w, page, http.StatusBadGateway, "cannot read the log: "+err.Error())
	case query.Has("text"):
		copyLog(w, piece, read)
	default:
		page.Body = logView{piece, page.Title, note, strings.ToValidUTF8(string(colours().ReplaceAll(piece.Text, nil)), "\uFFFD"), page.Live}
		site.Render(w, "log", page)
	}
}

// copyLog stops at the size that the log first had, since it may grow faster than it is read.
func copyLog(w http.ResponseWriter, piece logs.Page, read func(logs.Place) (logs.Page, error)) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	for size := piece.Size; ; {
		_, err := w.Write(piece.Text)
		if err != nil || piece.End() >= size || len(piece.Text) == 0 {
			return
		}
		if piece, err = read(logs.Place{Offset: piece.End(), Forward: true}); err != nil {
			panic(http.ErrAbortHandler) // so that the client does not take a part for the whole
		}
	}
}
