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
	// maxSimilar limits the steps of one sort. The count of messages starts again when the fault is first
	// noticed, and when it first heals.
	maxSimilar = 2
	maxSteps   = 60
)

// step is a row of a sequence diagram.
type step struct {
	serial int64
	At     time.Duration `json:"atNanos"`
	Kind   stepKind      `json:"kind"`
	// From is empty for a fault on the whole network. To is set only for a message, or a fault on a
	// message.
	From   string `json:"from"`
	To     string `json:"to,omitempty"`
	Name   string `json:"name"`
	Detail string `json:"detail,omitempty"`
}

type stepKind string

const (
	stepMessage stepKind = "message"
	stepFault   stepKind = "fault"
	stepHealed  stepKind = "healed"
	stepNoticed stepKind = "noticed"
	// The remaining kinds are the driver's reactions.
	stepNoticedAgain stepKind = "noticed-again"
	stepOutputsLost  stepKind = "outputs-lost"
	stepStageFailed  stepKind = "stage-failed"
	stepJobFailed    stepKind = "job-failed"
	stepRollback     stepKind = "rollback"
	stepExcluded     stepKind = "excluded"
)

// sequence selects the steps of one rule's sequence diagram: the messages of the machine that the rule hit
// first, and the messages about the tasks and stages that are charged to the rule.
type sequence struct {
	// focus is the worker on that machine, or else the node that was hit. Empty means every node.
	focus string
	steps []step
	// similar counts the messages of each sort, for the limit maxSimilar.
	similar map[string]int
	// followed has the tasks whose messages are shown, whichever node they go to.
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
		a.sequence = &sequence{focus: cmp.Or(r.hosts[node], node), similar: map[string]int{}}
		r.addEarlierMessages(a.sequence, node)
	}
	if a.sequence != nil {
		r.serial++
		s := step{serial: r.serial, At: r.now, Kind: stepFault, From: e.Target, To: e.Receiver, Name: string(e.Fault), Detail: e.Message}
		if e.Duration > 0 {
			s.Detail = fmt.Sprint("for ", e.Duration)
		}
		a.sequence.addNote(s)
	}
}

// addEarlierMessages starts a sequence with the last three messages of the node, or its executors, before
// the fault.
func (r *run) addEarlierMessages(q *sequence, node string) {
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
	return step{serial: m.serial, At: m.at, Kind: stepMessage, From: m.from, To: m.to, Name: m.name, Detail: m.detail()}
}

// note adds a step that is not a message to the sequence of a rule, if the rule has a sequence.
func (r *run) note(why cause, kind stepKind, party, text string) {
	if q := r.account(why).sequence; q != nil {
		r.serial++
		q.addNote(step{serial: r.serial, At: r.now, Kind: kind, From: party, Name: text})
	}
}

// addNote adds a step that is not a message. The first stepNoticed and the first stepHealed each reset the
// counts of similar messages.
func (q *sequence) addNote(s step) {
	earlier := 0
	for _, other := range q.steps {
		if other.Kind == s.Kind {
			earlier++
		}
	}
	if earlier > maxSimilar {
		q.omitted++
		return
	}
	if earlier == 0 && (s.Kind == stepNoticed || s.Kind == stepHealed) {
		clear(q.similar)
	}
	q.steps = append(q.steps, s)
}

// offer adds a message if it concerns a followed task or the machine in focus.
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

// add adds a message, unless the sequence is full or has enough messages of this sort. sort is empty for
// the messages of a followed task, which are exempt from maxSimilar.
func (q *sequence) add(m message, sort string) {
	if sort == "" && m.hasSet {
		sort = m.name + m.set.String()
	}
	if q.similar[sort]++; len(q.steps) >= maxSteps || sort != "" && q.similar[sort] > maxSimilar {
		q.omitted++
		return
	}
	q.steps = append(q.steps, m.step())
}

// follow makes a rule's sequence show a task's messages, including the recent ones. For each stage attempt
// it follows only the first tasks that failed, and the first that ran again.
func (r *run) follow(why cause, a *attempt) {
	q := r.account(why).sequence
	if q == nil || len(q.steps) >= maxSteps {
		return
	}
	if !slices.Contains(q.followed, a) {
		similar := 0
		for _, other := range q.followed {
			if other.stage == a.stage && other.again == a.again {
				similar++
			}
		}
		if similar >= maxSimilar || len(q.followed) >= maxSteps {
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
