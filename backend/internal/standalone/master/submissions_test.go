package master_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/standalone/internal/rig"
	"github.com/vonk/vonk/backend/internal/standalone/master"
)

func TestTheExecutorsOfAnAttemptAreFiledUnderTheSubmissionsID(t *testing.T) {
	r := rig.New(t, 1)
	r.StartMaster("m", master.Config{Store: &r.Store})
	machine := r.AddWorker("w0", standalone.WorkerDescription{Cores: 2})
	r.Run(rig.Moment)
	r.HandOver("m", "a", standalone.DriverDescription{MaxAttempts: 2})
	for i := range 2 {
		r.Run(5 * time.Second)
		r.StartMaster("m", master.Config{Store: &r.Store}) // the id must also do as the key of a record
		r.Run(5 * time.Second)
		attempt := r.Attempts[i]
		if want := fmt.Sprintf("%s-%d-", attempt.App, i+1); len(machine.Alive) != 1 || !strings.HasPrefix(machine.Alive[0].App, want) {
			t.Fatalf("the executors are %+v, want one whose application starts with %s", machine.Alive, want)
		}
		attempt.End(standalone.DriverExit{Code: 1})
	}
}
