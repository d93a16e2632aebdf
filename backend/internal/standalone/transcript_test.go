package standalone_test

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/standalone/internal/rig"
)

// timeStep is the precision of the times in a transcript. It is how often a master reviews its applications.
const timeStep = 500 * time.Millisecond

// transcript prints what a block of a script has caused, in a form that does not
// depend on the seed. "a -> b" is a message between nodes, and "b:" is an event on
// b, or what a client tells its driver.
type transcript struct {
	start time.Duration
	lines []transcriptLine
	// ids holds the applications' ids as they have appeared.
	ids []string
}

type transcriptLine struct {
	at time.Duration
	// Lines of one wave came at nearly the same time, in an order left to chance.
	wave int
	// cause is the sender, or that of the message that the node was handling.
	to, cause  string
	kind, text string
}

func (t *transcript) begin(now time.Duration) { t.start, t.lines = now, nil }

func (t *transcript) add(now time.Duration, from, to string, msg any) {
	from = strings.TrimSuffix(from, ":1")
	l := transcriptLine{at: now - t.start, to: to, cause: from, kind: reflect.TypeOf(msg).Name()}
	if l.text = from + " -> " + to + " "; from == "" {
		l.text = to + ": "
	}
	l.text = t.rename(l.text + l.kind + describe(msg))
	if n := len(t.lines); n > 0 {
		if l.wave = t.lines[n-1].wave; l.at-t.lines[n-1].at > rig.Hop/2 {
			l.wave++
		}
		if from == "" && t.lines[n-1].to == to && t.lines[n-1].at == l.at {
			l.cause = t.lines[n-1].cause
		}
	}
	t.lines = append(t.lines, l)
}

func (t *transcript) print(kinds []string) string {
	slices.SortStableFunc(t.lines, func(a, b transcriptLine) int {
		return cmp.Or(cmp.Compare(a.wave, b.wave), cmp.Compare(a.to, b.to), cmp.Compare(a.cause, b.cause))
	})
	var out strings.Builder
	var shown time.Duration
	for _, l := range t.lines {
		if len(kinds) > 0 && !slices.Contains(kinds, l.kind) {
			continue
		}
		if at := l.at.Truncate(timeStep); at > shown {
			shown = at
			fmt.Fprintf(&out, "after %v\n", at)
		}
		fmt.Fprintln(&out, " ", l.text)
	}
	return cmp.Or(out.String(), "nothing\n")
}

var appID = regexp.MustCompile(`app-\d+-\d+-\w+(-\d+-\w+)?`)

// rename calls the applications app1, app2 and so on.
func (t *transcript) rename(text string) string {
	return appID.ReplaceAllStringFunc(text, func(id string) string {
		if !slices.Contains(t.ids, id) {
			t.ids = append(t.ids, id)
		}
		return fmt.Sprint("app", slices.Index(t.ids, id)+1)
	})
}

var unprinted = []string{"Application", "Token", "Cluster", "Platform", "Memory", "Address", "Version", "Driver", "Sources"}

// describe gives the fields of a struct that say something, each after a space.
func describe(value any) (text string) {
	switch v := value.(type) {
	case standalone.ExecutorKey:
		return fmt.Sprintf(" %s/%d", v.App, v.Executor)
	case []standalone.DriverReport:
		for _, d := range v {
			text += " [" + describe(d)[1:] + "]"
		}
		return text
	case []standalone.ExecutorDescription:
		for _, d := range v {
			text += " [" + describe(d)[1:] + "]"
		}
		return text
	}
	for field, v := range reflect.Indirect(reflect.ValueOf(value)).Fields() {
		switch {
		case !field.IsExported() || slices.Contains(unprinted, field.Name):
		case v.IsZero() && field.Name != "Executor", (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.Len() == 0:
		case v.Kind() == reflect.Struct || v.Kind() == reflect.Pointer || v.Type() == reflect.TypeFor[[]standalone.ExecutorDescription](),
			v.Type() == reflect.TypeFor[[]standalone.DriverReport]():
			text += describe(v.Interface())
		case v.Kind() == reflect.Bool:
			text += " " + field.Name
		case v.Kind() == reflect.Interface || field.Name == "Reason":
			text += fmt.Sprintf(" (%v)", v)
		default:
			text += fmt.Sprintf(" %s=%s", field.Name, strings.TrimPrefix(fmt.Sprint(v), "map"))
		}
	}
	return text
}
