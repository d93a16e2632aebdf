package standalone

import (
	"testing"
	"time"
)

func TestCoresAreSpreadOrPacked(t *testing.T) {
	for _, c := range []struct {
		name      string
		config    MasterConfig
		app       ApplicationDescription
		cores     []int
		executors int
	}{
		{"all", MasterConfig{}, ApplicationDescription{}, []int{10, 10, 10}, 3},
		{"spread", MasterConfig{}, ApplicationDescription{MaxCores: 8}, []int{3, 3, 2}, 3},
		{"packed", MasterConfig{Pack: true}, ApplicationDescription{MaxCores: 8}, []int{8, 0, 0}, 1},
		{"sized and spread", MasterConfig{}, ApplicationDescription{MaxCores: 20, ExecutorCores: 3}, []int{6, 6, 6}, 6},
		{"sized and packed", MasterConfig{Pack: true}, ApplicationDescription{MaxCores: 20, ExecutorCores: 3}, []int{9, 9, 0}, 6},
		{"bounded by memory", MasterConfig{}, ApplicationDescription{ExecutorCores: 1, ExecutorMemory: 4 * gib}, []int{2, 2, 2}, 6},
		{"default cap", MasterConfig{DefaultCores: 4}, ApplicationDescription{}, []int{2, 1, 1}, 3},
		{"own cap over the default", MasterConfig{DefaultCores: 4}, ApplicationDescription{MaxCores: 6}, []int{2, 2, 2}, 3},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newCluster(t, c.config, 10, 10, 10)
			r.submit(c.app)
			r.wantCores(c.cores...)
			if got := r.workers[0].launches + r.workers[1].launches + r.workers[2].launches; got != c.executors {
				t.Errorf("%d executors, want %d", got, c.executors)
			}
		})
	}
}

func TestTheFreestWorkerGivesFirst(t *testing.T) {
	r := newCluster(t, MasterConfig{}, 2, 8, 4)
	r.submit(ApplicationDescription{MaxCores: 2})
	r.wantCores(0, 1, 1)
}

func TestApplicationsAreServedInOrderAndOneThatDoesNotFitBlocksNobody(t *testing.T) {
	r := newCluster(t, MasterConfig{}, 4)
	first := r.submit(ApplicationDescription{Name: "first", MaxCores: 3})
	large := r.submit(ApplicationDescription{Name: "large", ExecutorCores: 3})
	r.submit(ApplicationDescription{Name: "small", MaxCores: 1})
	r.submit(ApplicationDescription{Name: "late", MaxCores: 3})
	r.run(time.Minute)
	r.check(large.end) // a busy cluster is no reason to give up
	r.check(first.system.Stop(t.Context(), client))
	r.run(moment)

	want := map[string]string{"first": Finished, "large": Running, "small": Running, "late": Waiting}
	for _, app := range r.master.state().Applications {
		if app.State != want[app.Name] {
			t.Errorf("%s is %s, want %s", app.Name, app.State, want[app.Name])
		}
	}
	r.wantCores(4)
}

func TestARequestThatCanNeverBeMetFailsWithTheCause(t *testing.T) {
	for cause, c := range map[string]struct {
		workers []int
		app     ApplicationDescription
	}{
		"the master has no workers":        {nil, ApplicationDescription{}},
		"needs 1 core and 11 GiB":          {[]int{4}, ApplicationDescription{ExecutorMemory: 11 * gib}},
		"largest worker has 4 cores":       {[]int{2, 4}, ApplicationDescription{ExecutorCores: 5}},
		"the application may have only 2":  {[]int{4}, ApplicationDescription{ExecutorCores: 3, MaxCores: 2}},
		"the program is built for plan9/x": {[]int{4}, ApplicationDescription{Platform: "plan9/x"}},
	} {
		r := newCluster(t, MasterConfig{}, c.workers...)
		driver := r.submit(c.app)
		r.run(30 * time.Second)
		r.wantError(driver.end, cause)
	}
}

func TestAnApplicationThatHasRunWaitsForWorkersToComeBack(t *testing.T) {
	r := newCluster(t, MasterConfig{}, 2)
	driver := r.submit(ApplicationDescription{})
	r.kill("w0")
	r.run(5 * time.Minute)
	r.addWorker("w1", 3)
	r.check(driver.end)
	r.wantCores(3)
}
