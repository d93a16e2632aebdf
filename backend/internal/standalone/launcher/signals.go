package launcher

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/backend/internal/standalone"
)

// SignalService is offered by a worker that allows faults. It answers a Signal with true, once the
// signal has taken effect.
const SignalService = "signals"

// Signal is from a driver's fault plan, for one of its own executors.
type Signal struct {
	standalone.ExecutorKey
	// Do is Kill or Pause. Empty ends a pause.
	Do fault.Kind
}

// childHandle is a process that leads its own group.
type childHandle struct {
	pid int
	// ended is closed when the process has been reaped.
	ended chan struct{}
}

func (l *ProcessLauncher) addChild(key standalone.ExecutorKey, child *childHandle) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.children[key] = child
}

func (l *ProcessLauncher) removeChild(key standalone.ExecutorKey) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.children, key)
}

var signals = map[fault.Kind]syscall.Signal{fault.Kill: syscall.SIGKILL, fault.Pause: syscall.SIGSTOP, "": syscall.SIGCONT}

func (l *ProcessLauncher) signal(s Signal) (bool, error) {
	number, known := signals[s.Do]
	if !known {
		return false, fmt.Errorf("%s is not a signal", s.Do)
	}
	l.mu.Lock()
	child := l.children[s.ExecutorKey]
	l.mu.Unlock()
	if child == nil || syscall.Kill(-child.pid, number) != nil {
		return false, errors.New("its process had ended")
	}
	switch s.Do {
	case fault.Kill:
		<-child.ended
	case fault.Pause:
		awaitStop(child.pid)
	default:
	}
	return true, nil
}
