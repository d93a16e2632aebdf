package dagscheduler_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/sim"
	dag "github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/task"
)

// harness plays the DriverEndpoint and the JobWaiters around a DAGScheduler.
type harness struct {
	*testing.T
	world  *sim.Sim
	system *actors.System
	// ids numbers datasets, shuffles, tasks and waiters alike.
	ids int
	// fresh holds the sets that no expectation has taken yet.
	fresh     []*dag.TaskSet
	cancelled []task.StageID
	excused   []int
}

type waiter struct {
	ref     actors.Ref
	indexes []int
	done    *dag.JobDone
}

var scheduler = actors.Ref{Name: dag.Name}

func newHarness(t *testing.T) *harness {
	h := &harness{T: t, world: sim.New(sim.Config{Seed: 1})}
	h.system = actors.NewSystem(actors.Config{World: h.world})
	t.Cleanup(func() { h.system.Kill(actors.ErrStopped) })
	driver := h.spawn("driver", actors.Func(func(_ actors.Context, msg any) {
		switch m := msg.(type) {
		case dag.SubmitTasks:
			h.fresh = append(h.fresh, m.Set)
		case dag.CancelTasks:
			h.cancelled = append(h.cancelled, m.Stage)
		case dag.PartitionCompleted:
			h.excused = append(h.excused, m.Partition)
		}
	}))
	h.spawn(dag.Name, dag.New(dag.Config{Driver: driver, MaxConsecutiveAttempts: 4}))
	return h
}

func (h *harness) spawn(name string, actor actors.Actor) actors.Ref {
	ref, err := h.system.Spawn(name, actor)
	if err != nil {
		h.Fatal(err)
	}
	return ref
}

func (h *harness) nextID() int { h.ids++; return h.ids }

// post delivers messages, and then lets the resubmit timer fire.
func (h *harness) post(from actors.Ref, messages ...any) {
	for _, msg := range messages {
		h.system.Post(actors.Envelope{From: from, To: scheduler, Message: msg})
	}
	if err := h.world.Run(time.Second); err != nil {
		h.Fatal(err)
	}
}

func (h *harness) send(messages ...any) { h.post(actors.Ref{Name: "driver"}, messages...) }

func (h *harness) rdd(partitions int, reads ...*dag.ShuffleDependency) *dag.RDD {
	return &dag.RDD{ID: task.RDDID(h.nextID()), Name: "dataset", Partitions: partitions, Shuffles: reads}
}

func (h *harness) shuffle(parent *dag.RDD) *dag.ShuffleDependency {
	return &dag.ShuffleDependency{ID: task.ShuffleID(h.nextID()), Name: "shuffle", Parent: parent, Reducers: 2}
}

func (h *harness) submit(submission any) *waiter {
	w := &waiter{}
	w.ref = h.spawn(fmt.Sprint("waiter-", h.nextID()), actors.Func(func(_ actors.Context, msg any) {
		switch m := msg.(type) {
		case dag.PartitionDone:
			w.indexes = append(w.indexes, m.Index)
		case dag.JobDone:
			w.done = &m
		}
	}))
	h.post(w.ref, submission)
	return w
}

func (h *harness) collect(r *dag.RDD) *waiter {
	job := dag.JobSubmitted{Properties: dag.Properties{Name: "Collect"}, RDD: r}
	for partition := range r.Partitions {
		job.Partitions = append(job.Partitions, partition)
	}
	return h.submit(job)
}

// expect takes the oldest fresh set, which must be as described: "1.0 [0 1]".
func (h *harness) expect(want string) *dag.TaskSet {
	h.Helper()
	if len(h.fresh) == 0 {
		h.Fatalf("got no set, want %s", want)
	}
	set := h.fresh[0]
	h.fresh = h.fresh[1:]
	if got := fmt.Sprint(set.ID, set.Partitions); got != want {
		h.Fatalf("got set %s, want %s", got, want)
	}
	return set
}

func (h *harness) expectNoSet() {
	h.Helper()
	if len(h.fresh) > 0 {
		h.Fatalf("got set %v %v, want none", h.fresh[0].ID, h.fresh[0].Partitions)
	}
}

func (h *harness) success(set *dag.TaskSet, partition int, on task.ExecutorID) dag.CompletionEvent {
	info := dag.TaskInfo{Task: task.ID(h.nextID()), Stage: set.ID.Stage, StageAttempt: set.ID.Attempt, Partition: partition, Executor: on}
	return dag.CompletionEvent{TaskInfo: info, Epoch: set.Epoch, Location: task.Location{Executor: on}}
}

// finish runs each partition on the executor of the same number.
func (h *harness) finish(set *dag.TaskSet) {
	for _, partition := range set.Partitions {
		h.send(h.success(set, partition, task.ExecutorID(partition)))
	}
}

func (h *harness) input(set *dag.TaskSet) task.ShuffleInput {
	plan, err := codec.Unmarshal[task.Plan](set.Plan)
	if err != nil {
		h.Fatal(err)
	}
	return plan.Inputs[0]
}

// fetchFailure has a partition fail to read a map output from where its plan says.
func (h *harness) fetchFailure(set *dag.TaskSet, partition, mapPartition int) dag.CompletionEvent {
	input, event := h.input(set), h.success(set, partition, 99)
	output := input.Maps[mapPartition]
	event.Failure = &task.Failure{Kind: task.FetchFailed, Message: "unreachable", Fetch: &task.FetchFailure{
		Shuffle: input.Shuffle, Map: mapPartition, Task: output.Task, Holder: &input.Holders[output.Holder],
	}}
	return event
}

func (h *harness) succeeded(w *waiter, indexes ...int) {
	h.Helper()
	if w.done == nil || w.done.Err != nil || !slices.Equal(w.indexes, indexes) {
		h.Fatalf("got %+v with results %v, want success with %v", w.done, w.indexes, indexes)
	}
	h.expectNoSet()
}

func (h *harness) failed(w *waiter, text string) {
	h.Helper()
	if w.done == nil || w.done.Err == nil || !strings.Contains(w.done.Err.Error(), text) {
		h.Fatalf("got %+v, want an error with %q", w.done, text)
	}
}

// reducing starts a job of two stages, and finishes the first.
func (h *harness) reducing() (*waiter, *dag.TaskSet) {
	w := h.collect(h.rdd(2, h.shuffle(h.rdd(2))))
	h.finish(h.expect("0.0 [0 1]"))
	return w, h.expect("1.0 [0 1]")
}
