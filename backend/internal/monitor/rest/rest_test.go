package rest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/internal/monitor/eventlog"
	"github.com/vonk/vonk/backend/internal/monitor/fakerun"
	"github.com/vonk/vonk/backend/internal/monitor/status"
	"github.com/vonk/vonk/backend/internal/monitor/web"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

const (
	ms  = time.Millisecond
	app = "/app-1"
)

// sample has a job that succeeds, one that fails before its last stage, and one that runs.
func sample() *status.Store {
	store := status.New(status.Config{})
	run := fakerun.New(func(e actors.Event) { store.Add(e) })
	run.Publish(eventlog.ApplicationStart{ID: app[1:], Name: `<b>"count"`, User: "ada", GoVersion: "go1", Settings: []eventlog.Setting{{Key: "task.cpus", Value: "1"}}})
	run.Job(task.Metrics{RunTime: 30 * ms}, task.Metrics{
		RunTime: 10 * ms, FetchWait: 2 * ms, InputBytes: 3, InputRecords: 4, ShuffleReadBytes: 5, ShuffleReadRecords: 6,
		ShuffleWriteBytes: 7, ShuffleWriteRecords: 8, SpillBytes: 9, PeakMemory: 11, OutputBytes: 12, OutputRecords: 13,
	}, task.Metrics{RunTime: 20 * ms, InputBytes: 100})

	job, set := run.Begin(2)
	cached := dagscheduler.Step{RDD: 5, Name: "Map at main.go:3", Partitions: 2, Storage: task.Storage{Memory: true, Disk: true}}
	run.Publish(dagscheduler.JobExtended{Job: job, Graph: []dagscheduler.StageInfo{{Stage: 9, Partitions: 4, Steps: []dagscheduler.Step{cached}}}})
	run.Publish(dagscheduler.TaskEnd{TaskInfo: run.Launch(set, 0), Cache: []dagscheduler.CachedCopy{{RDD: 5, Partition: 1, Executor: 0, Disk: 64}}})
	run.Fail(set, 1, "boom")
	run.End(job, set, "too many failures")

	_, set = run.Begin(2)
	run.Launch(set, 0)
	run.Now = run.Now.Add(time.Second)
	run.Publish(backend.ExecutorRemoved{Executor: 1, Reason: "killed"})
	return store
}

func get(source Source, path string) *httptest.ResponseRecorder {
	routes, w := http.NewServeMux(), httptest.NewRecorder()
	Mount(routes, source)
	routes.ServeHTTP(w, httptest.NewRequest("GET", "/api/v1/applications"+path, nil))
	return w
}

// fields returns an answer's values by the path of their names, across arrays.
func fields(t *testing.T, source Source, path string) map[string][]string {
	t.Helper()
	w := get(source, path)
	var answer any
	decoder := json.NewDecoder(w.Body)
	if decoder.UseNumber(); w.Code != 200 || w.Header().Get("Content-Type") != "application/json" || decoder.Decode(&answer) != nil {
		t.Fatalf("%s: got %d %s", path, w.Code, w.Body)
	}
	found := map[string][]string{}
	var walk func(any, string)
	walk = func(value any, name string) {
		switch value := value.(type) {
		case nil:
			t.Errorf("%s: %s is null", path, name)
		case []any:
			for _, item := range value {
				walk(item, name)
			}
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(value)) {
				if key[0] <= '9' {
					walk(value[key], name+".*")
				} else {
					walk(value[key], name+"."+key)
				}
			}
		default:
			found[name] = append(found[name], fmt.Sprint(value))
		}
	}
	walk(answer, "")
	return found
}

