package driverlogs

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend/internal/monitor/logs"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/rpcenv"
)

const (
	copyEvery    = 250 * time.Millisecond
	answerWithin = 5 * time.Second
	// maxCopies is for how many attempts the end of the log is kept. Each copy takes up to 1 MiB.
	maxCopies = 128
	// maxBehind is how far a copy may fall behind before it skips ahead.
	maxBehind = 4 * logs.PageSize
	// maxNeighbours is how many other workers of a lost worker's machine are asked for its logs.
	maxNeighbours = 8
)

// relay is a master's part. It serves the logs of all workers' drivers.
type relay struct {
	env *rpcenv.Env

	mu sync.Mutex
	// copies is in order of age.
	copies []*logCopy
}

type logCopy struct {
	key  standalone.DriverKey
	tail logs.Tail
	// These are guarded by relay.mu. listed says that the submission has not ended, and running that the
	// attempt has not. reached says that the worker has answered at some time.
	listed, running, reached bool
}

// StartRelay serves and copies logs until ctx ends.
func StartRelay(ctx context.Context, env *rpcenv.Env) {
	r := &relay{env: env}
	env.Serve(service, rpcenv.Answer(func(q request) (Page, error) { return r.read(ctx, q) }))
	go func() {
		for ticks := time.Tick(copyEvery); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
				attempts, _ := askMaster[standalone.DriverStates](ctx, env, standalone.RequestDriverStates{}) // a standby has none
				r.track(ctx, attempts)
			}
		}
	}()
}

func askMaster[R any](ctx context.Context, env *rpcenv.Env, question any) (answer R, _ error) {
	inbox, err := env.System().NewInbox()
	if err != nil {
		return answer, err
	}
	defer inbox.Close()
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	inbox.Send(actors.Ref{Name: standalone.MasterName}, question)
	reply, err := inbox.Next(ctx)
	answer, leads := reply.(R)
	if err == nil && !leads {
		err = errors.New("this master is a standby")
	}
	return answer, err
}

// track starts a copy for each new attempt, and drops the oldest copies of ended submissions.
func (r *relay) track(ctx context.Context, attempts standalone.DriverStates) {
	r.mu.Lock()
	defer r.mu.Unlock()
	byKey := map[standalone.DriverKey]*logCopy{}
	for _, c := range r.copies {
		c.listed, c.running, byKey[c.key] = false, false, c
	}
	for _, attempt := range attempts {
		c := byKey[KeyOf(attempt)]
		if c == nil {
			c = &logCopy{key: KeyOf(attempt)}
			r.copies = append(r.copies, c)
			go r.copyLog(ctx, c, attempt.WorkerAddress)
		}
		c.listed, c.running = true, attempt.State == standalone.Running
	}
	excess := len(r.copies) - maxCopies
	r.copies = slices.DeleteFunc(r.copies, func(c *logCopy) bool {
		if excess <= 0 || c.listed {
			return false
		}
		excess--
		return true
	})
}

// copyLog follows a log until it is complete, or its attempt is over and its worker does not answer.
func (r *relay) copyLog(ctx context.Context, c *logCopy, worker string) {
	for offset := int64(0); ; {
		page, err := r.fetch(ctx, worker, request{c.key, logs.Place{Offset: offset, Forward: true}})
		if err == nil {
			c.tail.Follow(page.Page)
			offset = max(page.End(), page.Size-maxBehind)
		}
		r.mu.Lock()
		c.reached = c.reached || err == nil
		running := c.running
		r.mu.Unlock()
		if err != nil && !running || err == nil && !page.Growing && offset >= page.Size {
			return
		}
		if err == nil && offset < page.Size && !page.Growing {
			continue
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(copyEvery):
		}
	}
}

func (r *relay) fetch(ctx context.Context, worker string, q request) (Page, error) {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	return Fetch(ctx, r.env, worker, q.DriverKey, q.At)
}

// read asks only registered workers, so that a dead machine costs no time-out. A worker that was started
// again has another address, and may have the same work folder.
func (r *relay) read(ctx context.Context, q request) (Page, error) {
	state, err := askMaster[standalone.MasterState](ctx, r.env, standalone.RequestMasterState{})
	if err != nil {
		return Page{}, err
	}
	i := slices.IndexFunc(state.Drivers, func(d standalone.DriverState) bool { return KeyOf(d) == q.DriverKey })
	if i < 0 {
		return Page{}, fmt.Errorf("this master knows no attempt %d of %q", q.Attempt, q.App)
	}
	attempt := state.Drivers[i]
	failure := fmt.Errorf("the log is on %s, which the master has lost", attempt.Worker)
	for _, worker := range candidates(state, attempt) {
		page, err := r.fetch(ctx, worker, q)
		if err == nil {
			if worker != attempt.WorkerAddress { // a neighbour has the file, but does not know the process
				page.Growing = attempt.State == standalone.Running
			}
			return page, nil
		} else if worker == attempt.WorkerAddress {
			failure = fmt.Errorf("cannot read the log on %s: %w", attempt.Worker, err)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if i = slices.IndexFunc(r.copies, func(c *logCopy) bool { return c.key == q.DriverKey && c.reached }); i < 0 {
		return Page{}, failure
	}
	page, err := r.copies[i].tail.Page(q.At)
	return Page{Page: page, Growing: attempt.State == standalone.Running, Stale: failure.Error()}, err
}

// candidates returns the address of the attempt's worker, unless that is lost, and then those of its neighbours.
func candidates(state standalone.MasterState, attempt standalone.DriverState) (addresses []string) {
	hostOf := func(address string) string {
		host, _, _ := net.SplitHostPort(address)
		return host
	}
	if state.Recovering || slices.ContainsFunc(state.Workers, func(w standalone.WorkerState) bool { return w.Address == attempt.WorkerAddress }) {
		addresses = append(addresses, attempt.WorkerAddress)
	}
	for _, w := range state.Workers {
		if w.Address != attempt.WorkerAddress && hostOf(w.Address) == hostOf(attempt.WorkerAddress) && len(addresses) <= maxNeighbours {
			addresses = append(addresses, w.Address)
		}
	}
	return addresses
}
