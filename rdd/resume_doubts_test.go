package rdd_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/internal/app"
)

// asAttempt makes the next runs an attempt of one submission, as a cluster does.
func (r *reruns) asAttempt(number int) {
	r.Setenv("VONK_SUBMISSION", "driver-1")
	r.Setenv("VONK_ATTEMPT", strconv.Itoa(number))
}

// resumeTable is like a database, whose rows change while its partitions stay the same.
var resumeTable = rdd.Define("resume.table", func(sc *rdd.Context, _ struct{}) rdd.RDD[int64] {
	return rdd.FromSource(sc, rdd.Source[int, int64]{
		Partitions: func(context.Context) ([]int, error) { return []int{0}, nil },
		Read:       func(_ *rdd.TaskContext, _ int, emit func(int64) bool) error { emit(driversNumber); return nil },
	})
})

func TestASourceWhoseChangesCannotBeSeenIsReadAgain(t *testing.T) {
	r := newReruns(t, local)
	effects.Store(0)
	program := func(sc *rdd.Context) {
		rows := resumeRound(sc, resumeTable(sc, struct{}{})).Checkpoint(r.path("checkpoints"))
		got(rows.Collect(t.Context())).is(t, []int64{driversNumber + 1})
		got(0, rows.SaveAsTextFile(t.Context(), r.path("out"))).ok(t)
		got(r.numbersIn("out"), nil).is(t, []int64{driversNumber + 1})
		got(resumeForeach(sc, rows).Run(t.Context())).ok(t)
	}
	driversNumber = 1
	r.crashAfter(program)
	driversNumber = 2
	r.crashAfter(program)
	r.logged("the records of FromSource at resume_doubts_test.go", "resume.anySource is not set")
	r.finish(program, "resume.anySource", "true")
	r.ranTasks(0)
	got(effects.Load(), nil).is(t, 1)
}

// resumeFlag reads a package variable in a task, as a program may do with a flag that it has parsed before Init.
var resumeFlag = rdd.Define("resume.flag", func(sc *rdd.Context, _ struct{}) rdd.RDD[int64] {
	return rdd.Map(rdd.Range(sc, 0, 1, 1), func(int64) int64 { return driversNumber })
})

func TestAnotherCommandLineReusesNothingUnlessTold(t *testing.T) {
	r, original := newReruns(t, local), app.StartArgs
	t.Cleanup(func() { app.StartArgs = original })
	program := func(sc *rdd.Context) {
		got(resumeFlag(sc, struct{}{}).Collect(t.Context())).is(t, []int64{driversNumber})
	}
	app.StartArgs, driversNumber = []string{"program", "-number=1"}, 1
	r.crashAfter(program)
	app.StartArgs, driversNumber = []string{"program", "-number=2"}, 2
	r.crashAfter(program)
	r.logged("the command line has changed, and resume.anyCommandLine is not set")
	app.StartArgs = []string{"program", "-number=2", "-verbose"}
	r.finish(program, "resume.anyCommandLine", "true")
	r.ranTasks(0)
}

func TestTheAttemptsOfOneSubmissionShareTheirReadingOfASource(t *testing.T) {
	r := newReruns(t, local)
	program := func(sc *rdd.Context) { got(resumeTable(sc, struct{}{}).Count(t.Context())).is(t, 1) }
	r.asAttempt(1)
	r.crashAfter(program)
	r.asAttempt(2)
	r.finish(program)
	r.ranTasks(0)
}

func TestNoAttemptRepeatsTheEffectsOfAnAttemptThatHasSucceeded(t *testing.T) {
	r := newReruns(t, local)
	effects.Store(0)
	program := func(sc *rdd.Context) error {
		_, err := resumeForeach(sc, resumeRange(sc, 1)).Run(t.Context())
		return err
	}
	r.asAttempt(2)
	got(0, r.run(program)).ok(t)
	for _, attempt := range []int{3, 1} {
		r.asAttempt(attempt)
		got(0, r.run(program)).fails(t, "attempt 2 of this application has already finished")
	}
	got(effects.Load(), nil).is(t, 1)
	t.Setenv("VONK_SUBMISSION", "")
	r.finish(func(sc *rdd.Context) { got(0, program(sc)).ok(t) })
	got(effects.Load(), nil).is(t, 2)
}

