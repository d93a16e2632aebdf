package rdd_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/vonk/vonk/rdd"
)

// underFault runs a program under one rule. It reports whether the rule landed, and fails the test on any error
// that the rule did not cause.
func (r *reruns) underFault(rule string, program func(sc *rdd.Context) error) (landed bool, err error) {
	r.Helper()
	r.write("plan.yaml", "[{"+rule+"}]")
	err = r.run(program, "faults.file", r.path("plan.yaml"), "log.level", "info")
	landed = strings.Contains(r.log, "FaultInjected")
	if err != nil && (!landed || !strings.Contains(err.Error(), "injected by a fault plan")) {
		r.Fatalf("{%s}: %v", rule, err)
	}
	return landed, err
}

// sumAndAppend stores a result and an effect, and then does so again.
func (r *reruns) sumAndAppend(sc *rdd.Context, rounds int) error {
	for numbers := resumeRange(sc, 3); rounds > 0; rounds-- {
		sum, err := resumeSum(sc, numbers).Run(r.Context())
		if err != nil {
			return err
		}
		got(sum, nil).is(r.T, 3)
		if err := numbers.Save(r.Context(), r.path("table"), rdd.Text{}, rdd.Append()); err != nil {
			return err
		}
	}
	return nil
}

func TestARerunThatMeetsAFaultInTheResumeDirNeitherRepeatsNorSkipsAnAppend(t *testing.T) {
	for _, on := range []string{"List", "Read", "Write", "Rename"} {
		for _, do := range []string{"fail-io", "cut-io"} {
			t.Run(on+" "+do, func(t *testing.T) {
				t.Parallel()
				nth := 0
				for landed := true; landed; {
					nth++
					r, finished := newReruns(t, sim), false
					r.crashAfter(func(sc *rdd.Context) { got(0, r.sumAndAppend(sc, 1)).ok(t) })
					rule := fmt.Sprintf("on: Storage%s, where: {of: resume}, nth: %d, do: %s", on, nth, do)
					landed, _ = r.underFault(rule, func(sc *rdd.Context) error {
						err := r.sumAndAppend(sc, 2)
						finished = err == nil
						return err
					})
					if !finished {
						r.finish(func(sc *rdd.Context) { got(0, r.sumAndAppend(sc, 2)).ok(t) })
					}
					if table := fmt.Sprint(r.numbersIn("table")); table != "[0 0 1 1 2 2]" {
						t.Fatalf("after {%s}, the table has %s", rule, table)
					}
				}
				if nth == 1 {
					t.Error("the rerun makes no such access")
				}
			})
		}
	}
}

func TestAFaultWhileTheResumeDirIsOpenedWorksOnEveryMaster(t *testing.T) {
	for _, master := range []string{local, sim, cluster} {
		report := filepath.Join(t.TempDir(), "report.txt") // the name of a subtest's folder may have a comma
		t.Run(master, func(t *testing.T) {
			t.Parallel()
			r := newReruns(t, master)
			program := func(sc *rdd.Context) error { return r.sumAndAppend(sc, 1) }
			r.crashAfter(func(sc *rdd.Context) { got(0, program(sc)).ok(t) })
			got(r.underFault("on: StorageRead, where: {of: resume}, nth: 1, do: cut-io", program)).fails(t, "resume.dir")

			r.settings = []string{"faults.report", report}
			got(r.underFault("on: StorageList, where: {of: resume}, nth: 1, do: slow-io, by: 1ms", program)).is(t, true)
			r.ranTasks(0)
			says(t, string(got(os.ReadFile(report)).ok(t)), "Rule 0: slow-io driver")
		})
	}
}
