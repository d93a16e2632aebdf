package report

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/backend/internal/monitor/timeline"
)

// This file has the wording that the text report and the HTML page share.

// randomPart matches the random part of the names of scratch and checkpoint folders, and of the files in resume.dir.
var randomPart = regexp.MustCompile(`(/[a-z][a-z0-9-]*-)[A-Z2-7]{8,12}\b|(/)[A-Z2-7]{12}(-\d{4})`)

// sanitize makes text from users and errors safe for a terminal, and the same in every replay. It returns
// one short line, without a stack, random folder names or control characters.
func sanitize(text string) string {
	const limit = 400
	line, _, _ := strings.Cut(text, "\n")
	if strings.Contains(line, "/") {
		line = randomPart.ReplaceAllString(line, "$1$2*$3")
	}
	return timeline.Clip(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, line), limit)
}

func counted(n int, noun string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(n, noun, "")
}

const nothing = "nothing"

// phrases is a list such as "2 tasks, 1 stage". It leaves out counts of zero.
type phrases []string

func (p *phrases) add(n int, noun string) {
	if n > 0 {
		*p = append(*p, counted(n, noun))
	}
}

func (p phrases) String() string { return cmp.Or(strings.Join(p, ", "), nothing) }

func (l losses) String() string {
	var p phrases
	if len(l.Executors) == 1 {
		p = append(p, l.Executors[0].Node())
	} else {
		p.add(len(l.Executors), "executor")
	}
	p.add(l.MapOutputs, "map output")
	p.add(l.CachedPartitions, "cached partition")
	p.add(l.Tasks, "running task")
	p.add(l.Exclusions, "exclusion")
	return p.String()
}

func (r reruns) String() string {
	var p phrases
	p.add(r.Tasks, "task")
	p.add(r.Stages, "stage")
	p.add(r.Copies, "speculative copy")
	p.add(r.Rollbacks, "rollback")
	return p.String()
}

func (s stageRerun) String() string {
	how := counted(s.Tasks, "task") + " retried"
	if s.Resubmitted {
		how = "submitted again, for " + counted(s.Tasks, "task")
	}
	return fmt.Sprintf("stage %d.%d (%s): %s", s.Stage, s.Attempt, s.Name, how)
}

// Any reports whether there was a cost.
func (c cost) Any() bool {
	return c.Wasted > 0 || c.JobsFailed > 0 || c.Lost.String() != nothing || c.Again.String() != nothing
}

func signed(d time.Duration) string {
	if d > 0 {
		return "+" + timeline.Brief(d)
	}
	return timeline.Brief(d)
}

// Anchor is the id of the rule's part of the page.
func (a *account) Anchor() string { return fmt.Sprint("rule-", a.Rule) }

// What names the fault and what it hit.
func (a *account) What() string {
	var targets []string
	for _, l := range a.Landings {
		if target := cmp.Or(l.Message, l.Target, "on the network"); !slices.Contains(targets, target) {
			targets = append(targets, target)
		}
	}
	if len(targets) > 2 {
		targets = []string{targets[0] + " and others"}
	}
	what := strings.TrimSpace(string(a.Fault) + " " + strings.Join(targets, ", "))
	if a.Count > 1 {
		what += " ×" + humanize.Comma(int64(a.Count))
	}
	return what
}

// Label is the rule's label on the timeline.
func (a *account) Label() string { return fmt.Sprint(a.Rule, " · ", a.What()) }

func (a *account) describe(l landing) string {
	what := strings.TrimSpace(string(a.Fault) + " " + l.Target)
	if l.Message != "" {
		what = fmt.Sprintf("%s %s from %s to %s", a.Fault, l.Message, l.Target, l.Receiver)
	}
	return fmt.Sprintf("Rule %d: %s, %s", a.Rule, what, l)
}

func (l landing) String() string {
	if l.Duration > 0 {
		return fmt.Sprintf("at %s, for %v", timeline.Brief(l.At), l.Duration)
	}
	return "at " + timeline.Brief(l.At)
}

// fact is a line of a rule's account.
type fact struct {
	Name, Value string
	More        []string
}

// Facts returns the lines of a rule's entry. The rule must have landed.
func (a *account) Facts() []fact {
	landed := fact{Name: "landed", Value: a.Landings[0].String()}
	if a.Count > 1 {
		landed.Value = counted(a.Count, "time") + ", first " + landed.Value
	}
	if a.Missed != "" {
		landed.More = []string{"at least once it " + a.Missed}
	}
	noticed := fact{Name: "noticed", Value: "never: " + a.whyUnnoticed()}
	if n := a.Noticed; n != nil {
		noticed.Value = fmt.Sprintf("after %s, by %s: %s", timeline.Brief(n.After), n.By, n.What)
		if n.AfterOwn != nil {
			noticed.More = []string{fmt.Sprintf("that counts from the first landing, and is %s after the later landing that caused it", timeline.Brief(*n.AfterOwn))}
		}
	}
	if a.Overlaps != nil {
		noticed.More = append(noticed.More, fmt.Sprintf("it could also explain some of what is charged to rule %d", *a.Overlaps))
	}
	facts := []fact{landed, noticed}
	if a.Any() {
		facts = append(facts, a.Costs()...)
	}
	if a.Delay != nil {
		facts = append(facts, fact{Name: "delay", Value: signed(*a.Delay)})
	}
	return facts
}

