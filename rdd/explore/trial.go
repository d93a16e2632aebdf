package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/backend/cluster"
	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/internal/option"
	"github.com/vonk/vonk/rdd/internal/probe"
)

// The promises that a run can break.
const (
	wrongResult   = "wrong result"
	needlessFail  = "needless failure"
	needlessRetry = "needless retry"
	hang          = "hang"
	crash         = "crash"
	doubleBooked  = "double-booked core"
	deliveredTwo  = "partition delivered twice"
	leftBehind    = "not cleaned up"
)

// lab runs one job again and again.
type lab[R any] struct {
	config Config
	job    Job[R]
	// reference is the fault-free run. Until there is one, nothing is compared with it.
	reference *reference
}

type reference struct {
	result value
	profile
}

func newLab[R any](ctx context.Context, config Config, job Job[R]) (*lab[R], error) {
	l := &lab[R]{config: config, job: job}
	t := l.try(ctx, Scenario{Seed: 1}, extras{})
	if err := cmp.Or(context.Cause(ctx), t.refusal, t.err); err != nil {
		return nil, err
	}
	l.reference = &reference{canonical(t.result), t.profile}
	return l, nil
}

func (l *lab[R]) executors() int { return cmp.Or(l.config.Executors, 4) }

func (l *lab[R]) scenario(seed uint64) Scenario {
	if l.config.Plan != nil {
		return Scenario{Seed: seed, Plan: l.config.Plan}
	}
	return draw(seed, l.executors(), l.reference.profile)
}

// extras is what only a replay asks for.
type extras struct {
	options   []rdd.Option
	report    io.Writer
	baselines []time.Duration
}

type trial[R any] struct {
	result R
	// err is the job's, and refusal why it could not start.
	err, refusal error
	verdict
	profile
}

type verdict struct {
	violation          *Violation
	aborted, recovered bool
	landed             []fault.Kind
}

func (l *lab[R]) options(s Scenario, p *probe.Probe, more extras) []rdd.Option {
	opts := []rdd.Option{rdd.Set("ui.showConsoleProgress", "false")}
	for _, key := range slices.Sorted(maps.Keys(s.Settings)) {
		opts = append(opts, rdd.Set(key, s.Settings[key]))
	}
	if opts = append(opts, l.config.Options...); more.report == nil {
		opts = append(opts, rdd.Set("log.level", "disabled"))
	}
	if len(s.Plan) > 0 {
		opts = append(opts, rdd.Faults(s.Plan))
	}
	return append(append(opts, more.options...), rdd.Option(option.Probe(p)), rdd.Set("sim.seed", strconv.FormatUint(s.Seed, 10)),
		rdd.Master(fmt.Sprintf("sim[%d,%d]", l.executors(), cmp.Or(l.config.Cores, 2))))
}

func (l *lab[R]) try(ctx context.Context, s Scenario, more extras) (t trial[R]) {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	m := newMonitor(func(check, detail string) {
		if t.violation == nil {
			t.violation = &Violation{s, check, detail}
			giveUp(t.violation)
		}
	})
	p := &probe.Probe{Listen: m.onEvent, Trace: m.onDelivery, Report: more.report, Baselines: more.baselines}
	sc, err := rdd.NewContext(l.options(s, p, more)...)
	if err != nil {
		return trial[R]{refusal: err}
	}
	simulation := p.Driver.Backend.(cluster.Simulation)
	m.settings = p.Settings
	disarm := l.watchForHang(simulation, m, s.Plan)
	t.result, t.err = l.job(ctx, sc)
	disarm()

	var panicked *actors.PanicError
	switch {
	case errors.As(t.err, &panicked):
		m.fail(crash, panicked.Error())
	case l.reference == nil || ctx.Err() != nil:
	case t.err == nil:
		if difference := l.reference.result.difference(canonical(t.result)); difference != "" {
			m.fail(wrongResult, difference)
		}
	case m.history.justifiesFailure(m.settings):
		t.aborted = true
	default:
		m.fail(needlessFail, t.err.Error())
	}
	if l.reference != nil && ctx.Err() == nil && !m.history.endedApplication() {
		m.settle(ctx, p.Driver, simulation, heals(s.Plan))
	}
	if err := simulation.Overbooked(); err != nil {
		m.fail(doubleBooked, err.Error())
	}
	if err := sc.Stop(); err != nil {
		m.fail(crash, "in Stop: "+err.Error())
	}
	t.profile, t.landed = m.profile, m.history.landed()
	t.recovered = l.reference != nil && m.counts["TaskStart"] > l.reference.counts["TaskStart"]
	return t
}

// watchForHang bounds virtual time. It also bounds tasks, which ends a loop of
// retries sooner, and the messages of one instant, whose loop would take no time.
func (l *lab[R]) watchForHang(simulation cluster.Simulation, m *monitor, plan fault.Plan) (disarm func()) {
	if l.reference == nil {
		return func() {}
	}
	// Enough for every retry of the whole job, and every time-out on the way.
	limit := 15*time.Minute + 100*l.reference.took
	for _, rule := range plan {
		limit += rule.At + rule.For + time.Duration(rule.Factor*float64(l.reference.took))
	}
	m.maxTasks, m.maxBurst = 2000+100*l.reference.counts["TaskStart"], 200_000+100*l.reference.deliveries
	return simulation.World().AfterFunc(limit, func() {
		m.fail(hang, fmt.Sprintf("the job still runs after %v, and takes %v without faults", limit, l.reference.took))
	})
}

// heals reports whether the plan leaves the cluster whole in the end, apart from
// workers that have drained.
func heals(plan fault.Plan) bool {
	return !slices.ContainsFunc(plan, func(r fault.Rule) bool {
		endless := r.Do.Lasts() && (r.Do != fault.Kill || !isExecutor(r.Target))
		return endless && r.For == 0 || r.On != "" && r.Nth == 0
	})
}
