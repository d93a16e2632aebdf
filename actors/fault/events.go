package fault

import "time"

// The events of a plan. In each, Rule is the rule's index in the plan, counted from 0. Rules
// that are added later continue the numbering.
//
//nolint:revive // the names are read without their package, in logs and traces
type (
	// FaultInjected says that a fault has taken effect.
	FaultInjected struct {
		Rule  int  `json:"rule"`
		Fault Kind `json:"fault"`
		// Target is the node that was hit, so it is never random, sender or receiver. It is
		// empty for a fault on the whole network. For a fault on a single message, it is the
		// node that sent the message.
		Target string `json:"target"`
		// Duration is the time until the FaultHealed, or zero if none is due.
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
	// FaultMissed says that a rule fired but could not take effect. That is reported once for
	// each rule. At the end of the run, it also reports each rule that never fired.
	FaultMissed struct {
		Rule  int  `json:"rule"`
		Fault Kind `json:"fault"`
		// Target is the target as written in the rule.
		Target string `json:"target"`
		Fired  bool   `json:"fired"`
		Reason string `json:"reason"`
		// Position is the rule's file and line, or "rule N" if it was not read from YAML.
		Position string `json:"-"`
	}
)

func (m FaultMissed) Error() string {
	if m.Fired {
		return m.Position + ": the " + string(m.Fault) + " did not land: " + m.Reason
	}
	return m.Position + ": the " + string(m.Fault) + " never fired: " + m.Reason
}
