package pages

import (
	"html"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/internal/monitor/eventlog"
	"github.com/vonk/vonk/backend/internal/monitor/fakerun"
	"github.com/vonk/vonk/backend/internal/monitor/status"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

func start() (*status.Store, *fakerun.Run) {
	store := status.New(status.Config{})
	return store, fakerun.New(func(e actors.Event) { store.Add(e) })
}

func get(store *status.Store, address string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	New(store, Config{}).ServeHTTP(w, httptest.NewRequest(http.MethodGet, address, nil))
	return w
}

var (
	markup = regexp.MustCompile(`(?s)<style>.*?</style>|<script>.*?</script>|<[^>]*>`)
	link   = regexp.MustCompile(`<a [^>]*href="([^"#]+)`)
)

// shows looks at a page's words, with one space between them.
func shows(t *testing.T, store *status.Store, address string, texts ...string) {
	t.Helper()
	words := strings.Join(strings.Fields(html.UnescapeString(markup.ReplaceAllString(get(store, address).Body.String(), " "))), " ")
	for _, text := range texts {
		if !strings.Contains(words, text) {
			t.Errorf("%s does not show %q, but: %.3000s", address, text, words)
		}
	}
}

// eventful has something for every part of the pages, and the text wherever a user's can be.
func eventful(text string) (events []actors.Event) {
	run := fakerun.New(func(e actors.Event) { events = append(events, e) })
	step := dagscheduler.Step{Name: text + " at " + text, Partitions: 2, Storage: task.Storage{Memory: true}}
	run.Publish(
		eventlog.ApplicationStart{ID: text, Name: text, Master: text, User: text, Fair: true, Pools: []eventlog.Pool{{Name: text}}, Settings: []eventlog.Setting{{Key: text, Value: text}}},
		backend.ExecutorAdded{Executor: 2, Host: text, Rack: text, Slots: 1, Resources: task.Resources{text: {text}}},
		dagscheduler.JobStart{Properties: dagscheduler.Properties{Name: text, Pool: text, Group: text}, Graph: []dagscheduler.StageInfo{
			{Stage: 0, Name: text, Partitions: 2, Skipped: true},
			{Stage: 1, Name: text, Partitions: 3, Parents: []task.StageID{0}, Steps: []dagscheduler.Step{step}, MoreSteps: true},
			{Stage: 2, Name: text, Partitions: 1, Parents: []task.StageID{0, 1}},
		}},
		dagscheduler.StageSubmitted{Stage: 1, Name: text, Tasks: 3, Parents: []task.StageID{0}},
		dagscheduler.TaskEnd{Cache: []dagscheduler.CachedCopy{{Executor: 1, Memory: 5}}},
		eventlog.AccumulatorUpdated{Name: text, Value: text},
	)
	set := task.StageAttempt{Stage: 1}
	run.Task(set, 0, task.Metrics{RunTime: time.Millisecond})
	run.Task(set, 1, task.Metrics{RunTime: time.Second, SpillBytes: 1})
	run.Publish(fault.FaultInjected{Fault: fault.Kill, Target: text}, backend.ExecutorRemoved{Executor: 2, Reason: text})
	run.Fail(set, 2, text)
	run.Publish(dagscheduler.StageCompleted{Stage: 1, Error: text}, dagscheduler.StageSubmitted{Stage: 1, Attempt: 1, Name: text, Tasks: 1})
	set.Attempt++
	run.Launch(set, 2)
	run.End(0, set, text)
	return events
}

func TestEveryLinkLeadsToAPageUnderAnyPrefixAndUsersTextStaysText(t *testing.T) {
	const text, prefix = `"'><u>{{.}}</textarea></title></svg>`, "/history/x/"
	store := status.New(status.Config{})
	store.Add(eventful(text)...)
	queue, paths := []string{prefix}, map[string]bool{}
	for i := 0; i < len(queue); i++ {
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, queue[i], nil)
		http.StripPrefix(prefix, New(store, Config{})).ServeHTTP(w, r)
		body := w.Body.String()
		if paths[r.URL.Path] = true; w.Code != http.StatusOK || strings.Contains(body, "<u>") || !strings.Contains(body, "&lt;u&gt;") || strings.Contains(body, "ZgotmplZ") {
			t.Fatalf("%s gives %d: %s", queue[i], w.Code, body)
		}
		for _, match := range link.FindAllStringSubmatch(body, -1) {
			if to, err := r.URL.Parse(html.UnescapeString(match[1])); err != nil {
				t.Fatal(err)
			} else if !slices.Contains(queue, to.String()) {
				queue = append(queue, to.String())
			}
		}
	}
	if len(paths) != len(routes) {
		t.Errorf("links lead only to %v", paths)
	}
}

