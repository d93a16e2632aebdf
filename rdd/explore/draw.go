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
	{8, map[string]string{standbysKey: "1"}},
}

// generator draws random fault rules that are likely to fire while the job is busy.
type generator struct {
	*rand.Rand
	executors int
	profile
	work
	// settings has what the seed has drawn so far.
	settings map[string]string
}

func pick[T any](d generator, choices ...T) T { return choices[d.IntN(len(choices))] }

func draw(seed uint64, executors int, p profile, w work) Scenario {
	s := Scenario{Seed: seed, Settings: map[string]string{}}
	d := generator{rand.New(rand.NewPCG(seed, 0xfa17)), executors, p, w, s.Settings}
	if opening := openings[seed]; opening != nil {
		s.Plan = opening(w)
		return s
	}
	for _, drawn := range drawnSettings {
		if d.IntN(drawn.oneIn) == 0 {
			for key, value := range drawn.settings {
				s.Settings[key] = value
			}
		}
	}
	t, isThemed := d.theme(seed)
	if t.settle != nil {
		t.settle(d, s.Settings)
	}
	for len(s.Plan) < t.rules || len(s.Plan) < maxRules && d.IntN(4) > 0 {
		s.Plan = append(s.Plan, t.rule(d, s.Plan))
	}
	// Many themes may repeat no task, which is what a user's job most needs to meet.
	if isThemed && len(d.tasks) > 0 && s.Settings["task.maxFailures"] == "" && d.IntN(2) == 0 {
		s.Plan = append(s.Plan, d.insideTask(fault.FailTask))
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

// rule draws the next rule of a plan. Half of the plans without a theme start inside a task, so that some task is sure to run again.
func (d generator) rule(earlier fault.Plan) fault.Rule {
	if len(d.tasks) > 0 && len(earlier) == 0 && d.IntN(2) == 0 {
		return d.insideTask(pick(d, fault.Kill, fault.Kill, fault.FailTask))
	}
	kinds := append(fault.Kinds(), fault.Kill, fault.Kill, fault.Kill, fault.LoseShuffle, fault.Slow)
	if len(d.accesses) == 0 {
		kinds = slices.DeleteFunc(kinds, fault.Kind.OnStorage)
	}
	switch kind := pick(d, kinds...); {
	case kind.OnStorage():
		return d.onStorage(kind)
	case len(d.tasks) > 0 && (kind == fault.Kill || kind == fault.FailTask) && d.IntN(4) == 0:
		return d.insideTask(kind)
	default:
		r := d.fault(kind)
		d.aim(&r, earlier)
		return r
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

func (d generator) fault(kind fault.Kind) fault.Rule {
	executor, worker := "executor/random", fmt.Sprint("worker/", d.IntN(d.executors))
	if d.IntN(3) == 0 {
		executor = fmt.Sprint("executor/", d.IntN(d.executors))
	}
	anybody := pick(d, executor, executor, executor, worker, worker, "master", "driver")
	switch kind {
	case fault.Kill:
		if anybody == "driver" || isExecutor(anybody) {
			return fault.Rule{Do: kind, Target: executor}
		}
		return fault.Rule{Do: kind, Target: anybody, For: d.duration()}
	case fault.Drain:
		if worker == "worker/0" || d.IntN(2) == 0 { // at least one worker must remain
			return fault.Rule{Do: kind, Target: worker, For: d.duration()}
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
