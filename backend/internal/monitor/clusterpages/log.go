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

// serveLog shows one page of a log. By default it follows the end of the log. The parameters before and
// from select the page that ends or starts at an offset, and text returns the whole log as plain text.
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

// copyLog writes the log as plain text. It stops at the size that the log had at the start, since a log
// may grow faster than it is read.
func copyLog(w http.ResponseWriter, piece logs.Page, read func(logs.Place) (logs.Page, error)) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	for size := piece.Size; ; {
		_, err := w.Write(piece.Text)
		if err != nil || piece.End() >= size || len(piece.Text) == 0 {
			return
		}
		if piece, err = read(logs.Place{Offset: piece.End(), Forward: true}); err != nil {
			panic(http.ErrAbortHandler) // so that the client cannot take a partial log for a whole one
		}
	}
}
