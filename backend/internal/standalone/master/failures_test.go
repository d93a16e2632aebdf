package master_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/standalone/internal/rig"
	"github.com/vonk/vonk/backend/internal/standalone/master"
	"github.com/vonk/vonk/executor"
)

func TestDozensOfCrashesOverALongLifeDoNotEndAnApplication(t *testing.T) {
	for seed := range uint64(20) {
		r, random := rig.New(t, seed), rand.New(rand.NewPCG(seed, 0))
		r.StartMaster("m", master.Config{})
		m, driver := r.AddWorker("w0", standalone.WorkerDescription{Cores: 1}), r.Submit("a", standalone.ApplicationDescription{})
		for len(driver.Removed) < 60 && driver.End == nil {
			if r.Run(time.Duration(random.ExpFloat64() * float64(20*time.Second))); len(m.Alive) > 0 {
				m.Exit(rig.KeyOf(m.Alive[0]), executor.Exit{Code: 2})
			}
		}
		r.Check(driver.End)
	}
}

func TestFailedStartsOnManyWorkersEndAnApplication(t *testing.T) {
	for cause, c := range map[string]struct {
		crash    *executor.Exit
		maxCores int
	}{"panic: at once": {&executor.Exit{Code: 2, Reason: "panic: at once"}, 3}, "rdd.Init": {}} {
		r := rig.New(t, 1)
		r.StartMaster("m", master.Config{})
		for i := range 12 {
			m := r.AddWorker(fmt.Sprint("w", i), standalone.WorkerDescription{Cores: 4})
			m.Hang, m.Crash = true, c.crash
		}
		r.Run(rig.Moment)
		driver := r.Submit("a", standalone.ApplicationDescription{ExecutorCores: 1, MaxCores: c.maxCores})
		if r.Run(30 * time.Second); driver.End == nil || !strings.Contains(driver.End.Error(), cause) {
			t.Errorf("the application ended with %v, want %q", driver.End, cause)
		}
	}
}
