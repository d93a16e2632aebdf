package rdd_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/vonk/vonk/rdd"
)

// reruns is a program that is run again and again with one resume.dir.
type reruns struct {
	*testing.T
	master, dir string
	settings    []string
	// last is what the schedulers of the latest run have done, and log is what it has logged.
	last tally
	log  string
}

func newReruns(t *testing.T, master string, settings ...string) *reruns {
	return &reruns{T: t, master: master, dir: t.TempDir(), settings: settings}
}

func (r *reruns) path(name string) string { return filepath.Join(r.dir, name) }

var errCrash = errors.New("the planned crash")

// run returns the program's error, or else that of starting or stopping.
func (r *reruns) run(program func(sc *rdd.Context) error, settings ...string) error {
	r.Helper()
	opts := []rdd.Option{rdd.Master(r.master), rdd.Set("resume.dir", r.path("resume")), rdd.Set("ui.enabled", "false")}
	for pair := range slices.Chunk(slices.Concat(r.settings, settings), 2) {
		opts = append(opts, rdd.Set(pair[0], pair[1]))
	}
	var log lockedBuffer
	defer func() { r.log = log.String() }()
	sc, err := rdd.NewContext(append(opts, rdd.LogTo(&log))...)
	if err != nil {
		return err
	}
	defer func() { _ = sc.Stop() }() // for a test that fails
	history := record(sc)
	err = program(sc)
	r.last = history.take()
	return errors.Join(err, sc.StopWithError(err))
}

type lockedBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// crashAfter runs a program that fails when it has done all its work.
func (r *reruns) crashAfter(program func(sc *rdd.Context), settings ...string) {
	r.Helper()
	if err := r.run(func(sc *rdd.Context) error { program(sc); return errCrash }, settings...); err == nil || err.Error() != errCrash.Error() {
		r.Fatal(err)
	}
}

// finish runs a program that succeeds, and so must leave nothing behind.
func (r *reruns) finish(program func(sc *rdd.Context), settings ...string) {
	r.Helper()
	got(0, r.run(func(sc *rdd.Context) error { program(sc); return nil }, settings...)).ok(r)
	got(os.ReadDir(r.path("resume"))).is(r.T, nil)
	got(0, filepath.WalkDir(r.dir, func(path string, entry fs.DirEntry, err error) error {
		if name := entry.Name(); name == "_temporary" || name == "_LOCK" || strings.HasPrefix(name, "rdd-") {
			r.Errorf("%s is left", path)
		}
		return err
	})).ok(r)
}

func (r *reruns) logged(texts ...string) {
	r.Helper()
	for _, text := range texts {
		if !strings.Contains(r.log, text) {
			r.Errorf("%q is not in the log:\n%s", text, r.log)
		}
	}
}

func (r *reruns) ranTasks(want int) {
	r.Helper()
	if r.last.tasks != want {
		r.Errorf("the run had %d tasks, want %d. It logged:\n%s", r.last.tasks, want, r.log)
	}
}

func (r *reruns) glob(pattern string) []string { return got(filepath.Glob(r.path(pattern))).ok(r) }

func (r *reruns) write(name, text string) {
	got(0, os.MkdirAll(filepath.Dir(r.path(name)), 0o700)).ok(r)
	got(0, os.WriteFile(r.path(name), []byte(text), 0o600)).ok(r)
}

// flipByte damages a file, at an offset from its end.
func (r *reruns) flipByte(path string, fromEnd int) {
	data := got(os.ReadFile(path)).ok(r)
	data[len(data)-fromEnd] ^= 1
	got(0, os.WriteFile(path, data, 0o600)).ok(r)
}

// numbersIn returns the lines of an output, in order of value.
func (r *reruns) numbersIn(folder string) (numbers []int64) {
	for _, part := range r.glob(folder + "/part-*") {
		for field := range strings.FieldsSeq(string(got(os.ReadFile(part)).ok(r))) {
			numbers = append(numbers, got(strconv.ParseInt(field, 10, 64)).ok(r))
		}
	}
	slices.Sort(numbers)
	return numbers
}

func numbersBelow(n int64) (numbers []int64) {
	for i := range n {
		numbers = append(numbers, i)
	}
	return numbers
}

type countedNumbers struct {
	N    int64
	Seen rdd.Counter
}