// resumeOvertaken calls overtake in its first task.
var (
	resumeOvertaken = rdd.Define("resume.overtaken", func(sc *rdd.Context, _ struct{}) rdd.RDD[int64] {
		return rdd.Map(rdd.Range(sc, 0, 2, 2), func(n int64) int64 {
			if n == 0 {
				overtake()
			}
			return n
		})
	})
	overtake func()
)

func TestASaveThatALaterAttemptHasOvertakenNamesTheLostLock(t *testing.T) {
	r := newReruns(t, "local[1]")
	r.asAttempt(1)
	first := start(t, r.master)
	r.asAttempt(2)
	second := start(t, r.master)
	reached, overtaken, failed := make(chan struct{}), make(chan struct{}), make(chan error)
	overtake = func() { close(reached); <-overtaken }
	go func() { failed <- resumeOvertaken(first, struct{}{}).SaveAsTextFile(t.Context(), r.path("out")) }()
	<-reached
	err := resumeRange(second, 3).SaveAsTextFile(t.Context(), r.path("out"))
	close(overtaken)
	got(0, <-failed).fails(t, "taken over by another job")
	got(r.numbersIn("out"), err).is(t, numbersBelow(3))
}

func TestAnUpdateInPlaceFromASourceThatIsReadAgainHappensOnce(t *testing.T) {
	r := newReruns(t, local)
	r.write("table/part-00000", "1\n")
	driversNumber = 7
	program := func(sc *rdd.Context) {
		both := resumeUnion(sc, []rdd.RDD[int64]{resumeLines(sc, r.path("table")), resumeTable(sc, struct{}{})})
		got(0, both.Save(t.Context(), r.path("table"), rdd.Text{}, rdd.Overwrite())).ok(t)
	}
	r.crashAfter(program)
	r.finish(program)
	got(r.numbersIn("table"), nil).is(t, []int64{1, 7})
}

func TestAnEffectWhoseInputHasGrownIsRepeatedOnlyIfTheUserRunsItAgain(t *testing.T) {
	for name, act := range map[string]func(r *reruns, sc *rdd.Context) error{
		"Append": func(r *reruns, sc *rdd.Context) error {
			return resumeLines(sc, r.path("in")).Save(r.Context(), r.path("table"), rdd.Text{}, rdd.Append())
		},
		"Foreach": func(r *reruns, sc *rdd.Context) error {
			_, err := resumeForeach(sc, resumeLines(sc, r.path("in"))).Run(r.Context())
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newReruns(t, local)
			effects.Store(0)
			done := func() int { return len(r.numbersIn("table")) + int(effects.Load()) }
			program := func(sc *rdd.Context) { got(0, act(r, sc)).ok(t) }
			r.write("in/1", "1\n")
			r.asAttempt(1)
			r.crashAfter(program)
			r.write("in/2", "2\n")
			r.asAttempt(2)
			got(0, r.run(func(sc *rdd.Context) error { return act(r, sc) })).fails(t, "has finished in attempt 1", "its input has changed")
			got(done(), nil).is(t, 1)
			t.Setenv("VONK_SUBMISSION", "")
			r.finish(program)
			r.logged("happens again, on top of what the earlier run has done: its input has changed")
			got(done(), nil).is(t, 3)
		})
	}
}

func TestASaveOfAChangedInputReplacesTheEarlierRunsOutputAndNothingElse(t *testing.T) {
	r := newReruns(t, local)
	save := func(sc *rdd.Context) error {
		return resumeLines(sc, r.path("in")).SaveAsTextFile(t.Context(), r.path("out"))
	}
	for _, n := range []int64{1, 22, 333} {
		r.write("in", strconv.FormatInt(n, 10))
		r.crashAfter(func(sc *rdd.Context) {
			got(0, save(sc)).ok(t)
			got(0, save(sc)).fails(t, "already exists")
		})
		got(r.numbersIn("out"), nil).is(t, []int64{n})
	}
	r.write("in", "4444")
	r.write("out/notes.txt", "mine")
	got(0, r.run(save)).fails(t, "already exists")
	got(r.numbersIn("out"), nil).is(t, []int64{333})
}

// The explorer found this: a driver is killed while it gives up a Save, between the last two removals.
func TestARerunSavesToTheEmptyFolderThatAKilledDriverHasLeft(t *testing.T) {
	r := newReruns(t, local)
	got(0, os.Mkdir(r.path("out"), 0o700)).ok(t)
	r.finish(func(sc *rdd.Context) { got(0, resumeRange(sc, 3).SaveAsTextFile(t.Context(), r.path("out"))).ok(t) })
	got(r.numbersIn("out"), nil).is(t, numbersBelow(3))
}

