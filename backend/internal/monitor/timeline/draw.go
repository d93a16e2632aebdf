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

// Pixels is for templates: it adds lengths, and rounds away what no screen shows.
func Pixels(lengths ...float64) (sum float64) {
	for _, length := range lengths {
		sum += length
	}
	return math.Round(sum*10) / 10
}

// Middle is for the template.
func (b box) Middle() float64 { return b.Y + b.H/2 }

// Centre is for the template.
func (b box) Centre() float64 { return b.X + b.W/2 }

// Draw returns a figure element with its own styles, for a page that has at most
// one. The page sets the CSS variables --ink, --faint, --line, --paper, --well
// and --fault, and color-scheme.
func Draw(c Chart) (template.HTML, error) {
	var html strings.Builder
	err := figureTemplate().Execute(&html, lay(c))
	return template.HTML(html.String()), err
}