func TestEveryFieldHasSparksName(t *testing.T) {
	text, err := os.ReadFile("testdata/spark-fields.txt")
	if err != nil {
		t.Fatal(err)
	}
	// Spark gives the first two only for an executor that it has lost.
	known := append(strings.Split(string(text), "\n"), "executors.removeTime", "executors.removeReason", "environment.runtime.goVersion")
	for path, kind := range map[string]string{
		"": "application", "/jobs": "jobs", "/stages?details=true&withSummaries=true": "stages",
		"/stages/0/0/taskList": "stages.tasks.*", "/stages/0/0/taskSummary": "stages.taskMetricsDistributions",
		"/allexecutors": "executors", "/storage/rdd": "storage", "/environment": "environment",
	} {
		found := fields(t, SingleApp(sample()), app+path)
		if len(found) == 0 {
			t.Errorf("%s has no fields", path)
		}
		for name := range found {
			if !slices.Contains(known, kind+name) {
				t.Errorf("%s: Spark has no field %s", path, name)
			}
		}
	}
}

func TestRoutesGiveWhatHappened(t *testing.T) {
	const tasks, metrics = "/stages/0/0/taskList", "taskMetrics."
	source := SingleApp(sample())
	for path, wanted := range map[string]map[string]string{
		"": {"name": `<b>"count"`, "attempts.completed": "false", "attempts.startTime": "2030-01-02T03:00:00.000GMT", "attempts.endTimeEpoch": "-1", "attempts.sparkUser": "ada"},

		"/jobs/":                             {"jobId": "2 1 0", "status": "RUNNING FAILED SUCCEEDED", "numActiveTasks": "1 0 0", "numCompletedTasks": "0 1 3"},
		"/jobs?status=Failed&status=running": {"jobId": "2 1"},
		"/jobs?status=unknown":               {"jobId": ""},
		"/jobs/1":                            {"stageIds": "1 9", "numTasks": "6", "numFailedTasks": "1", "numSkippedTasks": "4", "numSkippedStages": "1", "numFailedStages": "1"},

		"/stages":               {"stageId": "9 2 1 0", "status": "SKIPPED ACTIVE FAILED COMPLETE", "tasks.*.taskId": ""},
		"/stages?status=failed": {"stageId": "1", "failureReason": "too many failures"},
		"/stages/0": {
			"executorRunTime": "60", "inputBytes": "103", "inputRecords": "4", "shuffleFetchWaitTime": "2", "shuffleReadBytes": "5", "shuffleReadRecords": "6",
			"shuffleWriteBytes": "7", "shuffleWriteRecords": "8", "diskBytesSpilled": "9", "outputBytes": "12", "outputRecords": "13",
			"completionTime": "2030-01-02T03:00:00.060GMT", "tasks.*.taskId": "0 1 2", "executorSummary.*.taskTime": "50 10", "executorSummary.*.inputBytes": "100 3",
		},
		"/stages/0/0?details=false":     {"numCompleteTasks": "3", "tasks.*.taskId": ""},
		"/stages/1/0?taskStatus=failed": {"tasks.*.errorMessage": "boom", "tasks.*.index": "1"},

		tasks:                                 {"taskId": "0 1 2", "duration": "30 10 20", "host": "ash elm ash"},
		tasks + "?sortBy=runtime":             {"taskId": "1 2 0"},
		tasks + "?sortBy=-runtime&length=2":   {"taskId": "0 2"},
		tasks + "?offset=2147483647&length=9": {"taskId": ""},
		tasks + "?offset=1&length=1": {
			metrics + "executorRunTime": "10", metrics + "shuffleReadMetrics.fetchWaitTime": "2", metrics + "inputMetrics.bytesRead": "3",
			metrics + "inputMetrics.recordsRead": "4", metrics + "shuffleReadMetrics.remoteBytesRead": "5", metrics + "shuffleReadMetrics.recordsRead": "6",
			metrics + "shuffleWriteMetrics.bytesWritten": "7", metrics + "shuffleWriteMetrics.recordsWritten": "8", metrics + "diskBytesSpilled": "9",
			metrics + "peakExecutionMemory": "11", metrics + "outputMetrics.bytesWritten": "12", metrics + "outputMetrics.recordsWritten": "13",
		},
		"/stages/1/0/taskList?status=failed&length=1": {"taskId": "4", "status": "FAILED"},
		"/stages/2/0/taskList":                        {"status": "RUNNING", "duration": "1000", metrics + "executorRunTime": ""},
		"/stages/0/0/taskSummary?quantiles=1,0,0.5": {
			"quantiles": "0 0.5 1", "executorRunTime": "10 20 30", "duration": "10 20 30", "inputMetrics.bytesRead": "0 3 100", "shuffleWriteMetrics.writeBytes": "0 0 7",
		},

		"/executors":    {"id": "0", "diskUsed": "64", "rddBlocks": "1", "failedTasks": "1", "totalInputBytes": "100"},
		"/allexecutors": {"id": "0 1", "isActive": "true false", "removeReason": "killed"},
		"/storage/rdd":  {"id": "5", "numPartitions": "2", "numCachedPartitions": "1", "storageLevel": "Disk Memory Deserialized 1x Replicated"},
		"/storage/rdd/5": {
			"dataDistribution.address": "ash", "partitions.blockName": "rdd_5_1", "partitions.storageLevel": "Disk Serialized 1x Replicated",
			"partitions.diskUsed": "64", "partitions.executors": "0",
		},
		"/environment": {"sparkProperties": "spark.app.id app-1 spark.task.cpus 1"},
	} {
		found := fields(t, source, app+path)
		for name, want := range wanted {
			if got := strings.Join(found["."+name], " "); got != want {
				t.Errorf("%s: %s is %q, want %q", path, name, got, want)
			}
		}
	}
}

