package dagscheduler_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/vonk/vonk/actors"
	dag "github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

func TestAStageWaitsForAllOfItsParent(t *testing.T) {
	h := newHarness(t)
	w := h.collect(h.rdd(2, h.shuffle(h.rdd(2))))
	maps := h.expect("0.0 [0 1]")
	h.send(h.success(maps, 1, 7))
	h.expectNoSet()
	h.send(h.success(maps, 0, 8))
	results := h.expect("1.0 [0 1]")
	if in := h.input(results); in.Holders[in.Maps[0].Holder].Executor != 8 || in.Holders[in.Maps[1].Holder].Executor != 7 {
		t.Fatalf("the plan locates %+v", in)
	}
	h.finish(results)
	h.succeeded(w, 0, 1)
}

func TestAMapStageRunsAloneAndIsReused(t *testing.T) {
	h := newHarness(t)
	shuffle := h.shuffle(h.rdd(2))
	w := h.submit(dag.MapStageSubmitted{Shuffle: shuffle})
	h.finish(h.expect("0.0 [0 1]"))
	h.succeeded(w)
	if len(w.done.Outputs.Holders) != 2 {
		t.Fatalf("got outputs %+v", w.done.Outputs)
	}
	h.succeeded(h.submit(dag.MapStageSubmitted{Shuffle: shuffle}))
	w = h.collect(h.rdd(1, shuffle))
	h.finish(h.expect("3.0 [0]"))
	h.succeeded(w, 0)
}

func TestTheTopOfADiamondRunsOnce(t *testing.T) {
	h := newHarness(t)
	top := h.shuffle(h.rdd(1))
	w := h.collect(h.rdd(1, h.shuffle(h.rdd(1, top)), h.shuffle(h.rdd(1, top))))
	for stage := range 4 {
		h.finish(h.expect(fmt.Sprintf("%d.0 [0]", stage)))
	}
	h.succeeded(w, 0)
}

func TestCancellingSparesAStageThatAnotherJobNeeds(t *testing.T) {
	h := newHarness(t)
	shared := h.rdd(1, h.shuffle(h.rdd(1)))
	first, second := h.collect(shared), h.collect(shared)
	maps := h.expect("0.0 [0]")
	h.post(first.ref, dag.JobCancelled{Reason: "bored"})
	h.failed(first, "job 0 was cancelled: bored")
	h.finish(maps)
	results := h.expect("2.0 [0]")
	h.post(second.ref, dag.JobCancelled{Reason: "too"})
	h.finish(results)
	if !slices.Equal(h.cancelled, []task.StageID{2}) || len(second.indexes) > 0 {
		t.Fatalf("cancelled stages %v, delivered %v", h.cancelled, second.indexes)
	}
}

func TestAFailedSetFailsEveryJobThatNeedsIt(t *testing.T) {
	h := newHarness(t)
	shared := h.rdd(1, h.shuffle(h.rdd(1)))
	first, second := h.collect(shared), h.collect(shared)
	h.send(dag.TaskSetFailed{Set: h.expect("0.0 [0]").ID, Err: errors.New("boom")})
	h.failed(first, "stage 0 (shuffle): boom")
	h.failed(second, "stage 0 (shuffle): boom")
}

func TestEmptyAndImpossibleJobsRunNothing(t *testing.T) {
	h := newHarness(t)
	r := h.rdd(2, h.shuffle(h.rdd(2)))
	h.failed(h.submit(dag.JobSubmitted{RDD: r, Partitions: []int{2}}), "no partition 2 among the 2")
	h.failed(h.submit(dag.JobSubmitted{RDD: r, Partitions: []int{-1}}), "no partition -1")
	h.failed(h.submit(dag.JobSubmitted{RDD: r, Partitions: []int{1, 0, 1}}), "partition 1 is asked for twice")
	h.succeeded(h.submit(dag.JobSubmitted{RDD: r}))
}

func TestTheEndOfTheApplicationFailsPresentAndFutureJobs(t *testing.T) {
	h := newHarness(t)
	w := h.collect(h.rdd(1))
	h.send(dag.ApplicationEnded{Err: errors.New("over")})
	h.failed(w, "over")
	h.failed(h.collect(h.rdd(1)), "over")
}

func TestADeepLineageRunsInOrderAndLeavesTheTablesEmpty(t *testing.T) {
	const depth = 2000
	h := newHarness(t)
	if err := h.system.Stop(t.Context(), scheduler); err != nil {
		t.Fatal(err)
	}
	actor := dag.New(dag.Config{Driver: actors.Ref{Name: "driver"}, MaxConsecutiveAttempts: 4})
	h.spawn(dag.Name, actor)
	r := h.rdd(1)
	for range depth {
		r = h.rdd(1, h.shuffle(r))
	}
	w := h.collect(r)
	for stage := range depth + 1 {
		h.finish(h.expect(fmt.Sprintf("%d.0 [0]", stage)))
	}
	h.succeeded(w, 0)
	for _, table := range []string{"jobs", "stages", "mapStages"} {
		if n := reflect.ValueOf(actor).Elem().FieldByName(table).Len(); n > 0 {
			t.Errorf("%s keeps %d entries", table, n)
		}
	}
}