var (
	resumeSorted = rdd.Define("resume.sorted", func(sc *rdd.Context, c countedNumbers) rdd.RDD[int64] {
		seen := rdd.MapPartitions(rdd.Range(sc, 0, c.N, 4), func(tc *rdd.TaskContext, all iter.Seq[int64], emit func(int64) bool) error {
			for n := range all {
				if c.Seen.Add(tc, 1); !emit(c.N - 1 - n) {
					break
				}
			}
			return nil
		})
		return rdd.SortBy(seen, cmp.Compare[int64])
	})
	resumeSum   = rdd.Define("resume.sum", func(_ *rdd.Context, r rdd.RDD[int64]) rdd.Job[int64] { return rdd.Reduce(r, add) })
	resumeRange = rdd.Define("resume.range", func(sc *rdd.Context, n int64) rdd.RDD[int64] { return rdd.Range(sc, 0, n, 4) })
	resumeLines = rdd.Define("resume.lines", func(sc *rdd.Context, path string) rdd.RDD[int64] {
		return rdd.ParseTextFile(sc, path, func(line string) (int64, error) { return strconv.ParseInt(line, 10, 64) })
	})
	resumeRound = rdd.Define("resume.round", func(_ *rdd.Context, r rdd.RDD[int64]) rdd.RDD[int64] {
		return rdd.Map(r, func(n int64) int64 { return n + 1 }).Repartition(2)
	})
	// resumeScattered sends each record to another partition each time.
	resumeScattered = rdd.Define("resume.scattered", func(_ *rdd.Context, r rdd.RDD[int64]) rdd.RDD[int64] {
		keyed := rdd.KeyBy(r, func(int64) int64 { return rand.Int64() })
		return rdd.Values(rdd.ReduceByKey(keyed, add, rdd.Partitions(4)))
	})
)

func TestARerunGetsEveryKindOfResultWithoutATask(t *testing.T) {
	for _, master := range []string{local, sim, cluster} {
		t.Run(master, func(t *testing.T) {
			r, ctx := newReruns(t, master), t.Context()
			var sizes []int64
			program := func(sc *rdd.Context) {
				seen := rdd.NewCounter(sc, "seen")
				sorted := resumeSorted(sc, countedNumbers{100, seen})
				got(seen.Value(), nil).is(t, 0)
				got(sorted.Count(ctx)).is(t, 100)
				got(seen.Value(), nil).is(t, 100)
				got(sorted.Collect(ctx)).is(t, numbersBelow(100))
				got(sorted.Take(ctx, 30)).is(t, numbersBelow(30))
				got(sorted.First(ctx)).is(t, 0)
				got(sorted.NumPartitions(ctx)).is(t, 4)
				got(resumeSum(sc, sorted).Run(ctx)).is(t, 4950)
				var streamed []int64
				for n, err := range sorted.All(ctx) {
					streamed = append(streamed, got(n, err).ok(t))
				}
				got(streamed, nil).is(t, numbersBelow(100))
				if sizes == nil {
					sizes = got(sorted.ShuffleSizes(ctx)).ok(t)
				} else {
					got(sorted.ShuffleSizes(ctx)).is(t, sizes)
				}
				got(0, sorted.SaveAsTextFile(ctx, r.path("out"))).ok(t)
				got(seen.Value(), nil).is(t, 100)
			}
			if r.crashAfter(program); r.log != "" {
				t.Errorf("the first run logged %s", r.log)
			}
			r.finish(program)
			r.ranTasks(0)
			r.logged("going on from", "Count at resume_test.go", "reused the result", "reused the output in")
			got(r.numbersIn("out"), nil).is(t, numbersBelow(100))
		})
	}
}

func TestARunAfterASuccessStartsAfresh(t *testing.T) {
	r := newReruns(t, local)
	for range 2 {
		r.finish(func(sc *rdd.Context) { got(resumeRange(sc, 10).Count(t.Context())).is(t, 10) })
		r.ranTasks(4)
	}
}

func TestARunThatDiedWhileEmptyingTheFolderCountsAsFinished(t *testing.T) {
	r := newReruns(t, local)
	program := func(sc *rdd.Context) { got(resumeRange(sc, 10).Count(t.Context())).is(t, 10) }
	r.crashAfter(program)
	r.write("resume/"+strings.Replace(filepath.Base(r.glob("resume/*.run")[0]), "000000.run", "000009.succeeded", 1), "")
	r.finish(program)
	r.ranTasks(4)
}

