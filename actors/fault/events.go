package fault

import "time"

// The events of a plan. Rule is the index in the plan, from 0, and rules that
// are added later count on from there.
//
//nolint:revive // the names are read without their package, in logs and traces
type (
	// FaultInjected says that a fault has landed.
	FaultInjected struct {
		Rule  int  `json:"rule"`
		Fault Kind `json:"fault"`
		// Target is never random, sender or receiver. It is empty for a fault on the
		// whole network, and the sender for one on a single message.
		Target string `json:"target"`
		// Duration is zero unless a FaultHealed is due after that long.
		Duration time.Duration `json:"durationNanos"`
		// Message and Receiver are set for a fault on a single message.
		Message  string `json:"message,omitempty"`
		Receiver string `json:"receiver,omitempty"`
	}
	// FaultHealed says that a fault's time is up.
	FaultHealed struct {
		Rule   int    `json:"rule"`
		Fault  Kind   `json:"fault"`
		Target string `json:"target"`
	}
	// FaultMissed says that a rule fired and could not land, which is said once
	// for each rule, or at the end of the run that it never fired.
	FaultMissed struct {
		Rule  int  `json:"rule"`
		Fault Kind `json:"fault"`
		// Target is as the rule has it.
		Target string `json:"target"`
		Fired  bool   `json:"fired"`
		Reason string `json:"reason"`
		// Position is the rule's file and line, or else its index in words.
		Position string `json:"-"`
	}
)

func (m FaultMissed) Error() string {
	if m.Fired {
		return m.Position + ": the " + string(m.Fault) + " did not land: " + m.Reason
	}
	return m.Position + ": the " + string(m.Fault) + " never fired: " + m.Reason
}
