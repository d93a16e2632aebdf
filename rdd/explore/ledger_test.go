package explore

import (
	"maps"
	"slices"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/actors/sim"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

type losses struct {
	Executors                           []task.ExecutorID
	MapOutputs, CachedPartitions, Tasks int
}

// ledger is the simulator's own record of a run's losses. The report adds up the schedulers' events. The
// ledger follows the messages that the simulator delivers, and the partitions that tasks really compute.
type ledger struct {
	total losses
	// emptied counts the cached partitions that each lose-cache rule took, and failed the tasks that each rule failed.
	emptied, failed map[int]int
	// kills has the rule that killed each executor's own process, and the rules that killed each worker's.
	kills map[string][]int
	hosts map[task.ExecutorID]string
	// emptyings counts the lose-cache faults on each executor.
	emptyings map[task.ExecutorID]int

	// stages has the latest attempt of each stage of the running job.
	stages map[task.StageID]dagscheduler.StageSubmitted
	// outputs has the map outputs that can be read, and failedIn the latest epoch in which a fetch from each holder failed.
	outputs  map[outputKey]heldOutput
	failedIn map[string]int64

	// announced has the cached copies that the driver has been told of.
	announced map[copyKey]bool
	// present has the copies that executors really have, and takenBy the rule that took each of the others.
	present map[copyKey]bool
	takenBy map[copyKey]int
	// refills has the copies that were made in place of a taken copy, until the driver is told of them.
	refills map[copyKey][]refill
	// missable has the rule that last took each copy, until the driver has been told of a new copy.
	missable map[copyKey]int
}

type (
	outputKey struct {
		shuffle   task.ShuffleID
		partition int
	}
	heldOutput struct {
		holder string
		task   task.ID
	}
	copyKey struct {
		partition int
		executor  task.ExecutorID
	}
	// refill has the rule that took the copy before, and how often the executor's cache had been emptied by then.
	refill struct{ rule, emptyings int }
)

func newLedger() *ledger {
	return &ledger{
		emptied: map[int]int{}, failed: map[int]int{}, kills: map[string][]int{}, hosts: map[task.ExecutorID]string{}, emptyings: map[task.ExecutorID]int{},
		stages: map[task.StageID]dagscheduler.StageSubmitted{}, outputs: map[outputKey]heldOutput{}, failedIn: map[string]int64{},
		announced: map[copyKey]bool{}, present: map[copyKey]bool{}, takenBy: map[copyKey]int{}, refills: map[copyKey][]refill{}, missable: map[copyKey]int{},
	}
}

// computed is called by the task that has just computed a partition of the cached dataset.
func (l *ledger) computed(c copyKey) {
	if rule, taken := l.takenBy[c]; taken {
		delete(l.takenBy, c)
		l.refills[c] = append(l.refills[c], refill{rule, l.emptyings[c.executor]})
	}
	l.present[c] = true
}

func (l *ledger) onEvent(event actors.Event) {
	switch e := event.Value.(type) {
	case backend.ExecutorAdded:
		l.hosts[e.Executor] = e.Host
	case backend.TaskStart:
		l.total.Tasks++ // until it succeeds
	case dagscheduler.StageSubmitted:
		l.stages[e.Stage] = e
	case dagscheduler.JobEnd:
		clear(l.stages)
	case fault.FaultInjected:
		if e.Fault == fault.Kill {
			l.kills[e.Target] = append(l.kills[e.Target], e.Rule)
		}
		for id, host := range l.hosts {
			if e.Fault == fault.LoseCache && (e.Target == id.Node() || e.Target == host) {
				l.emptyings[id]++
			}
		}
		for c := range l.present {
			if e.Fault == fault.LoseCache && (e.Target == c.executor.Node() || e.Target == l.hosts[c.executor]) {
				delete(l.present, c)
				l.takenBy[c], l.missable[c] = e.Rule, e.Rule
			}
		}
	}
}

func (l *ledger) onDelivery(d sim.Delivery) {
	switch m := d.Message.(type) {
	case dagscheduler.CompletionEvent:
		l.onCacheEffects(m)
		l.onCompletion(m)
	case dagscheduler.ExecutorLost:
		if l.writeOff(m.Executor.Node()); !m.Released {
			l.total.Executors = append(l.total.Executors, m.Executor)
			slices.Sort(l.total.Executors)
		}
	case dagscheduler.ExecutorUnneeded:
		l.writeOff(m.Executor.Node())
	case dagscheduler.StoreLost:
		l.writeOff(m.Store)
	case dagscheduler.StoreUnneeded:
		l.writeOff(m.Store)
	}
}

func holderOf(store string, executor task.ExecutorID) string {
	if store != "" {
		return store
	}
	return executor.Node()
}

func (l *ledger) onCompletion(m dagscheduler.CompletionEvent) {
	stage, isLive := l.stages[m.Stage]
	isFresh := func(holder string) bool {
		epoch, failed := l.failedIn[holder]
		return !failed || m.Epoch > epoch
	}
	switch f := m.Failure; {
	case f == nil:
		l.total.Tasks--
		if holder := holderOf(m.OutputStore, m.Executor); isLive && stage.Shuffle != nil && isFresh(holder) {
			l.outputs[outputKey{*stage.Shuffle, m.Partition}] = heldOutput{holder, m.Task}
		}
	case f.Rule != nil:
		l.failed[*f.Rule]++
	case isLive && stage.Attempt == m.StageAttempt && f.Fetch != nil && f.Fetch.Holder != nil:
		holder, key := holderOf(f.Fetch.Holder.Store, f.Fetch.Holder.Executor), outputKey{f.Fetch.Shuffle, f.Fetch.Map}
		if isFresh(holder) {
			l.failedIn[holder] = m.Epoch
			l.writeOff(holder)
		} else if l.outputs[key] == (heldOutput{holder, f.Fetch.Task}) {
			delete(l.outputs, key)
			l.total.MapOutputs++
		}
	}
}

func (l *ledger) onCacheEffects(m dagscheduler.CompletionEvent) {
	for _, miss := range m.Effects.Misses {
		c := copyKey{miss.Partition, miss.Executor}
		if rule, taken := l.missable[c]; !taken && !miss.Unreachable { // a late report of a loss that has been made good
			delete(l.announced, c)
		} else if l.forget(c) && !miss.Unreachable {
			l.emptied[rule]++
		}
	}
	for _, change := range m.Effects.Cache {
		c := copyKey{change.Partition, m.Executor}
		for len(l.refills[c]) > 0 && l.refills[c][0].emptyings <= change.EarlierLosses { // the change is about that copy, or a later copy
			if l.forget(c) {
				l.emptied[l.refills[c][0].rule]++
			}
			if l.refills[c] = l.refills[c][1:]; l.present[c] && len(l.refills[c]) == 0 {
				delete(l.missable, c)
			}
		}
		l.announced[c] = true
	}
}

// forget reports whether that was the last copy of its partition, and so a loss.
func (l *ledger) forget(c copyKey) (wasLast bool) {
	wasLast = l.announced[c]
	delete(l.announced, c)
	for other := range l.announced {
		wasLast = wasLast && other.partition != c.partition
	}
	if wasLast {
		l.total.CachedPartitions++
	}
	return wasLast
}

func (l *ledger) writeOff(holder string) {
	before := len(l.outputs)
	maps.DeleteFunc(l.outputs, func(_ outputKey, o heldOutput) bool { return o.holder == holder })
	l.total.MapOutputs += before - len(l.outputs)
	for c := range l.announced {
		if c.executor.Node() == holder {
			l.forget(c)
		}
	}
}
