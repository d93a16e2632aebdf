package timeline

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vonk/vonk/executor/task"
)

const taskTime = 10 * time.Millisecond

// busy returns a lane whose slots run one task after another, from a time on.
func busy(name string, from time.Duration, slots, rounds int) Lane {
	l := Lane{Span: Span{from, from + time.Duration(rounds)*taskTime}, Name: name, Slots: slots}
	for i := range slots * rounds {
		start := from + time.Duration(i/slots)*taskTime
		l.Tasks = append(l.Tasks, Task{Span: Span{start, start + taskTime}, ID: task.ID(i)})
	}
	return l
}

func TestALongWaitShrinksToABreakAndTasksStayReadable(t *testing.T) {
	before, after := busy("a", 0, 1, 3), busy("b", 15*time.Second, 1, 3)
	f := newFigure(Chart{Whole: Span{0, after.To}, Lanes: []Lane{before, after}})
	if len(f.Breaks) != 1 || f.Breaks[0].Text != "15.0 s" {
		t.Fatalf("the breaks are %+v", f.Breaks)
	}
	for i, b := range f.Bars {
		if want := (plotWidth-breakWidth)/6.0 - 1; math.Abs(b.W-want) > 0.01 {
			t.Errorf("task %d is %v wide, want %v", i, b.W, want)
		}
	}
	if last := f.Ticks[len(f.Ticks)-1]; last.Text != "15.030 s" || math.Abs(last.X-plotLeft-plotWidth) > 0.01 {
		t.Errorf("the axis ends with %+v", last)
	}
}

func TestALongTaskIsNoBreak(t *testing.T) {
	l := busy("a", 0, 1, 1)
	if f := newFigure(Chart{Whole: l.Span, Lanes: []Lane{l}}); len(f.Breaks) != 0 {
		t.Errorf("the breaks are %+v", f.Breaks)
	}
}

func TestAStragglerStaysToScaleIfAskedAndIdleTimeDoesNot(t *testing.T) {
	l := busy("a", 0, 1, 9)
	l.Tasks[8].To = time.Second
	c := Chart{Whole: Span{0, time.Minute}, Lanes: []Lane{l}}
	if got := newAxis(c).breaks; len(got) != 2 {
		t.Errorf("the breaks are %v", got)
	}
	c.BreakOnlyWhenIdle = true
	if got := newAxis(c).breaks; !slices.Equal(got, []Span{{time.Second, time.Minute}}) {
		t.Errorf("with whole tasks, the breaks are %v", got)
	}
}

func TestATaskThatStartsJustBeforeTheLastEndsTakesItsSlot(t *testing.T) {
	rows := assignRows([]Span{{0, 10}, {0, 20}, {9, 30}}, 2, func(s Span) Span { return s })
	if len(rows) != 2 || !slices.Equal(rows[0], []Span{{0, 10}, {9, 30}}) {
		t.Errorf("got %v", rows)
	}
}

func TestAHugeRunIsCutDownToWhatMattersAndSaysSo(t *testing.T) {
	var c Chart
	for i := range 300 {
		c.Lanes = append(c.Lanes, busy(fmt.Sprint("executor/", i), 0, 2, 500))
	}
	c.Whole = c.Lanes[0].Span
	c.Faults = []Fault{{Label: "pause", Target: "executor/250"}}
	c.Lanes[299].Tasks[777].Failure = task.Errored
	html, err := Draw(c)
	if err != nil || len(html) > 1<<20 {
		t.Fatalf("%d bytes: %v", len(html), err)
	}
	for _, want := range []string{">executor/250<", ">executor/299<", "outcome: errored", "276 others", "up to 552 tasks", "bars stand for 24,000"} {
		if !strings.Contains(string(html), want) {
			t.Errorf("the figure lacks %q", want)
		}
	}
}

func TestNamesAndErrorsStayText(t *testing.T) {
	const markup = `"><script>`
	l := busy(markup, 0, 2, 1)
	l.Host, l.Removed = markup, markup
	html, err := Draw(Chart{
		Whole: l.Span, Lanes: []Lane{l}, Stages: []Stage{{Span: l.Span, Name: markup, Error: markup}}, Faults: []Fault{{Label: markup, Title: markup, Anchor: markup}},
	})
	if err != nil || strings.Contains(string(html), "<script") || !strings.Contains(string(html), "&lt;script&gt;") {
		t.Errorf("%v: %s", err, html)
	}
}
