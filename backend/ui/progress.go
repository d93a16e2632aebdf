package ui

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

// Progress draws a bar for each running stage on a terminal.
type Progress struct {
	terminal io.Writer

	mu      sync.Mutex
	running map[task.StageID]*stageProgress
	// drawing is closed when the bars have left the terminal. It is nil while no
	// stage runs.
	drawing chan struct{}
	wake    chan struct{}
}

type stageProgress struct {
	dagscheduler.StageSubmitted
	done int64
}

// redrawEvery is also how long a job runs before it gets bars at all.
const redrawEvery = 100 * time.Millisecond

// NewProgress draws nothing until a stage has run for a moment.
func NewProgress(terminal io.Writer) *Progress {
	return &Progress{terminal: terminal, running: map[task.StageID]*stageProgress{}, wake: make(chan struct{}, 1)}
}

// Listen is the subscriber.
func (p *Progress) Listen(e actors.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch e := e.Value.(type) {
	case dagscheduler.StageSubmitted:
		p.running[e.Stage] = &stageProgress{StageSubmitted: e}
		if p.drawing == nil {
			p.drawing = make(chan struct{})
			go p.draw(p.drawing)
		}
	case dagscheduler.TaskEnd:
		if s := p.running[e.Stage]; s != nil && e.Failure == "" {
			s.done++
		}
	case dagscheduler.StageCompleted:
		delete(p.running, e.Stage)
	}
}

// Settle takes the bars off the terminal if no stage is running, so that what
// the program prints next is not drawn over.
func (p *Progress) Settle() {
	p.mu.Lock()
	drawing, idle := p.drawing, len(p.running) == 0
	p.mu.Unlock()
	if drawing == nil || !idle {
		return
	}
	select {
	case p.wake <- struct{}{}:
		select {
		case <-drawing:
		case <-time.After(redrawEvery): // another job has started since
		}
	default:
	}
}

// Close takes the bars off the terminal.
func (p *Progress) Close() error {
	p.mu.Lock()
	clear(p.running)
	p.mu.Unlock()
	p.Settle()
	return nil
}

func (p *Progress) draw(done chan struct{}) {
	defer close(done)
	container := mpb.New(mpb.WithOutput(p.terminal), mpb.WithRefreshRate(redrawEvery), mpb.WithWidth(40))
	defer container.Wait()
	bars := map[*stageProgress]*mpb.Bar{}
	for more := true; more; {
		select {
		case <-time.After(redrawEvery):
		case <-p.wake:
		}
		var stages map[*stageProgress]int64
		stages, more = p.snapshot()
		for s, bar := range bars {
			if _, running := stages[s]; !running {
				bar.Abort(true)
				delete(bars, s)
			}
		}
		for s, tasks := range stages {
			if bars[s] == nil {
				bars[s] = container.AddBar(int64(s.Tasks), mpb.BarPriority(int(s.Stage)), mpb.BarRemoveOnComplete(),
					mpb.PrependDecorators(decor.Name(fmt.Sprintf("stage %d ", s.Stage))),
					mpb.AppendDecorators(decor.CountersNoUnit("%d/%d "), decor.Name(s.Name)))
			}
			bars[s].SetCurrent(min(tasks, int64(s.Tasks-1)))
		}
	}
}

// snapshot returns each running stage's finished tasks. If there is no stage,
// it ends the drawing.
func (p *Progress) snapshot() (done map[*stageProgress]int64, more bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	done = map[*stageProgress]int64{}
	for _, s := range p.running {
		done[s] = s.done
	}
	if len(done) == 0 {
		p.drawing = nil
	}
	return done, len(done) > 0
}
