package timeline

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"time"
)

const (
	maxBreaks  = 10
	breakWidth = 48
	// minTickGap is the least distance between two labels of the axis, in pixels.
	minTickGap = 72
	// maxSpan keeps the sums from overflowing, whatever times a damaged log holds.
	maxSpan = 10 * 365 * 24 * time.Hour
)

// axis maps time to x. It has one scale, except that each long stretch in which
// nothing starts or ends shrinks to a break of fixed width.
type axis struct {
	whole  Span
	breaks []Span
	// scale is in pixels per nanosecond.
	scale float64
}

func (s Span) length() time.Duration { return s.To - s.From }

func newAxis(c Chart) axis {
	c.Whole.To = min(c.Whole.To, c.Whole.From+maxSpan)
	instants := []time.Duration{c.Whole.From, c.Whole.To}
	var lengths []time.Duration
	for _, l := range c.Lanes {
		for _, t := range l.Tasks {
			if instants = append(instants, t.From, t.To); t.Failure == "" {
				lengths = append(lengths, t.length())
			}
		}
	}
	for _, f := range c.Faults {
		instants = append(instants, f.From, f.To)
	}
	instants = slices.DeleteFunc(instants, func(t time.Duration) bool { return t < c.Whole.From || t > c.Whole.To })
	slices.Sort(instants)
	slices.Sort(lengths)
	typical := time.Millisecond
	if len(lengths) > 0 {
		typical = lengths[len(lengths)/2]
	}

	// Only a gap much longer than the median task can become a break. Otherwise a run with few tasks would
	// have a break inside each task.
	var gaps []Span
	for i := 1; i < len(instants); i++ {
		if gap := (Span{instants[i-1], instants[i]}); gap.length() > 3*typical {
			gaps = append(gaps, gap)
		}
	}
	if c.BreakOnlyWhenIdle {
		gaps = idleGaps(gaps, c.Lanes)
	}
	slices.SortStableFunc(gaps, func(a, b Span) int { return cmp.Compare(b.length(), a.length()) })

	// Take the longest gaps as breaks, down to the last gap that is over a fifth of the time left to
	// scale.
	a := axis{whole: c.Whole}
	rest, kept := c.Whole.length(), c.Whole.length()
	for i, gap := range gaps[:min(len(gaps), maxBreaks)] {
		if rest -= gap.length(); rest > 0 && gap.length() > rest/5 {
			a.breaks, kept = gaps[:i+1], rest
		}
	}
	slices.SortFunc(a.breaks, func(a, b Span) int { return cmp.Compare(a.From, b.From) })
	a.scale = (plotWidth - breakWidth*float64(len(a.breaks))) / float64(max(kept, 1))
	return a
}

// idleGaps returns the gaps in which no task runs. The gaps must be sorted, and no task may start or end
// within a gap.
func idleGaps(gaps []Span, lanes []Lane) (kept []Span) {
	from := func(gap Span, t time.Duration) int { return cmp.Compare(gap.From, t) }
	change := make([]int, len(gaps)+1)
	for _, l := range lanes {
		for _, t := range l.Tasks {
			first, _ := slices.BinarySearchFunc(gaps, t.From, from)
			after, _ := slices.BinarySearchFunc(gaps, t.To, from)
			change[first]++
			change[after]--
		}
	}
	running := 0
	for i, gap := range gaps {
		if running += change[i]; running == 0 {
			kept = append(kept, gap)
		}
	}
	return kept
}

func (a axis) x(t time.Duration) float64 {
	t = min(max(t, a.whole.From), a.whole.To)
	x, from := float64(plotLeft), a.whole.From
	for _, b := range a.breaks {
		if t <= b.From {
			break
		}
		if x += float64(b.From-from) * a.scale; t < b.To {
			return x + breakWidth*float64(t-b.From)/float64(b.length())
		}
		x, from = x+breakWidth, b.To
	}
	return x + float64(t-from)*a.scale
}

// ticks returns round times outside the breaks.
func (a axis) ticks() (ticks []label) {
	step := time.Microsecond
	for i := 0; float64(step)*a.scale < minTickGap; i++ {
		step = step * []time.Duration{4, 5, 4}[i%3] / 2 // 1, 2, 5, 10
	}
	unit, name := time.Second, " s"
	if a.whole.To < time.Second {
		unit, name = time.Millisecond, " ms"
	}
	digits := max(int(math.Ceil(math.Log10(float64(unit)/float64(step))-1e-9)), 0)
	add := func(t time.Duration, digits int) {
		if x := a.x(t); len(ticks) == 0 || x-ticks[len(ticks)-1].X >= minTickGap-10 {
			ticks = append(ticks, label{X: x, Text: decimal(t, unit, digits) + name})
		}
	}

	from := a.whole.From
	for _, b := range append(slices.Clone(a.breaks), Span{From: a.whole.To}) {
		first := (from + step - 1).Truncate(step)
		if first > b.From { // the stretch is too short for a round time
			add(from, digits+1)
		}
		for t := first; t <= b.From; t += step {
			add(t, digits)
		}
		from = b.To
	}
	return ticks
}

// breakLabel formats a duration briefly enough to fit in a break.
func breakLabel(d time.Duration) string {
	switch {
	case d < time.Second:
		return decimal(d, time.Millisecond, 0) + " ms"
	case d < 100*time.Second:
		return decimal(d, time.Second, 1) + " s"
	}
	return decimal(d, time.Second, 0) + " s"
}

func decimal(d, unit time.Duration, digits int) string {
	return strconv.FormatFloat(float64(d)/float64(unit), 'f', digits, 64)
}
