//go:build kills

package cluster_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vonk/vonk/actors/fault"
)

// randomKills has up to three, which is too few to use up any retry limit. The
// first always comes early enough to land.
func randomKills(random *rand.Rand) (plan fault.Plan) {
	for i := range 1 + random.IntN(3) {
		rule := fault.Rule{
			On: []string{"TaskStart", "TaskEnd", "LaunchTask", "StatusUpdate"}[random.IntN(4)], Nth: 1 + random.IntN(10*(i+1)),
			Do: fault.Kill, Target: "executor/random",
		}
		switch random.IntN(6) {
		case 0:
			rule.Target, rule.For = fmt.Sprint("worker/", random.IntN(3)), time.Second
		case 1:
			rule.Target, rule.For = "master", time.Second
		}
		plan = append(plan, rule)
	}
	return plan
}

func TestRandomKillsNeverChangeTheOutput(t *testing.T) {
	s, random := newSandbox(t), rand.New(rand.NewPCG(1, 1))
	jobs := s.bundledJobs(random)

	run := func(job []string, plan fault.Plan, seed int) (output, events string) {
		dir := t.TempDir()
		defer os.RemoveAll(dir)
		out, log := filepath.Join(dir, "out"), filepath.Join(dir, "events")
		s.start(slices.Concat([]string{vonk, "run"}, job, []string{out, "--master=local-cluster[3,1,512]", s.plan(plan.String()), "--event-log", log,
			"--conf=default.parallelism=6", fmt.Sprint("--conf=sim.seed=", seed)})...).succeeds()
		return readOutput(out), string(must(os.ReadFile(log)))
	}

	var wants []string
	for _, job := range jobs {
		want, _ := run(job, nil, 0)
		if wants = append(wants, want); !strings.Contains(want, "_SUCCESS") || strings.Count(want, "\t") < 8 {
			t.Fatalf("%s wrote only %q", job[0], want)
		}
	}
	kills, lost := 0, 0
	for i := range 50 {
		job, plan := jobs[i%len(jobs)], randomKills(random)
		output, events := run(job, plan, i)
		landed := strings.Count(events, `"event":"FaultInjected"`)
		if kills, lost = kills+landed, lost+strings.Count(events, `"event":"ExecutorRemoved"`); output != wants[i%len(jobs)] || landed == 0 {
			t.Errorf("run %d of %s: %d kills landed; same output: %v\n%s", i, job[0], landed, output == wants[i%len(jobs)], plan)
		}
	}
	t.Logf("%d kills landed in 50 runs, and the drivers saw %d executors lost", kills, lost)
}
