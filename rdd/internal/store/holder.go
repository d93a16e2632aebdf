package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"
)

// Holder is the process that a lock belongs to, as the lock's file says:
//
//	process 4711 on build-3
//	RANDOMTEXT
//	vonk-lock 1 4711 "build-3" "PROCESS TABLE" "SUBMISSION" 2
//
// The 1 is the version of the format. The holder of a lock with another version is unknown, so it is never
// taken for superseded or dead.
type Holder struct {
	// description is for messages.
	description string
	pid         int
	// processTable names the set of processes in which pid has its meaning.
	host, processTable string
	attempt            Attempt
}

const holderFormat = "vonk-lock 1 %d %q %q %q %d\n"

// thisProcessTable is empty unless the system can tell its containers and its boots apart.
var thisProcessTable = sync.OnceValue(func() string {
	boot, bootErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, namespaceErr := os.Readlink("/proc/self/ns/pid")
	if bootErr != nil || namespaceErr != nil {
		return ""
	}
	return strings.TrimSpace(string(boot)) + " " + namespace
})

// HostName returns the name of this machine, or "" if it has none.
var HostName = sync.OnceValue(func() string {
	name, _ := os.Hostname()
	return name
})

// DescribeHolder returns the text for a new lock of this process. No other lock has the same text.
func DescribeHolder(ctx context.Context) string {
	a := SessionOf(ctx).Attempt
	return fmt.Sprintf("process %d on %s\n%s\n", os.Getpid(), HostName(), rand.Text()) +
		fmt.Sprintf(holderFormat, os.Getpid(), HostName(), thisProcessTable(), a.Submission, a.Number)
}

// ParseHolder reads as much of a lock's text as it can.
func ParseHolder(text []byte) (h Holder) {
	lines := bytes.SplitN(text, []byte("\n"), 3)
	if len(lines) == 3 {
		if _, err := fmt.Sscanf(string(lines[2]), holderFormat, &h.pid, &h.host, &h.processTable, &h.attempt.Submission, &h.attempt.Number); err != nil {
			h = Holder{}
		}
	}
	h.description = string(lines[0])
	return h
}

// IsOnThisHost reports whether the holder ran on a machine with this machine's name.
func (h Holder) IsOnThisHost() bool { return h.host != "" && h.host == HostName() }

// IsSuperseded reports whether the holder is an earlier attempt of the context's submission.
func (h Holder) IsSuperseded(ctx context.Context) bool {
	return SessionOf(ctx).Attempt.Supersedes(h.attempt)
}

// HasExited reports whether the holder is known to be dead, which only its own machine can know.
func (h Holder) HasExited() bool {
	return h.IsOnThisHost() && h.processTable != "" && h.processTable == thisProcessTable() && h.pid > 0 && errors.Is(syscall.Kill(h.pid, 0), syscall.ESRCH)
}

// Refusal returns the ErrLocked for a job that finds the holder alive.
func (h Holder) Refusal(ctx context.Context) error {
	switch {
	case h.attempt.Supersedes(SessionOf(ctx).Attempt):
		return fmt.Errorf("%w: attempt %d of this application has taken over (%.100s)", ErrLocked, h.attempt.Number, h.description)
	case h.description == "":
		return ErrLocked
	}
	return fmt.Errorf("%w (%.100s)", ErrLocked, h.description)
}
