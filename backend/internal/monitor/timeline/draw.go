package timeline

import (
	_ "embed"
	"html/template"
	"math"
	"strings"
	"sync"
)

//go:embed figure.html
var figureSource string

// Parsing waits for the first figure, since every executor links this package too.
var figureTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("figure").Funcs(template.FuncMap{"px": Pixels}).Parse(figureSource))
})

// Pixels adds lengths, and rounds the sum to a tenth of a pixel. Templates call it as px.
func Pixels(lengths ...float64) (sum float64) {
	for _, length := range lengths {
		sum += length
	}
	return math.Round(sum*10) / 10
}

// Middle returns the y of the box's centre.
func (b box) Middle() float64 { return b.Y + b.H/2 }

// Centre returns the x of the box's centre.
func (b box) Centre() float64 { return b.X + b.W/2 }

// Draw returns a figure element with its own styles. A page may hold only one such figure. The page must
// set color-scheme, and the CSS variables --ink, --faint, --line, --paper, --well and --fault.
func Draw(c Chart) (template.HTML, error) {
	var html strings.Builder
	err := figureTemplate().Execute(&html, newFigure(c))
	return template.HTML(html.String()), err
}
