package fault

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"strings"
	"time"
)

// Kind is what a rule does.
type Kind string

// The faults that act on a process.
const (
	// Kill is SIGKILL. With For, a master or worker is started again after that long.
	Kill Kind = "kill"
	// Pause is SIGSTOP, and its end SIGCONT.
	Pause Kind = "pause"
	// Drain is SIGTERM to a worker, which lets its executors finish and then ends. With For, the
	// worker is started again after that long.
	Drain Kind = "drain"
	// Slow makes the target's tasks, or other blocking work, take Factor times as long.
	Slow Kind = "slow"
)

// The faults that act on the network, underneath the links.
const (
	// Partition drops all traffic between the target and every other node.
	Partition Kind = "partition"
	// Disconnect resets the target's connections. Links reconnect, and endpoints do not notice.
	Disconnect Kind = "disconnect"
	// Drop loses a transmission.
	Drop Kind = "drop"
	// Delay holds a transmission back for By.
	Delay Kind = "delay"
	// Duplicate delivers a transmission twice.
	Duplicate Kind = "duplicate"
)

// The faults that act on an executor's tasks and data.
const (
	// FailTask makes a task end with an ordinary error: the task that triggered the rule, or
	// else the next task to start.
	FailTask Kind = "fail-task"
	// LoseShuffle deletes the target's map outputs.
	LoseShuffle Kind = "lose-shuffle"
	// CorruptShuffle damages the bytes of the target's map outputs.
	CorruptShuffle Kind = "corrupt-shuffle"
	// LoseCache deletes the target's cached partitions.
	LoseCache Kind = "lose-cache"
	// DiskFull makes what tasks write to scratch storage fail with ENOSPC.
	DiskFull Kind = "disk-full"
)

// The faults that act on an access to a file or a bucket.
const (
	// FailIO makes the access fail with an I/O error, before it has any effect.
	FailIO Kind = "fail-io"
	// SlowIO holds the access back for By.
	SlowIO Kind = "slow-io"
	// CutIO makes the access fail when part of it has happened.
	CutIO Kind = "cut-io"
)

// AfterLast is the Rule.After that means the end of a task, before the task is reported.
const AfterLast = math.MaxInt64

// Kinds returns every fault.
func Kinds() []Kind {
	return []Kind{Kill, Pause, Drain, Slow, Partition, Disconnect, Drop, Delay, Duplicate, FailTask, LoseShuffle, CorruptShuffle, LoseCache, DiskFull, FailIO, SlowIO, CutIO}
}

// PerMessage reports whether the fault acts on single transmissions.
func (k Kind) PerMessage() bool { return k == Drop || k == Delay || k == Duplicate }

// OnStorage reports whether the fault acts on accesses to files and buckets.
func (k Kind) OnStorage() bool { return k == FailIO || k == SlowIO || k == CutIO }

// Lasts reports whether the fault stays in force until Rule.For is over, or else to the end of the run.
func (k Kind) Lasts() bool {
	return k.PerMessage() || k == Kill || k == Pause || k == Slow || k == Partition || k == DiskFull
}

// Plan is a list of rules, which act independently.
type Plan []Rule

// Rule says when to inject which fault where. In YAML, each field has its name
// in lower case.
type Rule struct {
	// On names the event or message that triggers the rule. If On is empty, At is the trigger.
	On string
	// Where narrows On by the values of its fields, and by sender and receiver.
	Where map[string]string
	// Nth picks one match, counting from 1. Zero means every match. A message
	// counts once, however often it is resent.
	Nth int
	// At is the time since the first job began. Where there are no jobs, it is the time since
	// the plan started.
	At time.Duration
	// Probability is drawn for each match and each resend. For Drop, Delay and
	// Duplicate it is drawn for each transmission that they cover. Zero means always.
	Probability float64

	Do Kind
	// Target is driver, master, worker/N, executor/N, executor/random, node/NAME,
	// sender or receiver.
	Target string
	// For is how long the fault lasts. Zero means to the end of the run.
	For time.Duration
	// By is the length of a Delay or a SlowIO, and defaults to 500 ms. If On names a message and only For
	// is given, For is taken as the length of the delay, and not as the fault's duration.
	By time.Duration
	// Factor is how many times as long Slow makes work take. It defaults to 10.
	Factor float64
	// After makes a FailTask, or the Kill of an executor, wait until a task has handled that many
	// records. A task with fewer records is hit after its last. The task is chosen as for FailTask.
	After int64

	origin *origin
}

// origin is where a rule was read.
type origin struct {
	file string
	line int
	// lines has the line of each field, and of each filter as "where.NAME".
	lines map[string]int
}

// Position returns the file and line of one of the rule's fields, such as "target" or
// "where.stage". If the rule has no such field, it returns the position of the rule. It is
// empty for a rule that was not read from YAML.
func (r Rule) Position(field string) string {
	if r.origin == nil {
		return ""
	}
	return position(r.origin.file, cmp.Or(r.origin.lines[strings.ToLower(field)], r.origin.line))
}

func position(file string, line int) string {
	if file == "" {
		return fmt.Sprint("line ", line)
	}
	return fmt.Sprint(file, ":", line)
}

// Equal reports whether two rules say the same, wherever they were read.
func (r Rule) Equal(other Rule) bool {
	if r.origin, other.origin = nil, nil; len(r.Where)+len(other.Where) == 0 {
		r.Where = other.Where
	}
	return reflect.DeepEqual(r, other)
}
