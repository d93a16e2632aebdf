package status

import (
	"fmt"
	"slices"
	"time"

	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/dagscheduler"
)

// Loss is an executor or a shuffle service that went away, other than by being released or drained.
type Loss struct {
	Time time.Time
	// What is "executor 1" or "the shuffle service".
	What, Host, Reason string
	// These count what was lost with it. A shuffle service has only map outputs.
	Tasks, MapOutputs, CachedPartitions int

	executor *Executor
}

// Losses returns the latest losses, the newest first.
func (s *Store) Losses() (losses []Loss) {
	defer s.beginRead()()
	for _, l := range slices.Backward(s.losses) {
		if x := l.executor; x != nil {
			l.MapOutputs, l.CachedPartitions, l.executor = x.lostOutputs, x.lostPartitions, nil
		}
		losses = append(losses, l)
	}
	return losses
}

func (s *Store) addLoss(l Loss) {
	l.Reason = truncateError(l.Reason)
	s.losses = keepLast(append(s.losses, l), maxLosses)
	s.app.Losses++
}

// noteRemoval counts a drained executor as lost only if its time ran out while it had tasks.
func (s *Store) noteRemoval(x *Executor) {
	if x.Lost = !x.Released && (!x.Draining || x.Tasks.Running > 0); x.Lost {
		s.addLoss(Loss{Time: x.End, What: fmt.Sprint("executor ", x.ID), Host: x.Host, Reason: x.Removed, Tasks: x.Tasks.Running, executor: x})
	}
}

func (s *Store) onShuffleServiceRemoved(at time.Time, e backend.ShuffleServiceRemoved) {
	if !s.drainingServices[e.Host] {
		s.addLoss(Loss{Time: at, What: "the shuffle service", Host: e.Host, Reason: e.Reason})
	}
	delete(s.drainingServices, e.Host)
}

// onOutputsLost may come before the executor's removal, if a fetch from the executor fails first.
func (s *Store) onOutputsLost(e dagscheduler.OutputsLost) {
	x := s.executor(e.Executor)
	if e.InStore {
		s.chargeShuffleService(x, e.MapOutputs)
		return
	}
	x.lostOutputs += e.MapOutputs
	x.lostPartitions += e.CachedPartitions
	s.dropCopiesOn(e.Executor)
}

// chargeShuffleService adds map outputs to the loss of the service that held them for an executor, if that
// service is known to be lost.
func (s *Store) chargeShuffleService(writer *Executor, mapOutputs int) {
	for i, l := range slices.Backward(s.losses) {
		if l.executor == nil && l.Host == writer.Host && !l.Time.Before(writer.Start) {
			s.losses[i].MapOutputs += mapOutputs
			return
		}
	}
}
