package explore

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/vonk/vonk/actors/fault"
)

const maxRules = 8

// drawnSettings each turn on a part of the scheduler that is off or rarely used by
// default, in one run out of oneIn.
var drawnSettings = []struct {
	oneIn    int
	settings map[string]string
}{
	{3, map[string]string{"speculation": "true", "speculation.quantile": "0.25", "speculation.minTaskRuntime": "1ms", "speculation.interval": "20ms"}},
	{3, map[string]string{"locality.wait": "0s"}},
	{6, map[string]string{"excludeOnFailure.enabled": "true"}},
	{6, map[string]string{"task.maxDirectResultSize": "0"}},
	{10, map[string]string{"scheduler.mode": "FAIR"}},
}

// drawer makes up rules that are likely to land while something is going on.
type drawer struct {
	*rand.Rand
	executors int
	profile
}

func pick[T any](d drawer, choices ...T) T { return choices[d.IntN(len(choices))] }

func draw(seed uint64, executors int, p profile) Scenario {
	d := drawer{rand.New(rand.NewPCG(seed, 0xfa17)), executors, p}
	s := Scenario{Seed: seed, Settings: map[string]string{}}
	for _, drawn := range drawnSettings {
		if d.IntN(drawn.oneIn) == 0 {
			for key, value := range drawn.settings {
				s.Settings[key] = value
			}
		}
	}
	for len(s.Plan) == 0 || len(s.Plan) < maxRules && d.IntN(4) > 0 {
		rule := d.fault()
		if last := len(s.Plan) - 1; last >= 0 && d.IntN(3) == 0 {
			d.follow(&rule, s.Plan[last])
		} else {
			d.trigger(&rule, last >= 0)
		}
		s.Plan = append(s.Plan, rule)
	}
	// Tasks of equal length end together. It takes a straggler for one to outlive its attempt.
	if d.IntN(3) == 0 {
		s.Plan = append(s.Plan, fault.Rule{Do: fault.Slow, Target: fmt.Sprint("worker/", d.IntN(executors)), Factor: pick(d, 5.0, 40), For: 20 * time.Second})
	}
	return s
}

// follow has a rule land with another, or just after.
func (d drawer) follow(r *fault.Rule, earlier fault.Rule) {
	if r.On = earlier.On; r.On == "" {
		r.At = earlier.At + d.within(20*time.Millisecond)
	} else {
		r.Nth = earlier.Nth + d.IntN(4)
	}
}

// trigger aims a later rule also at the recovery from an earlier one.
func (d drawer) trigger(r *fault.Rule, later bool) {
	switch kind := d.IntN(10); {
	case later && kind < 2:
		r.On, r.Nth = pick(d, "ExecutorRemoved", "OutputsLost", "ExecutorAdded"), 1+d.IntN(2)
		if r.On == "ExecutorAdded" {
			r.Nth += d.executors
		}
	case later && kind < 3:
		r.At = d.within(d.took + 20*time.Second)
	case kind < 5 && d.IntN(5) == 0: // while the executors start
		r.At = d.within(d.waited)
	case kind < 5:
		r.At = d.waited.Round(time.Millisecond) + d.within(d.took-d.waited)
	default:
		r.On = pick(d, "TaskStart", "TaskStart", "TaskEnd", "TaskEnd", "StageSubmitted", "StageCompleted")
		seen := d.counts[r.On]
		if later {
			seen += seen / 2
		}
		r.Nth = 1 + d.IntN(max(seen, 1))
	}
}

func (d drawer) within(limit time.Duration) time.Duration {
	return time.Duration(d.Int64N(int64(max(limit, 0)) + 1)).Round(100 * time.Microsecond)
}

// while is shorter than a task, or than a resend, or on either side of the time-outs.
func (d drawer) while() time.Duration {
	return time.Millisecond + d.within(pick(d, 20*time.Millisecond, 500*time.Millisecond, 4*time.Second, 14*time.Second, 24*time.Second)).Round(time.Millisecond)
}

func (d drawer) fault() fault.Rule {
	executor, worker := "executor/random", fmt.Sprint("worker/", d.IntN(d.executors))
	if d.IntN(3) == 0 {
		executor = fmt.Sprint("executor/", d.IntN(d.executors))
	}
	anybody := pick(d, executor, executor, executor, worker, worker, "master", "driver")
	switch kind := pick(d, append(fault.Kinds(), fault.Kill, fault.Kill, fault.Kill, fault.LoseShuffle, fault.Slow)...); kind {
	case fault.Kill:
		if anybody == "driver" || isExecutor(anybody) {
			return fault.Rule{Do: kind, Target: executor}
		}
		return fault.Rule{Do: kind, Target: anybody, For: d.while()}
	case fault.Drain:
		if worker == "worker/0" { // one has to stay
			return fault.Rule{Do: fault.Kill, Target: executor}
		}
		return fault.Rule{Do: kind, Target: worker}
	case fault.Pause, fault.Partition:
		return fault.Rule{Do: kind, Target: anybody, For: d.while()}
	case fault.Disconnect:
		return fault.Rule{Do: kind, Target: anybody}
	case fault.Drop, fault.Duplicate:
		return fault.Rule{Do: kind, Target: anybody, For: d.while()}
	case fault.Delay:
		return fault.Rule{Do: kind, Target: anybody, For: d.while(), By: d.while()}
	case fault.Slow:
		return fault.Rule{Do: kind, Target: executor, For: d.while(), Factor: pick(d, 3.0, 30, 300)}
	case fault.DiskFull:
		return fault.Rule{Do: kind, Target: executor, For: time.Millisecond + d.within(pick(d, 30*time.Millisecond, 30*time.Millisecond, time.Second))}
	default:
		return fault.Rule{Do: kind, Target: executor}
	}
}

func isExecutor(target string) bool { return strings.HasPrefix(target, "executor/") }