func TestStopKeepsTheFolderAfterAFailedActionOrAPanic(t *testing.T) {
	for name, end := range map[string]func(*rdd.Context){
		"failure": func(sc *rdd.Context) { _, _ = resumeLines(sc, "missing").Count(t.Context()) },
		"panic":   func(*rdd.Context) { panic(errCrash) },
	} {
		r := newReruns(t, local)
		program := func(sc *rdd.Context) { got(resumeRange(sc, 10).Count(t.Context())).is(t, 10) }
		func() {
			defer func() { _ = recover() }()
			sc := got(rdd.NewContext(rdd.Master(local), rdd.Set("resume.dir", r.path("resume")))).ok(t)
			defer func() { _ = sc.Stop() }()
			program(sc)
			end(sc)
		}()
		if r.finish(program); r.last.tasks != 0 {
			t.Errorf("after a %s, the rerun had %d tasks", name, r.last.tasks)
		}
	}
}

func TestCountersCountOnceWhenARerunComputesPartitionsAgain(t *testing.T) {
	r := newReruns(t, sim)
	program := func(goesOn bool) func(*rdd.Context) {
		return func(sc *rdd.Context) {
			if goesOn {
				rdd.NewCounter(sc, "shifts the ids")
			}
			seen := rdd.NewCounter(sc, "seen")
			sorted := resumeSorted(sc, countedNumbers{100, seen})
			if got(sorted.Count(t.Context())).is(t, 100); goesOn {
				got(sorted.Collect(t.Context())).is(t, numbersBelow(100))
			}
			got(seen.Value(), nil).is(t, 100)
		}
	}
	r.crashAfter(program(false))
	r.finish(program(true))
	r.logged("reused the result", "Collect at resume_test.go", "is the first step that no earlier run had finished")
}

// rounds adds 1 to each of ten numbers in each round, and checks their sum.
func (r *reruns) rounds(sc *rdd.Context, n int, round func(*rdd.Context, rdd.RDD[int64]) rdd.RDD[int64]) rdd.RDD[int64] {
	numbers := resumeRange(sc, 10)
	for i := 1; i <= n; i++ {
		if numbers = round(sc, numbers); i%4 == 0 {
			numbers = numbers.Checkpoint(r.path("checkpoints"))
		}
		got(resumeSum(sc, numbers).Run(r.Context())).is(r.T, int64(45+10*i))
	}
	return numbers
}

func TestALoopGoesOnFromItsLatestCheckpoint(t *testing.T) {
	for _, master := range []string{local, sim, cluster} {
		t.Run(master, func(t *testing.T) {
			r := newReruns(t, master)
			r.crashAfter(func(sc *rdd.Context) { r.rounds(sc, 10, resumeRound) })
			r.finish(func(sc *rdd.Context) { r.rounds(sc, 11, resumeRound) })
			r.ranTasks(3*2 + 2) // the shuffles of rounds 9 to 11, and the last sum
			r.logged("reused the checkpoint")
		})
	}
}

func TestALongLoopKeepsOnlyItsLatestCheckpoints(t *testing.T) {
	r := newReruns(t, local)
	program := func(sc *rdd.Context) {
		numbers := r.rounds(sc, 16, resumeRound)
		for tries := 0; len(r.glob("checkpoints/*")) > 1 && tries < 1000; tries++ {
			runtime.GC()
			got(numbers.Count(t.Context())).is(t, 10)
		}
		got(len(r.glob("checkpoints/*")), nil).is(t, 1)
		runtime.KeepAlive(numbers)
	}
	r.crashAfter(program)
	r.crashAfter(func(sc *rdd.Context) { r.rounds(sc, 17, resumeRound) })
	r.ranTasks(2 + 2)
	// A removed checkpoint is written again if a changed program needs it after all.
	r.finish(func(sc *rdd.Context) { got(r.rounds(sc, 5, resumeRound).Count(t.Context())).is(t, 10) })
	r.logged("has removed it")
}

