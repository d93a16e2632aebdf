package worker

import (
	"context"
	"fmt"
	"slices"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/rpcenv"
)

// store is a folder of the shuffle service. It lives while an executor writes to it or its driver
// keeps it, so its files go however the application ends, and no master has a say.
type store struct {
	name, app string
	executors int
	// driver is the link that keeps the store, while kept is set.
	driver actors.Ref
	kept   bool
	// writtenOff says that the link has ended. No link or executor joins the store afterwards.
	writtenOff bool
}

// joinStore returns the store for a new executor, or nil if the executor is to serve its own map output.
func (w *Worker) joinStore(ctx actors.Context, m standalone.LaunchExecutor) *store {
	if w.config.Shuffles == nil || !standalone.WantsShuffleService(m.Application) {
		return nil
	}
	s := w.findStore(func(s *store) bool { return s.app == m.App && !s.writtenOff })
	if s == nil {
		// The name is random, so that no old plan takes a later worker at this address for the holder.
		s = &store{name: fmt.Sprintf("%016x", ctx.Rand().Uint64()), app: m.App}
		w.stores = append(w.stores, s)
	}
	s.executors++
	return s
}

func (w *Worker) leaveStore(ctx actors.Context, s *store) {
	if s != nil {
		s.executors--
		w.removeIfUnused(ctx, s)
	}
}

func (w *Worker) findStore(matches func(*store) bool) *store {
	if i := slices.IndexFunc(w.stores, matches); i >= 0 {
		return w.stores[i]
	}
	return nil
}

func (w *Worker) storeKeptBy(driver actors.Ref) *store {
	return w.findStore(func(s *store) bool { return s.kept && s.driver == driver })
}

// onKeepShuffleFiles refuses a store that has had a link before. A driver opens a second link only
// after it has given up the first, and the store with it. The worker's end of the first link may
// last for network.timeout more, and each new executor would join the store in vain meanwhile.
func (w *Worker) onKeepShuffleFiles(ctx actors.Context, m standalone.KeepShuffleFiles) {
	s := w.findStore(func(s *store) bool { return s.name == m.Store && !s.writtenOff })
	if s == nil || s.kept {
		rpcenv.Disconnect(ctx, ctx.Sender())
		if s != nil {
			rpcenv.Disconnect(ctx, s.driver)
			w.writeOff(ctx, s)
		}
		return
	}
	if s.driver, s.kept = ctx.Sender(), true; w.draining {
		ctx.Reply(standalone.ShuffleServiceDraining{})
	}
}

func (w *Worker) onRemoveShuffleFiles(ctx actors.Context, m standalone.RemoveShuffleFiles) {
	if s := w.storeKeptBy(ctx.Sender()); s != nil {
		service, name := w.config.Shuffles, s.name
		ctx.Go(func(context.Context) any {
			service.RemoveShuffle(name, m.Shuffle)
			return nil
		})
	}
}

func (w *Worker) writeOff(ctx actors.Context, s *store) {
	s.kept, s.writtenOff = false, true
	w.removeIfUnused(ctx, s)
	w.stopIfDrained(ctx)
}

func (w *Worker) removeIfUnused(ctx actors.Context, s *store) {
	if s.kept || s.executors > 0 {
		return
	}
	w.stores = slices.DeleteFunc(w.stores, func(other *store) bool { return other == s })
	service, name := w.config.Shuffles, s.name
	ctx.Go(func(context.Context) any {
		service.Remove(name)
		return nil
	})
}

// drainStores asks the drivers to give up their stores.
func (w *Worker) drainStores(ctx actors.Context) {
	for _, s := range w.stores {
		if s.kept {
			ctx.Send(s.driver, standalone.ShuffleServiceDraining{})
		}
	}
}
