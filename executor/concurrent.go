package executor

import (
	"slices"
	"sync"

	"github.com/vonk/vonk/executor/internal/taskframe"
	"github.com/vonk/vonk/executor/task"
)

// Go runs f on a goroutine of its own, as a part of the task. The function may use only the
// task's context, description and Local. Go then calls done, with the failure if f has panicked or
// called runtime.Goexit. It is for the caller to wait, and to abort the task.
func (t *Task) Go(f func(), done func(*task.Failure)) {
	go func() {
		returned := false
		defer func() { done(panicFailure(returned, recover())) }()
		taskframe.Run(f)
		returned = true
	}()
}

// locals holds the values of Task.Local.
type locals struct {
	mu       sync.Mutex
	byKey    map[any]any
	releases []func()
	hasEnded bool
}

// Local returns the task's own value for a key, and is safe for concurrent use. The first call
// makes the value with create, which must not block. Release, unless it is nil, is called when the task ends.
// From then on Local returns nil, to any goroutine that the task has left behind.
func (t *Task) Local(key any, create func() (value any, release func())) any {
	l := &t.locals
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.hasEnded {
		return nil
	} else if value, found := l.byKey[key]; found {
		return value
	} else if l.byKey == nil {
		l.byKey = map[any]any{}
	}
	value, release := create()
	if l.byKey[key] = value; release != nil {
		l.releases = append(l.releases, release)
	}
	return value
}

func (l *locals) release() {
	l.mu.Lock()
	l.hasEnded = true
	l.mu.Unlock()
	for _, release := range slices.Backward(l.releases) {
		release()
	}
}
