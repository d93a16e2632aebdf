package dagscheduler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/executor/task"
)

// The loss of a machine is no fault of a job, so this file gives a job up only when retrying is of
// no use: its input stays unreadable on live holders, a task keeps ending its own executor, or
// losses undo all that the job does.

// defaultAttemptsWithoutProgress stands in for a Config.MaxAttemptsWithoutProgress of zero.
const defaultAttemptsWithoutProgress = 50

// setbacks is what has gone wrong in a stage since it was last complete.
type setbacks struct {
	// unreadable has an entry for each attempt that failed to fetch its input: the holder of
	// that input, or nil if no holder is to blame.
	unreadable []*holderID
	// refusedBy lists the holders whose refusal of a connection has ended an attempt.
	refusedBy []holderID
	// crashes holds the unfinished partitions whose executor has crashed under them.
	crashes map[int][]crash
}

// crash is the loss of the executor that was running a partition.
type crash struct {
	executor     task.ExecutorID
	stageAttempt int
	failure      *task.Failure
}

// stageAttempts counts the attempts of the stage that had one of the crashes.
func stageAttempts(crashes []crash) int {
	attempts := map[int]bool{}
	for _, c := range crashes {
		attempts[c.stageAttempt] = true
	}
	return len(attempts)
}

type partitionOfStage struct {
	stage     task.StageID
	partition int
}

// noteCrash counts crashes across the attempts of a stage. The TaskScheduler's count starts anew with
// each attempt, and a task that crashes its executor ends the attempt by losing its own input.
func (s *stage) noteCrash(m CompletionEvent) {
	switch {
	case m.Failure == nil:
		delete(s.crashes, m.Partition)
	case m.Failure.Kind == task.ExecutorLost:
		if s.crashes == nil {
			s.crashes = map[int][]crash{}
		}
		s.crashes[m.Partition] = append(s.crashes[m.Partition], crash{m.Location.Executor, m.StageAttempt, m.Failure})
	}
}

// onLossExcused takes back the crashes of an executor, and counts each as a run without progress.
func (d *DAGScheduler) onLossExcused(ctx actors.Context, m LossExcused) {
	for _, s := range sortedValues(d.stages) {
		for _, partition := range slices.Sorted(maps.Keys(s.crashes)) {
			crashes := s.crashes[partition]
			if i := slices.IndexFunc(crashes, func(c crash) bool { return c.executor == m.Executor }); i >= 0 {
				failure := crashes[i].failure
				s.crashes[partition] = slices.Delete(crashes, i, i+1)
				d.countRunWithoutProgress(ctx, s, partition, failure)
			}
		}
	}
}

// countFailedFetch records the failure that has ended an attempt, and returns an error if the stage
// should be given up. A fetch often fails before the holder is known to be lost, so each call
// looks at the earlier attempts again.
func (d *DAGScheduler) countFailedFetch(s *stage, m CompletionEvent, expected bool) error {
	limit := d.config.MaxConsecutiveAttempts
	for _, partition := range slices.Sorted(maps.Keys(s.crashes)) {
		crashes := s.crashes[partition]
		if attempts := stageAttempts(crashes); attempts > 0 && attempts >= limit {
			return fmt.Errorf("partition %d lost its executor in %d attempts of the stage, last: %w", partition, attempts, crashes[len(crashes)-1].failure)
		}
	}
	if !expected && !s.isFirstRefusal(m) {
		s.unreadable = append(s.unreadable, m.unreadableHolder())
	}
	s.unreadable = slices.DeleteFunc(s.unreadable, func(from *holderID) bool { return from != nil && d.lost[*from] })
	if len(s.unreadable) >= limit {
		return fmt.Errorf("%d attempts in a row could not read their input, last: %w", len(s.unreadable), m.Failure)
	}
	return nil
}

// isFirstRefusal excuses a holder that is most likely dead. The driver hears of a dead machine only after a
// second or two, in which several attempts can each run into another such machine. A holder that refuses
// again has written new output since, so it is alive.
func (s *stage) isFirstRefusal(m CompletionEvent) bool {
	fetch := m.Failure.Fetch
	if fetch == nil || !fetch.Refused || slices.Contains(s.refusedBy, holderAt(*fetch.Holder)) {
		return false
	}
	s.refusedBy = append(s.refusedBy, holderAt(*fetch.Holder))
	return true
}

// unreadableHolder returns the holder that a task has failed to fetch from, or nil.
func (m CompletionEvent) unreadableHolder() *holderID {
	switch fetch, misses := m.Failure.Fetch, m.Effects.Misses; {
	case fetch != nil && fetch.Holder != nil:
		return new(holderAt(*fetch.Holder))
	case fetch == nil && len(misses) > 0: // a cached partition broke off halfway
		return &holderID{executor: misses[len(misses)-1].Executor}
	}
	return nil
}

// donePartitions counts the partitions of a stage that need not be computed.
func (d *DAGScheduler) donePartitions(s *stage) int {
	if s.shuffle != nil {
		return d.tracker.outputs(s.shuffle).present
	}
	return len(s.result.partitions) - len(s.result.undelivered)
}

// trackProgress fails the jobs in which one partition has run too often since their last progress.
// Progress means that a stage has more partitions done than ever before. That can happen only so
// often, so every job ends.
func (d *DAGScheduler) trackProgress(ctx actors.Context, s *stage, m CompletionEvent) {
	if done := d.donePartitions(s); done > s.mostDone {
		s.mostDone = done
		for _, j := range s.jobs { // the order does not matter: the jobs are independent
			j.attemptsWithoutProgress = nil
		}
		return
	}
	if m.Failure != nil && m.Failure.Kind != task.FetchFailed && m.Failure.Kind != task.ExecutorTaken {
		return // the TaskScheduler limits the other failures
	}
	if missesMovedFile(m.Failure) {
		return // each file fails only once, and the map tasks that replace it are counted
	}
	d.countRunWithoutProgress(ctx, s, m.Partition, m.Failure)
}

// countRunWithoutProgress takes a nil failure for a run that succeeded.
func (d *DAGScheduler) countRunWithoutProgress(ctx actors.Context, s *stage, partition int, failure *task.Failure) {
	limit := cmp.Or(d.config.MaxAttemptsWithoutProgress, defaultAttemptsWithoutProgress)
	key := partitionOfStage{s.id, partition}
	for _, j := range sortedValues(s.jobs) {
		if j.attemptsWithoutProgress == nil {
			j.attemptsWithoutProgress = map[partitionOfStage]int{}
		}
		if failure != nil {
			j.lastLoss = failure
		}
		if j.attemptsWithoutProgress[key]++; j.attemptsWithoutProgress[key] >= max(limit, d.config.MaxConsecutiveAttempts) {
			d.endJob(ctx, j, noProgress(j, s, partition))
		}
	}
}

func noProgress(j *job, s *stage, partition int) error {
	err := fmt.Errorf("stage %d (%s): the job makes no progress, because its work is lost as fast as it is done: partition %d has run %d times in vain "+
		"(task.maxAttemptsWithoutProgress)", s.id, s.name, partition, j.attemptsWithoutProgress[partitionOfStage{s.id, partition}])
	if j.lastLoss != nil {
		err = fmt.Errorf("%w; the last failure was: %w", err, j.lastLoss)
	}
	return err
}
