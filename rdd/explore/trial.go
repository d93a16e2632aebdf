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
	"sync"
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
	wrongResult    = "wrong result"
	needlessFail   = "needless failure"
	needlessRetry  = "needless retry"
	hang           = "hang"
	crash          = "crash"
	doubleBooked   = "double-booked core"
	deliveredTwice = "partition delivered twice"
	leftBehind     = "not cleaned up"
	needlessLoss   = "needless loss"
	unnoticedLoss  = "unnoticed loss"
	brokenLink     = "broken link"
	tornOutput     = "torn output"
	wrongTables    = "wrong tables"
)

// explorer runs one job under many scenarios.
type explorer[R any] struct {
	config Config
	job    Job[R]
	// reference is the run without faults. While it is nil, results are not checked.
	reference *reference
	// adapted, if set, runs the scenarios that have adaptiveSettings.
	adapted *explorer[R]
}

type reference struct {
	result value
	profile
	work
}

const referenceSeed = 1

func newExplorer[R any](ctx context.Context, config Config, job Job[R], settings map[string]string, more extras) (*explorer[R], error) {
	x := &explorer[R]{config: config, job: job}
	t := x.try(ctx, Scenario{Seed: referenceSeed, Settings: settings}, more)
	if t.violation != nil {
		return nil, t.violation
	} else if err := cmp.Or(context.Cause(ctx), t.startErr, t.err); err != nil {
		return nil, err
	}
	x.reference = &reference{canonical(t.result), t.profile, t.work}
	return x, nil
}

func (x *explorer[R]) executors() int { return cmp.Or(x.config.Executors, 4) }

func (x *explorer[R]) scenario(seed uint64) Scenario {
	if x.config.Plan != nil {
		return Scenario{Seed: seed, Plan: x.config.Plan}
	}
	if x.adapted != nil && drawsAdaptive(seed) {
		s := x.adapted.scenario(seed)
		maps.Copy(s.Settings, adaptiveSettings)
		return s
	}
	return draw(seed, x.executors(), x.reference.profile, x.reference.work)
}

// extras holds the parameters that most runs do without.
type extras struct {
	recordsWork bool
	options     []rdd.Option
	report      io.Writer
	baselines   []time.Duration
	// attach, if set, may add to the run's probe.
	attach func(*probe.Probe)
}

type trial[R any] struct {
	result R
	// err is the job's error, and startErr is why the context could not be created.
	err, startErr error
	verdict
	// These cover the job up to its call of EndFaults.
	profile
	work
}

type verdict struct {
	violation          *Violation
	aborted, recovered bool
	landed             []fault.Kind
	exercised          exercised
}

func (x *explorer[R]) options(s Scenario, p *probe.Probe, more extras) []rdd.Option {
	opts := []rdd.Option{rdd.Set("ui.showConsoleProgress", "false")}
	for _, key := range slices.Sorted(maps.Keys(s.Settings)) {
		opts = append(opts, rdd.Set(key, s.Settings[key]))
	}
	if opts = append(opts, x.config.Options...); more.report == nil {
		opts = append(opts, rdd.Set("log.level", "disabled"))
	}
	if len(s.Plan) > 0 {
		opts = append(opts, rdd.Faults(s.Plan))
	}
	return append(append(opts, more.options...), rdd.Option(option.Probe(p)), rdd.Set("sim.seed", strconv.FormatUint(s.Seed, 10)),
		rdd.Master(fmt.Sprintf("sim[%d,%d]", x.executors(), cmp.Or(x.config.Cores, 2))))
}

