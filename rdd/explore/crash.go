package explore

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"

	"github.com/vonk/vonk/actors/sim"
	"github.com/vonk/vonk/rdd/internal/probe"
	"github.com/vonk/vonk/rdd/internal/store"
)

// pointKind is a kind of moment at which a driver can crash.
type pointKind int

const (
	atMessage pointKind = iota
	// atChange is before a change to a store, and atCheck before a check of a lock.
	atChange
	atCheck
	pointKinds
)

// points counts the moments of each kind that a driver has passed.
type points [pointKinds]int

// crashPoint says when a driver ends. The zero value says never.
type crashPoint struct {
	at  pointKind
	nth int
	// cutsOff says that the driver only stands still, until its successor has finished.
	cutsOff bool
}

func (c crashPoint) String() string {
	fate := "killed"
	if c.cutsOff {
		fate = "cut off"
	}
	return fmt.Sprintf("%s before %s %d", fate, [...]string{"message", "change to a store", "check of a lock"}[c.at], c.nth)
}

const maxCrashes = 3

// drawCrashes takes the points of an undisturbed run.
func drawCrashes(seed uint64, all points) (crashes []crashPoint) {
	random := rand.New(rand.NewPCG(seed, 0xc7a5))
	for len(crashes) == 0 || len(crashes) < maxCrashes && random.IntN(3) > 0 {
		c := [...]crashPoint{{at: atChange}, {at: atChange}, {at: atChange}, {at: atMessage}, {at: atMessage}, {at: atMessage, cutsOff: true}, {at: atCheck, cutsOff: true}}[random.IntN(7)]
		limit := max(all[c.at], 1)
		for range crashes { // a rerun is shorter, and does its own work early on
			limit = 1 + random.IntN(limit)
		}
		c.nth = 1 + random.IntN(limit)
		crashes = append(crashes, c)
	}
	return crashes
}

// driver is the life of one attempt. A killed driver still runs to its end, but changes no store.
type driver struct {
	crash crashPoint
	// onCrash reports whether the driver may still crash. If the driver is cut off, whileCutOff is called next.
	onCrash     func() bool
	whileCutOff func()

	mu     sync.Mutex
	passed points
	isDead bool
}

func (d *driver) attach(p *probe.Probe, attempt int64) {
	trace := p.Trace
	p.Trace = func(delivery sim.Delivery) {
		trace(delivery)
		_ = d.pass(atMessage) // onCrash has cancelled the program
	}
	p.Session = &store.Session{Attempt: store.Attempt{Submission: "explore", Number: attempt}, Guard: func(isCheck bool) error {
		if isCheck {
			return d.pass(atCheck)
		}
		return d.pass(atChange)
	}}
}

func (d *driver) pass(at pointKind) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.passed[at]++; at == d.crash.at && d.passed[at] == d.crash.nth && d.onCrash() {
		if d.isDead = !d.crash.cutsOff; d.crash.cutsOff {
			d.whileCutOff()
		}
	}
	if d.isDead {
		return errKilled
	}
	return nil
}

// story is the crashes of a run, among what its drivers have logged about resuming.
type story struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *story) add(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.text.WriteString(line + "\n")
}

// Write takes a line of a log.
func (s *story) Write(line []byte) (int, error) {
	var entry struct{ Message string }
	if json.Unmarshal(line, &entry) == nil && strings.HasPrefix(entry.Message, "resume: ") {
		s.add("  " + entry.Message)
	}
	return len(line), nil
}

func (s *story) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}
