package pages

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vonk/vonk/backend/internal/monitor/status"
	"github.com/vonk/vonk/backend/internal/monitor/timeline"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

// The dimensions of a graph, in pixels.
const (
	boxWidth   = 252
	columnGap  = 44
	margin     = 16
	headHeight = 48
	stepHeight = 22
	laneHeight = 7
	maxLanes   = 4
)

const (
	maxBoxes = 200
	// stepLetters is how many characters fit in a step's row.
	stepLetters = 33
)

// graph lays out a job's stages in columns from left to right. Each stage is as close as possible to the
// stages that read it.
type graph struct {
	Width, Height int
	Boxes         []*box
	// Edges holds SVG paths.
	Edges   []string
	LeftOut int
}

type box struct {
	status.Stage
	X, Y, H int
	Summary string
	Rows    []stepRow

	children []*box
	// depth counts the boxes on the longest path from this box to the final stage. It is zero until
	// computed.
	depth int
}

type stepRow struct {
	Y, H            int
	Op, Site, Title string
	// CacheNote says whether the step is read from the cache or will be cached, and is otherwise empty.
	CacheNote string
}

// drawGraph lays out stages, which must be ordered newest first.
func drawGraph(stages []status.Stage) graph {
	g, byID := graph{LeftOut: max(len(stages)-maxBoxes, 0)}, map[task.StageID]*box{}
	for _, s := range slices.Backward(first(stages, maxBoxes)) {
		byID[s.ID] = newBox(s)
		g.Boxes = append(g.Boxes, byID[s.ID])
	}
	for _, b := range g.Boxes {
		for _, id := range b.Parents {
			if parent := byID[id]; parent != nil {
				parent.children = append(parent.children, b)
			}
		}
	}
	columns, lanes := 0, map[*box]int{}
	for _, b := range g.Boxes {
		if columns = max(columns, b.computeDepth()); slices.ContainsFunc(b.children, b.skipsColumnTo) {
			lanes[b] = len(lanes) % maxLanes
		}
	}
	g.place(columns, margin+laneHeight*min(len(lanes), maxLanes))
	for _, b := range g.Boxes {
		for _, child := range b.children {
			g.Edges = append(g.Edges, b.edgeTo(child, lanes[b]))
		}
	}
	return g
}

func (b *box) computeDepth() int {
	if b.depth == 0 {
		b.depth = 1
		for _, child := range b.children {
			b.depth = max(b.depth, child.computeDepth()+1)
		}
	}
	return b.depth
}

func (b *box) skipsColumnTo(child *box) bool { return b.depth > child.depth+1 }

// place fills the columns from the right. Within a column, boxes are ordered by the position of their
// first child.
func (g *graph) place(columns, top int) {
	g.Width = 2*margin + columns*(boxWidth+columnGap) - columnGap
	bottoms := make([]int, columns+1)
	for depth := 1; depth <= columns; depth++ {
		column := slices.DeleteFunc(slices.Clone(g.Boxes), func(b *box) bool { return b.depth != depth })
		slices.SortStableFunc(column, func(a, b *box) int { return cmp.Compare(a.childY(), b.childY()) })
		for _, b := range column {
			b.X, b.Y = margin+(columns-depth)*(boxWidth+columnGap), max(bottoms[depth], top)
			bottoms[depth] = b.Y + b.H + margin
		}
	}
	g.Height = slices.Max(bottoms)
}

func (b *box) childY() int {
	if len(b.children) == 0 {
		return 0
	}
	return b.children[0].Y
}

// edgeTo returns the SVG path to a child. An edge that skips a column runs in a lane above all boxes.
func (b *box) edgeTo(child *box, lane int) string {
	x0, y0, x1, y1 := b.X+boxWidth, b.Y+headHeight/2, child.X-1, child.Y+headHeight/2
	if !b.skipsColumnTo(child) {
		return fmt.Sprintf("M%d %dC%d %[2]d %[3]d %[5]d %[4]d %[5]dH%d", x0, y0, x0+columnGap/2-4, x1-8, y1, x1)
	}
	y, aside := margin/2+lane*laneHeight+2, 8+3*lane
	return fmt.Sprintf("M%d %dh%dq4 0 4 -4V%dq0 -4 4 -4H%dq4 0 4 4V%dq0 4 4 4H%d", x0, y0, aside-4, y+4, x1-aside-12, y1-4, x1)
}

func newBox(s status.Stage) *box {
	b := &box{Stage: s, H: headHeight, Summary: plural(s.Partitions, "task")}
	if n := len(s.Attempts); n > 0 {
		if s.Done < s.Partitions {
			b.Summary = formatValue(status.Records, int64(s.Done)) + " of " + b.Summary
		}
		var took time.Duration
		for _, a := range s.Attempts {
			took += a.Duration
		}
		if b.Summary += " · " + timeline.Brief(took); n > 1 {
			b.Summary += " · " + plural(n, "attempt")
		}
	}
	if s.MoreSteps {
		b.addRow(stepRow{Op: "…", Title: "Earlier steps are left out"})
	}
	// Consecutive steps of one operation have the same name, and share a row.
	for i, step := range s.Steps {
		if i+1 == len(s.Steps) || s.Steps[i+1].Name != step.Name || step.Storage != (task.Storage{}) {
			b.addRow(newStepRow(step))
		}
	}
	b.H += 5
	return b
}

func (b *box) addRow(row stepRow) {
	if row.Y, row.H = b.H, stepHeight; row.CacheNote != "" {
		row.H += 15
	}
	b.Rows, b.H = append(b.Rows, row), b.H+row.H+3
}

func newStepRow(step dagscheduler.Step) stepRow {
	op, site, _ := strings.Cut(step.Name, " at ")
	row := stepRow{Op: timeline.Clip(op, stepLetters-10), Site: site, Title: fmt.Sprintf("%s\nRDD %d, %s", step.Name, step.RDD, plural(step.Partitions, "partition"))}
	if letters, room := []rune(site), stepLetters-len([]rune(row.Op)); len(letters) > room { // the line number matters most
		row.Site = "…" + string(letters[len(letters)-room+1:])
	}
	if step.Cached {
		row.CacheNote = "read from the cache"
	} else if where := storageLevel(step.Storage); where != "" {
		row.CacheNote = "to be cached: " + where
	}
	return row
}
