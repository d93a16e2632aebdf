package dagscheduler_test

import (
	"fmt"
	"slices"
	"testing"

	dag "github.com/vonk/vonk/dagscheduler"
)

func TestAFetchFailureRerunsOnlyWhatIsMissing(t *testing.T) {
	h := newHarness(t)
	w, results := h.reducing()
	h.send(h.success(results, 0, 0), h.fetchFailure(results, 1, 0))
	h.finish(h.expect("0.1 [0]"))
	h.finish(h.expect("1.1 [1]"))
	h.succeeded(w, 0, 1)
}

func TestABurstOfFetchFailuresCausesOneRetry(t *testing.T) {
	h := newHarness(t)
	_, results := h.reducing()
	h.send(h.fetchFailure(results, 0, 0), h.fetchFailure(results, 1, 1))
	h.expect("0.1 [0 1]")
	h.expectNoSet()
}

func TestALateFetchFailureKeepsTheRecomputedOutput(t *testing.T) {
	h := newHarness(t)
	w, results := h.reducing()
	h.send(h.fetchFailure(results, 0, 0))
	h.finish(h.expect("0.1 [0]"))
	h.send(h.fetchFailure(results, 1, 0))
	h.finish(h.expect("1.1 [0 1]"))
	h.succeeded(w, 0, 1)
}

func TestAStragglersResultIsDeliveredOnce(t *testing.T) {
	h := newHarness(t)
	w, results := h.reducing()
	h.send(h.fetchFailure(results, 0, 0))
	h.finish(h.expect("0.1 [0]"))
	retry := h.expect("1.1 [0 1]")
	h.send(h.success(results, 1, 1), h.success(retry, 1, 1), h.success(retry, 0, 0))
	h.succeeded(w, 1, 0)
	if !slices.Equal(h.excused, []int{1}) {
		t.Fatalf("the retry was spared %v", h.excused)
	}
}

func TestOutputFromBeforeAnExecutorWasWrittenOffIsDistrusted(t *testing.T) {
	h := newHarness(t)
	h.collect(h.rdd(1, h.shuffle(h.rdd(2, h.shuffle(h.rdd(2))))))
	h.finish(h.expect("0.0 [0 1]"))
	middle := h.expect("1.0 [0 1]")
	h.send(h.fetchFailure(middle, 1, 0), h.success(middle, 0, 0))
	h.finish(h.expect("0.1 [0]"))
	h.expect("1.1 [0 1]")
}

func TestFourFetchFailuresInARowAbortTheStage(t *testing.T) {
	h := newHarness(t)
	w, results := h.reducing()
	for attempt := 1; attempt < 4; attempt++ {
		h.send(h.fetchFailure(results, 0, 0))
		h.finish(h.expect(fmt.Sprintf("0.%d [0]", attempt)))
		results = h.expect(fmt.Sprintf("1.%d [0 1]", attempt))
	}
	h.send(h.fetchFailure(results, 0, 0))
	h.failed(w, "stage 1 (Collect): 4 attempts in a row could not read their input, last: unreachable")
	h.expectNoSet()
}

func TestOutputLostDuringItsStageIsMadeAgain(t *testing.T) {
	h := newHarness(t)
	h.collect(h.rdd(1, h.shuffle(h.rdd(2))))
	maps := h.expect("0.0 [0 1]")
	h.send(h.success(maps, 0, 0), dag.ExecutorLost{Executor: 0}, h.success(maps, 1, 1))
	again := h.expect("0.1 [0]")
	h.send(h.success(again, 0, 1))
	h.expect("1.0 [0]")
}

func TestAStageWaitsForWhatItsSetWillRedo(t *testing.T) {
	h := newHarness(t)
	h.collect(h.rdd(1, h.shuffle(h.rdd(2))))
	maps := h.expect("0.0 [0 1]")
	h.send(h.success(maps, 0, 0), dag.ExecutorLost{Executor: 0}, dag.Resubmitted{Set: maps.ID, Partition: 0}, h.success(maps, 1, 1))
	h.expectNoSet()
	h.send(h.success(maps, 0, 1))
	h.expect("1.0 [0]")
}
