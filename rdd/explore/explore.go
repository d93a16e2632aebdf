// Package explore runs a job in the simulator under many fault schedules, and
// checks that it recovers from each. Tests reach it through rddtest.Explore, and
// the bundled jobs through "vonk sim".
//
//	summary, err := explore.Seeds(ctx, explore.Config{Seeds: 1000},
//		func(ctx context.Context, sc *rdd.Context) ([]Row, error) { return report(sc, query).Collect(ctx) })
//	if summary.Violation != nil {
//		fmt.Println(summary.Violation) // with the smallest plan that still shows it
//	}
//
// The job first runs without faults. Seed 1 then cuts every task off halfway, seed 2
// runs every task twice, and seed 3 kills executors inside tasks. Every other seed draws a
// few faults that all heal, some scheduler settings, and the order of messages. A seed that
// draws adaptive.enabled is compared with a run without faults that adapts too. A run must:
//
//   - give the same result, where the outermost slices may be in any order and
//     floats may differ by 1e-9;
//   - or else fail because the faults really used up a retry limit, or failed
//     an access of the driver to storage, but never because machines were lost;
//   - show a reader of a saved folder all of the old output, all of the new, or a refusal;
//   - fail to fetch no more often than there were faults, and repeat no stage without a cause;
//   - lose no executor to a brief fault or a change of master, and give up an executor that stays silent;
//   - end in bounded virtual time;
//   - never put more on an executor or worker than it has cores for;
//   - deliver no partition twice, and no task twice or out of order;
//   - leave the schedulers' tables empty, the master's tables true, and every worker with its executor again.
//
// [Restarts] also kills the driver, and checks what a rerun with resume.dir makes of that.
package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/rdd"
)

// Job runs actions on a fresh context, one after another, and returns what they gave.
type Job[R any] func(ctx context.Context, sc *rdd.Context) (R, error)

type endFaultsKey struct{}

// EndFaults is for a job whose remaining actions only read its result back. No more rules fire, and the
// recovery report leaves those actions out. It takes the context that the job was given, and does nothing
// with any other.
func EndFaults(ctx context.Context) {
	if end, ok := ctx.Value(endFaultsKey{}).(func()); ok {
		end()
	}
}

// Config describes the simulated cluster, and what to try on it.
type Config struct {
	// Executors defaults to 4, and the Cores of each to 2.
	Executors, Cores int
	// Options apply to every context. They override the settings that a seed draws.
	Options []rdd.Option

	// Seeds is how many to try, from FirstSeed. It defaults to 100.
	Seeds     int
	FirstSeed uint64
	// Plan, if set, is used in place of drawn faults and settings.
	Plan fault.Plan
	// Parallel is how many seeds run at once, if more than one.
	Parallel int
	// Progress, if set, is called after each seed with the number done.
	Progress func(done int)
}

// Scenario is all that decides a run.
type Scenario struct {
	Seed     uint64
	Plan     fault.Plan
	Settings map[string]string
}

// Violation is a run that broke a promise.
type Violation struct {
	Scenario
	// Check names the promise, and Detail says what happened.
	Check, Detail string
}

func (v *Violation) Error() string {
	text := fmt.Sprintf("seed %d: %s: %s", v.Seed, v.Check, v.Detail)
	for _, key := range slices.Sorted(maps.Keys(v.Settings)) {
		text += fmt.Sprintf("\nwith %s=%s", key, v.Settings[key])
	}
	if len(v.Plan) > 0 {
		text += "\nunder this plan:\n" + strings.TrimSpace(v.Plan.String())
	}
	return text
}

// Summary is what an exploration saw.
type Summary struct {
	Seeds int
	// Aborts counts the runs that failed as they should, and Recoveries those in
	// which some task ran again.
	Aborts, Recoveries int
	// Faults counts the rules that landed, by kind.
	Faults map[fault.Kind]int
	// Exercised counts the runs in which something happened, such as "repeated a task".
	Exercised map[string]int
	// Violation is the first violation found, shrunk to a small scenario. No later seed is counted.
	Violation *Violation
}

// Seeds runs the job under each seed. It returns an error only if ctx ends, or if the job fails without any
// faults.
func Seeds[R any](ctx context.Context, config Config, job Job[R]) (Summary, error) {
	x, err := newExplorer(ctx, config, job, nil, extras{recordsWork: config.Plan == nil})
	if err != nil {
		return Summary{}, err
	}
	counts := x.reference.counts
	hasNoShuffle := counts["JobStart"] > 0 && counts["StageSubmitted"] == counts["JobStart"]
	if config.Plan == nil && !hasNoShuffle { // a job that fails here needs its usual partitions, as for Zip, and never adapts
		x.adapted, _ = newExplorer(ctx, config, job, adaptiveSettings, extras{recordsWork: true})
	}
	return x.explore(ctx, x.scenario, func(ctx context.Context, s Scenario) trial[R] { return x.try(ctx, s, extras{}) })
}

