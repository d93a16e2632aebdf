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
	// A task stands out if it takes slowFactor times the others' mean, and that costs
	// at least noticeable and a fifth of the stage.
	slowFactor = 3
	noticeable = 100 * time.Millisecond
	// It is skew if the task also reads skewFactor times as much.
	skewFactor = 2
)

// spread compares the slowest success with the others, without keeping those.
type spread struct {
	count   int64
	sum     task.Metrics
	slowest record
}

func (s *spread) add(r *record) {
	addMetrics(&s.sum, &r.metrics)
	if s.count++; r.metrics.RunTime >= s.slowest.metrics.RunTime {
		s.slowest = *r
	}
}

// others returns the mean of something over all but the slowest.
func (s *spread) others(of func(*task.Metrics) int64) int64 {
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

func (s *Store) standsOut(a *attempt, took, usual time.Duration) bool {
	return took >= slowFactor*usual && took-usual >= max(noticeable, a.at(s.now).Duration/5)
}

func (s *Store) slowTask(a *attempt) Warning {
	all, t := &a.spread, &a.spread.slowest
	if all.count < 2 {
		return Warning{}
	}
	usual := time.Duration(all.others(runTime))
	if !s.standsOut(a, t.metrics.RunTime, usual) {
		return Warning{}
	}
	text := fmt.Sprintf("Partition %d took %s on executor %d, and the others %s on average.", t.partition, timeline.Brief(t.metrics.RunTime), t.executor, timeline.Brief(usual))
	const spreadOut = "A few keys, or one large file, hold much of the data. Spread them out, or combine records before the shuffle."
	switch records, bytes := recordsRead(&t.metrics), bytesRead(&t.metrics); {
	case records > skewFactor*all.others(recordsRead):
		return Warning{Kind: "skew", Advice: spreadOut,
			Text: fmt.Sprintf("%s It read %s records, against %s.", text, humanize.Comma(records), humanize.Comma(all.others(recordsRead)))}
	case bytes > skewFactor*all.others(bytesRead):
		return Warning{Kind: "skew", Advice: spreadOut, Text: fmt.Sprintf("%s It read %s, against %s.", text, size(bytes), size(all.others(bytesRead)))}
	}
	return Warning{Kind: "straggler", Text: text, Advice: "It read about as much as they did, so look at its machine or its records. The setting speculation runs a copy elsewhere."}
}

// lateTask waits until half of the partitions say what is usual.
func (s *Store) lateTask(a *attempt) Warning {
	if a.State != Running || a.spread.count == 0 || 2*a.Done < a.Partitions {
		return Warning{}
	}
	usual := a.spread.sum.RunTime / time.Duration(a.spread.count)
	for i := range a.tasks {
		if t := &a.tasks[i]; t.running && s.standsOut(a, s.duration(a, t), usual) {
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

// fewTasks goes by the whole stage, since a later attempt has only what was lost.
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
