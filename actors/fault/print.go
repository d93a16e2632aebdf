package fault

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// String returns the plan as YAML, which Parse reads back as an equal plan.
func (p Plan) String() string {
	if len(p) == 0 {
		return "[]\n"
	}
	var text strings.Builder
	for _, r := range p {
		fmt.Fprintf(&text, "- %s\n", strings.Join(r.fields(), "\n  "))
	}
	return text.String()
}

// String returns the rule as one line of YAML.
func (r Rule) String() string { return "{" + strings.Join(r.fields(), ", ") + "}" }

func (r Rule) fields() (fields []string) {
	add := func(given bool, name, value string) {
		if given {
			fields = append(fields, name+": "+value)
		}
	}
	var filters []string
	for _, name := range slices.Sorted(maps.Keys(r.Where)) {
		filters = append(filters, scalar(name)+": "+scalar(r.Where[name]))
	}
	add(r.On != "", "on", scalar(r.On))
	add(len(filters) > 0, "where", "{"+strings.Join(filters, ", ")+"}")
	add(r.Nth != 0, "nth", strconv.Itoa(r.Nth))
	add(r.At != 0 || r.On == "", "at", r.At.String())
	add(r.Probability != 0, "probability", fmt.Sprint(r.Probability))
	add(true, "do", scalar(string(r.Do)))
	add(r.Target != "", "target", scalar(r.Target))
	add(r.After == AfterLast, "after", "last")
	add(r.After != 0 && r.After != AfterLast, "after", fmt.Sprint(r.After))
	add(r.For != 0, "for", r.For.String())
	add(r.By != 0, "by", r.By.String())
	add(r.Factor != 0, "factor", fmt.Sprint(r.Factor))
	return fields
}

var plain = regexp.MustCompile(`^\w[\w./-]*$`)

// scalar writes text as a YAML scalar. It can use strconv.Quote, because YAML's double-quoted
// strings have all of Go's escapes.
func scalar(text string) string {
	if plain.MatchString(text) && !strings.EqualFold(text, "null") {
		return text
	}
	return strconv.Quote(text)
}
