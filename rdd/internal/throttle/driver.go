// Package throttle keeps the tasks of an application within a rate limit.
//
// For each limit, the driver keeps the time until which it has given permits away. A task asks for
// a few permits, waits until their time, and must use them soon. So the limit holds however many
// executors, tasks and jobs there are, and a task that is alone gets the whole rate.
package throttle

import (
	"maps"
	"sync"
	"time"

	"github.com/vonk/vonk/rpcenv"
)

const service = "permits"

const (
	// A grant has the permits of at most maxGrant, which a task may use for validFor. Their sum bounds
	// a burst: no second has more permits than 1.07 seconds should, and one more.
	maxGrant = 20 * time.Millisecond
	validFor = 50 * time.Millisecond
	// Nothing is granted further ahead than horizon, so the permits of a cancelled job delay others but little.
	horizon = 2 * time.Second
)

// request is from a task to the driver, when the task has no valid permit.
type request struct {
	Name      string
	PerSecond float64
	Permits   int
	// Ahead is how far the task's clock has run ahead of the driver's, in a simulation.
	Ahead time.Duration
}

// grant answers a request. With no permits, the task is to ask again after the wait.
type grant struct {
	Wait    time.Duration
	Permits int
}

// schedule is the driver's side of all limits.
type schedule struct {
	now func() time.Time

	mu sync.Mutex
	// freeFrom has, for each name, when the next permit is due.
	freeFrom map[string]time.Time
	// sweepAt is the size of freeFrom at which its idle limits are dropped.
	sweepAt int
}

// Serve lets tasks get permits from the driver's node.
func Serve(driver *rpcenv.Env) {
	s := &schedule{now: driver.System().Now, freeFrom: map[string]time.Time{}}
	driver.Serve(service, rpcenv.Answer(func(r request) (grant, error) { return s.reserve(r), nil }))
}

func (s *schedule) reserve(r request) grant {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.now()
	if len(s.freeFrom) >= s.sweepAt {
		maps.DeleteFunc(s.freeFrom, func(_ string, due time.Time) bool { return due.Before(now) })
		s.sweepAt = 2*len(s.freeFrom) + 16
	}
	now = now.Add(r.Ahead)
	wait := max(s.freeFrom[r.Name].Sub(now), 0)
	if wait > horizon {
		return grant{Wait: wait - horizon/2}
	}
	permits := int(max(min(float64(r.Permits), r.PerSecond*maxGrant.Seconds()), 1))
	s.freeFrom[r.Name] = now.Add(wait + time.Duration(float64(permits)/r.PerSecond*float64(time.Second)))
	return grant{wait, permits}
}
