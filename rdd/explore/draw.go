package explore

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/rdd/internal/settings"
)

const maxRules = 8

// drawnSettings turn on parts of the scheduler that are off or rarely used by default. Each is used in one run
// out of oneIn.
var drawnSettings = []struct {
	oneIn    int
	settings map[string]string
}{
	{3, map[string]string{"speculation": "true", "speculation.quantile": "0.25", "speculation.minTaskRuntime": "1ms", "speculation.interval": "20ms"}},
	{3, map[string]string{"locality.wait": "0s"}},
	{6, map[string]string{"excludeOnFailure.enabled": "true"}},
	{6, map[string]string{"task.maxDirectResultSize": "0", "driver.maxDirectBytes": "1"}},
	{10, map[string]string{"scheduler.mode": "FAIR"}},
}

// generator draws random fault rules that are likely to fire while the job is busy.
type generator struct {
	*rand.Rand
	executors int
	profile
}

func pick[T any](d generator, choices ...T) T { return choices[d.IntN(len(choices))] }

func draw(seed uint64, executors int, p profile) Scenario {
	d := generator{rand.New(rand.NewPCG(seed, 0xfa17)), executors, p}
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
	// Tasks of equal length end together. A slow worker is needed for a task to outlive its stage attempt.
	if d.IntN(3) == 0 {
		s.Plan = append(s.Plan, fault.Rule{Do: fault.Slow, Target: fmt.Sprint("worker/", d.IntN(executors)), Factor: pick(d, 5.0, 40), For: 20 * time.Second})
	}
	if d.IntN(3) == 0 {
		s.Settings["shuffle.service.enabled"] = "true"
	}
	if slices.ContainsFunc(s.Plan, func(r fault.Rule) bool { return r.Do == fault.Drain }) && d.IntN(3) > 0 {
		s.Settings[settings.FallbackKey] = os.TempDir() // each run makes and removes a folder of its own there
	}
	return s
}

// follow makes a rule fire together with an earlier rule, or just after it.
func (d generator) follow(r *fault.Rule, earlier fault.Rule) {
	if r.On = earlier.On; r.On == "" {
		r.At = earlier.At + d.within(20*time.Millisecond)
	} else {
		r.Nth = earlier.Nth + d.IntN(4)
	}
}

// trigger chooses when a rule fires. If it is not the plan's first rule, it may fire during the recovery from
// an earlier fault.
func (d generator) trigger(r *fault.Rule, later bool) {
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

func (d generator) within(limit time.Duration) time.Duration {
	return time.Duration(d.Int64N(int64(max(limit, 0)) + 1)).Round(100 * time.Microsecond)
}

// duration draws how long a fault lasts: shorter than a task, shorter than a resend, or on either side of the
// timeouts.
func (d generator) duration() time.Duration {
	return time.Millisecond + d.within(pick(d, 20*time.Millisecond, 500*time.Millisecond, 4*time.Second, 14*time.Second, 24*time.Second)).Round(time.Millisecond)
}

func (d generator) fault() fault.Rule {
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
		return fault.Rule{Do: kind, Target: anybody, For: d.duration()}
	case fault.Drain:
		if worker == "worker/0" { // at least one worker must remain
			return fault.Rule{Do: fault.Kill, Target: executor}
		}
		return fault.Rule{Do: kind, Target: worker}
	case fault.Pause, fault.Partition:
		return fault.Rule{Do: kind, Target: anybody, For: d.duration()}
	case fault.Disconnect:
		return fault.Rule{Do: kind, Target: anybody}
	case fault.Drop, fault.Duplicate:
		return fault.Rule{Do: kind, Target: anybody, For: d.duration()}
	case fault.Delay:
		return fault.Rule{Do: kind, Target: anybody, For: d.duration(), By: d.duration()}
	case fault.Slow:
		return fault.Rule{Do: kind, Target: executor, For: d.duration(), Factor: pick(d, 3.0, 30, 300)}
	case fault.DiskFull:
		return fault.Rule{Do: kind, Target: executor, For: time.Millisecond + d.within(pick(d, 30*time.Millisecond, 30*time.Millisecond, time.Second))}
	default:
		return fault.Rule{Do: kind, Target: executor}
	}
}

func isExecutor(target string) bool { return strings.HasPrefix(target, "executor/") }
