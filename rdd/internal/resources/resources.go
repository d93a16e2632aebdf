// Package resources opens the values of rdd.Resource once in a process, and closes them.
//
// A resource is closed when it has been retired and no running task has used it. So a killed task
// that is slow to end never finds its resource closed.
package resources

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/callsite"
	"github.com/vonk/vonk/rdd/internal/records"
)

// Open is the user's function that opens a resource.
type Open func() (Opened, error)

// Opened is a resource's value in one process. Close may be nil.
type Opened struct {
	Value records.Pointer
	Close func() error
}

// Spec describes a resource.
type Spec struct {
	ID int64
	// Site is the user's line that made the resource.
	Site string
	Open Open
}

// Set holds an application's resources in one process.
type Set struct {
	log zerolog.Logger
	// closing is read-locked while a retired resource closes, so that Close can wait for that.
	closing   sync.RWMutex
	hasClosed atomic.Bool

	mu        sync.Mutex
	declared  map[int64]Spec
	instances map[int64]*instance
	isStopped bool
}

type instance struct {
	site string
	// opening is a lock whose waiters can be cancelled.
	opening chan struct{}
	opened  atomic.Pointer[Opened]

	// Set.mu guards these. Users counts running tasks.
	users     int
	isRetired bool
}

// NewSet returns an empty set, which logs the errors of closing.
func NewSet(log zerolog.Logger) *Set {
	return &Set{log: log, declared: map[int64]Spec{}, instances: map[int64]*instance{}}
}

// Declare keeps a Spec until its resource is retired.
func (s *Set) Declare(spec Spec) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.declared[spec.ID] = spec
}

// Declared returns what Declare was given.
func (s *Set) Declared(id int64) (_ Spec, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	spec, ok := s.declared[id]
	return spec, ok
}

// Get opens the resource if need be, and keeps it open until the task ends.
func (s *Set) Get(ctx context.Context, t *executor.Task, spec *Spec) (records.Pointer, error) {
	in, isRunning := t.Local(spec, func() (any, func()) { return s.use(spec) }).(*instance)
	if !isRunning {
		return nil, fmt.Errorf("the resource made at %s was asked for after its task had ended", spec.Site)
	}
	if opened := in.opened.Load(); opened != nil {
		return opened.Value, nil
	}
	select {
	case in.opening <- struct{}{}:
		defer func() { <-in.opening }()
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if in.opened.Load() == nil {
		opened, err := spec.Open()
		if err != nil {
			return nil, fmt.Errorf("opening the resource made at %s: %w", spec.Site, err)
		}
		in.opened.Store(&opened)
	}
	return in.opened.Load().Value, nil
}

func (s *Set) use(spec *Spec) (_ *instance, release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	in := s.instances[spec.ID]
	if in == nil {
		in = &instance{site: spec.Site, opening: make(chan struct{}, 1), isRetired: s.isStopped}
		s.instances[spec.ID] = in
	}
	in.users++
	return in, func() { s.update(spec.ID, func() { in.users-- }) }
}

// Retire closes a resource as soon as no task uses it. It ignores an unknown id.
func (s *Set) Retire(id int64) {
	s.update(id, func() {
		if delete(s.declared, id); s.instances[id] != nil {
			s.instances[id].isRetired = true
		}
	})
}

// update calls change with the lock held, and then closes the resource if it is due.
func (s *Set) update(id int64, change func()) {
	s.closing.RLock()
	defer s.closing.RUnlock()
	s.mu.Lock()
	change()
	in := s.instances[id]
	isDue := in != nil && in.isRetired && in.users == 0
	if isDue {
		delete(s.instances, id)
	}
	s.mu.Unlock()
	if !isDue || in.opened.Load() == nil {
		return
	}
	s.hasClosed.Store(true)
	if err := in.opened.Load().close(); err != nil {
		s.log.Error().Msgf("closing the resource made at %s: %v", in.site, err)
	}
}

func (o *Opened) close() (err error) {
	if o.Close == nil {
		return nil
	}
	defer func() {
		if panicked := recover(); panicked != nil {
			err = fmt.Errorf("panic: %v\n%s", panicked, callsite.Stack())
		}
	}()
	return o.Close()
}

// Close retires all resources, the one that was made last first, since it may need the others.
func (s *Set) Close() error {
	s.mu.Lock()
	s.isStopped = true
	ids := slices.SortedFunc(maps.Keys(s.instances), func(a, b int64) int { return cmp.Compare(b, a) })
	s.mu.Unlock()
	for _, id := range ids {
		s.Retire(id)
	}
	s.closing.Lock()
	defer s.closing.Unlock()
	return nil
}

// HasClosed reports whether any resource has been opened and closed again.
func (s *Set) HasClosed() bool { return s.hasClosed.Load() }