var (
	resumeOnDriver = rdd.Define("resume.onDriver", func(sc *rdd.Context, _ struct{}) rdd.RDD[int64] {
		n := rdd.OnDriver(sc, func() (int64, error) { return driversNumber, nil })
		return rdd.Map(rdd.Range(sc, 0, 1, 1), func(int64) int64 { return n })
	})
	resumeBroadcast = rdd.Define("resume.broadcast", func(sc *rdd.Context, b rdd.Broadcast[int64]) rdd.RDD[int64] {
		return rdd.Map(rdd.Range(sc, 0, 1, 1), func(int64) int64 { return b.Value() })
	})
	resumeParallelize = rdd.Define("resume.parallelize", func(sc *rdd.Context, _ struct{}) rdd.RDD[int64] {
		return rdd.Parallelize(sc, []int64{driversNumber}, 1)
	})
	resumeSource = rdd.Define("resume.source", func(sc *rdd.Context, _ struct{}) rdd.RDD[int64] {
		return rdd.FromSource(sc, rdd.Source[int64, int64]{
			Partitions: func(context.Context) ([]int64, error) { return []int64{driversNumber}, nil },
			Read:       func(_ *rdd.TaskContext, n int64, emit func(int64) bool) error { emit(n); return nil },
		})
	})
	resumeResource = rdd.Define("resume.resource", func(sc *rdd.Context, n int64) rdd.Resource[int64] {
		return rdd.NewResource(sc, func() (int64, error) { return n, nil }, nil)
	})
	resumeUseResource = rdd.Define("resume.useResource", func(sc *rdd.Context, r rdd.Resource[int64]) rdd.RDD[int64] {
		return rdd.MapConcurrent(rdd.Range(sc, 0, 1, 1), 1, func(tc *rdd.TaskContext, _ int64) (int64, error) { return r.Get(tc) })
	})
	resumeSideFile = rdd.Define("resume.sideFile", func(sc *rdd.Context, _ struct{}) rdd.RDD[int64] {
		return rdd.MapConcurrent(rdd.Range(sc, 0, 1, 1), 1, func(*rdd.TaskContext, int64) (int64, error) {
			path, _ := sc.File("number")
			text, _ := os.ReadFile(path)
			return strconv.ParseInt(string(text), 10, 64)
		})
	})
	resumeArgument = rdd.Define("resume.argument", func(sc *rdd.Context, n int64) rdd.RDD[int64] {
		return rdd.Map(rdd.Range(sc, 0, 1, 1), func(int64) int64 { return n })
	})

	driversNumber int64
)

func TestWhatHasChangedIsComputedAgain(t *testing.T) {
	const argument, input = "an argument has changed", "its input has changed"
	for name, c := range map[string]struct {
		reason string
		build  func(r *reruns, sc *rdd.Context) rdd.RDD[int64]
	}{
		"argument":    {argument, func(_ *reruns, sc *rdd.Context) rdd.RDD[int64] { return resumeArgument(sc, driversNumber) }},
		"OnDriver":    {argument, func(_ *reruns, sc *rdd.Context) rdd.RDD[int64] { return resumeOnDriver(sc, struct{}{}) }},
		"Parallelize": {input, func(_ *reruns, sc *rdd.Context) rdd.RDD[int64] { return resumeParallelize(sc, struct{}{}) }},
		"FromSource":  {input, func(_ *reruns, sc *rdd.Context) rdd.RDD[int64] { return resumeSource(sc, struct{}{}) }},
		"file":        {input, func(r *reruns, sc *rdd.Context) rdd.RDD[int64] { return resumeLines(sc, r.path("number")) }},
		"side file":   {"a side file", func(_ *reruns, sc *rdd.Context) rdd.RDD[int64] { return resumeSideFile(sc, struct{}{}) }},
		"broadcast": {argument, func(_ *reruns, sc *rdd.Context) rdd.RDD[int64] {
			return resumeBroadcast(sc, rdd.NewBroadcast(sc, driversNumber))
		}},
		"resource": {argument, func(_ *reruns, sc *rdd.Context) rdd.RDD[int64] {
			return resumeUseResource(sc, resumeResource(sc, driversNumber))
		}},
		"closure": {"outside any definition", func(_ *reruns, sc *rdd.Context) rdd.RDD[int64] {
			captured := driversNumber
			return rdd.Map(resumeArgument(sc, 0), func(int64) int64 { return captured })
		}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newReruns(t, local)
			switch name {
			case "side file":
				r.settings = []string{"files", r.path("number")}
			case "FromSource":
				r.settings = []string{"resume.anySource", "true"}
			}
			program := func(sc *rdd.Context) {
				got(c.build(r, sc).Checkpoint(r.path("checkpoints")).Collect(t.Context())).is(t, []int64{driversNumber})
			}
			driversNumber = 1
			r.write("number", "1")
			r.crashAfter(program)
			if r.crashAfter(program); name != "closure" {
				r.ranTasks(0)
			}
			driversNumber = 2
			r.write("number", "2")
			r.finish(program)
			r.logged(c.reason)
		})
	}
}

func TestEqualCallsKeepTheirOwnResults(t *testing.T) {
	r, seen := newReruns(t, sim), [][]int64{}
	program := func(sc *rdd.Context) {
		for range 2 {
			seen = append(seen, got(resumeScattered(sc, resumeRange(sc, 50)).Collect(t.Context())).ok(t))
		}
	}
	r.crashAfter(program)
	r.finish(program)
	got(seen[2:], nil).is(t, seen[:2])
	got(slices.Equal(seen[0], seen[1]), nil).is(t, false)
}

