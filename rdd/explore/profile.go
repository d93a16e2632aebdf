package explore

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rdd/internal/probe"
)

// profile summarizes a run, so that faults can be timed to hit it.
type profile struct {
	// Both count from the start of the first job. waited ends when the first task starts, and took when the
	// last job ends.
	waited, took time.Duration
	// counts has the number of each event.
	counts     map[string]int
	deliveries int
}

// work is what the run without faults did, so that faults can be aimed at it.
type work struct {
	// tasks is in the order of their launches.
	tasks []*taskWork
	// accesses is sorted, because the driver and tasks may make theirs in any order.
	accesses []access
}

type taskWork struct {
	stage     task.StageID
	partition int
	// These count from the start of the first job.
	from, to time.Duration
	// halfway is the After that cuts the task off halfway.
	halfway int64
}

// access is an access to storage.
type access struct {
	kind, of string
	onDriver bool
}

// workRecorder gathers the work of a run until it is stopped.
type workRecorder struct {
	mu      sync.Mutex
	work    work
	byID    map[task.ID]*taskWork
	began   time.Time
	stopped bool
}

// recordWork adds to what a probe does.
func recordWork(p *probe.Probe) *workRecorder {
	r, listen := &workRecorder{byID: map[task.ID]*taskWork{}}, p.Listen
	p.Listen = func(e actors.Event) {
		listen(e)
		r.record(func() { r.onEvent(e) })
	}
	p.Halfway = func(t task.Description, records int64) {
		r.record(func() { r.byID[t.ID].halfway = max(records, 1) })
	}
	p.Accessed = func(onDriver bool, kind, of string) {
		r.record(func() { r.work.accesses = append(r.work.accesses, access{kind, of, onDriver}) })
	}
	return r
}

func (r *workRecorder) record(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.stopped {
		f()
	}
}

func (r *workRecorder) onEvent(event actors.Event) {
	switch e := event.Value.(type) {
	case dagscheduler.JobStart:
		if r.began.IsZero() {
			r.began = event.Time
		}
	case backend.TaskStart:
		at := event.Time.Sub(r.began)
		r.byID[e.Task] = &taskWork{stage: e.Stage, partition: e.Partition, from: at, to: at, halfway: 1}
		r.work.tasks = append(r.work.tasks, r.byID[e.Task])
	case dagscheduler.TaskEnd:
		r.byID[e.Task].to = event.Time.Sub(r.began)
	}
}

// stop returns the work so far. It works on a nil recorder.
func (r *workRecorder) stop() work {
	if r == nil {
		return work{}
	}
	r.record(func() {
		r.stopped = true
		slices.SortFunc(r.work.accesses, func(a, b access) int {
			return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.of, b.of), cmp.Compare(a.place(), b.place()))
		})
	})
	return r.work
}

func (a access) place() string {
	if a.onDriver {
		return "driver"
	}
	return "executor"
}
