package worker

import (
	"fmt"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/rpcenv"
)

// DefaultDrainTimeout is how long a draining worker's executors may go on.
const DefaultDrainTimeout = 30 * time.Second

func (w *Worker) onDrain(ctx actors.Context, m Drain) {
	if w.draining {
		return
	}
	w.draining = true
	ctx.Log().Info().Msgf("draining: %d executors have up to %v to end", len(w.executors), m.Timeout)
	ctx.Publish(standalone.WorkerDraining{})
	w.registration.Tell(ctx, standalone.WorkerDraining{})
	for _, key := range w.keys() {
		p := w.executors[key]
		if w.tellDriver(ctx, p, standalone.ExecutorDraining{ExecutorKey: key}); !p.Running {
			p.end("its worker began to drain before it had started")
		}
	}
	w.drainStores(ctx)
	ctx.After(m.Timeout, drainOverdue(m))
	w.stopIfDrained(ctx)
}

// tellDriver bypasses the master, which may be dead, or may hang unnoticed for longer than the drain
// lasts.
func (w *Worker) tellDriver(ctx actors.Context, p *process, msg any) {
	if _, linked := w.drivers[p.driver]; !linked {
		w.drivers[p.driver] = rpcenv.Connect(ctx, p.driver, standalone.ClientName)
	}
	ctx.Send(w.drivers[p.driver], msg)
}

func (w *Worker) onDrainOverdue(ctx actors.Context, m drainOverdue) {
	w.overdue = true
	for _, key := range w.keys() {
		w.executors[key].end(fmt.Sprintf("its worker's drain ran out after %v", m.Timeout))
	}
	w.killDrivers(fmt.Sprintf("its worker's drain ran out after %v", m.Timeout))
	w.stopIfDrained(ctx)
}

func (w *Worker) stopIfDrained(ctx actors.Context) {
	if w.draining && len(w.executors) == 0 && w.driversDrained() && (len(w.stores) == 0 || w.overdue) {
		ctx.Log().Info().Msg("drained")
		ctx.Stop()
	}
}
