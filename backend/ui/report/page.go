package report

import (
	"cmp"
	"html/template"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/vonk/vonk/backend/internal/monitor/timeline"
)

// page is the data of page.html.
type page struct {
	summary
	Timeline template.HTML
}

// Share returns the length of a cell's bar: part as a percentage of whole.
func (page) Share(part, whole time.Duration) float64 {
	return timeline.Pixels(100 * min(max(float64(part)/float64(max(whole, 1)), 0), 1))
}

// Capped reports whether some rule landed more often than the timeline shows.
func (p page) Capped() bool {
	return slices.ContainsFunc(p.Faults, func(a *account) bool { return a.Count > len(a.Landings) })
}

// The dimensions of a sequence diagram, in pixels.
const (
	diagramWidth = 1100
	timeColumn   = 96
	rowHeight    = 25
	maxParties   = 10
	// otherParties is the column that the parties beyond maxParties share.
	otherParties = "others"
)

type (
	diagram struct {
		Height  float64
		Parties []party
		Rows    []row
	}
	party struct {
		X      float64
		Name   string
		Driver bool
		Hit    bool
	}
	row struct {
		step
		Y float64
		// Pause is the time since the row before, if that is long.
		Pause time.Duration
		// Arrow says that the row is an arrow from X1 to X2. Any other row is a box at X.
		Arrow  bool
		X1, X2 float64
		// X and Width are the left edge and the width of the text.
		X, Width float64
		Title    string
	}
)

var actorNames = map[string]string{scheduler: "DAGScheduler", driver: "DriverEndpoint", client: "ClientEndpoint", master: "Master"}

// partiesOf returns the first maxParties parties to appear in steps, ordered from the scheduler on the
// left to the executors on the right.
func partiesOf(steps []step) (names []string) {
	for _, s := range steps {
		for _, name := range []string{s.From, s.To} {
			if name != "" && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	if len(names) > maxParties {
		names = append(names[:maxParties-1], otherParties)
	}
	place := func(name string) int {
		role, _, _ := strings.Cut(name, "/")
		return slices.Index([]string{scheduler, driver, client, master, "worker", "executor", otherParties}, role)
	}
	slices.SortFunc(names, func(a, b string) int {
		return cmp.Or(cmp.Compare(place(a), place(b)), cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	})
	return names
}

func newDiagram(a *account) (d diagram) {
	names := partiesOf(a.Sequence)
	pitch := float64(diagramWidth-timeColumn) / float64(max(len(names), 1))
	x := func(name string) float64 {
		i := slices.Index(names, name)
		if name == "" {
			return (diagramWidth + timeColumn) / 2
		} else if i < 0 {
			i = len(names) - 1
		}
		return timeColumn + pitch*(float64(i)+0.5)
	}
	for _, name := range names {
		hit := slices.ContainsFunc(a.Landings, func(l landing) bool { return l.Message == "" && l.Target == name })
		d.Parties = append(d.Parties, party{x(name), cmp.Or(actorNames[name], timeline.Clip(name, 15)), onDriver(name), hit})
	}

	d.Height = 30
	for i, s := range a.Sequence {
		r := row{step: s, X1: x(s.From), X2: x(cmp.Or(s.To, s.From)), Title: strings.TrimSpace(s.Name + " " + s.Detail)}
		if i > 0 && s.At-a.Sequence[i-1].At >= 40*time.Millisecond {
			r.Pause = s.At - a.Sequence[i-1].At
			d.Height += rowHeight
		}
		d.Height += rowHeight
		r.Y, r.Arrow, r.Name = d.Height, r.X1 != r.X2, timeline.Clip(s.Name, 90)
		r.Width = timeline.TextWidth(r.Name+" "+r.Detail) + 14
		r.X = min(max((r.X1+r.X2-r.Width)/2, timeColumn), diagramWidth-r.Width)
		d.Rows = append(d.Rows, r)
	}
	d.Height += rowHeight / 2
	return d
}

// Time formats the step's time, precisely enough to show a message's latency.
func (r row) Time() string {
	return humanize.FormatFloat("#,###.##", float64(r.At)/float64(time.Millisecond)) + " ms"
}

// Centre returns the x of the text's centre.
func (r row) Centre() float64 { return r.X + r.Width/2 }
