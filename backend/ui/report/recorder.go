// Package report tells what each injected fault cost a run: as text, as JSON,
// and as a page. It is part of the engine: programs use the setting faults.report.
//
// A Recorder follows the driver's events as they come. No event names the fault
// behind it, so each loss is charged to a fault by place, kind and time
// (blame.go), and each rerun to whatever took the earlier attempt (tasks.go).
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
	// Planned says that faults are sure to come, so nothing may be forgotten.
	Planned bool
	// Timeout is how long a link bears silence.
	Timeout time.Duration
}

// lag is how long what happens on real processes waits to be judged. There a
// fault is announced when it has landed, which can be after its first effects.
const lag = time.Second

// Recorder gathers what a report needs. It is safe for concurrent use, and never blocks.
type Recorder struct {
	// expecting is Config.Planned, for reading without the lock.
	expecting atomic.Bool

	mu  sync.Mutex
	run *run
	// held is what waits for lag to pass.
	held     []actors.Event
	stopping bool
}

// NewRecorder returns a recorder that has seen nothing.
func NewRecorder(config Config) *Recorder {
	r := &Recorder{run: newRun(config)}
	r.expecting.Store(config.Planned)
	return r
}

// Listen is the subscriber to the driver's events.
func (r *Recorder) Listen(e actors.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if landed, ok := e.Value.(fault.FaultInjected); ok {
		r.run.mark(r.run.since(e.Time), landed)
	}
	r.take(e)
}

// Trace is for sim.Config.
func (r *Recorder) Trace(d sim.Delivery) {
	e := actors.Envelope{From: actors.Ref{Name: d.From, Address: d.FromAddress}, To: actors.Ref{Name: d.To}, Message: d.Message}
	if worthShowing(e, r.expecting.Load()) {
		r.hear(sim.Start.Add(d.Elapsed), d.Node, e)
	}
}

// Overhear is for the driver's actors.System, on real processes.
func (r *Recorder) Overhear(e actors.Envelope) {
	if worthShowing(e, r.expecting.Load()) {
		r.hear(time.Now(), driver, e)
	}
}

func (r *Recorder) hear(at time.Time, node string, e actors.Envelope) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.stopping:
	case r.lags():
		r.take(actors.Event{Time: at, Value: overheard{node, e}})
	default:
		r.run.onMessage(r.run.since(at), node, e)
	}
}

type overheard struct {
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

// Stopping says that the application is being taken down, so that the links
// which end from here on are no sign of a fault.
func (r *Recorder) Stopping() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopping = true
}

func (r *Recorder) lags() bool { return r.run.config.Seed == nil && r.run.config.Planned }

func (r *Recorder) take(e actors.Event) {
	if !r.lags() {
		r.run.receive(e)
		return
	}
	r.run.since(e.Time) // which starts the clock
	for r.held = append(r.held, e); e.Time.Sub(r.held[0].Time) > lag; r.held = r.held[1:] {
		r.run.receive(r.held[0])
	}
}

// Finish is called once, when the application has ended. Plan has all rules, the
// injected ones too. Baselines has, at i, how long the jobs took with only the
// first i of them; it may be short, or empty.
func (r *Recorder) Finish(plan fault.Plan, baselines []time.Duration) *Report {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range r.held {
		r.run.receive(e)
	}
	finished := r.run
	r.run, r.held = newRun(finished.config), nil // a late event must not change the report
	return finished.report(plan, baselines)
}