func TestARerunOnOtherCoresKeepsTheParallelismUnlessThatIsSet(t *testing.T) {
	r := newReruns(t, "local[2]")
	program := func(partitions int) func(*rdd.Context) {
		return func(sc *rdd.Context) { got(resumeDefault(sc, 12).NumPartitions(t.Context())).is(t, partitions) }
	}
	count := func(sc *rdd.Context) { got(resumeDefault(sc, 12).Count(t.Context())).is(t, 12) }
	r.crashAfter(count)
	r.master = "local[3]"
	r.crashAfter(func(sc *rdd.Context) { count(sc); program(2)(sc) })
	r.ranTasks(0)
	r.logged("default.parallelism stays 2")
	r.finish(func(sc *rdd.Context) { count(sc); program(5)(sc) }, "default.parallelism", "5")
	r.ranTasks(5)
	r.logged("decides the partitions, has changed")
}

var (
	resumeDefault = rdd.Define("resume.default", func(sc *rdd.Context, n int64) rdd.RDD[int64] { return rdd.Range(sc, 0, n, 0) })
	resumeForeach = rdd.Define("resume.foreach", func(_ *rdd.Context, r rdd.RDD[int64]) rdd.Job[struct{}] {
		return rdd.Foreach(r, func(*rdd.TaskContext, int64) error { effects.Add(1); return nil })
	})
	// resumeFailing fails in its last partition for as long as isFailing is set.
	resumeFailing = rdd.Define("resume.failing", func(_ *rdd.Context, r rdd.RDD[int64]) rdd.RDD[int64] {
		return rdd.MapPartitions(r, func(tc *rdd.TaskContext, all iter.Seq[int64], emit func(int64) bool) error {
			if tc.Partition() == 3 && isFailing.Load() {
				return rdd.Permanent(errCrash)
			}
			all(emit)
			return nil
		})
	})

	effects   atomic.Int64
	isFailing atomic.Bool
)

// failIn runs a program in which resumeFailing fails.
func (r *reruns) failIn(program func(sc *rdd.Context) error) {
	r.Helper()
	isFailing.Store(true)
	defer isFailing.Store(false)
	got(0, r.run(program)).fails(r.T, errCrash.Error())
}

func TestForeachAndAppendHappenAsOftenAsTheProgramAsks(t *testing.T) {
	r := newReruns(t, local)
	effects.Store(0)
	program := func(times int) func(*rdd.Context) {
		return func(sc *rdd.Context) {
			for numbers := resumeDefault(sc, 3); times > 0; times-- {
				got(resumeForeach(sc, numbers).Run(t.Context())).ok(t)
				got(0, numbers.Save(t.Context(), r.path("table"), rdd.Text{}, rdd.Append())).ok(t)
			}
		}
	}
	r.crashAfter(program(1))
	r.crashAfter(program(2))
	r.finish(program(2), "default.parallelism", "7") // which is no reason to repeat an effect
	r.ranTasks(0)
	got(effects.Load(), nil).is(t, 6)
	got(r.numbersIn("table"), nil).is(t, []int64{0, 0, 1, 1, 2, 2})
}

func TestASaveThatWasCommittedAndNotStoredDoesNotHappenTwice(t *testing.T) {
	for name, opts := range map[string][]rdd.SaveOption{"new": nil, "overwrite": {rdd.Overwrite()}, "append": {rdd.Append()}} {
		t.Run(name, func(t *testing.T) {
			r := newReruns(t, local)
			program := func(sc *rdd.Context) {
				got(0, resumeRange(sc, 8).Save(t.Context(), r.path("out"), rdd.Text{}, opts...)).ok(t)
			}
			r.crashAfter(program)
			got(0, os.Remove(slices.Max(r.glob("resume/*")))).ok(t)
			r.finish(program)
			r.ranTasks(0)
			got(r.numbersIn("out"), nil).is(t, numbersBelow(8))
		})
	}
}

