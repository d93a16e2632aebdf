package ui

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

const (
	// redrawEvery is also how long a job runs before it gets bars at all.
	redrawEvery = 100 * time.Millisecond
	// barCells is the width of all bars together.
	barCells = 24
	// maxBars is how many stages are shown at once.
	maxBars = 3

	eraseLine       = "\x1b[K"
	wrapOff, wrapOn = "\x1b[?7l", "\x1b[?7h"
)

// Progress draws bars for the running stages on a terminal. They share one line,
// and the cursor rests at its start. Drawing several lines would mean moving up
// to erase them, and with them whatever was logged or printed in between.
type Progress struct {
	// mu is never held during a write, since Listen must not block.
	mu      sync.Mutex
	running map[task.StageID]*stageProgress
	// scheduled says that a redraw is pending.
	scheduled bool

	// drawing guards terminal and shown, and is taken before mu.
	drawing  sync.Mutex
	terminal io.Writer
	shown    bool
}

type stageProgress struct {
	dagscheduler.StageSubmitted
	// done is a set of partitions and not a count, because a partition may succeed more than once.
	done map[int]struct{}
}

// NewProgress draws nothing until a stage has run for a moment.
func NewProgress(terminal io.Writer) *Progress {
	return &Progress{terminal: terminal, running: map[task.StageID]*stageProgress{}}
}

// Listen updates the bars from one of the driver's events. It never waits for the terminal.
func (p *Progress) Listen(e actors.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch e := e.Value.(type) {
	case dagscheduler.StageSubmitted:
		p.running[e.Stage] = &stageProgress{StageSubmitted: e, done: map[int]struct{}{}}
		p.schedule()
	case dagscheduler.TaskEnd:
		if s := p.running[e.Stage]; s != nil && s.Attempt == e.StageAttempt && e.Failure == "" {
			s.done[e.Partition] = struct{}{}
		}
	case dagscheduler.StageCompleted:
		delete(p.running, e.Stage)
	}
}

// Settle takes the bars off the terminal, so that the program prints on a clean
// line. They return if a stage is still running a moment later.
func (p *Progress) Settle() {
	p.drawing.Lock()
	defer p.drawing.Unlock()
	p.show("")
}

// Close takes the bars off the terminal.
func (p *Progress) Close() error {
	p.mu.Lock()
	clear(p.running)
	p.mu.Unlock()
	p.Settle()
	return nil
}

func (p *Progress) schedule() {
	if !p.scheduled && len(p.running) > 0 {
		p.scheduled = true
		time.AfterFunc(redrawEvery, p.redraw)
	}
}

func (p *Progress) redraw() {
	p.drawing.Lock()
	defer p.drawing.Unlock()
	p.mu.Lock()
	line := p.line()
	p.scheduled = false
	p.schedule()
	p.mu.Unlock()
	p.show(line)
}

// show draws the line, or erases the bars if the line is empty. It turns wrapping off, since a line that
// had wrapped could not be erased.
func (p *Progress) show(line string) {
	switch {
	case line != "":
		fmt.Fprint(p.terminal, eraseLine+wrapOff+line+wrapOn+"\r")
	case p.shown:
		fmt.Fprint(p.terminal, eraseLine)
	}
	p.shown = line != ""
}

// line returns the text of the bars. It includes a stage's name only if no other stage is running.
func (p *Progress) line() string {
	ids := slices.Sorted(maps.Keys(p.running))
	ids = ids[:min(len(ids), maxBars)]
	var parts []string
	for _, id := range ids {
		s, cells := p.running[id], barCells/len(ids)
		filled := strings.Repeat("=", cells*len(s.done)/max(s.Tasks, 1))
		parts = append(parts, fmt.Sprintf("stage %d [%-*s] %d/%d", id, cells, filled, len(s.done), s.Tasks))
		if len(ids) == 1 {
			parts = append(parts, s.Name)
		}
	}
	return strings.Join(parts, "  ")
}
