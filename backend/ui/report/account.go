package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/executor/task"
)

// account is one rule's entry in the report: its faults, and every cost that is charged to them.
type account struct {
	Rule  int        `json:"rule"`
	Text  string     `json:"text"`
	Fault fault.Kind `json:"fault"`
	// Count is how often the rule's fault landed. Landings lists the first maxListed of those times.
	Count    int       `json:"count"`
	Landings []landing `json:"landings,omitempty"`
	// Missed is why the rule never fired, or why its fault once could not land.
	Missed  string  `json:"missed,omitempty"`
	Noticed *notice `json:"noticed,omitempty"`
	// Overlaps is another rule that was charged with a loss which this rule could explain too.
	Overlaps *int `json:"overlaps,omitempty"`
	cost
	Delay *time.Duration `json:"delayNanos,omitempty"`

	Sequence []step `json:"sequence,omitempty"`
	Omitted  int    `json:"omittedSteps,omitempty"`
	sequence *sequence
}

// landing is one time that a rule's fault took effect.
type landing struct {
	At       time.Duration `json:"atNanos"`
	Target   string        `json:"target"`
	Duration time.Duration `json:"durationNanos,omitempty"`
	Message  string        `json:"message,omitempty"`
	Receiver string        `json:"receiver,omitempty"`
}

// notice is the first reaction to a rule's fault.
type notice struct {
	At time.Duration `json:"atNanos"`
	// After counts from the rule's first landing. If it was a later landing that was noticed, AfterOwn
	// counts from that.
	After    time.Duration  `json:"afterNanos"`
	AfterOwn *time.Duration `json:"afterOwnLandingNanos,omitempty"`
	By       string         `json:"by"`
	What     string         `json:"what"`
	// landed is the time of the landing that was noticed.
	landed time.Duration
	// linkOnly says that only a link has ended, and the schedulers have not reacted.
	linkOnly bool
}

type cost struct {
	Lost       losses        `json:"lost"`
	Again      reruns        `json:"again"`
	Wasted     time.Duration `json:"wastedNanos"`
	JobsFailed int           `json:"jobsFailed"`
}

type losses struct {
	Executors        []task.ExecutorID `json:"executors,omitempty"`
	MapOutputs       int               `json:"mapOutputs"`
	CachedPartitions int               `json:"cachedPartitions"`
	Tasks            int               `json:"tasks"`
	Exclusions       int               `json:"exclusions"`
}

type reruns struct {
	Tasks int `json:"tasks"`
	// Stages counts the stage attempts that were resubmitted. In lists the first stage attempts in which
	// tasks ran again.
	Stages    int           `json:"stages"`
	Copies    int           `json:"speculativeCopies"`
	Rollbacks int           `json:"rollbacks"`
	In        []*stageRerun `json:"in,omitempty"`
	byStage   map[*stageAttempt]*stageRerun
}

type stageRerun struct {
	Stage       task.StageID `json:"stage"`
	Attempt     int          `json:"attempt"`
	Name        string       `json:"name"`
	Resubmitted bool         `json:"resubmitted"`
	Tasks       int          `json:"tasks"`
}

func (r *run) account(c cause) *account {
	for len(r.accounts) <= int(c) {
		r.accounts = append(r.accounts, &account{Rule: len(r.accounts) - 1})
	}
	return r.accounts[c]
}

func (a *account) land(at time.Duration, e fault.FaultInjected) {
	if a.Fault, a.Count = e.Fault, a.Count+1; a.Count <= maxListed {
		a.Landings = append(a.Landings, landing{at, e.Target, e.Duration, e.Message, e.Receiver})
	}
}

func (a *account) miss(e fault.FaultMissed) {
	if a.Fault, a.Missed = e.Fault, "never fired: "+sanitize(e.Reason); e.Fired {
		a.Missed = "did not land: " + sanitize(e.Reason)
	}
}

func (a *account) rerun(s *stageAttempt) {
	again := &a.Again
	if again.byStage == nil {
		again.byStage = map[*stageAttempt]*stageRerun{}
	}
	in := again.byStage[s]
	if in == nil {
		in = &stageRerun{Stage: s.ID.Stage, Attempt: s.ID.Attempt, Name: s.Name, Resubmitted: s.resubmitted}
		if again.byStage[s] = in; s.resubmitted {
			again.Stages++
		}
		if len(again.In) < maxListed {
			again.In = append(again.In, in)
		}
	}
	in.Tasks++
	again.Tasks++
}

// finish sorts the sequence's steps, and makes all times relative to origin.
func (a *account) finish(origin time.Duration) {
	if n := a.Noticed; n != nil && a.Count > 0 {
		// On real processes, a fault can be announced after its effects.
		n.At = max(n.At, a.Landings[0].At)
		if n.After = n.At - a.Landings[0].At; a.Count > 1 && n.landed >= a.Landings[1].At {
			n.AfterOwn = new(max(n.At-n.landed, 0))
		}
		n.At -= origin
	}
	for i := range a.Landings {
		a.Landings[i].At -= origin
	}
	if q := a.sequence; q != nil {
		a.Sequence, a.Omitted = q.steps, q.omitted
		slices.SortFunc(a.Sequence, func(a, b step) int { return cmp.Compare(a.serial, b.serial) })
		for i := range a.Sequence {
			a.Sequence[i].At -= origin
		}
	}
}
