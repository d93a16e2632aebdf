// Package report tells what each injected fault cost a run: as text, as JSON,
// and as a page. It is part of the engine: programs use the setting faults.report.
//
// A Recorder follows the driver's events as they come. A failure or a loss is charged by the cause that
// was recorded with it (causes.go), and a node's death or silence by the faults that hit the node (blame.go).
// Each rerun is charged to the fault that ended the earlier attempt or destroyed its output (tasks.go).
// docs/report.md defines every figure.
//
//	recorder := report.NewRecorder(report.Config{App: "count", Planned: true})
//	config.Listeners = append(config.Listeners, recorder.Listen)
//	... // the application runs and ends
//	err := recorder.Finish(plan, nil).Save("report.html")
package report

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/actors/sim"
)

// Config describes the run that a Recorder follows.
type Config struct {
	App, Master string
	// Seed is nil on real processes.
	Seed *uint64
	// Planned says that faults are sure to come, so the Recorder must remember every task.
	Planned bool
	// Timeout is how long a link may be silent before it ends.
	Timeout time.Duration
}

// eventDelay is how long events on real processes are held back before they are charged to a fault. On
// real processes a fault is announced only once it has landed, which can be after its first effects.
const eventDelay = time.Second

// Recorder gathers what a report needs. It is safe for concurrent use, and never blocks.
type Recorder struct {
	// expecting is Config.Planned, for reading without the lock.
	expecting atomic.Bool

	mu  sync.Mutex
	run *run
	// pending has the events that are held back for eventDelay.
	pending  []actors.Event
	stopping bool
}

// NewRecorder returns an empty recorder.
func NewRecorder(config Config) *Recorder {
	r := &Recorder{run: newRun(config)}
	r.expecting.Store(config.Planned)
	return r
}

// Listen takes one of the driver's events.
func (r *Recorder) Listen(e actors.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if landed, ok := e.Value.(fault.FaultInjected); ok {
		r.run.recordFault(r.run.since(e.Time), landed)
	}
	r.enqueue(e)
}

// Trace takes a message that the simulator has delivered. Pass it to the simulator in sim.Config.
func (r *Recorder) Trace(d sim.Delivery) {
	e := actors.Envelope{From: actors.Ref{Name: d.From, Address: d.FromAddress}, To: actors.Ref{Name: d.To}, Message: d.Message}
	if worthShowing(e, r.expecting.Load()) {
		r.recordMessage(sim.Start.Add(d.Elapsed), d.Node, e)
	}
}

// Overhear takes a message that the driver's actors.System has seen. It replaces Trace on real processes.
func (r *Recorder) Overhear(e actors.Envelope) {
	if worthShowing(e, r.expecting.Load()) {
		r.recordMessage(time.Now(), driver, e)
	}
}

func (r *Recorder) recordMessage(at time.Time, node string, e actors.Envelope) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.stopping:
	case r.delaysEvents():
		r.enqueue(actors.Event{Time: at, Value: observedMessage{node, e}})
	default:
		r.run.onMessage(r.run.since(at), node, e)
	}
}

type observedMessage struct {
	node     string
	envelope actors.Envelope
}

// Expect says that a fault is about to be injected.
func (r *Recorder) Expect() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.run.config.Planned = true
	r.expecting.Store(true)
}

// Stopping says that the application is shutting down, so links that end from now on are no sign of a
// fault.
func (r *Recorder) Stopping() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopping = true
}

// Fail says that the application has failed. It may have done so outside any job, as when the driver cannot
// publish an output.
func (r *Recorder) Fail(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.run.failure = sanitize(err.Error())
}

func (r *Recorder) delaysEvents() bool { return r.run.config.Seed == nil && r.run.config.Planned }

func (r *Recorder) enqueue(e actors.Event) {
	if !r.delaysEvents() {
		r.run.receive(e)
		return
	}
	r.run.since(e.Time) // the first call sets the epoch
	for r.pending = append(r.pending, e); e.Time.Sub(r.pending[0].Time) > eventDelay; r.pending = r.pending[1:] {
		r.run.receive(r.pending[0])
	}
}

// Finish returns the report. Call it once, when the application has ended. plan has all rules, including
// those injected at run time. baselines[i] is how long the jobs took with only the first i rules; the
// slice may be short, or empty.
func (r *Recorder) Finish(plan fault.Plan, baselines []time.Duration) *Report {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range r.pending {
		r.run.receive(e)
	}
	finished := r.run
	r.run, r.pending = newRun(finished.config), nil // a late event must not change the report
	return finished.report(plan, baselines)
}
