package fault

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	// These bounds keep sums and products of times far from overflowing.
	maxTime   = 365 * 24 * time.Hour
	maxFactor = 1e6

	targetChoices = "driver, master, worker/N, executor/N, executor/random, node/NAME, sender, receiver"
)

var targetForm = regexp.MustCompile(`^(driver|master|sender|receiver|executor/random|(master|worker|executor)/(0|[1-9]\d{0,8})|node/.+)$`)

// Check finds the mistakes that do not depend on where the plan runs. Load and Parse call it,
// and so does every function that is given a plan.
func (p Plan) Check() error {
	for i, r := range p {
		if field, problem := r.problem(); problem != "" {
			return fmt.Errorf("%s: %s", cmp.Or(r.Position(field), fmt.Sprint("rule ", i)), problem)
		}
	}
	return nil
}

// problem returns the first thing wrong with the rule, and the field to blame.
func (r Rule) problem() (field, problem string) {
	relative := r.Target == "sender" || r.Target == "receiver"
	hitsTask := r.Do == FailTask || r.After != 0
	outOfRange := func(d time.Duration) bool { return d < 0 || d > maxTime }
	for _, c := range []struct {
		wrong          bool
		field, problem string
	}{
		{r.Do == "", "do", "the rule has no do; choose from " + kindChoices},
		{!slices.Contains(Kinds(), r.Do), "do", fmt.Sprintf("unknown fault %q; choose from %s", r.Do, kindChoices)},
		{r.Target != "" && !targetForm.MatchString(r.Target), "target", fmt.Sprintf("unknown target %q; choose from %s", r.Target, targetChoices)},
		{r.After != 0 && r.Do != FailTask && r.Do != Kill, "after", fmt.Sprintf("after belongs to fail-task and kill, and means nothing to %s", r.Do)},
		{r.On == "" && r.Do.OnStorage(), "do", fmt.Sprintf("%s needs on, to say what it acts on: StorageRead, StorageWrite, StorageList or StorageRename", r.Do)},
		{r.Target == "" && !r.Do.PerMessage() && !r.Do.OnStorage() && (!hitsTask || r.On == ""), "do", fmt.Sprintf("%s needs a target; choose from %s", r.Do, targetChoices)},

		{r.Nth < 0, "nth", "nth counts from 1"},
		{r.After < 0, "after", "after counts from 1"},
		{!(r.Probability >= 0 && r.Probability <= 1), "probability", "probability is at most 1: write 0.1 or 10% for one in ten"},
		{outOfRange(r.At), "at", "at must lie between 0s and a year"},
		{outOfRange(r.For), "for", "for must lie between 0s and a year"},
		{outOfRange(r.By), "by", "by must lie between 0s and a year"},
		{r.Factor != 0 && !(r.Factor > 1 && r.Factor <= maxFactor), "factor", "factor must be more than 1, and at most a million"},

		{r.On != "" && r.At != 0, "at", bothTriggers},
		{r.On == "" && r.Nth != 0, "nth", "nth counts the matches of on, which the rule does not have"},
		{r.On == "" && len(r.Where) > 0, "where", "a filter narrows on, which the rule does not have"},
		{r.On == "" && relative, "target", r.Target + " refers to the message in on, which the rule does not have"},
		{r.Probability != 0 && !r.Do.PerMessage() && (!r.Do.OnStorage() || r.For == 0) && (r.On == "" || r.Nth != 0), "probability",
			fmt.Sprintf("this %s has only one chance to fire, so probability makes no sense: use it with on, and without nth", r.Do)},

		{r.For != 0 && !r.Do.Lasts() && r.Do != Drain && !r.Do.OnStorage(), "for", fmt.Sprintf("%s is over at once, so it takes no for", r.Do)},
		{r.For != 0 && r.Do == Kill && (r.Target == "driver" || r.After != 0 || strings.HasPrefix(r.Target, "executor/")), "for",
			"for starts a killed master or worker again; a driver stays dead, and the master replaces an executor by itself"},
		{r.By != 0 && r.Do != Delay && r.Do != SlowIO, "by", fmt.Sprintf("by is the length of a delay, and means nothing to %s", r.Do)},
		{r.Factor != 0 && r.Do != Slow, "factor", fmt.Sprintf("factor belongs to slow, and means nothing to %s", r.Do)},
	} {
		if c.wrong {
			return c.field, c.problem
		}
	}
	return "", ""
}

const bothTriggers = "a rule has one trigger: on or at, not both"

var kindChoices = strings.ReplaceAll(strings.Trim(fmt.Sprint(Kinds()), "[]"), " ", ", ")