func TestAProgramThatChangesItsOwnInputDoesSoOnce(t *testing.T) {
	for name, c := range map[string]struct {
		mode rdd.SaveOption
		want []int64
	}{"overwrite": {rdd.Overwrite(), []int64{4, 5}}, "append": {rdd.Append(), []int64{1, 2, 2, 2, 2, 3, 3, 3, 3, 3, 3, 4, 4, 4, 4, 5}}} {
		t.Run(name, func(t *testing.T) {
			r := newReruns(t, local)
			r.write("table/part-00000", "1\n2\n")
			program := func(times int) func(*rdd.Context) {
				return func(sc *rdd.Context) {
					for range times {
						got(0, resumeRound(sc, resumeLines(sc, r.path("table"))).Save(t.Context(), r.path("table"), rdd.Text{}, c.mode)).ok(t)
					}
				}
			}
			r.crashAfter(program(1))
			r.crashAfter(program(2))
			r.finish(program(3))
			got(r.numbersIn("table"), nil).is(t, c.want)
		})
	}
}

func TestAnOutputThatHasBeenRemovedIsSavedAgain(t *testing.T) {
	r := newReruns(t, local)
	program := func(sc *rdd.Context) {
		got(0, os.RemoveAll(r.path("table"))).ok(t)
		got(0, resumeRange(sc, 2).Save(t.Context(), r.path("table"), rdd.Text{}, rdd.Append())).ok(t)
		got(0, resumeRange(sc, 3).Save(t.Context(), r.path("table"), rdd.Text{}, rdd.Append())).ok(t)
	}
	r.crashAfter(program)
	r.finish(program)
	r.logged("have been removed or changed")
	got(r.numbersIn("table"), nil).is(t, []int64{0, 0, 1, 1, 2})
}

func TestAnOutputThatStillHoldsAnUnwantedSaveIsAnError(t *testing.T) {
	r := newReruns(t, local)
	program := func(rounds int64) func(*rdd.Context) error {
		return func(sc *rdd.Context) error {
			for n := range rounds {
				got(0, resumeRange(sc, n+1).Save(t.Context(), r.path("out"), rdd.Text{}, rdd.Overwrite())).ok(t)
			}
			return nil
		}
	}
	r.crashAfter(func(sc *rdd.Context) { _ = program(3)(sc) })
	got(0, r.run(program(2))).fails(t, "still holds what Save at", "run the program again")
	got(0, r.run(program(2))).ok(t)
	got(r.numbersIn("out"), nil).is(t, numbersBelow(2))
}

func TestARerunKeepsTheFinishedPartsOfASave(t *testing.T) {
	for _, master := range []string{"local[1]", "sim[1,1]"} {
		r := newReruns(t, master)
		program := func(sc *rdd.Context) error {
			seen := rdd.NewCounter(sc, "seen")
			err := resumeFailing(sc, resumeSorted(sc, countedNumbers{100, seen})).SaveAsTextFile(t.Context(), r.path("out"))
			got(seen.Value(), nil).is(t, 100)
			return err
		}
		r.failIn(program)
		r.failIn(program)
		r.finish(func(sc *rdd.Context) { got(0, program(sc)).ok(t) })
		r.ranTasks(4 + 4 + 1) // the sample, the shuffle, and the last part
		r.logged("reused 3 of 4 parts")
		got(r.numbersIn("out"), nil).is(t, numbersBelow(100))
	}
}

func TestPartsOfAShuffleThatComesOutDifferentlyAreNotKept(t *testing.T) {
	r := newReruns(t, "local[1]")
	program := func(sc *rdd.Context) error {
		return resumeFailing(sc, resumeScattered(sc, resumeRange(sc, 200))).SaveAsTextFile(t.Context(), r.path("out"))
	}
	r.failIn(program)
	r.finish(func(sc *rdd.Context) { got(0, program(sc)).ok(t) })
	r.logged("has come out differently")
	got(r.numbersIn("out"), nil).is(t, numbersBelow(200))
}

func TestPartsThatNoRunHasUsedAreRemoved(t *testing.T) {
	r := newReruns(t, "local[1]")
	r.failIn(func(sc *rdd.Context) error {
		return resumeFailing(sc, resumeRange(sc, 8)).SaveAsTextFile(t.Context(), r.path("out"))
	})
	got(len(r.glob("out/_temporary/*/task-*")), nil).is(t, 3)
	got(0, r.run(func(*rdd.Context) error { return nil })).ok(t)
	got(r.glob("out/_temporary/*"), nil).is(t, nil)
}

