package results_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	_ "gocloud.dev/blob/memblob"

	"github.com/vonk/vonk/rdd"
	_ "github.com/vonk/vonk/rdd/blobstore"
	"github.com/vonk/vonk/rdd/internal/option"
	"github.com/vonk/vonk/rdd/internal/probe"
	"github.com/vonk/vonk/rdd/internal/store"
)

// work counts the records that tasks have handled, before and after the shuffle.
var work atomic.Int64

// sorted has six digits from a first digit, in three parts. Planning the sort runs a job too.
var sorted = rdd.Define("results.sorted", func(sc *rdd.Context, first int64) rdd.RDD[int64] {
	count := func(n int64) int64 { work.Add(1); return n }
	return rdd.Map(rdd.SortBy(rdd.Map(rdd.Range(sc, first, first+6, 3), count), cmp.Compare[int64]), count)
})

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// save is a program that saves sorted to the folder out in dir.
type save struct {
	dir     string
	options []rdd.SaveOption
}

// newSave may fill the output with old parts, which have the same names and sizes as the new parts.
func newSave(t *testing.T, hasOld bool, options ...rdd.SaveOption) save {
	s := save{t.TempDir(), options}
	if hasOld {
		sc := must(rdd.NewContext(rdd.Master("local[1]"), rdd.Set("ui.enabled", "false")))
		must(0, errors.Join(sorted(sc, 0).SaveAsTextFile(t.Context(), s.path("out")), sc.Stop()))
	}
	return s
}

func (s save) path(name string) string { return filepath.Join(s.dir, name) }

func (s save) glob(pattern string) []string { return must(filepath.Glob(s.path(pattern))) }

// run saves, and then ends the program with an outcome unless the Save has failed.
func (s save) run(ctx context.Context, outcome error, guard store.Guard) error {
	sc, err := rdd.NewContext(rdd.Master("local[1]"), rdd.Set("ui.enabled", "false"), rdd.Set("resume.dir", s.path("resume")),
		rdd.Option(option.Probe(&probe.Probe{Log: io.Discard, Session: &store.Session{Guard: guard}})))
	if err != nil {
		return err
	}
	err = sorted(sc, 1).Save(ctx, s.path("out"), rdd.Text{}, s.options...)
	return errors.Join(err, sc.StopWithError(cmp.Or(err, outcome)))
}

var (
	errKilled = errors.New("the driver is dead")
	// errGoesOn keeps a run from emptying its resume.dir.
	errGoesOn = errors.New("the program has more to do")
)

// isAnnounced reports whether the resume.dir has the entry with which publishing begins.
func (s save) isAnnounced() bool {
	return slices.ContainsFunc(s.glob("resume/*.e*"), func(name string) bool {
		text, _ := os.ReadFile(name) // a file that is missing announces nothing
		return strings.Contains(string(text), "Kind\xaapublishing")
	})
}

// stopAt returns a guard that calls stop before the nth change of a publish, and before all later changes.
func (s save) stopAt(nth int, stop func() error) store.Guard {
	var passed atomic.Int64
	return func(isCheck bool) error {
		if !isCheck && (passed.Load() > 0 || s.isAnnounced()) && passed.Add(1) >= int64(nth) {
			return stop()
		}
		return nil
	}
}

// rerun returns how much work the rerun has done.
func (s save) rerun(t *testing.T, want string) int64 {
	t.Helper()
	work.Store(0)
	if err := s.run(t.Context(), nil, func(bool) error { return nil }); err != nil {
		t.Fatal(err)
	}
	var digits []string
	for _, part := range s.glob("out/part-*") {
		digits = append(digits, strings.Fields(string(must(os.ReadFile(part))))...)
	}
	if slices.Sort(digits); strings.Join(digits, "") != want || !slices.Equal(s.glob("out/_*"), []string{s.path("out/_SUCCESS")}) {
		t.Fatalf("the output has %v in %v, want %s", digits, s.glob("out/*"), want)
	}
	return work.Load()
}

