package taskscheduler

import (
	"iter"
	"time"

	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

// level says how near a task is to its input, the nearest first.
type level uint8

const (
	processLocal level = iota
	nodeLocal
	noPreference
	rackLocal
	anywhere
)

func (l level) String() string { return [...]string{"process", "node", "none", "rack", "any"}[l] }

// LocalityWait is how long a task set waits for a slot at each locality level before it accepts the
// next level.
type LocalityWait struct{ Process, Node, Rack time.Duration }

func (w LocalityWait) at(l level) time.Duration {
	return [...]time.Duration{processLocal: w.Process, nodeLocal: w.Node, rackLocal: w.Rack}[l]
}

// place is one executor, host or rack. At the levels noPreference and anywhere, all executors are in
// the same place.
type place struct {
	level    level
	executor task.ExecutorID
	name     string
}

// topology knows where the executors are.
type topology struct {
	// open counts the executors that take tasks in each place.
	open map[place]int
	// hosts holds the host of each open executor.
	hosts map[task.ExecutorID]string
	// racks holds the rack of each host on which an executor has ever stated a rack.
	racks map[string]string
}

// add records an executor, and reports whether its host's rack was unknown until now.
func (t *topology) add(e *executor) (newRack bool) {
	id, host := e.Location.Executor, e.Host()
	e.places = [...]place{{processLocal, id, ""}, {nodeLocal, 0, host}, {level: noPreference}, {rackLocal, 0, e.Rack}, {level: anywhere}}
	for _, p := range e.places {
		t.open[p]++
	}
	t.hosts[id] = host
	if newRack = e.Rack != "" && t.racks[host] == ""; newRack {
		t.racks[host] = e.Rack
	}
	return newRack
}

func (t *topology) remove(e *executor) {
	for _, p := range e.places {
		if t.open[p]--; t.open[p] == 0 {
			delete(t.open, p)
		}
	}
	delete(t.hosts, e.Location.Executor)
}

// near lists the places that a preference names, and the hosts and racks around them.
func (t *topology) near(p dagscheduler.Preference) iter.Seq[place] {
	return func(yield func(place) bool) {
		around := func(host string) bool {
			rack := t.racks[host]
			return yield(place{nodeLocal, 0, host}) && (rack == "" || yield(place{rackLocal, 0, rack}))
		}
		for _, id := range p.Executors {
			if host, open := t.hosts[id]; open && (!yield(place{processLocal, id, ""}) || !around(host)) {
				return
			}
		}
		for _, host := range p.Hosts {
			if !around(host) {
				return
			}
		}
	}
}

// delay is a set's timer for delay scheduling: a short wait for a slot near the
// input usually costs less than moving the input.
type delay struct {
	wait    LocalityWait
	allowed level
	since   time.Time
	// declined says that a slot was turned down since the timer last restarted.
	declined bool
}

// advance returns the worst level that the set accepts now. pendingAt counts the pending tasks that
// could run at each level.
func (d *delay) advance(now time.Time, pendingAt *[anywhere + 1]int) level {
	if d.allowed < anywhere && pendingAt[d.allowed] == 0 {
		d.since = now
	}
	for ; d.allowed < anywhere; d.allowed++ {
		if pendingAt[d.allowed] == 0 {
			continue
		}
		// Advancing since by the wait, and not to now, lets one long pause pass several levels.
		passes := d.since.Add(d.wait.at(d.allowed))
		if now.Before(passes) {
			break
		}
		d.since = passes
	}
	return d.allowed
}

// afterRound restarts the timer only if the set has declined no slot. If every local launch restarted
// it, one busy executor could keep the others idle.
func (d *delay) afterRound(now time.Time, r round, offeredAll bool) {
	switch {
	case r.declined:
		d.declined = true
	case r.launched > 0 && (offeredAll || !d.declined):
		d.allowed, d.since, d.declined = r.best, now, false
	}
}
