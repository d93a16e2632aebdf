package status

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/vonk/vonk/executor/task"
)

const (
	// maxAsked is how many executors are asked for their tasks' progress at once.
	maxAsked = 256
	// A page waits progressWait for the executors, and a later answer shows on the next page.
	progressWait    = 100 * time.Millisecond
	progressTimeout = 2 * time.Second
)

// Work is what some tasks have done so far. Unlike the sum of their reported metrics, it includes the
// tasks that are running, and the time of those that were lost with their executor.
type Work struct {
	task.Metrics
	// Repeated counts the tasks whose partition had been launched before, and RepeatedTime is their part
	// of RunTime.
	Repeated     int
	RepeatedTime time.Duration
}

func (w *Work) add(other *Work) {
	addMetrics(&w.Metrics, &other.Metrics)
	w.Repeated += other.Repeated
	w.RepeatedTime += other.RepeatedTime
}

func (s *Store) workOfTask(a *attempt, r *taskRecord) Work {
	w := Work{Metrics: r.metrics}
	if w.RunTime == 0 && (r.running || r.failed) {
		w.RunTime = s.duration(a, r)
	}
	if r.again {
		w.Repeated, w.RepeatedTime = 1, w.RunTime
	}
	return w
}

// workOf adds an attempt's running tasks to the stored Work, which has only the tasks that have ended.
func (s *Store) workOf(a *attempt) Work {
	w := a.Work
	for r := range a.running() {
		w.add(new(s.workOfTask(a, r)))
	}
	return w
}

// running yields the attempt's running tasks, the latest first.
func (a *attempt) running() iter.Seq[*taskRecord] {
	return func(yield func(*taskRecord) bool) {
		for i, left := len(a.tasks)-1, a.Tasks.Running; i >= 0 && left > 0; i-- {
			if r := &a.tasks[i]; r.running {
				if left--; !yield(r) {
					return
				}
			}
		}
	}
}

// running yields all running tasks, in no particular order.
func (s *Store) running() iter.Seq2[*attempt, *taskRecord] {
	return func(yield func(*attempt, *taskRecord) bool) {
		for _, st := range s.stages {
			for _, a := range st.attempts {
				for r := range a.running() {
					if !yield(a, r) {
						return
					}
				}
			}
		}
	}
}

// RefreshProgress asks the executors what their running tasks have read so far, unless an earlier call is
// still asking. It does not wait for an executor that is slow to answer.
func (s *Store) RefreshProgress() {
	if s.config.Progress == nil || !s.asking.CompareAndSwap(false, true) {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), progressTimeout)
	var answers sync.WaitGroup
	for _, b := range s.busiest() {
		answers.Go(func() {
			if progress, err := s.config.Progress(ctx, b.address); err == nil { // otherwise the last figures stay
				s.setProgress(b.tasks, progress)
			}
		})
	}
	go func() {
		answers.Wait()
		s.asking.Store(false)
		cancel()
	}()
	select {
	case <-ctx.Done():
	case <-time.After(progressWait):
	}
}

// busyExecutor is an executor with running tasks. longest is the duration of the oldest.
type busyExecutor struct {
	address string
	tasks   map[task.ID]*attempt
	longest time.Duration
}

// busiest returns the executors whose tasks have run the longest.
func (s *Store) busiest() []busyExecutor {
	defer s.beginRead()()
	byID := map[task.ExecutorID]busyExecutor{}
	for a, r := range s.running() {
		b, seen := byID[r.executor]
		if !seen {
			b = busyExecutor{address: s.executor(r.executor).address, tasks: map[task.ID]*attempt{}}
		}
		b.tasks[r.id], b.longest = a, max(b.longest, s.duration(a, r))
		byID[r.executor] = b
	}
	busy := slices.SortedFunc(maps.Values(byID), func(a, b busyExecutor) int { return cmp.Compare(b.longest, a.longest) })
	return busy[:min(len(busy), maxAsked)]
}

func (s *Store) setProgress(tasks map[task.ID]*attempt, progress map[task.ID]task.Metrics) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, a := range tasks {
		metrics, reported := progress[id]
		if i, known := a.find(id); reported && known && a.tasks[i].running {
			a.tasks[i].metrics = metrics
		}
	}
}
