package master

import (
	"slices"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/standalone"
)

// retainedLosses is how many lost workers a master remembers for display.
const retainedLosses = 100

// losses is a master's memory of the workers that went away without draining.
type losses struct {
	// latest is ordered oldest first, and total also counts the losses that have been forgotten.
	latest []standalone.LostWorker
	total  int
}

func (m *Master) noteLoss(ctx actors.Context, lost standalone.LostWorker) {
	ctx.Log().Warn().Msgf("lost %s: %s", lost.ID, lost.Reason)
	lost.Lost, lost.Reason = ctx.Now().UTC(), standalone.Summarize(lost.Reason)
	l := &m.losses
	l.latest, l.total = append(l.latest[max(len(l.latest)+1-retainedLosses, 0):], lost), l.total+1
}

func (m *Master) lostWorkers() []standalone.LostWorker {
	lost := slices.Clone(m.losses.latest)
	for i, l := range lost {
		w := m.workerByAddress[l.Address]
		lost[i].Rejoined = w != nil && w.ID == l.ID
	}
	return lost
}

// markGoneWorkers removes the links to workers that are no longer registered, since nothing serves their
// pages. A worker that was started again in the same place serves the logs of the worker before it.
func (m *Master) markGoneWorkers(executors standalone.ExecutorStates) {
	ids, pages := map[string]bool{}, map[string]bool{}
	for _, w := range m.workerByAddress {
		ids[w.ID], pages[w.UI] = true, w.UI != ""
	}
	for i, e := range executors {
		if !ids[e.Worker] && !pages[e.WorkerUI] {
			executors[i].WorkerUI, executors[i].WorkerGone = "", true
		}
	}
}