type largestWrite struct {
	*httptest.ResponseRecorder
	size int
}

func (w *largestWrite) Write(p []byte) (int, error) {
	w.size = max(w.size, len(p))
	return w.ResponseRecorder.Write(p)
}

func TestALargeStageIsWrittenATaskAtATime(t *testing.T) {
	store, routes := status.New(status.Config{}), http.NewServeMux()
	run := fakerun.New(func(e actors.Event) { store.Add(e) })
	run.Publish(eventlog.ApplicationStart{ID: app[1:]})
	run.Job(make([]task.Metrics, 500)...)
	Mount(routes, SingleApp(store))
	for path, tasks := range map[string]int{"?details=true": 500, "/0/0": 500, "/0/0/taskList?length=499": 499, "/0?taskStatus=failed": 0} {
		w := &largestWrite{ResponseRecorder: httptest.NewRecorder()}
		routes.ServeHTTP(w, httptest.NewRequest("GET", "/api/v1/applications"+app+"/stages"+path, nil))
		var tidy bytes.Buffer
		if err := json.Indent(&tidy, w.Body.Bytes(), "", indentUnit); err != nil || tidy.String() != w.Body.String() {
			t.Errorf("%s is not well indented JSON: %v", path, err)
		}
		if n := strings.Count(tidy.String(), `"taskId"`); n != tasks || w.size > 4<<10 {
			t.Errorf("%s: got %d tasks, in writes of up to %d bytes", path, n, w.size)
		}
	}
}