// explore tries the scenario of each seed, up to the first violation.
func (x *explorer[R]) explore(ctx context.Context, scenario func(seed uint64) Scenario, try func(context.Context, Scenario) trial[R]) (Summary, error) {
	summary := Summary{Faults: map[fault.Kind]int{}, Exercised: map[string]int{}}
	for t := range x.trials(ctx, func(ctx context.Context, seed uint64) trial[R] { return try(ctx, scenario(seed)) }) {
		if err := cmp.Or(context.Cause(ctx), t.startErr); err != nil {
			return summary, err
		}
		if summary.add(t.verdict); x.config.Progress != nil {
			x.config.Progress(summary.Seeds)
		}
		if t.violation != nil {
			summary.Violation = shrink(t.violation, func(s Scenario) *Violation { return try(ctx, s).violation })
			break
		}
	}
	return summary, nil
}

func (s *Summary) add(v verdict) {
	s.Seeds++
	if v.aborted {
		s.Aborts++
	}
	if v.recovered {
		s.Recoveries++
	}
	for _, kind := range v.landed {
		s.Faults[kind]++
	}
	for what := range v.exercised {
		s.Exercised[what]++
	}
}

// trials yields in the order of the seeds, however many run at once.
func (x *explorer[R]) trials(ctx context.Context, try func(ctx context.Context, seed uint64) trial[R]) func(yield func(trial[R]) bool) {
	return func(yield func(trial[R]) bool) {
		ctx, cancel := context.WithCancel(ctx)
		var running sync.WaitGroup
		defer running.Wait()
		defer cancel()
		var started []chan trial[R]
		seeds := cmp.Or(x.config.Seeds, 100)
		for i := range seeds {
			done := make(chan trial[R], 1)
			started = append(started, done)
			running.Go(func() { done <- try(ctx, x.config.FirstSeed+uint64(i)) })
			for ; len(started) >= max(x.config.Parallel, 1) || i == seeds-1 && len(started) > 0; started = started[1:] {
				if !yield(<-started[0]) {
					return
				}
			}
		}
	}
}

// maxBaselines is the longest plan for which the report gives each rule's own delay. Measuring that takes a
// run for each rule.
const maxBaselines = 10

// Replay runs one scenario, with the same checks as Seeds. The error is a *Violation if a check fails, and
// otherwise the job's own error.
//
// If there is a plan, the job also runs without it, for comparison, and report
// gets the recovery report. The options apply to the scenario's run alone.
func Replay[R any](ctx context.Context, config Config, s Scenario, job Job[R], report io.Writer, opts ...rdd.Option) (none R, err error) {
	x, more := &explorer[R]{config: config, job: job}, extras{options: opts, report: report}
	if s.Plan != nil {
		if x, err = newExplorer(ctx, config, job, adaptivePart(s.Settings), extras{}); err != nil {
			return none, err
		}
		more.baselines = x.baselines(ctx, s)
	}
	t := x.try(ctx, s, more)
	if err := cmp.Or(context.Cause(ctx), t.startErr); err != nil {
		return none, err
	}
	if t.violation != nil {
		return none, t.violation
	}
	return t.result, t.err
}

func (x *explorer[R]) baselines(ctx context.Context, s Scenario) (took []time.Duration) {
	plan := s.Plan
	for rules := range plan {
		s.Plan = plan[:rules]
		t := trial[R]{profile: x.reference.profile}
		if rules > 0 || s.Seed != referenceSeed || len(s.Settings) > 0 {
			t = x.try(ctx, s, extras{})
		}
		if errors.Join(t.err, t.startErr) != nil {
			return took[:min(len(took), 1)]
		}
		if took = append(took, t.took); len(plan) > maxBaselines {
			break
		}
	}
	return took
}

// String returns a few lines of counts, without the violation itself.
func (s Summary) String() string {
	var faults []string
	for _, kind := range slices.Sorted(maps.Keys(s.Faults)) {
		faults = append(faults, fmt.Sprint(kind, " ", s.Faults[kind]))
	}
	violations := 0
	if s.Violation != nil {
		violations = 1
	}
	return fmt.Sprintf("seeds\t%d\nviolations\t%d\naborts\t%d\nrecoveries\t%d\nfaults\t%s\n",
		s.Seeds, violations, s.Aborts, s.Recoveries, strings.Join(faults, ", ")) + s.shares()
}
