package timeline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/vonk/vonk/executor/task"
)

// The plot's place in the figure, in pixels.
const (
	plotLeft  = 110
	plotWidth = 960
)

// The bounds on what is drawn.
const (
	maxLanes     = 24
	maxSlots     = 16
	maxBars      = 4000
	maxStages    = 400
	maxStageRows = 4
	maxLegend    = 12
	maxFlagRows  = 3
	maxRemovals  = 5
)

type (
	// figure is a chart in pixels, for the template.
	figure struct {
		// Top and Bottom bound the stages and lanes.
		Top, Bottom float64
		Ticks       []label
		Breaks      []box
		Stages      []box
		Lanes       []lane
		Bars        []taskBar
		Faults      []faultMark
		// Load is the outline of the lanes that were left out.
		Load   string
		Legend []box
		// Used says which marks appear in the figure, so that the legend explains only those.
		Used    struct{ Wasted, Again, Speculative, Failed, Killed, DetectionDelay bool }
		TaskURL string
		Notes   []string
	}
	label struct {
		X    float64
		Text string
	}
	box struct {
		X, Y, W, H         float64
		Class, Text, Title string
	}
	lane struct {
		// box spans the executor's lifetime.
		box
		Host    string
		Removed bool
	}
	taskBar struct {
		box
		Task                       task.ID
		Again, Speculative, Wasted bool
		DetectionDelay             *box
		// Ending is the symbol at EndX and EndY, if any.
		Ending     string
		EndX, EndY float64
	}
	faultMark struct {
		X      float64
		Anchor string
		Title  string
		// Flag is the fault's label. It is nil if the fault has no label, or there is no room.
		Flag *box
		// Bands cover the lanes that were hit.
		Bands []box
	}
)

func (a axis) box(s Span, y, height float64) box {
	x := a.x(s.From)
	return box{X: x, Y: y, W: max(a.x(s.To)-x, 1), H: height}
}

func newFigure(c Chart) *figure {
	f, a := &figure{TaskURL: c.TaskURL}, newAxis(c)
	f.placeFlags(c.Faults, a)
	f.placeStages(c.Stages, a)
	shown, others := chooseLanes(c)
	f.noteRemovals(c.Lanes)
	f.placeLanes(shown, a)
	if len(others) > 0 {
		f.placeOtherLanes(others, len(shown), a)
	}
	for i, fault := range c.Faults {
		mark := &f.Faults[i]
		for j, l := range shown {
			if fault.hits(l) && l.From <= fault.To && fault.From <= l.To {
				mark.Bands = append(mark.Bands, a.box(fault.Span, f.Lanes[j].Y, f.Lanes[j].H))
			}
		}
		if mark.Bands == nil && fault.length() > 0 {
			mark.Bands = []box{a.box(fault.Span, f.Top-5, 3)}
		}
	}
	for _, gap := range a.breaks {
		b := a.box(gap, f.Top, f.Bottom-f.Top)
		b.Text = breakLabel(gap.length())
		b.Title = fmt.Sprintf("No task starts or ends from %s to %s. This stretch is not to scale.", Brief(gap.From), Brief(gap.To))
		f.Breaks = append(f.Breaks, b)
	}
	f.Ticks = a.ticks()
	return f
}

// TextWidth estimates the width in pixels of a label in 11-pixel type, since the server has no font
// metrics.
func TextWidth(text string) float64 { return 6.6 * float64(len([]rune(text))) }

func (f *figure) placeFlags(faults []Fault, a axis) {
	const height = 20
	var rows [maxFlagRows][]box
	for _, fault := range faults {
		mark := faultMark{X: a.x(fault.From), Anchor: fault.Anchor, Title: fault.Title}
		flag := box{W: TextWidth(fault.Label) + 12, H: height - 3, Text: fault.Label}
		flag.X = min(mark.X, plotLeft+plotWidth-flag.W)
		for row := range rows {
			if fault.Label != "" && !slices.ContainsFunc(rows[row], func(b box) bool { return b.X < flag.X+flag.W+3 && flag.X < b.X+b.W+3 }) {
				flag.Y = float64(row * height)
				mark.Flag, rows[row], f.Top = &flag, append(rows[row], flag), max(f.Top, flag.Y+height)
				break
			}
		}
		f.Faults = append(f.Faults, mark)
	}
	f.Top += 8
}

