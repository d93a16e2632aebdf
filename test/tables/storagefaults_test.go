package tables

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/rdd"
	"github.com/vonk/vonk/rdd/rddtest"
)

// faultedRun is a context in which one access to storage fails.
type faultedRun struct {
	*rdd.Context
	rule fault.Rule
	t    *testing.T
}

// hit returns the node that made the access, or "" if there were too few accesses.
func (r faultedRun) hit() string {
	for _, e := range rddtest.Events(r.t, r.Context, "FaultInjected") {
		return e.Fields["target"]
	}
	return ""
}

// gaveUp reports whether the action failed. Tasks are retried, so only a fault on the driver may fail it.
func (r faultedRun) gaveUp(err error) bool {
	r.t.Helper()
	if err != nil && (r.hit() != "driver" || !strings.Contains(err.Error(), "injected by a fault plan")) {
		r.t.Fatalf("%v on %q: %v", r.rule, r.hit(), err)
	}
	return err != nil
}

// forgiving is a test that a rule which never fired does not fail.
type forgiving struct {
	testing.TB
	missed *atomic.Bool
}

func (f forgiving) Error(args ...any) {
	if strings.Contains(fmt.Sprint(args...), "never fired") {
		f.missed.Store(true)
	} else {
		f.TB.Error(args...)
	}
}

// failEachAccess runs a program once for each of its accesses of these kinds, and each way for the access to fail.
func failEachAccess(t *testing.T, accesses string, program func(t *testing.T, r faultedRun)) {
	for _, on := range strings.Fields(accesses) {
		for _, do := range []fault.Kind{fault.FailIO, fault.CutIO} {
			var missed atomic.Bool
			nth := 0
			for !missed.Load() && !t.Failed() {
				nth++
				t.Run(fmt.Sprint(on, " ", do, " ", nth), func(t *testing.T) {
					rule := fault.Rule{On: "Storage" + on, Nth: nth, Do: do}
					sc := rddtest.Local(forgiving{t, &missed}, rdd.Master("local[1,2]"), rdd.Faults(fault.Plan{rule}), rdd.Set("log.level", "disabled"))
					program(t, faultedRun{sc, rule, t})
				})
			}
			if nth == 1 && !t.Failed() {
				t.Errorf("the program makes no Storage%s", on)
			}
		}
	}
}

func fruit(from, to int) (all []stored) {
	for id := from; id < to; id++ {
		all = append(all, stored{id, []string{"fig", "pear"}[id%2]})
	}
	return all
}

func byID(all []stored) []stored {
	return slices.SortedFunc(slices.Values(all), func(a, b stored) int { return cmp.Compare(a.ID, b.ID) })
}

func TestAFailedReadIsNeverTakenForDamageOrForBadRecords(t *testing.T) {
	inEveryFormat(t, func(t *testing.T, kind string) {
		files := map[string]string{"a": fileOf(t, kind, fruit(0, 60)...), "b": fileOf(t, kind, fruit(60, 129)...)}
		if kind != "parquet" {
			files["b.gz"] = gzipOf(t, files["b"])
			delete(files, "b")
		}
		table := folderOf(t, files)
		var want []narrow
		for _, s := range fruit(1, 128) {
			want = append(want, narrow{int8(s.ID), s.Item})
		}
		failEachAccess(t, "Read Write List Rename", func(t *testing.T, r faultedRun) {
			damaged, aside := rdd.NewCounter(r.Context, "damaged"), filepath.Join(t.TempDir(), "bad")
			options := []rdd.ReadOption{rdd.MinPartitions(4), rdd.SkipDamagedFiles(damaged), rdd.Quarantine(aside), rdd.Where("ID", ">", 0)}
			if got, err := rdd.ReadFiles(r.Context, table, readerOf[narrow](kind), options...).Collect(t.Context()); !r.gaveUp(err) {
				equal(t, got, nil, want)
				equal(t, []int64{damaged.Value(), int64(len(quarantined(t, aside)))}, nil, []int64{0, 1})
			}
		})
	})
}

func TestAFailedListingNeverPassesAnUnpublishedFolderForAnEmptyTable(t *testing.T) {
	table := folderOf(t, map[string]string{"_temporary/job/task-0-0": "fig\n"})
	failEachAccess(t, "List", func(t *testing.T, r faultedRun) {
		if n, err := rdd.TextFile(r.Context, table).Count(t.Context()); err == nil {
			t.Fatalf("it has %d records", n)
		}
	})
}

func TestASaveThatMeetsAFaultLeavesAllTheOldRecordsOrAllTheNew(t *testing.T) {
	old, figs := fruit(0, 4), slices.DeleteFunc(fruit(4, 8), func(s stored) bool { return s.Item != "fig" })
	for name, c := range map[string]struct {
		mode           rdd.SaveOption
		kind, accesses string
		want           []stored
	}{
		"overwrite": {rdd.Overwrite(), "jsonl", "Write List Rename", figs},
		"append":    {rdd.Append(), "parquet", "Read Write List Rename", slices.Concat(old, figs)},
		"replace":   {rdd.ReplacePartitions(), "csv", "Read Write List Rename", slices.Concat([]stored{old[1], old[3]}, figs)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			calm := rddtest.Local(t)
			failEachAccess(t, c.accesses, func(t *testing.T, r faultedRun) {
				table, want := filepath.Join(t.TempDir(), "table"), c.want
				save := func(sc *rdd.Context, records []stored) error {
					return rdd.Parallelize(sc, records, 1).Save(t.Context(), table, writers[c.kind], c.mode, rdd.PartitionedBy("Item"))
				}
				must(t, save(calm, old))
				if r.gaveUp(save(r.Context, figs)) {
					want = old
				}
				got, err := rdd.ReadFiles(calm, table, readerOf[stored](c.kind)).Collect(t.Context())
				equal(t, byID(got), err, want)
			})
		})
	}
}

func TestAFailedReadNeverLetsAnAppendOfOtherColumnsThrough(t *testing.T) {
	type other struct{ ID, Item, Colour string } // CSV compares only the names, and JSON only the types
	inEveryFormat(t, func(t *testing.T, kind string) {
		table := folderOf(t, map[string]string{"part-0." + kind: fileOf(t, kind, fruit(0, 1)...)})
		failEachAccess(t, "Read List", func(t *testing.T, r faultedRun) {
			fails(t, rdd.Parallelize(r.Context, []other{{"one", "fig", "green"}}, 1).Save(t.Context(), table, writers[kind], rdd.Append()), "output "+table)
		})
	})
}

func TestACheckpointThatMeetsAFaultIsRightOrLeavesNothing(t *testing.T) {
	failEachAccess(t, "Read Write List Rename", func(t *testing.T, r faultedRun) {
		dir := t.TempDir()
		if got, err := rdd.Parallelize(r.Context, fruit(0, 9), 2).Checkpoint(dir).Collect(t.Context()); !r.gaveUp(err) {
			equal(t, got, nil, fruit(0, 9))
		}
		stopped := r.Stop()
		left, err := filepath.Glob(filepath.Join(dir, "*"))
		equal(t, left, errors.Join(stopped, err), nil)
	})
}
