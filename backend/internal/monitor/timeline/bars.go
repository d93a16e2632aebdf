package timeline

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vonk/vonk/executor/task"
)

// colours is how many stage colours the style sheet has.
const colours = 8

func colour(stage task.StageID) string { return fmt.Sprint("s", int(stage)%colours) }

// assignRows distributes items, which are sorted by start, over at most limit rows. A slot's next task can
// start just before the driver has announced the previous task's end, so if no row is free, the item goes
// in the row that becomes free first.
func assignRows[T any](items []T, limit int, span func(T) Span) (rows [][]T) {
	var busy []time.Duration
	for _, item := range items {
		s := span(item)
		row := slices.IndexFunc(busy, func(until time.Duration) bool { return until <= s.From })
		if row < 0 && len(rows) < limit {
			row, rows, busy = len(rows), append(rows, make([]T, 0, len(items)/limit*9/8)), append(busy, 0)
		} else if row < 0 {
			row = slices.Index(busy, slices.Min(busy))
		}
		rows[row], busy[row] = append(rows[row], item), s.To
	}
	return rows
}

// mergeTasks cuts a row into runs of tasks that are each drawn as one bar. A run is at most mergeWidth
// pixels wide, unless it is a single task. Eventful and ordinary tasks stay in separate runs, until
// mergeWidth reaches an eighth of the plot.
func mergeTasks(row []Task, a axis, mergeWidth float64) (runs [][]Task) {
	for start, i := 0, 1; i <= len(row); i++ {
		if i == len(row) || row[i].eventful() != row[start].eventful() && mergeWidth < plotWidth/8 || a.x(row[i].To)-a.x(row[start].From) > mergeWidth {
			runs, start = append(runs, row[start:i]), i
		}
	}
	return runs
}

// newTaskBar draws a run of tasks as one bar. The bar has the style of the run's first eventful task, or
// else of its first task.
func newTaskBar(run []Task, a axis, y, height float64) taskBar {
	t := run[max(slices.IndexFunc(run, Task.eventful), 0)]
	last := run[len(run)-1]
	b := taskBar{box: a.box(Span{run[0].From, last.To - last.DetectionDelay}, y, height), Task: t.ID, Again: t.Again, Speculative: t.Speculative, Wasted: t.Wasted}
	if b.Class, b.Title = colour(t.Set.Stage), describe(t); b.W > 3 {
		b.W-- // so that neighbours stay apart
	}
	if last.DetectionDelay > 0 {
		b.DetectionDelay = new(a.box(Span{last.To - last.DetectionDelay, last.To}, y+height/2, 0))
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
	add(t.DetectionDelay > 0, "the driver waited "+Brief(t.DetectionDelay)+" for an executor that was gone")
	add(t.Wasted, "its work was wasted")
	return strings.Join(lines, "\n")
}

// loadOutline returns a polygon of the mean number of running tasks on the lanes, in each column of the
// plot. It also returns the largest of those means.
func loadOutline(lanes []Lane, a axis, y, height float64) (points string, peak float64) {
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
