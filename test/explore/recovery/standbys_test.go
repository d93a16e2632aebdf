package recovery_test

import (
	"slices"
	"testing"
	"time"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/rddtest"
)

// The only executor dies while the leader is away for an hour, so the job needs a standby to replace it.
func TestAStandbyTakesOverFromEachLeaderThatIsLost(t *testing.T) {
	for _, do := range []fault.Kind{fault.Kill, fault.Pause, fault.Partition} {
		t.Run(string(do), func(t *testing.T) {
			sc := rddtest.Sim(t, rdd.Master("sim[1,1]"), rdd.Set("sim.standbyMasters", "2"), rdd.Set("log.level", "error"))
			var hit []string
			for range 2 {
				check(t, sc.Inject(t.Context(), fault.Rule{Do: do, Target: "master", For: time.Hour}))
				landed := rddtest.Events(t, sc, "FaultInjected")
				hit = append(hit, landed[len(landed)-1].Fields["target"])
				check(t, sc.Inject(t.Context(), fault.Rule{On: "TaskStart", Nth: 1, Do: fault.Kill, Target: "sender"}))
				if n, err := dealt(sc, shape{Partitions: 2, Shuffles: 1}).Count(t.Context()); n != 60 || err != nil {
					t.Fatalf("after losing %v: %d, %v", hit, n, err)
				}
			}
			if want := []string{"master/0", "master/1"}; !slices.Equal(hit, want) {
				t.Errorf("the leaders were %v, want %v", hit, want)
			}
		})
	}
}