// Costs returns the lines about costs. They are shown for each rule, and for the costs that no fault
// explains.
func (c cost) Costs() []fact {
	const limit = 6
	again := fact{Name: "ran again", Value: c.Again.String()}
	for _, in := range c.Again.In[:min(len(c.Again.In), limit)] {
		again.More = append(again.More, in.String())
	}
	if rest := len(c.Again.byStage) - limit; rest > 0 {
		again.More = append(again.More, "and in "+counted(rest, "more stage attempt"))
	}
	wasted := fact{Name: "wasted", Value: nothing}
	if c.Wasted > 0 {
		wasted.Value = timeline.Brief(c.Wasted) + " of task time"
	}
	facts := []fact{{Name: "lost", Value: c.Lost.String()}, again, wasted}
	if c.JobsFailed > 0 {
		facts = append(facts, fact{Name: "failed", Value: counted(c.JobsFailed, "job")})
	}
	return facts
}

func (a *account) whyUnnoticed() string {
	switch {
	case a.Overlaps != nil:
		return "not apart from another fault"
	case a.Fault.PerMessage(), a.Fault == fault.Disconnect:
		return "the links hid it"
	case a.Fault == fault.Partition, a.Fault == fault.Pause:
		return "no link timed out while it lasted"
	case a.Fault == fault.SlowIO && a.Landings[0].Target == driver:
		return "the driver only waited"
	case a.Fault == fault.Slow, a.Fault == fault.SlowIO:
		return "no slow task got a speculative copy"
	case a.Fault == fault.FailTask, a.Fault == fault.DiskFull, a.Fault.OnStorage():
		return "no task failed of it"
	case a.Fault == fault.Kill && a.Landings[0].Target == driver:
		return "the driver itself was gone"
	case a.Fault == fault.Kill, a.Fault == fault.Drain:
		return "the driver heard nothing of it before the run ended"
	}
	return "no task missed what it took"
}

// Heading says which run this is.
func (s summary) Heading() string {
	if s.Seed != nil {
		return fmt.Sprintf("%s on %s, seed %d", s.App, s.Master, *s.Seed)
	}
	return s.App + " on " + s.Master
}

// Verdict says how the jobs ended.
func (s summary) Verdict() string {
	switch failed := s.Total.JobsFailed; {
	case s.Jobs == 0 && s.Error != "":
		return "The application failed before any job ran."
	case s.Jobs == 0:
		return "No job ran."
	case failed > 0:
		return fmt.Sprintf("%d of %s failed, after %s.", failed, counted(s.Jobs, "job"), timeline.Brief(s.Elapsed))
	case s.Error != "":
		return fmt.Sprintf("The application failed, after %s had succeeded in %s.", counted(s.Jobs, "job"), timeline.Brief(s.Elapsed))
	case s.Delay != nil:
		return fmt.Sprintf("%s succeeded in %s, against %s without faults (%s).", counted(s.Jobs, "job"), timeline.Brief(s.Elapsed), timeline.Brief(*s.FaultFree), signed(*s.Delay))
	}
	return fmt.Sprintf("%s succeeded in %s.", counted(s.Jobs, "job"), timeline.Brief(s.Elapsed))
}

// WastedShare compares the waste with all task time.
func (s summary) WastedShare() string {
	return fmt.Sprintf("%.1f%% of all task time (%s)", 100*float64(s.Total.Wasted)/float64(max(s.TaskTime, 1)), timeline.Brief(s.TaskTime))
}

// Caveats says what the report cannot tell.
func (s summary) Caveats() (caveats []string) {
	switch {
	case len(s.Faults) == 0:
		caveats = append(caveats, "No fault was planned or injected.")
	case s.hasFailed():
		caveats = append(caveats, "No delay is given, since a run that failed did not do the work of a fault-free one.")
	case s.waitedOutsideJobs():
		caveats = append(caveats, "No delay is given, since slow storage held the driver up before the first job or after the last, and the times cover only the jobs.")
	case s.Delay == nil:
		caveats = append(caveats, "For the delay beside a fault-free run, run the plan with vonk sim.")
	}
	if slices.ContainsFunc(s.Faults, func(a *account) bool { return a.Delay != nil && (*a.Delay < 0 || *a.Delay > s.Elapsed) }) {
		caveats = append(caveats, "A rule's delay compares two other runs: that with the rules up to this one, and that with the rules before it. "+
			"A later rule can cut short what an earlier rule would have cost, so a delay can be negative, or longer than this run. The delays still add up to the whole.")
	}
	if s.Forgotten > 0 {
		caveats = append(caveats, fmt.Sprintf("The first %s ended long before a fault was injected and were forgotten, so reruns of them are not counted.", counted(s.Forgotten, "task")))
	}
	return caveats
}

func (f jobFailure) String() string {
	if f.Rule != nil {
		return fmt.Sprintf("Job %d (%s) failed of rule %d: %s", f.Job, f.Name, *f.Rule, f.Error)
	}
	return fmt.Sprintf("Job %d (%s) failed: %s", f.Job, f.Name, f.Error)
}
