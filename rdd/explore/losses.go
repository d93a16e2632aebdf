package explore

import (
	"cmp"
	"strings"
	"time"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/rdd/internal/settings"
)

// This file says which faults may cost an executor or a machine.

// role is driver, master, worker or executor, or empty for a fault on the whole network.
func (f injected) role() string {
	role, _, _ := strings.Cut(f.Target, "/")
	return role
}

func (f injected) lasted() time.Duration { return f.until().Sub(f.at) }

func (f injected) isOutage() bool { return f.Fault == fault.Pause || f.Fault == fault.Partition }

// losesMachine reports whether the master is sure to give the fault's worker up.
func (f injected) losesMachine(s *settings.Settings) bool {
	return f.role() == "worker" && (f.Fault == fault.Kill || f.Fault == fault.Drain || f.isOutage() && f.lasted() >= s.NetworkTimeout)
}

const (
	// briefSilence is how long all outages of a run may last together without ending any link. A link that is
	// opening waits least. A link whose connection was reset waits only for briefAfterReset.
	briefSilence    = 3 * time.Second
	briefAfterReset = 500 * time.Millisecond
)

// mayLoseExecutors reports whether the faults so far can explain the loss of an executor. Faults of tasks and
// data cannot. Nor can a brief silence, the death of a master, or one outage of a leader that has a standby.
func (h *history) mayLoseExecutors(s *settings.Settings) bool {
	var silence time.Duration
	var killedMaster, lostLeader, reset, dropped bool
	limit := min(briefSilence, s.NetworkTimeout/5)
	for _, f := range h.faults {
		reset, dropped = reset || f.Fault == fault.Disconnect, dropped || f.Fault == fault.Drop || f.Fault == fault.Partition
		switch {
		case f.Fault == fault.Drain, f.Fault == fault.Kill && f.role() != "master":
			return true
		case f.Fault == fault.Disconnect:
			limit = min(limit, briefAfterReset)
		case f.isOutage() && f.role() == "master" && s.Standbys > 0 && !lostLeader:
			lostLeader = true
		case f.Fault == fault.Kill:
			killedMaster = true
		case f.Fault == fault.Delay && f.Rule >= len(h.plan): // the job has injected it, with an unknown length
			return true
		case f.Fault == fault.Delay:
			silence += cmp.Or(h.plan[f.Rule].By, h.plan[f.Rule].For+time.Second) + min(f.lasted(), time.Hour)
		case f.Fault == fault.Drop && f.Message != "":
			silence += time.Second // until the next resend
		case f.isOutage(), f.Fault == fault.Drop:
			silence += min(f.lasted(), time.Hour)
		}
	}
	// If the news of a reset is dropped, the dialer learns of it too late for the accepting end.
	return silence > limit || reset && dropped || lostLeader && (silence > 0 || killedMaster) || s.Endpoint.Exclusion != nil
}
