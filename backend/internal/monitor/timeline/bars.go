package timeline

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vonk/vonk/executor/task"
)

// colours is how many the style sheet has for stages.
const colours = 8

func colour(stage task.StageID) string { return fmt.Sprint("s", int(stage)%colours) }

// stack deals spans, in the order of their starts, to at most so many rows. A
// slot's next task can start just before the driver has announced the last one's
// end, so when no row is free the one that frees first is taken.
func stack[T any](items []T, most int, span func(T) Span) (rows [][]T) {
	var busy []time.Duration
	for _, item := range items {
		s := span(item)
		row := slices.IndexFunc(busy, func(until time.Duration) bool { return until <= s.From })
		if row < 0 && len(rows) < most {
			row, rows, busy = len(rows), append(rows, make([]T, 0, len(items)/most*9/8)), append(busy, 0)
		} else if row < 0 {
			row = slices.Index(busy, slices.Min(busy))
		}
		rows[row], busy[row] = append(rows[row], item), s.To
	}
	return rows
}

// merge cuts a row into the runs of tasks that are drawn as one bar: neighbours
// that together are no wider than grain. An eventful task joins only its like.
func merge(row []Task, a axis, grain float64) (runs [][]Task) {
	for start, i := 0, 1; i <= len(row); i++ {
		if i == len(row) || row[i].eventful() != row[start].eventful() && grain < plotWidth/8 || a.x(row[i].To)-a.x(row[start].From) > grain {
			runs, start = append(runs, row[start:i]), i
		}
	}
	return runs
}

// bar draws a run as its first eventful task, or else its first.
func bar(run []Task, a axis, y, height float64) taskBar {
	t := run[max(slices.IndexFunc(run, Task.eventful), 0)]
	last := run[len(run)-1]
	b := taskBar{box: a.box(Span{run[0].From, last.To - last.Unheard}, y, height), Task: t.ID, Again: t.Again, Speculative: t.Speculative, Wasted: t.Wasted}
	if b.Class, b.Title = colour(t.Set.Stage), describe(t); b.W > 3 {
		b.W-- // so that neighbours stay apart
	}
	if last.Unheard > 0 {
		b.Unheard = new(a.box(Span{last.To - last.Unheard, last.To}, y+height/2, 0))
	}
	if t.Failure != "" {
		b.Ending, b.EndX, b.EndY = "failed", a.x(last.To)-min(height/2, 5), y+height/2
		if t.Failure == task.Killed {
			b.Ending = "killed"
		}
	}
	if len(run) > 1 {
		b.Title = fmt.Sprintf("%d tasks from %s to %s, among them:\n%s", len(run), Brief(run[0].From), Brief(last.To), b.Title)
	} else if text := fmt.Sprint(t.Partition); height >= 13 && b.W >= 7*float64(len(text))+16 {
		b.Text = text
	}
	return b
}

func describe(t Task) string {
	lines := []string{
		fmt.Sprintf("Task %d: partition %d of stage %s", t.ID, t.Partition, t.Set),
		"launched at " + t.period(t.Running),
	}
	add := func(applies bool, line string) {
		if applies {
			lines = append(lines, line)
		}
	}
	add(t.Again, "ran again")
	add(t.Speculative, "a speculative copy")
	add(t.Failure != "", "outcome: "+string(t.Failure))
	add(t.Unheard > 0, "the driver waited "+Brief(t.Unheard)+" for an executor that was gone")
	add(t.Wasted, "its work was wasted")
	return strings.Join(lines, "\n")
}

// load returns the outline of how many tasks ran on some lanes, on average in
// each column of the plot, and the largest such number.
func load(lanes []Lane, a axis, y, height float64) (points string, peak float64) {
	const column = 2
	sums := make([]float64, plotWidth/column+1)
	for _, l := range lanes {
		for _, t := range l.Tasks {
			from, to := (a.x(t.From)-plotLeft)/column, (a.x(t.To)-plotLeft)/column
			for i := int(from); float64(i) < to && i < len(sums); i++ {
				sums[i] += min(to, float64(i+1)) - max(from, float64(i))
			}
		}
	}
	peak = slices.Max(sums)
	var text strings.Builder
	fmt.Fprintf(&text, "%d,%.1f", plotLeft, y+height)
	for i, sum := range sums {
		fmt.Fprintf(&text, " %d,%.1f", plotLeft+i*column, y+height*(1-sum/max(peak, 1)))
	}
	return text.String(), peak
}
