package status

import (
	"cmp"
	"slices"

	"github.com/vonk/vonk/executor/task"
)

// Unit says what a Measure counts.
type Unit int

// The units.
const (
	Records Unit = iota
	Bytes
	Nanoseconds
)

// Measure is one of a task's metrics, with its title and unit.
type Measure struct {
	Key, Title string
	Unit       Unit
	Of         func(*task.Metrics) int64
}

// Measures lists every Measure.
var Measures = []Measure{
	{"runTime", "Run time", Nanoseconds, func(m *task.Metrics) int64 { return int64(m.RunTime) }},
	{"fetchWait", "Fetch wait", Nanoseconds, func(m *task.Metrics) int64 { return int64(m.FetchWait) }},
	{"inputBytes", "Input", Bytes, func(m *task.Metrics) int64 { return m.InputBytes }},
	{"inputRecords", "Input records", Records, func(m *task.Metrics) int64 { return m.InputRecords }},
	{"shuffleReadBytes", "Shuffle read", Bytes, func(m *task.Metrics) int64 { return m.ShuffleReadBytes }},
	{"shuffleReadRecords", "Records read", Records, func(m *task.Metrics) int64 { return m.ShuffleReadRecords }},
	{"shuffleWriteBytes", "Shuffle write", Bytes, func(m *task.Metrics) int64 { return m.ShuffleWriteBytes }},
	{"shuffleWriteRecords", "Records written", Records, func(m *task.Metrics) int64 { return m.ShuffleWriteRecords }},
	{"outputBytes", "Output", Bytes, func(m *task.Metrics) int64 { return m.OutputBytes }},
	{"outputRecords", "Output records", Records, func(m *task.Metrics) int64 { return m.OutputRecords }},
	{"spillBytes", "Spill", Bytes, func(m *task.Metrics) int64 { return m.SpillBytes }},
	{"peakMemory", "Peak memory", Bytes, func(m *task.Metrics) int64 { return m.PeakMemory }},
}

// Query picks a page of a stage attempt's tasks.
type Query struct {
	// State selects the tasks in that state. Empty selects all tasks.
	State State
	// SortBy is partition, executor, state, duration or the key of a Measure. Anything
	// else means the id, which also breaks ties.
	SortBy     string
	Descending bool
	// Limit is zero for no limit.
	Offset, Limit int
}

// Tasks returns one page of a stage attempt's tasks, and how many tasks match the query.
func (s *Store) Tasks(set task.StageAttempt, q Query) (page []Task, total int) {
	defer s.beginRead()()
	a := s.attempt(set.Stage, set.Attempt)
	if a == nil {
		return nil, 0
	}
	type entry struct {
		key   int64
		index int
	}
	key, sign := s.sortKey(a, q.SortBy), int64(1)
	if q.Descending {
		sign = -1
	}
	order := make([]entry, 0, len(a.tasks))
	for i := range a.tasks {
		if r := &a.tasks[i]; q.State == "" || r.state() == q.State {
			order = append(order, entry{sign * key(r), i})
		}
	}
	slices.SortFunc(order, func(x, y entry) int { return cmp.Or(cmp.Compare(x.key, y.key), x.index-y.index) })
	rest := order[min(max(q.Offset, 0), len(order)):]
	if q.Limit > 0 {
		rest = rest[:min(q.Limit, len(rest))]
	}
	page = slices.Grow(page, len(rest))
	for _, e := range rest {
		page = append(page, s.viewTask(a, &a.tasks[e.index]))
	}
	return page, len(order)
}

var statesBySeverity = []State{Succeeded, Running, Killed, Failed}

func (s *Store) sortKey(a *attempt, by string) func(*taskRecord) int64 {
	switch by {
	case "partition":
		return func(r *taskRecord) int64 { return int64(r.partition) }
	case "executor":
		return func(r *taskRecord) int64 { return int64(r.executor) }
	case "state":
		return func(r *taskRecord) int64 { return int64(slices.Index(statesBySeverity, r.state())) }
	case "duration":
		return func(r *taskRecord) int64 { return int64(s.duration(a, r)) }
	}
	for _, m := range Measures {
		if m.Key == by {
			return func(r *taskRecord) int64 { return m.Of(&r.metrics) }
		}
	}
	return func(r *taskRecord) int64 { return int64(r.id) }
}

// Distribution has a Measure's value at some quantiles.
type Distribution struct {
	Measure
	Values []int64
}

// Quantiles returns a Distribution for each Measure over the retained successful tasks, or nil if there
// are none. As in Spark, quantile q of n values is the value at index q × n, rounded down.
func (s *Store) Quantiles(set task.StageAttempt, quantiles ...float64) (all []Distribution) {
	defer s.beginRead()()
	a := s.attempt(set.Stage, set.Attempt)
	if a == nil {
		return nil
	}
	values := make([]int64, 0, len(a.tasks))
	for _, m := range Measures {
		values = values[:0]
		for i := range a.tasks {
			if r := &a.tasks[i]; !r.running && !r.failed {
				values = append(values, m.Of(&r.metrics))
			}
		}
		if len(values) == 0 {
			return nil
		}
		slices.Sort(values)
		d := Distribution{Measure: m}
		for _, q := range quantiles {
			d.Values = append(d.Values, values[min(max(int(q*float64(len(values))), 0), len(values)-1)])
		}
		all = append(all, d)
	}
	return all
}

// Failure is a group of tasks that failed with the same error.
type Failure struct {
	First Task
	Count int
}

// Failures groups a stage attempt's failed tasks by their error, the earliest first.
func (s *Store) Failures(set task.StageAttempt) (groups []Failure) {
	defer s.beginRead()()
	a := s.attempt(set.Stage, set.Attempt)
	if a == nil || a.Tasks.Failed == 0 {
		return nil
	}
	index := map[string]int{}
	for i := range a.tasks {
		if r := &a.tasks[i]; r.state() == Failed {
			text := a.errors[r.id].Message
			if _, seen := index[text]; !seen {
				index[text], groups = len(groups), append(groups, Failure{First: s.viewTask(a, r)})
			}
			groups[index[text]].Count++
		}
	}
	return groups
}
