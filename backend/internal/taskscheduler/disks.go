package taskscheduler

import (
	"time"

	"github.com/vonk/vonk/executor/task"
)

const (
	// fullFor is how long a worker with a full scratch disk gets no tasks. Then it is tried again.
	fullFor = 30 * time.Second
	// maxFullDisks is how many full disks a task may meet before they count as its own failures. A task
	// that fills every disk would otherwise go round the cluster for ever.
	maxFullDisks = 16
)

// disks keeps tasks away from the workers whose scratch disk is full, while another worker has room.
// Such a worker fails its tasks quickly, and so would be the first to get each retry.
type disks struct {
	// open counts the open executors of each worker that has any.
	open map[string]int
	// fullUntil has the workers in open that were found full. expiries lists them, the earliest first.
	fullUntil map[string]time.Time
	expiries  []expiry
}

type expiry struct {
	worker string
	at     time.Time
}

func (d *disks) executorAdded(e *executor) { d.open[e.Worker]++ }

// executorClosed forgets a full disk with the worker's last executor, whose files go too.
func (d *disks) executorClosed(e *executor) {
	if d.open[e.Worker]--; d.open[e.Worker] == 0 {
		delete(d.open, e.Worker)
		delete(d.fullUntil, e.Worker)
	}
}

func (d *disks) expire(now time.Time) {
	for ; len(d.expiries) > 0 && !now.Before(d.expiries[0].at); d.expiries = d.expiries[1:] {
		if first := d.expiries[0]; d.fullUntil[first.worker].Equal(first.at) {
			delete(d.fullUntil, first.worker)
		}
	}
}

func (d *disks) anyHasRoom() bool { return len(d.open) > len(d.fullUntil) }

func (d *disks) avoids(e *executor) bool {
	_, full := d.fullUntil[e.Worker]
	return full && d.anyHasRoom()
}

// excusesFullDisk records a full disk, if that is why a task failed. It reports whether the failure
// is the worker's fault and not the task's.
func (s *TaskScheduler) excusesFullDisk(a *attempt, failure *task.Failure) bool {
	if !failure.DiskFull {
		return false
	}
	d, worker, now, t := &s.disks, a.executor.Worker, s.out.Now(), &a.set.tasks[a.index]
	d.expire(now)
	if _, known := d.fullUntil[worker]; !known && d.open[worker] > 0 {
		d.fullUntil[worker], d.expiries = now.Add(fullFor), append(d.expiries, expiry{worker, now.Add(fullFor)})
		if d.anyHasRoom() {
			s.out.DiskFull(worker, fullFor)
		}
	}
	if !d.anyHasRoom() || t.fullDisks == maxFullDisks {
		return false
	}
	t.fullDisks++
	return true
}