func (f *figure) placeStages(stages []Stage, a axis) {
	const height = 18
	var named []task.StageID
	for _, s := range stages {
		if len(named) <= maxLegend && !slices.Contains(named, s.ID.Stage) {
			named, f.Legend = append(named, s.ID.Stage), append(f.Legend, box{Class: colour(s.ID.Stage), Text: fmt.Sprint("Stage ", s.ID.Stage), Title: s.Name})
		}
	}
	if len(named) > maxLegend {
		f.Legend = nil
		f.Notes = append(f.Notes, fmt.Sprintf("Stages take %d colours in turn. Point at one for its name.", colours))
	}
	if len(stages) > maxStages {
		f.Notes = append(f.Notes, fmt.Sprintf("The top row has the first %d of %s stage attempts.", maxStages, count(len(stages))))
		stages = stages[:maxStages]
	}
	rows := assignRows(stages, maxStageRows, func(s Stage) Span { return s.Span })
	for row, stages := range rows {
		for _, s := range stages {
			b := a.box(s.Span, f.Top+float64(row*height), height-2)
			b.Class, b.W = colour(s.ID.Stage), max(b.W-1, 1)
			b.Title = fmt.Sprintf("Stage %s: %s\nsubmitted at %s", s.ID, s.Name, s.period(s.Running))
			short := s.ID.String()
			if s.Error != "" {
				b.Title, short = b.Title+"\nfailed: "+s.Error, short+" failed"
			}
			for _, text := range []string{s.ID.String(), short, short + " · " + s.Name} {
				if TextWidth(text)+6 <= b.W {
					b.Text = text
				}
			}
			f.Stages = append(f.Stages, b)
		}
	}
	f.Bottom = f.Top + float64(max(len(rows), 1)*height) + 6
}

// chooseLanes picks the maxLanes lanes to show. It prefers executors that a labelled fault hit, then
// executors that were removed, and then those with the most eventful tasks.
func chooseLanes(c Chart) (shown, others []Lane) {
	order, interest := make([]int, len(c.Lanes)), make([]int, len(c.Lanes))
	for i, l := range c.Lanes {
		if order[i] = i; slices.ContainsFunc(c.Faults, func(f Fault) bool { return f.Label != "" && f.hits(l) }) {
			interest[i] = 1 << 30
		} else if l.Removed != "" {
			interest[i] = 1 << 29
		}
		for _, t := range l.Tasks {
			if t.eventful() {
				interest[i]++
			}
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(interest[b], interest[a]) })
	slices.Sort(order[:min(len(order), maxLanes)])
	for place, i := range order {
		if place < maxLanes {
			shown = append(shown, c.Lanes[i])
		} else {
			others = append(others, c.Lanes[i])
		}
	}
	return shown, others
}

// noteRemovals says in the caption when and why the first few executors were removed.
func (f *figure) noteRemovals(lanes []Lane) {
	removed := slices.DeleteFunc(slices.Clone(lanes), func(l Lane) bool { return l.Removed == "" || l.Released })
	slices.SortStableFunc(removed, func(a, b Lane) int { return cmp.Compare(a.To, b.To) })
	for _, l := range removed[:min(len(removed), maxRemovals)] {
		f.Notes = append(f.Notes, fmt.Sprintf("%s on %s was removed at %s: %s", l.Name, l.Host, Brief(l.To), Headline(l.Removed)))
	}
	if len(removed) > maxRemovals {
		f.Notes = append(f.Notes, fmt.Sprintf("In all, %s executors were removed.", count(len(removed))))
	}
}