func TestOddParametersGiveAPageOrSayWhatIsMissing(t *testing.T) {
	store := status.New(status.Config{})
	store.Add(eventful("x")...)
	for _, route := range routes {
		for _, name := range []string{"id", "attempt", "sort", "order", "state", "page"} {
			for _, value := range []string{"", "-1", "9223372036854775807", "1e99", "<u>", "\xff\x00"} {
				query := url.Values{"id": {"1"}}
				query.Set(name, value)
				w := get(store, "/"+route.path+"?"+query.Encode())
				if w.Code != http.StatusOK && !strings.Contains(w.Body.String(), "There is no ") || strings.Contains(w.Body.String(), "<u>") {
					t.Errorf("%s with %s gives %d: %s", route.path, query, w.Code, w.Body)
				}
			}
		}
	}
	shows(t, store, "/stage?id=1&attempt=7", "There is no attempt 7 at stage 1.")
}

// spoil gives odd values to some of the numbers in a struct.
func spoil(v reflect.Value, random *rand.Rand) {
	for _, field := range v.Fields() {
		if field.Kind() == reflect.Struct {
			spoil(field, random)
		} else if field.CanInt() && field.CanSet() && random.IntN(12) == 0 {
			field.SetInt([]int64{-1, 0, 1, 2, math.MaxInt64, math.MinInt64}[random.IntN(6)])
		}
	}
}

func TestALogWithGapsRepeatsAndWrongValuesStillGivesEveryPage(t *testing.T) {
	for seed := range uint64(200) {
		random, store := rand.New(rand.NewPCG(seed, 0)), status.New(status.Config{Tasks: 1 + int(seed%4)})
		for _, e := range eventful("x") {
			value := reflect.New(reflect.TypeOf(e.Value)).Elem()
			value.Set(reflect.ValueOf(e.Value))
			if spoil(value, random); random.IntN(20) == 0 {
				e.Time = e.Time.AddDate(random.IntN(2000)-1000, 0, 0)
			}
			e.Value = value.Interface()
			store.Add(slices.Repeat([]actors.Event{e}, []int{0, 2, 1, 1, 1, 1, 1, 1, 1, 1}[random.IntN(10)])...)
		}
		for _, route := range routes {
			id := "?id=1"
			if route.path == "job" {
				id = "?id=0"
			}
			if w := get(store, "/"+route.path+id); w.Code == http.StatusInternalServerError {
				t.Fatalf("seed %d, %s: %s", seed, route.path, w.Body)
			}
		}
	}
}

func TestPagesSayWhatTheyLack(t *testing.T) {
	store, run := start()
	shows(t, store, "/", "No job has started", "This log has no end.")
	run.Begin(1)
	run.Publish(backend.ExecutorRemoved{Executor: 0, Released: true}, backend.ExecutorRemoved{Executor: 1}, eventlog.EventsDropped{Count: 1200})
	shows(t, store, "/", "Waiting for executors.", "1,200 events came too fast")
	shows(t, store, "/executors", "0 ash released", "1 elm lost")
}

func manyTasks(n int) *status.Store {
	store, run := start()
	metrics := make([]task.Metrics, n)
	for i := range metrics {
		k := int64(i*7919%n + 1)
		metrics[i] = task.Metrics{
			RunTime: time.Duration(k) * time.Microsecond, FetchWait: time.Duration(k), ShuffleReadBytes: k, ShuffleReadRecords: k,
			ShuffleWriteBytes: k, ShuffleWriteRecords: k, PeakMemory: k,
		}
	}
	run.Job(metrics...)
	return store
}

func TestALargeStageComesInPagesWithItsSlowestTaskFirst(t *testing.T) {
	store := manyTasks(20_050)
	shows(t, store, "/stage?id=0", "1 to 100 of 20,050", "Records read 1 5,013 10,026 15,038 19,048 20,050", "20 KiB 20,050 20 KiB 20,050 20 KiB")
	shows(t, store, "/stage?id=0&page=999", "20,001 to 20,050 of 20,050")
	shows(t, store, "/stage?id=0&sort=partition&order=asc&page=2", "Peak memory 100 100 succeeded")
	if size := get(store, "/stage?id=0").Body.Len(); size > 1<<20 {
		t.Errorf("the page has %d bytes", size)
	}
}

func TestTheGraphsBoxesNeverOverlapAndItsArrowsPointRight(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		var stages []status.Stage
		for id := 30; id >= 0; id-- {
			s := status.Stage{ID: task.StageID(id), Steps: make([]dagscheduler.Step, random.IntN(3))}
			for range min(id, random.IntN(3)) {
				s.Parents = append(s.Parents, task.StageID(random.IntN(id)))
			}
			stages = append(stages, s)
		}
		g := drawGraph(stages)
		for _, a := range g.Boxes {
			for _, b := range g.Boxes {
				overlap := a != b && a.X == b.X && a.Y <= b.Y && b.Y < a.Y+a.H
				if overlap || slices.Contains(b.Parents, a.ID) && a.X+boxWidth >= b.X || a.X+boxWidth > g.Width || a.Y+a.H > g.Height {
					t.Fatalf("seed %d: stage %d is at %d,%d and stage %d at %d,%d", seed, a.ID, a.X, a.Y, b.ID, b.X, b.Y)
				}
			}
		}
	}
}

func BenchmarkStageOf100000Tasks(b *testing.B) {
	store := manyTasks(100_000)
	for b.Loop() {
		b.ReportMetric(float64(get(store, "/stage?id=0").Body.Len()), "bytes/page")
	}
}
