package eventlog

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/text/encoding/unicode"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

func readAll(log string) (values []any, _ error) {
	for e, err := range Read(strings.NewReader(log)) {
		if err != nil {
			return values, err
		}
		values = append(values, e.Value)
	}
	return values, nil
}

func written(t *testing.T, values ...any) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "events")
	log, err := Create(path, "app", "local", zerolog.Nop())
	if err != nil {
		t.Fatal(err)
	}
	for _, value := range values {
		log.Listen(actors.Event{Time: time.Unix(1, 2), Value: value})
	}
	if err := log.Close(); err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

var someEvents = []any{
	LogStart{Version: 1, App: "app", Master: "local"},
	dagscheduler.TaskEnd{Failure: task.Errored, Error: "é\",\"event\":\"x\n\u2028", Metrics: task.Metrics{RunTime: 5, SpillBytes: 1<<62 + 1}},
	dagscheduler.JobEnd{Job: 3},
	ApplicationEnd{},
}

func TestALogCutOffAtAnyByteGivesItsWholeLines(t *testing.T) {
	log := written(t, someEvents[1:]...)
	for size := strings.IndexByte(log, '\n'); size < len(log); size++ {
		// A machine that loses power can leave zeros where the rest would be.
		for tail, whole := range map[string]int{"": strings.Count(log[:size+1], "\n"), "\x00\x00": strings.Count(log[:size], "\n")} {
			if got, err := readAll(log[:size] + tail); whole > 0 && (err != nil || !reflect.DeepEqual(got, someEvents[:whole])) {
				t.Fatalf("%q gives %v, %v", log[:size]+tail, got, err)
			}
		}
	}
}

func TestALogThatAnEditorSavedOrANewerProgramWroteReadsTheSame(t *testing.T) {
	log := written(t, someEvents[1:]...)
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(log)
	for _, text := range []string{
		"\ufeff" + strings.ReplaceAll(log, "\n", "\r\n\r\n"), wide,
		strings.Replace(log, "\n", "\n{\"event\":\"Novelty\"}\n", 1), strings.ReplaceAll(log, `{"event"`, `{"novelty": [1], "event"`),
	} {
		if got, err := readAll(text); err != nil || !reflect.DeepEqual(got, someEvents) {
			t.Errorf("%q gives %v, %v", text, got, err)
		}
	}
}

func TestABadLogIsRefusedWithTheCause(t *testing.T) {
	log := written(t, someEvents[1:]...)
	for text, want := range map[string]string{
		"":         "not an event log",
		"a,b\n1,2": "not an event log",
		log + log:  "line 5: a second log starts here",
		strings.Replace(log, `"version":1`, `"version":2`, 1):   "has version 2, and this program reads version 1",
		strings.Replace(log, `"version":1`, `"version":"1"`, 1): "line 1 is not one valid LogStart: json: cannot unmarshal string",
		strings.Replace(log, `"job":3`, `"job":`, 1):            "line 3: invalid character",
	} {
		if _, err := readAll(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func TestALongLogKeepsItsOrderAndItsLineNumbers(t *testing.T) {
	var want []any
	for job := range task.JobID(3000) {
		want = append(want, dagscheduler.JobEnd{Job: job, Error: strings.Repeat("x", batchBytes/1000)})
	}
	got, err := readAll(strings.Replace(written(t, want...), `"job":2900`, `"job":`, 1))
	if err == nil || !strings.HasPrefix(err.Error(), "line 2902:") || !reflect.DeepEqual(got[1:], want[:2900]) {
		t.Errorf("got %d events, %v", len(got), err)
	}
}

func TestTheDocsListEveryEventAndMetric(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/monitoring.md")
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for name := range eventTypes() {
		names = append(names, name)
	}
	for field := range reflect.TypeFor[task.Metrics]().Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			names = append(names, name)
		}
	}
	for _, name := range names {
		if !bytes.Contains(page, []byte("`"+name+"`")) {
			t.Errorf("docs/monitoring.md lacks `%s`", name)
		}
	}
}