func (f *figure) placeLanes(lanes []Lane, a axis) {
	var rows [][]Task
	var tops []float64
	slots, folded := 0, false
	for _, l := range lanes {
		slots, folded = slots+min(l.Slots, maxSlots), folded || l.Slots > maxSlots
	}
	height := float64(min(max(560/max(slots, 1), 5), 17))
	for _, l := range lanes {
		own := min(max(l.Slots, 1), maxSlots)
		b := a.box(l.Span, f.Bottom, float64(own)*height+3)
		b.Text, b.Title = l.Name, fmt.Sprintf("%s on %s: %d slots, %s tasks", l.Name, l.Host, l.Slots, count(len(l.Tasks)))
		if l.Removed != "" {
			b.Title += fmt.Sprintf("\nremoved at %s: %s", Brief(l.To), l.Removed)
		}
		f.Lanes = append(f.Lanes, lane{b, Clip(l.Host, 16), l.Removed != ""})
		for i, row := range assignRows(l.Tasks, own, func(t Task) Span { return t.Span }) {
			rows, tops = append(rows, row), append(tops, b.Y+2+float64(i)*height)
		}
		f.Bottom += b.H + 4
	}
	if folded {
		f.Notes = append(f.Notes, fmt.Sprintf("A lane has at most %d rows, so some tasks overlap.", maxSlots))
	}

	runs, tasks := make([][][]Task, len(rows)), 0
	for mergeWidth, bars := 0.0, maxBars+1; bars > maxBars; mergeWidth = max(2*mergeWidth, 2) {
		bars, tasks = 0, 0
		for i, row := range rows {
			runs[i] = mergeTasks(row, a, mergeWidth)
			bars, tasks = bars+len(runs[i]), tasks+len(row)
		}
	}
	for i, row := range runs {
		for _, run := range row {
			f.addBar(newTaskBar(run, a, tops[i], height-1))
		}
	}
	if len(f.Bars) < tasks {
		f.Notes = append(f.Notes, fmt.Sprintf("Neighbouring tasks are merged: %s bars stand for %s.", count(len(f.Bars)), count(tasks)))
	}
}

func (f *figure) addBar(b taskBar) {
	u := &f.Used
	u.Wasted, u.Again, u.Speculative = u.Wasted || b.Wasted, u.Again || b.Again, u.Speculative || b.Speculative
	u.Failed, u.Killed, u.DetectionDelay = u.Failed || b.Ending == "failed", u.Killed || b.Ending == "killed", u.DetectionDelay || b.DetectionDelay != nil
	// A slot's next task can start before the previous task's end is announced. Shorten the previous bar,
	// so that the two do not overlap.
	if n := len(f.Bars); n > 0 {
		if last := &f.Bars[n-1]; last.Y == b.Y && last.X+last.W > b.X-1 && b.X-last.X > 4 && last.X+last.W < b.X+4 {
			last.W = b.X - 1 - last.X
		}
	}
	f.Bars = append(f.Bars, b)
}

func (f *figure) placeOtherLanes(others []Lane, shown int, a axis) {
	b := a.box(a.whole, f.Bottom, 44)
	var peak float64
	f.Load, peak = loadOutline(others, a, b.Y+2, b.H-2)
	b.Text, b.Title = count(len(others))+" others", fmt.Sprintf("How many tasks ran on the other executors: %.0f at the most", peak)
	f.Lanes = append(f.Lanes, lane{box: b, Host: fmt.Sprintf("up to %.0f tasks", peak)})
	f.Bottom += b.H + 4
	f.Notes = append(f.Notes, fmt.Sprintf("Only the %d most eventful executors have a lane. The last lane counts the running tasks of the other %s.", shown, count(len(others))))
}

func count(n int) string { return humanize.Comma(int64(n)) }

// Headline returns the start of an error, without its stack.
func Headline(text string) string {
	first, _, _ := strings.Cut(text, "\n")
	return Clip(first, 220)
}

// Clip shortens a text to at most limit characters.
func Clip(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return strings.TrimSpace(string(runes[:limit-1])) + "…"
	}
	return text
}
