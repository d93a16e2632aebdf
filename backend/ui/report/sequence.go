package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/vonk/vonk/actors/fault"
)

// The bounds on sequences.
const (
	maxSequences = 50
	// maxAlike is for messages or notes of one sort, between two turns of the story.
	maxAlike = 2
	maxSteps = 60
)

// step is a row of a sequence diagram.
type step struct {
	serial int64
	At     time.Duration `json:"atNanos"`
	Kind   stepKind      `json:"kind"`
	// From is empty for a fault on the whole network, and To for all but messages.
	From   string `json:"from"`
	To     string `json:"to,omitempty"`
	Name   string `json:"name"`
	Detail string `json:"detail,omitempty"`
}

type stepKind string

const (
	delivered stepKind = "message"
	striking  stepKind = "fault"
	healing   stepKind = "healed"
	noticing  stepKind = "noticed"
	// The rest are what the driver makes of it.
	recurring    stepKind = "noticed-again"
	losing       stepKind = "outputs-lost"
	stageFailing stepKind = "stage-failed"
	jobFailing   stepKind = "job-failed"
	rollingBack  stepKind = "rollback"
	excluding    stepKind = "excluded"
)

// sequence picks the messages that tell the story of one rule: those of the machine
// that it hit first, and those about the tasks and stages that are charged to it.
type sequence struct {
	// focus is that machine's worker, or else the node. Empty means every node.
	focus string
	steps []step
	// alike counts the steps of each sort since the last turn of the story.
	alike map[string]int
	// followed has the tasks whose messages are wanted wherever they go.
	followed []*attempt
	omitted  int
}

func (r *run) onFaultInjected(e fault.FaultInjected) {
	a := r.account(causeOf(e.Rule))
	if a.land(r.now, e); a.Count == 1 && e.Rule < maxSequences {
		node := ""
		if nodes := nodesOf(e); len(nodes) > 0 && nodes[0] != driver {
			node = nodes[0]
		}
		a.sequence = &sequence{focus: cmp.Or(r.hosts[node], node), alike: map[string]int{}}
		r.lookBack(a.sequence, node)
	}
	if a.sequence != nil {
		r.serial++
		s := step{serial: r.serial, At: r.now, Kind: striking, From: e.Target, To: e.Receiver, Name: string(e.Fault), Detail: e.Message}
		if e.Duration > 0 {
			s.Detail = fmt.Sprint("for ", e.Duration)
		}
		a.sequence.tell(s)
	}
}

// lookBack starts a sequence with what led up to its fault.
func (r *run) lookBack(q *sequence, node string) {
	before := slices.Clone(r.recent[node].all())
	for name, host := range r.hosts { // in any order, as they are sorted below
		if host == node {
			before = append(before, r.recent[name].all()...)
		}
	}
	slices.SortFunc(before, func(a, b message) int { return cmp.Compare(a.serial, b.serial) })
	before = slices.CompactFunc(before, func(a, b message) bool { return a.serial == b.serial })
	for _, m := range before[max(len(before)-3, 0):] {
		q.steps = append(q.steps, m.step())
	}
}

func (m message) step() step {
	return step{serial: m.serial, At: m.at, Kind: delivered, From: m.from, To: m.to, Name: m.name, Detail: m.detail()}
}

func (r *run) note(why cause, kind stepKind, party, text string) {
	if q := r.account(why).sequence; q != nil {
		r.serial++
		q.tell(step{serial: r.serial, At: r.now, Kind: kind, From: party, Name: text})
	}
}

// tell adds what is not a message. The first fault, notice and healing are the turns of the story.
func (q *sequence) tell(s step) {
	earlier := 0
	for _, other := range q.steps {
		if other.Kind == s.Kind {
			earlier++
		}
	}
	if earlier > maxAlike {
		q.omitted++
		return
	}
	if earlier == 0 && (s.Kind == noticing || s.Kind == healing) {
		clear(q.alike)
	}
	q.steps = append(q.steps, s)
}

func (q *sequence) offer(m message, hosts map[string]string) {
	near := func(party string) bool { return party == q.focus || party != "" && hosts[party] == q.focus }
	switch {
	case q.follows(m):
		q.add(m, "")
	case m.hasSet:
	case q.focus == "" || near(m.from) || near(m.to) || near(m.about):
		q.add(m, m.name+" "+m.remark)
	}
}

func (q *sequence) follows(m message) bool {
	return slices.ContainsFunc(q.followed, func(a *attempt) bool {
		return m.hasTask && a.id == m.task || m.hasSet && a.stage.ID == m.set && (a.stage.resubmitted || m.name != "SubmitTasks")
	})
}

// add takes a message unless there are enough of its sort. Those without one were asked for.
func (q *sequence) add(m message, sort string) {
	if sort == "" && m.hasSet {
		sort = m.name + m.set.String()
	}
	if q.alike[sort]++; len(q.steps) >= maxSteps || sort != "" && q.alike[sort] > maxAlike {
		q.omitted++
		return
	}
	q.steps = append(q.steps, m.step())
}

// follow has a rule's sequence show a task's messages, including those just past.
// It takes only the first tasks of each stage attempt that failed, or ran again.
func (r *run) follow(why cause, a *attempt) {
	q := r.account(why).sequence
	if q == nil || len(q.steps) >= maxSteps {
		return
	}
	if !slices.Contains(q.followed, a) {
		alike := 0
		for _, other := range q.followed {
			if other.stage == a.stage && other.again == a.again {
				alike++
			}
		}
		if alike >= maxAlike || len(q.followed) >= maxSteps {
			return
		}
		q.followed = append(q.followed, a)
	}
	for _, m := range slices.Concat(r.recent[driver].all(), r.recent[a.on.Name].all()) {
		if q.follows(m) && !slices.ContainsFunc(q.steps, func(s step) bool { return s.serial == m.serial }) {
			q.steps = append(q.steps, m.step())
		}
	}
}