func TestABadRequestIsRefusedWithItsCause(t *testing.T) {
	source := SingleApp(sample())
	for path, want := range map[string]string{
		"/other":                                "404 unknown app: other",
		"/other/jobs":                           "404 unknown app: other; this driver's id is app-1",
		"?minDate=yesterday":                    "400 Couldn't parse date: yesterday",
		"?limit=few":                            "404 limit must be a whole number",
		app + "/sql":                            "404 there is no such route",
		app + "/jobs/7":                         "404 unknown job: 7",
		app + "/jobs/%3Cb%3E":                   "404 job must be a whole number",
		app + "/jobs/4294967296":                "404 job must be a whole number",
		app + "/jobs?status=late":               "404 status must be one of running, succeeded",
		app + "/stages/7":                       "404 unknown stage: 7",
		app + "/stages/7/0/taskList":            "404 unknown stage: 7",
		app + "/stages/0/1":                     "404 unknown attempt for stage 0.  Found attempts: [0]",
		app + "/storage/rdd/1":                  "404 no rdd found w/ id 1",
		app + "/stages?quantiles=NaN":           "400 Bad value for parameter",
		app + "/stages/2/0/taskSummary":         "404 No tasks reported metrics for 2 / 0 yet.",
		app + "/stages/0/0/taskList?length=-1":  "400 length must be at least 1",
		app + "/stages/0/0/taskList?sortBy=age": "404 sortBy must be one of id, runtime",
		app + "/stages/0/0/taskSummary?quantiles=1" + strings.Repeat(",1", maxQuantiles): "400 Bad value for parameter",
	} {
		w := get(source, path)
		if got := fmt.Sprint(w.Code, " ", w.Body); !strings.HasPrefix(got, want) || !strings.HasPrefix(w.Header().Get("Content-Type"), "text/plain") {
			t.Errorf("%.80s: got %q as %s, want %q as text", path, got, w.Header().Get("Content-Type"), want)
		}
	}
}

type listed struct {
	Source
	apps []status.Application
}

func (l listed) Applications() ([]status.Application, error) { return slices.Clone(l.apps), nil }

func TestApplicationsAreFilteredByStateAndDate(t *testing.T) {
	day := func(n int) time.Time { return time.Date(2020, 1, n, 12, 0, 0, 500, time.UTC) }
	source := listed{apps: []status.Application{
		{ID: "c", Span: status.Span{Start: day(5)}},
		{ID: "b", Span: status.Span{Start: day(3), End: day(4)}, Ended: true},
		{ID: "a", Span: status.Span{Start: day(1), End: day(2)}, Ended: true},
	}}
	for query, want := range map[string]string{
		"": "c b a", "limit=2": "c b", "status=running": "c", "status=completed&limit=1": "b", "minDate=2020-01-02": "c b",
		"maxDate=2020-01-03T12:00:00.000GMT": "b a", "maxDate=2020-01-03T12:00:00%2B01:00": "a", "minEndDate=2020-01-03": "c b", "maxEndDate=2020-01-09": "b a",
	} {
		if got := strings.Join(fields(t, source, "?"+query)[".id"], " "); got != want {
			t.Errorf("%s: got %q, want %q", query, got, want)
		}
	}
}

func TestMetricsSumTheApplicationUp(t *testing.T) {
	t.Setenv(web.TokenVariable, "")
	server, err := web.Serve(web.Config{Metrics: Metrics(sample())})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	response, err := http.Get(server.URL() + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	for _, want := range []string{
		`info{id="app-1",name="<b>\"count\""} 1`, `jobs_running 1`, `jobs_total{result="failed"} 1`, `tasks_total{result="succeeded"} 4`,
		`task_run_seconds_total 0.06`, `task_input_bytes_total 103`, `task_spill_bytes_total 9`, `executors 1`, `cores 2`, `cached_bytes{medium="disk"} 64`,
	} {
		if !strings.Contains(string(text), "\nvonk_driver_"+want+"\n") {
			t.Errorf("%s is missing (%v)", want, err)
		}
	}
}

func FuzzNoRequestBreaksTheRoutes(f *testing.F) {
	f.Add("stages/0/0/taskList", "offset=1&length=2&sortBy=runtime&status=success")
	f.Add("stages/0", "withSummaries=true&quantiles=0,1")
	routes := http.NewServeMux()
	Mount(routes, SingleApp(sample()))
	f.Fuzz(func(t *testing.T, path, query string) {
		r, w := httptest.NewRequest("GET", "/", nil), httptest.NewRecorder()
		r.URL.Path, r.URL.RawQuery = "/api/v1/applications"+app+"/"+path, query
		if routes.ServeHTTP(w, r); w.Code >= 500 || w.Code == 200 && !json.Valid(w.Body.Bytes()) {
			t.Errorf("got %d %q", w.Code, w.Body)
		}
	})
}
