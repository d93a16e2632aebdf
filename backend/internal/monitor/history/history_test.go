package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/rs/zerolog"
	"golang.org/x/text/encoding/unicode"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/monitor/eventlog"
	"github.com/vonk/vonk/backend/internal/monitor/fakerun"
	"github.com/vonk/vonk/backend/internal/monitor/web"
	"github.com/vonk/vonk/executor/task"
)

const (
	api = "/api/v1/applications"
	// jobs makes a log much longer than tailSize.
	jobs = 100
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventLog has jobs of one second each.
func eventLog(t testing.TB, id string) []byte {
	path := filepath.Join(t.TempDir(), "log")
	log := must(eventlog.Create(path, "<i>name", "local", zerolog.Nop()))
	log.Listen(actors.Event{Time: fakerun.New(func(actors.Event) {}).Now, Value: eventlog.ApplicationStart{ID: id, Name: "<i>name"}})
	run := fakerun.New(log.Listen)
	for range jobs {
		run.Job(task.Metrics{RunTime: time.Second})
	}
	run.Publish(eventlog.ApplicationEnd{})
	check(t, log.Close())
	return must(os.ReadFile(path))
}

type folder struct {
	t   testing.TB
	dir string
	*History
}

func newFolder(t testing.TB, files map[string][]byte) folder {
	f := folder{t: t, dir: t.TempDir()}
	for name, content := range files {
		f.write(name, content)
	}
	f.History = must(Open(f.dir))
	return f
}

func (f folder) write(name string, content []byte) {
	check(f.t, os.WriteFile(filepath.Join(f.dir, name), content, 0o600))
}

func (f folder) get(path string) (status int, body string) {
	var config web.Config
	f.Configure(&config)
	w := httptest.NewRecorder()
	config.Routes.ServeHTTP(w, httptest.NewRequest("GET", path, nil))
	return w.Code, w.Body.String()
}

func (f folder) expect(path string, status int, parts ...string) {
	f.t.Helper()
	got, body := f.get(path)
	for _, part := range parts {
		if got != status || !strings.Contains(body, part) || strings.Contains(body, "<i>name") {
			f.t.Errorf("%s: got %d, want %d with %q and no markup of the user's:\n%.2000s", path, got, status, part, body[max(strings.Index(body, "<main>"), 0):])
		}
	}
}

func (f folder) succeeded(id string) int {
	var list []struct{}
	_, body := f.get(api + "/" + url.PathEscape(id) + "/jobs?status=succeeded")
	if err := json.Unmarshal([]byte(body), &list); err != nil {
		f.t.Errorf("%s: %s", id, body)
	}
	return len(list)
}

func compress[W io.WriteCloser](text []byte, open func(io.Writer) W) []byte {
	var packed bytes.Buffer
	w := open(&packed)
	must(w.Write(text))
	must(0, w.Close())
	return packed.Bytes()
}

func utf16(text []byte) []byte {
	return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(text))
}

func TestALogShowsTheSameHoweverItWasSaved(t *testing.T) {
	log := eventLog(t, "app-1")
	for name, content := range map[string][]byte{
		"plain.jsonl": log, "a <b> #1?%20.txt": log, "crlf": bytes.ReplaceAll(log, []byte("\n"), []byte("\r\n")),
		"bom": append([]byte("\uFEFF"), log...), "no newline": bytes.TrimSpace(log), "blank lines": fmt.Appendf(nil, "\n%s\n\n", log),
		"utf16": utf16(log), "log.GZ": compress(log, gzip.NewWriter), "utf16.gz": compress(utf16(log), gzip.NewWriter),
		"log.zst": compress(log, func(w io.Writer) *zstd.Encoder { return must(zstd.NewWriter(w)) }),
	} {
		f := newFolder(t, map[string][]byte{name: content})
		f.expect("/", 200, `href="`+link(name)+`"`, "&lt;i&gt;name", ">ended<")
		f.expect("/"+link(name)+"job?id=99", 200, "Count at main.go:7", "&lt;i&gt;name")
		f.expect(api, 200, `"id": "app-1"`, `"completed": true`, `"duration": 100000`)
		if n := f.succeeded("app-1"); n != jobs {
			t.Errorf("%s has %d jobs", name, n)
		}
	}
}

func TestACutOffLogShowsAllBeforeTheCut(t *testing.T) {
	log := eventLog(t, "app-1")
	cut := log[:bytes.LastIndex(log, []byte(`{"event":"JobEnd"`))+30]
	wide, packed := utf16(cut), compress(cut, gzip.NewWriter)
	for name, content := range map[string][]byte{
		"plain": cut, "zeros": append(bytes.Clone(cut), make([]byte, 4096)...), "utf16": wide[:len(wide)-1], "log.gz": packed[:len(packed)-8],
	} {
		f := newFolder(t, map[string][]byte{name: content})
		check(t, os.Chtimes(filepath.Join(f.dir, name), time.Time{}, time.Now().Add(-2*staleAfter)))
		f.expect("/", 200, ">unfinished<")
		f.expect("/history/app-1/", 200, "This log has no end")
		f.expect(api, 200, `"completed": false`, `"duration": 100000`)
		if n := f.succeeded("app-1"); n != jobs-1 {
			t.Errorf("%s has %d whole jobs", name, n)
		}
	}
}

