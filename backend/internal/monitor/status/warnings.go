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

// usual is the mean of some successful tasks, to compare a slow task with.
type usual struct {
	took           time.Duration
	records, bytes int64
}

// mean leaves out the slowest task if asked to.
func (s *successStats) mean(withoutSlowest bool) usual {
	count, left := s.count, &task.Metrics{}
	if withoutSlowest {
		count, left = count-1, &s.slowest.metrics
	}
	of := func(metric func(*task.Metrics) int64) int64 { return (metric(&s.sum) - metric(left)) / count }
	return usual{time.Duration(of(runTime)), of(recordsRead), of(bytesRead)}
}

// compareInput reports whether a task has read far more or far less than is usual, and gives both figures
// if so: "20,000 records, against 1,000".
func (u usual) compareInput(m *task.Metrics) (more, less bool, figures string) {
	records, bytes := recordsRead(m), bytesRead(m)
	inRecords := fmt.Sprintf("%s %s, against %s", humanize.Comma(records), english.PluralWord(int(records), "record", ""), humanize.Comma(u.records))
	inBytes := size(bytes) + ", against " + size(u.bytes)
	switch {
	case records > skewFactor*u.records:
		return true, false, inRecords
	case bytes > skewFactor*u.bytes:
		return true, false, inBytes
	case skewFactor*records < u.records:
		return false, true, inRecords
	case bytes > 0 && skewFactor*bytes < u.bytes: // not every source counts bytes
		return false, true, inBytes
	}
	return false, false, ""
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

func (s *Store) isOutlier(a *attempt, took, mean time.Duration) bool {
	return took >= slowFactor*mean && took-mean >= max(noticeable, a.at(s.now).Duration/5)
}

const spreadOut = "A few keys, or one large file, hold much of the data. Spread them out, or combine records before the shuffle."

func (s *Store) slowTask(a *attempt) Warning {
	if a.successes.count < 2 {
		return Warning{}
	}
	t, others := &a.successes.slowest, a.successes.mean(true)
	if !s.isOutlier(a, t.metrics.RunTime, others.took) {
		return Warning{}
	}
	text := fmt.Sprintf("Partition %d took %s on executor %d, and the others %s on average.", t.partition, timeline.Brief(t.metrics.RunTime), t.executor, timeline.Brief(others.took))
	const lookElsewhere = ", so look at its machine or its records. The setting speculation runs a copy elsewhere."
	switch more, less, figures := others.compareInput(&t.metrics); {
	case more:
		return Warning{Kind: "skew", Text: text + " It read " + figures + ".", Advice: spreadOut}
	case less:
		return Warning{Kind: "straggler", Text: text + " It read only " + figures + ".", Advice: "More data is not the cause" + lookElsewhere}
	}
	return Warning{Kind: "straggler", Text: text, Advice: "It read about as much as they did" + lookElsewhere}
}

// lateTask warns of the task that has run the longest, and still runs. It waits until half of the
// partitions are done, so that their mean is a fair measure.
func (s *Store) lateTask(a *attempt) Warning {
	if a.State != Running || a.successes.count == 0 || 2*a.Done < a.Partitions {
		return Warning{}
	}
	var oldest *taskRecord
	for r := range a.running() {
		oldest = r
	}
	done := a.successes.mean(false)
	if oldest == nil || !s.isOutlier(a, s.duration(a, oldest), done.took) {
		return Warning{}
	}
	text := fmt.Sprintf("Partition %d has run for %s on executor %d, and those that are done took %s on average.",
		oldest.partition, timeline.Brief(s.duration(a, oldest)), oldest.executor, timeline.Brief(done.took))
	if more, _, figures := done.compareInput(&oldest.metrics); more {
		return Warning{Kind: "skew", Text: text + " So far it has read " + figures + ".", Advice: spreadOut}
	}
	return Warning{Kind: "straggler", Text: text, Advice: "It may have more data than they had, or be stuck: its executor's goroutines show where it is."}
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
