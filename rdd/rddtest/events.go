package rddtest

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/cluster"
	"github.com/vonk/vonk/backend/faultlab"
	"github.com/vonk/vonk/rdd"
)

// awaitWithin is in real time, also in the simulator.
const awaitWithin = time.Minute

// Event is a line of the event log.
type Event struct {
	Name string
	Time time.Time
	// Fields has the names of the event log. A string stands without its quotes, and
	// anything else as JSON.
	Fields map[string]string
}

// Events returns the events of one name so far, such as "TaskEnd". Each filter is
// a field and its value, as in "stage=1". The context must be from this package.
func Events(t testing.TB, sc *rdd.Context, name string, filters ...string) []Event {
	t.Helper()
	found, _ := logOf(t, sc).find(newQuery(t, name, filters))
	return found
}

// Await returns the first such event, which may have happened already. It fails the
// test if none comes within a minute. On sim, virtual time passes while it waits.
func Await(t testing.TB, sc *rdd.Context, name string, filters ...string) Event {
	t.Helper()
	log, q := logOf(t, sc), newQuery(t, name, filters)
	ctx, cancel := context.WithTimeout(t.Context(), awaitWithin)
	defer cancel()
	for {
		found, grown := log.find(q)
		if len(found) > 0 {
			return found[0]
		}
		if err := log.wait(ctx, grown); err != nil {
			t.Fatalf("waiting for %s %v: %v", name, filters, err)
		}
	}
}

type query struct {
	typ    reflect.Type
	fields map[string]string
}

func newQuery(t testing.TB, name string, filters []string) query {
	t.Helper()
	types := faultlab.Events()
	q := query{types[name], map[string]string{}}
	if q.typ == nil {
		t.Fatalf("unknown event %q; choose from %s", name, strings.Join(slices.Sorted(maps.Keys(types)), ", "))
	}
	var known []string
	for _, field := range reflect.VisibleFields(q.typ) {
		if tag, _, _ := strings.Cut(field.Tag.Get("json"), ","); tag != "" && tag != "-" {
			known = append(known, tag)
		}
	}
	for _, filter := range filters {
		field, value, ok := strings.Cut(filter, "=")
		if q.fields[field] = value; !ok || !slices.Contains(known, field) {
			t.Fatalf("the filter %q is not FIELD=VALUE with a field of %s: %s", filter, name, strings.Join(known, ", "))
		}
	}
	return q
}

func (q query) match(e actors.Event) (_ Event, ok bool) {
	if reflect.TypeOf(e.Value) != q.typ {
		return Event{}, false
	}
	// Events are plain data, made to be written as JSON objects.
	encoded, _ := json.Marshal(e.Value)
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(encoded, &fields)
	event := Event{q.typ.Name(), e.Time, map[string]string{}}
	for name, raw := range fields {
		text := string(raw)
		_ = json.Unmarshal(raw, &text) // only a string changes: it loses its quotes
		event.Fields[name] = text
	}
	for name, want := range q.fields {
		if event.Fields[name] != want {
			return event, false
		}
	}
	return event, true
}

// logs maps each *rdd.Context of a running test to its *eventLog.
var logs sync.Map

type eventLog struct {
	driver *backend.Driver

	mu     sync.Mutex
	events []actors.Event
	// grown is closed by the next event.
	grown chan struct{}
}

func newEventLog() *eventLog { return &eventLog{grown: make(chan struct{})} }

func logOf(t testing.TB, sc *rdd.Context) *eventLog {
	t.Helper()
	log, ok := logs.Load(sc)
	if !ok {
		t.Fatal("the context is not from rddtest.Local, Sim or Cluster")
	}
	return log.(*eventLog)
}

func (l *eventLog) add(e actors.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	close(l.grown)
	l.events, l.grown = append(l.events, e), make(chan struct{})
}

func (l *eventLog) snapshot() ([]actors.Event, <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.events, l.grown
}

func (l *eventLog) find(q query) (found []Event, grown <-chan struct{}) {
	events, grown := l.snapshot()
	for _, e := range events {
		if event, ok := q.match(e); ok {
			found = append(found, event)
		}
	}
	return found, grown
}

func (l *eventLog) wait(ctx context.Context, grown <-chan struct{}) error {
	if simulation, simulated := l.driver.Backend.(cluster.Simulation); simulated {
		return simulation.World().Wait(ctx, grown)
	}
	select {
	case <-grown:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// missedFaults describes the fault rules that never fired, and so tested nothing.
func (l *eventLog) missedFaults() (missed []string) {
	events, _ := l.snapshot()
	landed := map[int]bool{}
	for _, e := range events {
		if injected, ok := e.Value.(fault.FaultInjected); ok {
			landed[injected.Rule] = true
		}
	}
	for _, e := range events {
		if m, ok := e.Value.(fault.FaultMissed); ok && !landed[m.Rule] {
			missed = append(missed, fmt.Sprint("a fault did not land: ", m))
		}
	}
	return missed
}