func TestLogsMayComeGrowAndGo(t *testing.T) {
	log, f := eventLog(t, "app-1"), newFolder(t, nil)
	f.expect("/", 200, "no event log here yet")
	f.write("log", log[:len(log)/2])
	f.expect("/history/app-1/", 200, "<header data-live>", "no end yet")
	f.write("log", log)
	if _, page := f.get("/history/app-1/"); f.succeeded("app-1") != jobs || strings.Contains(page, "<header data-live>") {
		t.Error("the rest of the log is not shown")
	}
	f.write("log", eventLog(t, "app-22"))
	f.expect("/history/app-1/", 404, "unknown app")
	f.expect(api+"/log/environment", 200, "app-22")
	check(t, os.RemoveAll(f.dir))
	if f.expect("/", 500, "no such file"); f.health() == nil {
		t.Error("it is healthy without its folder")
	}
}

func TestADamagedLogSaysWhereAndGivesProgramsNothing(t *testing.T) {
	lines := bytes.Split(eventLog(t, "app-1"), []byte("\n"))
	lines[19] = []byte("garbage")
	f := newFolder(t, map[string][]byte{"log": bytes.Join(lines, []byte("\n"))})
	f.expect("/history/log/", 200, "The log is damaged", "line 20", "Count at main.go:7")
	f.expect(api+"/app-1/jobs", 500, "damaged: line 20")
}

func TestLogsWithOneIdGoByTheirFiles(t *testing.T) {
	log := eventLog(t, "sim-1")
	f := newFolder(t, map[string][]byte{"first": log, "second": log})
	f.expect(api, 200, `"id": "first"`, `"id": "second"`)
	f.expect(api+"/second/jobs/0", 200, "SUCCEEDED")
	f.expect(api+"/sim-1/jobs", 404, "several logs have the id sim-1")
}

func TestOtherFilesAreListedWithAReasonAndNothingOutsideIsRead(t *testing.T) {
	outside := newFolder(t, map[string][]byte{"log": eventLog(t, "outside")})
	f := newFolder(t, map[string][]byte{
		"empty": nil, "notes": []byte("private words\n"), "plain.gz": []byte("this is not compressed"), ".hidden": eventLog(t, "hidden"),
		"newer": []byte(`{"event":"LogStart","version":2}`),
	})
	check(t, os.Symlink(filepath.Join(outside.dir, "log"), filepath.Join(f.dir, "link")))
	check(t, os.Mkdir(filepath.Join(f.dir, "folder"), 0o700))
	check(t, syscall.Mkfifo(filepath.Join(f.dir, "pipe"), 0o600))
	for name, why := range map[string]string{
		"empty": "is empty", "notes": "not an event log", "plain.gz": "invalid header", "newer": "has version 2",
		"link": "escapes", "folder": "not a plain file", "pipe": "not a plain file",
	} {
		f.expect("/", 200, why)
		f.expect("/"+link(name), 404, why)
	}
	for _, id := range []string{"outside", ".hidden", "../" + filepath.Base(outside.dir) + "/log", filepath.Join(outside.dir, "log")} {
		f.expect("/"+link(id), 404, "unknown app")
	}
	f.expect(api, 200, "[]")
}

func TestOneFileIsShownWithoutItsNeighbours(t *testing.T) {
	f := newFolder(t, map[string][]byte{"one": eventLog(t, "app-1"), "two": eventLog(t, "app-2"), "notes": []byte("words")})
	f.History = must(Open(filepath.Join(f.dir, "one")))
	f.expect(f.StartPath(), 200, "Count at main.go:7")
	f.expect("/history/two/", 404, "unknown app")
	if _, err := Open(filepath.Join(f.dir, "notes")); err == nil || !strings.Contains(err.Error(), "notes: not an event log") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyAFewLogsAreKeptHoweverManyAreRead(t *testing.T) {
	f := newFolder(t, nil)
	var readers sync.WaitGroup
	for i := range 2 * maxCachedLogs {
		f.write(fmt.Sprint(i), eventLog(t, fmt.Sprint("app-", i)))
	}
	for i := range 4 * maxCachedLogs {
		id := fmt.Sprint("app-", i/2)
		readers.Go(func() { f.expect(api+"/"+id+"/environment", 200, `"`+id+`"`) })
	}
	if readers.Wait(); len(f.cache) != maxCachedLogs {
		t.Errorf("%d are kept", len(f.cache))
	}
}

func FuzzTheLastEventIsFoundWhereverALogIsCut(f *testing.F) {
	log := eventLog(f, "app-1")
	f.Add(uint(len(log)/2), true)
	f.Fuzz(func(t *testing.T, length uint, seeks bool) {
		cut := log[:length%uint(len(log))]
		var want time.Time
		for e, err := range eventlog.Read(bytes.NewReader(cut)) {
			if err != nil && !errors.Is(err, eventlog.ErrNotEventLog) {
				t.Fatal(err)
			}
			want = e.Time
		}
		var r io.Reader = bytes.NewBuffer(cut)
		if seeks {
			r = bytes.NewReader(cut)
		}
		if got := lastEvent(r, int64(len(cut))); !got.Time.Equal(want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

func TestRESTDescribesAnApplicationByAnyOfItsNames(t *testing.T) {
	f := newFolder(t, map[string][]byte{"log": []byte(`{"event":"LogStart","version":1,"master":"vonk://ash:7077"}
{"event":"ApplicationStart","time":"2030-01-02T03:00:00Z","id":"own-1","master":"vonk://ash:7077"}
{"event":"ExecutorAdded","time":"2030-01-02T03:00:01Z","app":"given-1"}
`)})
	for _, name := range []string{"own-1", "given-1", "log"} {
		f.expect(api+"/"+name, 200, `"own-1"`)
	}
	f.expect(api+"/other", 404, "unknown app")
}