// sameTwice reads one shuffle in several ways. It fails the test if they see different records.
func (r *reruns) sameTwice(sc *rdd.Context, stopsEarly bool) error {
	scattered, ctx := resumeScattered(sc, resumeRange(sc, 200)), r.Context()
	first, err := scattered.Collect(ctx)
	if err != nil {
		return err
	}
	got(scattered.Checkpoint(r.path("checkpoints")).Collect(ctx)).is(r.T, first)
	if got(0, scattered.SaveAsTextFile(ctx, r.path("out"))).ok(r); stopsEarly {
		return errCrash
	}
	second, err := resumeFailing(sc, scattered).Collect(ctx)
	if err == nil {
		got(second, nil).is(r.T, first)
		got(strings.Fields(string(got(os.ReadFile(r.path("out/part-00000"))).ok(r)))[0], nil).is(r.T, fmt.Sprint(first[0]))
	}
	return err
}

func TestResultsFromAShuffleThatTheCrashedActionNeedsAreConfirmedFirst(t *testing.T) {
	r := newReruns(t, sim)
	r.failIn(func(sc *rdd.Context) error { return r.sameTwice(sc, false) })
	r.finish(func(sc *rdd.Context) { got(0, r.sameTwice(sc, false)).ok(t) })
	r.logged("has come out differently")
}

func TestAReusedResultThatDoesNotFitFailsTheRunAndNotTheNext(t *testing.T) {
	r := newReruns(t, sim)
	got(0, r.run(func(sc *rdd.Context) error { return r.sameTwice(sc, true) })).fails(t, errCrash.Error())
	got(0, r.run(func(sc *rdd.Context) error { return r.sameTwice(sc, false) })).fails(t, "ReduceByKey at", "came out differently", "run the program again")
	r.finish(func(sc *rdd.Context) { got(0, r.sameTwice(sc, false)).ok(t) })
}

func TestALoopThatIsNotDeterministicRepeatsOnlyTheRoundsSinceItsCheckpoint(t *testing.T) {
	r := newReruns(t, sim)
	program := func(sc *rdd.Context) error {
		numbers := r.rounds(sc, 6, func(sc *rdd.Context, n rdd.RDD[int64]) rdd.RDD[int64] { return resumeScattered(sc, resumeRound(sc, n)) })
		_, err := resumeFailing(sc, numbers).Count(t.Context())
		return err
	}
	r.failIn(program)
	r.finish(func(sc *rdd.Context) { got(0, program(sc)).ok(t) })
	r.ranTasks(2*(4+2+4) + 4) // two shuffles and a sum in each of two rounds, and the count
}

func TestWhatIsDamagedIsComputedAgain(t *testing.T) {
	for name, c := range map[string]struct {
		logged string
		damage func(r *reruns)
	}{
		"result":          {"is damaged", func(r *reruns) { r.flipByte(slices.Max(r.glob("resume/*")), 1) }},
		"record":          {"is ignored: it is damaged", func(r *reruns) { r.flipByte(r.glob("resume/*.entry")[0], 3) }},
		"manifest":        {"the first file of its run", func(r *reruns) { r.flipByte(r.glob("resume/*.run")[0], 1) }},
		"empty entry":     {"it is damaged", func(r *reruns) { got(0, os.Truncate(slices.Max(r.glob("resume/*")), 0)).ok(r) }},
		"checkpoint":      {"it is damaged", func(r *reruns) { r.flipByte(r.glob("checkpoints/*/part-*")[0], 9) }},
		"lost part":       {"3 of its 4 parts", func(r *reruns) { got(0, os.Remove(r.glob("checkpoints/*/part-*")[1])).ok(r) }},
		"lost checkpoint": {"0 of its 4 parts", func(r *reruns) { got(0, os.RemoveAll(r.path("checkpoints"))).ok(r) }},
	} {
		t.Run(name, func(t *testing.T) {
			r := newReruns(t, sim)
			program := func(times int) func(*rdd.Context) {
				return func(sc *rdd.Context) {
					kept := resumeScattered(sc, resumeRange(sc, 200)).Checkpoint(r.path("checkpoints"))
					first := got(kept.Collect(t.Context())).ok(t)
					got(slices.Sorted(slices.Values(first)), nil).is(t, numbersBelow(200))
					for range times {
						got(kept.Collect(t.Context())).is(t, first)
					}
				}
			}
			r.crashAfter(program(0))
			c.damage(r)
			r.finish(program(1))
			r.logged(c.logged)
		})
	}
}

func TestACheckpointThatRotsUnseenFailsOneRun(t *testing.T) {
	r := newReruns(t, local)
	r.crashAfter(func(sc *rdd.Context) { r.rounds(sc, 4, resumeRound) })
	part := r.glob("checkpoints/*/part-*")[0]
	before := got(os.Stat(part)).ok(t)
	r.flipByte(part, 9)
	got(0, os.Chtimes(part, before.ModTime(), before.ModTime())).ok(t)
	program := func(sc *rdd.Context) error {
		_, err := r.rounds(sc, 4, resumeRound).Count(t.Context())
		return err
	}
	got(0, r.run(program)).fails(t, "it is damaged")
	r.finish(func(sc *rdd.Context) { got(0, program(sc)).ok(t) })
}

