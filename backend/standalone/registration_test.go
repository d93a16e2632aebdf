package standalone

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/rpcenv"
	"github.com/vonk/vonk/rpcenv/simnet"
)

func TestWorkersAndDriversMayStartBeforeTheirMaster(t *testing.T) {
	r := newRig(t)
	w, driver := r.addWorker("w0", 2), r.submit(ApplicationDescription{})
	r.run(10 * time.Second)
	r.startMaster(MasterConfig{})
	r.run(time.Minute)
	r.check(w.failure)
	r.check(driver.end)
	r.wantCores(2)
}

func TestAMasterThatIsAbsentOrSilentIsAnErrorWithinThirtySeconds(t *testing.T) {
	absent, silent := newRig(t), newCluster(t, MasterConfig{})
	silent.isolate("master")
	for r, cause := range map[*rig]error{absent: rpcenv.ErrRefused, silent: rpcenv.ErrSilent} {
		w, driver := r.addWorker("w0", 2), r.submit(ApplicationDescription{})
		r.run(29 * time.Second)
		for _, err := range []error{w.failure, driver.end} {
			r.wantError(err, "cannot reach a master at "+masterAddress)
			r.wantError(err, cause.Error())
		}
	}
}

func TestADeadWorkersExecutorsMoveWithinTwoSecondsAndWithoutBlame(t *testing.T) {
	r := newCluster(t, MasterConfig{}, 4, 2)
	driver := r.submit(ApplicationDescription{MaxCores: 1})
	r.kill("w0")
	r.run(2 * time.Second)
	r.wantCores(1)
	if len(driver.removed) != 1 || driver.removed[0].AppsFault {
		t.Errorf("the driver heard %v", driver.removed)
	}
}

func TestAShortCutGoesUnnoticed(t *testing.T) {
	r := newCluster(t, MasterConfig{}, 2)
	driver := r.submit(ApplicationDescription{})
	r.isolate("master")
	r.run(rpcenv.DefaultTimeout / 2)
	r.isolate()
	r.run(time.Minute)
	if len(driver.removed) > 0 || r.workers[0].launches != 1 {
		t.Errorf("%d launches, and the driver heard %v", r.workers[0].launches, driver.removed)
	}
}

func TestASilentWorkerIsDroppedAndRejoinsWithoutItsOldExecutors(t *testing.T) {
	r := newCluster(t, MasterConfig{}, 2)
	r.submit(ApplicationDescription{})
	r.isolate("w0")
	r.run(rpcenv.DefaultTimeout + moment)
	r.wantCores()
	r.isolate()
	r.run(time.Minute)
	r.wantCores(2)
	if alive := r.workers[0].alive; len(alive) != 1 || alive[0].Executor != 1 {
		t.Errorf("the worker runs %v, want only executor 1", alive)
	}
}

func TestANewWorkerTakesADeadOnesAddress(t *testing.T) {
	r := newCluster(t, MasterConfig{}, 2)
	r.submit(ApplicationDescription{})
	r.kill("w0")
	w := r.addWorker("w0", 3)
	r.run(time.Minute)
	r.check(w.failure)
	r.wantCores(3)
}

func TestADeadDriversExecutorsAreKilledWithinTwoSeconds(t *testing.T) {
	r := newCluster(t, MasterConfig{}, 2)
	r.submit(ApplicationDescription{})
	r.kill("app")
	r.run(2 * time.Second)
	r.wantCores(0)
	if apps := r.master.state().Applications; len(r.workers[0].alive) > 0 || apps[0].State != Lost {
		t.Errorf("the worker runs %v, and the master lists %v", r.workers[0].alive, apps)
	}
}

func TestARestartedMasterGetsWorkersAndApplicationsBackWithoutReusingAnID(t *testing.T) {
	r := newCluster(t, MasterConfig{}, 2)
	driver, w := r.submit(ApplicationDescription{}), r.workers[0]
	r.kill("master")
	r.run(time.Minute)
	r.wantError(driver.stranded, "cannot reach a master")
	if len(w.alive) != 1 {
		t.Errorf("without a master the worker runs %v", w.alive)
	}
	r.startMaster(MasterConfig{})
	r.run(time.Minute)
	r.check(driver.end)
	r.check(driver.stranded)
	if len(w.alive) != 1 || w.alive[0].Executor != 1 {
		t.Errorf("the worker runs %v, want only executor 1", w.alive)
	}
}

func TestAWorkerGivesUpOnAMasterThatStaysAway(t *testing.T) {
	r := newCluster(t, MasterConfig{}, 2)
	r.kill("master")
	r.run(outliveMaster - time.Minute)
	r.check(r.workers[0].failure)
	r.run(2 * time.Minute)
	r.wantError(r.workers[0].failure, "cannot reach a master")
}

func TestMasterAndWorkersAgreeAfterAnySeriesOfFaults(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		r := newCluster(t, MasterConfig{}, 2, 2)
		driver := r.submit(ApplicationDescription{ExecutorCores: 1})
		nodes := []string{"master", "w0", "w1", "app"}
		for range 12 {
			node, w := nodes[random.IntN(len(nodes))], r.workers[random.IntN(2)]
			switch random.IntN(5) {
			case 0:
				r.isolate(node)
			case 1:
				r.network.Intercept(func(t simnet.Transmission) simnet.Fate { return simnet.Fate{Drop: t.From == node} })
			case 2:
				r.network.Reset(node)
			case 3:
				r.isolate()
			case 4:
				if len(w.alive) > 0 {
					w.exit(w.alive[0], executor.Exit{Code: -1})
				}
			}
			r.run(time.Duration(random.Int64N(int64(20 * time.Second))))
		}
		r.isolate()
		r.run(time.Minute)
		r.check(driver.end)
		r.wantCores(2, 2)
		if a, b := r.workers[0].alive, r.workers[1].alive; len(a) != 2 || len(b) != 2 || t.Failed() {
			t.Fatalf("with seed %d the workers run %v and %v", seed, a, b)
		}
	}
}