func TestADriverThatIsStoppedAtAnyStepOfPublishingRepeatsNoTask(t *testing.T) {
	for name, c := range map[string]struct {
		hasOld  bool
		options []rdd.SaveOption
		want    string
	}{
		"new":       {false, nil, "123456"},
		"overwrite": {true, []rdd.SaveOption{rdd.Overwrite()}, "123456"},
		"append":    {true, []rdd.SaveOption{rdd.Append()}, "011223344556"},
	} {
		for _, how := range []string{"killed", "cancelled"} {
			t.Run(fmt.Sprint(name, " ", how), func(t *testing.T) {
				for nth, isStopped := 1, true; isStopped; nth++ {
					s := newSave(t, c.hasOld, c.options...)
					ctx, cancel := context.WithCancel(t.Context())
					err := s.run(ctx, errGoesOn, s.stopAt(nth, func() error {
						if cancel(); how == "killed" {
							return errKilled
						}
						return nil
					}))
					isStopped = ctx.Err() != nil
					if cancel(); !isStopped && (err != nil || nth == 1) {
						t.Fatalf("a run that was not stopped at step %d got %v", nth, err)
					}
					if repeated := s.rerun(t, c.want); repeated > 0 {
						t.Errorf("after a stop at step %d, the rerun handled %d records", nth, repeated)
					}
				}
			})
		}
	}
}

// killOnce kills the driver as soon as a pattern matches a file.
func (s save) killOnce(t *testing.T, pattern string) {
	t.Helper()
	if err := s.run(t.Context(), errGoesOn, func(bool) error {
		if len(s.glob(pattern)) > 0 {
			return errKilled
		}
		return nil
	}); !errors.Is(err, errKilled) {
		t.Fatal(err)
	}
}

func TestAPartThatIsLostAfterAKillDuringPublishingIsComputedAgain(t *testing.T) {
	s := newSave(t, false)
	s.killOnce(t, "out/part-00001")
	must(0, os.Remove(s.path("out/part-00001")))
	s.rerun(t, "123456")
}

func TestOldFilesThatAnUndoHasGivenNewVersionsAreNotTakenForTheNewOutput(t *testing.T) {
	s := newSave(t, true, rdd.Overwrite())
	s.killOnce(t, "out/_temporary/*/replaced/part-00000")
	// The copy that moves a file in a bucket has this effect.
	must(0, os.Chtimes(s.glob("out/_temporary/*/replaced/part-00000")[0], time.Time{}, time.Unix(1, 0)))
	s.rerun(t, "123456")
}

func TestOldFilesThatAnotherJobHasRestoredAreNotTakenForTheNewOutput(t *testing.T) {
	s := newSave(t, true, rdd.Overwrite())
	s.killOnce(t, "out/_temporary/*/replaced/part-00000")
	must(0, os.Chtimes(s.glob("out/_temporary/*/replaced/part-00000")[0], time.Time{}, time.Unix(1, 0)))
	// A Save without options undoes the publish, and then refuses the folder.
	sc := must(rdd.NewContext(rdd.Master("local[1]"), rdd.Set("ui.enabled", "false")))
	if err := errors.Join(sorted(sc, 0).SaveAsTextFile(t.Context(), s.path("out")), sc.Stop()); err == nil || len(s.glob("out/part-*")) != 3 {
		t.Fatalf("the other job got %v, and left %v", err, s.glob("out/*"))
	}
	s.rerun(t, "123456")
}

func TestAnAppendIsNotRepeatedInSilenceWhenOnlyTheOptionsOfItsURLChange(t *testing.T) {
	dir := t.TempDir()
	run := func(url string) error {
		sc := must(rdd.NewContext(rdd.Master("local[1]"), rdd.Set("ui.enabled", "false"), rdd.Set("resume.dir", dir)))
		return errors.Join(sorted(sc, 1).Save(t.Context(), url, rdd.Text{}, rdd.Append()), sc.StopWithError(errGoesOn))
	}
	must(0, run("mem://bucket/table"))
	if err := run("mem://bucket/table?nomd5=true"); !strings.Contains(fmt.Sprint(err), "other options in the URL") {
		t.Errorf("the rerun got %v", err)
	}
	must(0, run("mem://bucket/table"))
}