type rejecting struct {
	In, Rejects string
	Skipped     rdd.Counter
}

var resumeRejecting = rdd.Define("resume.rejecting", func(sc *rdd.Context, r rejecting) rdd.RDD[int64] {
	parse := func(line string) (int64, error) { return strconv.ParseInt(line, 10, 64) }
	return rdd.ParseTextFile(sc, r.In, parse, rdd.SkipBadRecords(r.Skipped), rdd.Quarantine(r.Rejects))
})

func TestBadRecordsThatAreMissingFromTheQuarantineAreWrittenAgain(t *testing.T) {
	r := newReruns(t, local)
	r.write("in", "1\nmuch\n")
	program := func(sc *rdd.Context) {
		skipped := rdd.NewCounter(sc, "skipped")
		kept := resumeRejecting(sc, rejecting{r.path("in"), r.path("rejects"), skipped}).Checkpoint(r.path("checkpoints"))
		got(kept.Count(t.Context())).is(t, 1)
		got(skipped.Value(), nil).is(t, 1)
		got(len(r.glob("rejects/bad-*")), nil).is(t, 1)
	}
	r.crashAfter(program)
	r.crashAfter(program)
	r.ranTasks(0)
	for _, removed := range []string{"rejects/bad-*", "rejects"} {
		got(0, os.RemoveAll(r.glob(removed)[0])).ok(t)
		r.crashAfter(program)
		r.logged("are missing from " + r.path("rejects"))
	}
	r.finish(program)
	r.ranTasks(0)
}

func TestTheSplitsOfARandomSplitShareNoRecordAcrossRuns(t *testing.T) {
	for input, isRefused := range map[string]bool{"reordered": true, "checkpointed": false} {
		r := newReruns(t, local)
		collect := func(sc *rdd.Context, splits int) (keys []int64, _ error) {
			for _, split := range splitInTwo(sc, splitting{input, r.path("checkpoints")})[:splits] {
				pairs, err := split.Collect(t.Context())
				if err != nil {
					return nil, err
				}
				for _, p := range pairs {
					keys = append(keys, p.Key)
				}
			}
			return slices.Sorted(slices.Values(keys)), nil
		}
		r.crashAfter(func(sc *rdd.Context) { got(collect(sc, 1)).ok(t) })
		r.crashAfter(func(sc *rdd.Context) {
			got(resumeRange(sc, 1).Count(t.Context())).is(t, 1) // the order depends on the ids of the tasks
			if both := got(collect(sc, 2)); isRefused {
				both.fails(t, "different orders")
			} else {
				both.is(t, numbersBelow(int64(len(both.value))))
			}
		})
		r.logged("reused the result")
	}
}

func TestStorageFaultsReachTheResumeDirAndLoseNothing(t *testing.T) {
	for _, master := range []string{local, sim} {
		for _, on := range []string{"StorageList", "StorageRead", "StorageWrite", "StorageRename"} {
			for _, do := range []fault.Kind{fault.FailIO, fault.CutIO} {
				t.Run(master+" "+on+" "+string(do), func(t *testing.T) {
					r := newReruns(t, master)
					program := func(appends int) func(*rdd.Context) error {
						return func(sc *rdd.Context) (err error) {
							numbers := resumeRange(sc, 2)
							for i := 0; err == nil && i < appends; i++ {
								err = numbers.Save(t.Context(), r.path("table"), rdd.Text{}, rdd.Append())
							}
							return err
						}
					}
					r.crashAfter(func(sc *rdd.Context) { got(0, program(1)(sc)).ok(t) })
					where := "of: resume"
					if on == "StorageWrite" { // and not the parts, which a Save can do without
						where += ", file: " + strings.Replace(filepath.Base(r.glob("resume/*.run")[0]), "-0001-", "-0002-", 1)
					}
					r.write("plan.yaml", "- {on: "+on+", where: {"+where+"}, nth: 1, do: "+string(do)+"}")
					got(0, r.run(program(2), "faults.file", r.path("plan.yaml"))).fails(t, "resume.dir", "injected by a fault plan")
					r.finish(func(sc *rdd.Context) { got(0, program(2)(sc)).ok(t) })
					got(r.numbersIn("table"), nil).is(t, []int64{0, 0, 1, 1})
				})
			}
		}
	}
}
