package status

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/vonk/vonk/backend/internal/monitor/timeline"
	"github.com/vonk/vonk/executor/task"
)

// Warning is a likely reason why a stage attempt is slow, in plain words.
type Warning struct {
	Set task.StageAttempt
	// Kind is skew, straggler, spill, fetch wait or few tasks.
	Kind         string
	Text, Advice string
}

const (
	// A task is an outlier if it takes slowFactor times the mean of the other tasks, and the extra time is
	// at least noticeable and at least a fifth of the stage's duration.
	slowFactor = 3
	noticeable = 100 * time.Millisecond
	// An outlier is put down to skew if it also reads over skewFactor times as much as the other tasks.
	skewFactor = 2
)

// successStats compares the slowest successful task with the others, without retaining the others.
type successStats struct {
	count   int64
	sum     task.Metrics
	slowest taskRecord
}

func (s *successStats) add(r *taskRecord) {
	addMetrics(&s.sum, &r.metrics)
	if s.count++; r.metrics.RunTime >= s.slowest.metrics.RunTime {
		s.slowest = *r
	}
}

// meanOfOthers returns the mean of a metric over all tasks but the slowest.
func (s *successStats) meanOfOthers(of func(*task.Metrics) int64) int64 {
	return (of(&s.sum) - of(&s.slowest.metrics)) / (s.count - 1)
}

func runTime(m *task.Metrics) int64     { return int64(m.RunTime) }
func recordsRead(m *task.Metrics) int64 { return m.InputRecords + m.ShuffleReadRecords }
func bytesRead(m *task.Metrics) int64   { return m.InputBytes + m.ShuffleReadBytes }
func size(bytes int64) string           { return humanize.IBytes(uint64(bytes)) }

func (s *Store) warnings(a *attempt) (found []Warning) {
	for _, check := range []func(*attempt) Warning{s.slowTask, s.lateTask, spill, fetchWait, s.fewTasks} {
		if w := check(a); w.Kind != "" {
			w.Set = a.ID
			found = append(found, w)
		}
	}
	return found
}

func (s *Store) isOutlier(a *attempt, took, usual time.Duration) bool {
	return took >= slowFactor*usual && took-usual >= max(noticeable, a.at(s.now).Duration/5)
}

func (s *Store) slowTask(a *attempt) Warning {
	all, t := &a.successes, &a.successes.slowest
	if all.count < 2 {
		return Warning{}
	}
	usual := time.Duration(all.meanOfOthers(runTime))
	if !s.isOutlier(a, t.metrics.RunTime, usual) {
		return Warning{}
	}
	text := fmt.Sprintf("Partition %d took %s on executor %d, and the others %s on average.", t.partition, timeline.Brief(t.metrics.RunTime), t.executor, timeline.Brief(usual))
	const spreadOut = "A few keys, or one large file, hold much of the data. Spread them out, or combine records before the shuffle."
	switch records, bytes := recordsRead(&t.metrics), bytesRead(&t.metrics); {
	case records > skewFactor*all.meanOfOthers(recordsRead):
		return Warning{Kind: "skew", Advice: spreadOut,
			Text: fmt.Sprintf("%s It read %s records, against %s.", text, humanize.Comma(records), humanize.Comma(all.meanOfOthers(recordsRead)))}
	case bytes > skewFactor*all.meanOfOthers(bytesRead):
		return Warning{Kind: "skew", Advice: spreadOut, Text: fmt.Sprintf("%s It read %s, against %s.", text, size(bytes), size(all.meanOfOthers(bytesRead)))}
	}
	return Warning{Kind: "straggler", Text: text, Advice: "It read about as much as they did, so look at its machine or its records. The setting speculation runs a copy elsewhere."}
}

// lateTask warns of a task that is still running. It waits until half of the partitions are done, so that
// their mean is a fair measure.
func (s *Store) lateTask(a *attempt) Warning {
	if a.State != Running || a.successes.count == 0 || 2*a.Done < a.Partitions {
		return Warning{}
	}
	usual := a.successes.sum.RunTime / time.Duration(a.successes.count)
	for i := range a.tasks {
		if t := &a.tasks[i]; t.running && s.isOutlier(a, s.duration(a, t), usual) {
			return Warning{Kind: "straggler", Advice: "It may have more data than they had, or be stuck: its executor's goroutines show where it is.",
				Text: fmt.Sprintf("Partition %d has run for %s on executor %d, and those that are done took %s on average.",
					t.partition, timeline.Brief(s.duration(a, t)), t.executor, timeline.Brief(usual))}
		}
	}
	return Warning{}
}

func spill(a *attempt) Warning {
	if a.Metrics.SpillBytes <= 0 {
		return Warning{}
	}
	return Warning{Kind: "spill", Text: fmt.Sprintf("Tasks ran out of memory, and wrote %s to disk to read it back later.", size(a.Metrics.SpillBytes)),
		Advice: "Raise executor.memory, or use more partitions."}
}

func fetchWait(a *attempt) Warning {
	m := &a.Metrics
	if m.FetchWait < 10*noticeable || m.RunTime < m.FetchWait || m.FetchWait < m.RunTime/3 {
		return Warning{}
	}
	return Warning{Kind: "fetch wait", Text: fmt.Sprintf("Tasks spent %d%% of their time waiting for data from other nodes.", int(100*m.FetchWait.Seconds()/m.RunTime.Seconds())),
		Advice: "Look at the network and at the holders' disks, or shuffle less."}
}

// fewTasks counts the partitions of the whole stage, since a later attempt runs only those that were lost.
func (s *Store) fewTasks(a *attempt) Warning {
	slots := a.slots
	if a.State == Running {
		slots = s.slots
	}
	if 2*a.stage.Partitions > slots || a.Metrics.RunTime < 10*noticeable*time.Duration(max(a.Done, 1)) {
		return Warning{}
	}
	return Warning{Kind: "few tasks", Text: fmt.Sprintf("The stage has %s for %d slots.", english.Plural(a.stage.Partitions, "task", ""), slots),
		Advice: "Use more partitions, unless other jobs keep the rest busy."}
}