func (x *explorer[R]) try(ctx context.Context, s Scenario, more extras) (t trial[R]) {
	if x.adapted != nil && len(adaptivePart(s.Settings)) > 0 {
		return x.adapted.try(ctx, s, more)
	}
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	m := newMonitor(func(check, detail string) {
		if t.violation == nil {
			t.violation = &Violation{s, check, detail}
			giveUp(t.violation)
		}
	})
	m.history.plan = s.Plan
	p := &probe.Probe{Listen: m.onEvent, Trace: m.onDelivery, Report: more.report, Baselines: more.baselines}
	var recorder *workRecorder
	if more.recordsWork {
		recorder = recordWork(p)
	}
	if more.attach != nil {
		more.attach(p)
	}
	if p.Session == nil { // Restarts has a session of its own, in which several drivers share a folder
		watchSaves(p, m.fail)
	}
	sc, err := rdd.NewContext(x.options(s, p, more)...)
	if err != nil {
		return trial[R]{startErr: err}
	}
	simulation := p.Driver.Backend.(cluster.Simulation)
	m.settings = p.Settings
	disarm := x.watchForHang(simulation, m, s.Plan)
	measure := sync.OnceFunc(func() {
		t.profile, t.work, t.exercised = m.profile, recorder.stop(), maps.Clone(m.exercised)
		t.counts = maps.Clone(m.counts)
	})
	t.result, t.err = x.job(context.WithValue(ctx, endFaultsKey{}, func() {
		measure()
		p.EndFaults()
	}), sc)
	measure()
	disarm()

	var panicked *actors.PanicError
	switch {
	case errors.As(t.err, &panicked):
		m.fail(crash, panicked.Error())
	case x.reference == nil || ctx.Err() != nil:
	case t.err == nil:
		if difference := x.reference.result.difference(canonical(t.result)); difference != "" {
			m.fail(wrongResult, difference)
		}
	case m.history.justifiesFailure(m.settings), m.history.failedDriversAccess(t.err):
		t.aborted = true
	default:
		m.fail(needlessFail, t.err.Error())
	}
	if x.reference != nil && ctx.Err() == nil && !m.history.endedApplication() {
		m.settle(ctx, p.Driver, simulation, heals(s.Plan))
	}
	if err := simulation.Overbooked(); err != nil {
		m.fail(doubleBooked, err.Error())
	}
	if err := sc.StopWithError(t.err); err != nil {
		m.fail(crash, "in Stop: "+err.Error())
	}
	if t.landed = m.history.landed(); x.reference != nil {
		t.recovered = t.counts["TaskStart"] > x.reference.counts["TaskStart"]
		t.exercised.compare(s.Plan, m.history.faults, t.profile, x.reference.profile)
	}
	return t
}

// watchForHang limits virtual time. It also limits the number of tasks, which ends a retry loop sooner, and
// the messages at one instant, since a loop of messages may take no virtual time.
func (x *explorer[R]) watchForHang(simulation cluster.Simulation, m *monitor, plan fault.Plan) (disarm func()) {
	if x.reference == nil {
		return func() {}
	}
	// Enough for every retry of the whole job, and every time-out on the way.
	limit := 15*time.Minute + 100*x.reference.took
	for _, rule := range plan {
		limit += rule.At + rule.For + rule.By + time.Duration(rule.Factor*float64(x.reference.took))
	}
	m.maxTasks, m.maxBurst = 2000+100*x.reference.counts["TaskStart"], 200_000+100*x.reference.deliveries
	return simulation.World().AfterFunc(limit, func() {
		m.fail(hang, fmt.Sprintf("the job still runs after %v, and takes %v without faults", limit, x.reference.took))
	})
}

func killsExecutor(r fault.Rule) bool {
	return isExecutor(r.Target) || r.After != 0 || r.Target == "receiver" && r.On == "MoveBlocks" ||
		r.Target == "sender" && slices.Contains([]string{"TaskStart", "TaskEnd", "RegisterExecutor", "LaunchedExecutor", "ExecutorDecommissioned"}, r.On)
}

// heals reports whether the plan leaves the cluster whole in the end, apart from
// workers that have drained.
func heals(plan fault.Plan) bool {
	return !slices.ContainsFunc(plan, func(r fault.Rule) bool {
		endless := r.Do.Lasts() && (r.Do != fault.Kill || !killsExecutor(r))
		return endless && r.For == 0 || r.On != "" && r.Nth == 0 && r.Do != fault.FailTask
	})
}