func TestACopiedCheckpointIsReadAndReused(t *testing.T) {
	r := newReruns(t, local)
	r.crashAfter(func(sc *rdd.Context) { r.rounds(sc, 4, resumeRound) })
	got(0, os.Chtimes(r.glob("checkpoints/*/part-*")[0], time.Time{}, time.Unix(1, 0))).ok(t)
	r.finish(func(sc *rdd.Context) { r.rounds(sc, 4, resumeRound) })
	r.ranTasks(0)
}

func TestAFolderThatIsNotThisRunsIsRefusedAndLeftAlone(t *testing.T) {
	foreach := func(sc *rdd.Context) { got(resumeForeach(sc, resumeRange(sc, 1)).Run(t.Context())).ok(t) }
	for want, prepare := range map[string]func(r *reruns){
		`holds "notes.txt", which no run has stored`: func(r *reruns) { r.write("resume/notes.txt", "mine") },
		"not a directory":                    func(r *reruns) { r.write("resume", "a file") },
		`the unfinished application "other"`: func(r *reruns) { r.crashAfter(foreach, "app.name", "other") },
		"another run is using it":            func(r *reruns) { start(t, local, "resume.dir", r.path("resume")) },
		"says that a Foreach or an Append has happened, but it is damaged": func(r *reruns) {
			r.crashAfter(foreach)
			r.flipByte(r.glob("resume/*.effect")[0], 30)
		},
		"version 2 of the format": func(r *reruns) {
			r.crashAfter(foreach)
			manifest := r.glob("resume/*.run")[0]
			data := got(os.ReadFile(manifest)).ok(t)
			data[len("VONKRSME")]++
			got(0, os.WriteFile(manifest, data, 0o600)).ok(t)
		},
	} {
		r := newReruns(t, local)
		prepare(r)
		before := r.glob("resume/*")
		got(0, r.run(func(*rdd.Context) error { return nil })).fails(t, "resume.dir "+r.path("resume"), want)
		got(r.glob("resume/*"), nil).is(t, before)
	}
}

func TestACheckpointIsClearedOnceNoRunCanComeBackForIt(t *testing.T) {
	r := newReruns(t, local)
	r.crashAfter(func(sc *rdd.Context) { r.rounds(sc, 4, resumeRound) })
	r.write("checkpoints/rdd-1-AAAAAAAA/part-00000", "an older release's, which may be alive")
	var live rdd.RDD[int64]
	checkpointElsewhere := func() {
		live = resumeRange(start(t, local), 5).Checkpoint(r.path("checkpoints"))
		got(live.Count(t.Context())).is(t, 5)
	}
	checkpointElsewhere()
	first := live
	got(len(r.glob("checkpoints/*")), nil).is(t, 3)
	got(0, os.RemoveAll(r.path("resume"))).ok(t)
	checkpointElsewhere()
	got(len(r.glob("checkpoints/*")), nil).is(t, 3)
	got(r.glob("checkpoints/*/_RESUME"), nil).is(t, nil)
	got(first.Count(t.Context())).is(t, 5)
	got(live.Count(t.Context())).is(t, 5)
}

func TestConcurrentActionsAreReusedInAnyOrder(t *testing.T) {
	r := newReruns(t, local)
	program := func(sc *rdd.Context) {
		shared := resumeRound(sc, resumeRange(sc, 10)).Checkpoint(r.path("checkpoints"))
		var running sync.WaitGroup
		for _, n := range rand.Perm(8) {
			running.Go(func() {
				seen := rdd.NewCounter(sc, "seen")
				count, err := resumeUnion(sc, []rdd.RDD[int64]{shared, resumeSorted(sc, countedNumbers{int64(n), seen})}).Count(t.Context())
				if err != nil || count != int64(10+n) || seen.Value() != int64(n) {
					t.Errorf("for %d, got %d, %v, and counted %d", n, count, err, seen.Value())
				}
			})
		}
		running.Wait()
	}
	r.crashAfter(program)
	r.finish(program)
	r.ranTasks(0)
}

var resumeUnion = rdd.Define("resume.union", func(_ *rdd.Context, all []rdd.RDD[int64]) rdd.RDD[int64] { return all[0].Union(all[1:]...) })
