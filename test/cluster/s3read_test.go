package cluster_test

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/csvfile"
	"github.com/vonk/vonk/rdd/parquetfile"
)

// s3Watcher stands before the server, and notes what is asked of that.
type s3Watcher struct {
	s3Server
	mu sync.Mutex
	// asked has the key of each request, or the prefix of a listing.
	asked []string
	// fetched counts the bytes of objects.
	fetched int64
}

func (s s3Server) watched(t *testing.T) *s3Watcher {
	w, proxy := &s3Watcher{}, httputil.NewSingleHostReverseProxy(must(url.Parse(s.endpoint)))
	proxy.ModifyResponse = func(response *http.Response) error {
		w.mu.Lock()
		defer w.mu.Unlock()
		r := response.Request
		w.asked = append(w.asked, cmp.Or(r.URL.Query().Get("prefix"), strings.TrimPrefix(r.URL.Path, "/data/")))
		if r.Method == http.MethodGet && !r.URL.Query().Has("list-type") {
			w.fetched += response.ContentLength
		}
		return nil
	}
	front := httptest.NewServer(proxy)
	t.Cleanup(front.Close)
	w.endpoint = front.URL
	return w
}

func (w *s3Watcher) seen() (asked []string, fetched int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.asked), w.fetched
}

func readsOnlyTheDayThatIsAskedFor(s sandbox, server s3Server) {
	day := func(i int) time.Time { return time.Date(2022, 1, 1+i, 0, 0, 0, 0, time.UTC) }
	for i := range 1000 {
		server.put(s.t, "days/day="+day(i).Format(time.DateOnly)+"/part-0.csv", fmt.Sprintf("ID,Text\n%d,fig\n", i))
	}
	watcher := server.watched(s.t)
	notes := rdd.ReadFiles(localContext(s.t), watcher.url("days"), csvfile.Reader[note]{}, rdd.Where("day", "=", day(700)))
	wantSame(s.t, must(notes.Collect(s.t.Context())), []note{{700, "fig"}})
	asked, _ := watcher.seen()
	others := slices.DeleteFunc(slices.Clone(asked), func(key string) bool {
		return !strings.Contains(key, "day=") || strings.HasPrefix(key, "days/day=2023-12-02/")
	})
	if len(others) > 0 || len(asked) > 20 {
		s.t.Errorf("%d requests were made, of which %d for other days: %.500s", len(asked), len(others), fmt.Sprint(asked))
	}
}

// The file is small enough that it would be fetched whole, but for the condition.
func fetchesNoSkippedPages(s sandbox, server s3Server) {
	ctx, sc := s.t.Context(), localContext(s.t)
	notes := rdd.Map(rdd.Range(sc, 0, 900, 1), func(i int64) note { return note{i, strings.Repeat(fmt.Sprintf("%04d", i), 250)} })
	check(s.t, notes.Save(ctx, server.url("sorted"), parquetfile.Writer{RowGroupBytes: 50_000}, rdd.Compress("none")))
	watcher := server.watched(s.t)
	some := rdd.ReadFiles(sc, watcher.url("sorted"), parquetfile.Reader[note]{}, rdd.Where("id", "in", []int{410, 420}))
	wantSame(s.t, must(some.Collect(ctx)), must(notes.Filter(func(n note) bool { return n.ID == 410 || n.ID == 420 }).Collect(ctx)))
	if _, fetched := watcher.seen(); fetched > 80_000 {
		s.t.Errorf("%d bytes were fetched, for a row group of 50 KB in a file of 900 KB", fetched)
	}
}

func keepsBadRecordsOnce(s sandbox, server s3Server) {
	server.put(s.t, "weights/a.txt", "12\nseven\n9\nsix\n")
	for partitions := 1; partitions <= 2; partitions++ {
		sc := localContext(s.t)
		weights := rdd.ParseTextFile(sc, server.url("weights"), strconv.Atoi, rdd.Quarantine(server.url("bad")), rdd.MinPartitions(partitions))
		wantSame(s.t, must(weights.Collect(s.t.Context())), []int{12, 9})
		kept := must(rdd.TextFile(sc, server.url("bad")).Collect(s.t.Context()))
		if len(kept) != 2 || len(server.keys(s.t, "bad/")) != partitions || strings.Contains(kept[0], "endpoint") {
			s.t.Errorf("the quarantine has %q, in %q", kept, server.keys(s.t, "bad/"))
		}
	}
}
