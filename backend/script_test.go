package backend_test

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
)

// TestScripts runs the files in testdata, whose README.md has the commands. Each
// must print the same in whatever order the actors get their turns.
func TestScripts(t *testing.T) {
	paths, err := filepath.Glob("testdata/*/*")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no script: %v", err)
	}
	for _, path := range paths {
		topic := filepath.Base(filepath.Dir(path))
		t.Run(topic+"/"+filepath.Base(path), func(t *testing.T) {
			for seed := range uint64(5) {
				var s script
				if topic == "executor" {
					s = newExecutorScript(t, seed).script
				} else {
					s = newSchedulerScript(t, seed).script
				}
				datadriven.RunTest(t, path, s.play)
			}
		})
	}
}

// script is what both kinds have in common.
type script struct {
	*world
	*transcript
	// grain is what times are rounded to, which hides the network's delays.
	grain    time.Duration
	commands map[string]func(arguments)
}

// play runs a block of commands, and lets the actors come to rest after each.
func (s script) play(t *testing.T, d *datadriven.TestData) string {
	*s.transcript = transcript{began: s.sim.Elapsed()}
	do := func(name string, args []datadriven.CmdArg) {
		a := parseArguments(t, d.Pos, args)
		switch command := s.commands[name]; {
		case name == "wait":
			s.run(a.toDuration(a.words[0]))
		case command == nil:
			d.Fatalf(t, "there is no command %q", name)
		default:
			command(a)
		}
		if len(a.options) > 0 {
			d.Fatalf(t, "%s takes no %v", name, slices.Sorted(maps.Keys(a.options)))
		}
		s.run(0)
		s.settled()
	}
	do(d.Cmd, d.CmdArgs)
	for line := range strings.Lines(d.Input) {
		name, args, err := datadriven.ParseLine(strings.TrimSpace(line))
		s.must(err)
		do(name, args)
	}
	return cmp.Or(s.text.String(), "nothing happens")
}

// transcript gathers what a block of commands causes.
type transcript struct {
	began time.Duration
	// fresh holds the lines since the actors were last at rest.
	fresh []line
	text  strings.Builder
}

type line struct {
	at time.Duration
	// rank orders the lines of one instant that come from different actors.
	rank int
	text string
}

func (s script) say(rank int, format string, args ...any) {
	s.fresh = append(s.fresh, line{s.sim.Elapsed(), rank, fmt.Sprintf(format, args...)})
}

// note adds a line that has no time.
func (s script) note(text string) {
	s.settled()
	s.text.WriteString(text + "\n")
}

func (s script) settled() {
	slices.SortStableFunc(s.fresh, func(a, b line) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.rank, b.rank)) })
	for _, l := range s.fresh {
		after := (l.at - s.began).Round(s.grain)
		s.text.WriteString(when(after > 0, "+%v ", after) + l.text + "\n")
	}
	s.fresh = nil
}

// arguments are those of one command. Reading an option uses it up, so that a
// misspelt one is noticed.
type arguments struct {
	t       *testing.T
	pos     string
	words   []string
	options map[string][]string
}

func parseArguments(t *testing.T, pos string, args []datadriven.CmdArg) arguments {
	a := arguments{t: t, pos: pos, options: map[string][]string{}}
	for _, arg := range args {
		if len(arg.Vals) == 0 {
			a.words = append(a.words, arg.Key)
		} else {
			a.options[arg.Key] = arg.Vals
		}
	}
	return a
}

func (a arguments) require(ok bool, format string, args ...any) {
	if !ok {
		a.t.Fatalf("%s: %s", a.pos, fmt.Sprintf(format, args...))
	}
}

func (a arguments) list(key string) []string {
	defer delete(a.options, key)
	return a.options[key]
}

func (a arguments) text(key, otherwise string) string {
	return cmp.Or(strings.Join(a.list(key), ","), otherwise)
}

func (a arguments) flag(key string) bool { return a.text(key, "no") == "yes" }

func (a arguments) number(key string, otherwise int) int {
	return a.toNumber(a.text(key, strconv.Itoa(otherwise)))
}

func (a arguments) duration(key, otherwise string) time.Duration {
	return a.toDuration(a.text(key, otherwise))
}

func (a arguments) toNumber(text string) int {
	n, err := strconv.Atoi(text)
	a.require(err == nil, "%v", err)
	return n
}

func (a arguments) toDuration(text string) time.Duration {
	d, err := time.ParseDuration(text)
	a.require(err == nil, "%v", err)
	return d
}

// find returns what a script has named.
func find[V any](a arguments, named map[string]V, name string) V {
	v, ok := named[name]
	a.require(ok, "there is no %q", name)
	return v
}
