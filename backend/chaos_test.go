package backend_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend"
	dag "github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/task"
)

// chaos runs both schedulers against executors that fail at random, for a while.
type chaos struct {
	world
	random    *rand.Rand
	faults    int
	executors task.ExecutorID
	running   int
	dead      map[task.ExecutorID]bool
	plans     map[task.StageAttempt]task.Plan
	// wrote holds the shuffle and partition of each task that succeeded.
	wrote map[task.ID][2]int
}

func (c *chaos) strikes() bool {
	if c.faults == 0 || c.random.IntN(8) > 0 {
		return false
	}
	c.faults--
	return true
}

func (c *chaos) startExecutor() {
	id, mine := c.executors, 0
	c.executors++
	c.addExecutor(fmt.Sprint("e", id), id, 2, func(ctx actors.Context, msg any) {
		switch m := msg.(type) {
		case executor.LaunchTask:
			if m.Task.Plan != nil {
				plan, err := codec.Unmarshal[task.Plan](m.Task.Plan)
				if err != nil {
					c.Error(err)
				}
				c.plans[m.Task.Set] = plan
			}
			mine++
			c.running++
			// Few distinct times make messages cross, and long ones make stragglers.
			ctx.After([]time.Duration{0, 200, 200, 1000}[c.random.IntN(4)]*time.Millisecond, m.Task)
		case task.Description:
			if mine > 2 && !c.dead[id] {
				c.Errorf("executor %d runs %d tasks on 2 cores", id, mine)
			}
			mine--
			c.running--
			if !c.dead[id] && c.strikes() {
				c.dead[id] = true
				ctx.Send(backend.Endpoint, backend.RemoveExecutor{Executor: id})
				c.startExecutor()
			}
			ctx.Send(backend.Endpoint, executor.StatusUpdate{Task: m.ID, Set: m.Set, Partition: m.Partition, Failure: c.compute(m)})
		}
	})
}

func (c *chaos) compute(t task.Description) *task.Failure {
	plan := c.plans[t.Set]
	for _, input := range plan.Inputs {
		for partition, output := range input.Maps {
			if output.Holder == task.Missing || c.wrote[output.Task] != [2]int{int(input.Shuffle), partition} {
				c.Errorf("set %v is sent to %+v for map %d of shuffle %d", t.Set, output, partition, input.Shuffle)
				return &task.Failure{Kind: task.Hopeless}
			}
			if holder := input.Holders[output.Holder]; c.dead[holder.Executor] || c.random.IntN(4) == 0 && c.strikes() {
				return &task.Failure{Kind: task.FetchFailed, Fetch: &task.FetchFailure{Shuffle: input.Shuffle, Map: partition, Task: output.Task, Holder: &holder}}
			}
		}
	}
	if c.strikes() {
		return &task.Failure{Kind: task.Errored}
	}
	c.wrote[t.ID] = [2]int{int(plan.Shuffle), t.Partition}
	return nil
}

// lineage makes datasets of four partitions that read shuffles of earlier ones.
func (c *chaos) lineage() (datasets []*dag.RDD) {
	var shuffles []*dag.ShuffleDependency
	for i := range 6 {
		r := &dag.RDD{ID: task.RDDID(i), Partitions: 4}
		for range min(i, 2) {
			r.Shuffles = append(r.Shuffles, shuffles[c.random.IntN(i)])
		}
		datasets, shuffles = append(datasets, r), append(shuffles, &dag.ShuffleDependency{ID: task.ShuffleID(i + 1), Parent: r, Reducers: 4})
	}
	return datasets
}

// startJob returns a function that says whether the job has ended.
func (c *chaos) startJob(r *dag.RDD, cancel bool) (ended func() bool) {
	scheduler, all, over := actors.Ref{Name: dag.Name}, []int{0, 1, 2, 3}, false
	var results []int
	c.spawn(fmt.Sprint("waiter", r.ID), actors.Func(func(ctx actors.Context, msg any) {
		switch m := msg.(type) {
		case actors.Started:
			ctx.After(time.Duration(c.random.IntN(10))*200*time.Millisecond, dag.JobSubmitted{RDD: r, Partitions: all})
		case dag.JobSubmitted:
			if ctx.Send(scheduler, m); cancel {
				ctx.After(time.Second, dag.JobCancelled{})
			}
		case dag.JobCancelled:
			ctx.Send(scheduler, m)
		case dag.PartitionDone:
			results = append(results, m.Index)
		case dag.JobDone:
			over = true
			if slices.Sort(results); !cancel && (m.Err != nil || !slices.Equal(results, all)) {
				c.Errorf("the job on dataset %d gave %v, %v", r.ID, results, m.Err)
			}
		}
	}))
	return func() bool { return over }
}

func TestOverlappingJobsEndWithEachResultOnceWhateverFails(t *testing.T) {
	for seed := range uint64(200) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			c := &chaos{
				world: newWorld(t, seed, 100), random: rand.New(rand.NewPCG(seed, 0)), faults: 15,
				dead: map[task.ExecutorID]bool{}, plans: map[task.StageAttempt]task.Plan{}, wrote: map[task.ID][2]int{},
			}
			c.spawn(dag.Name, dag.New(dag.Config{Driver: backend.Endpoint, MaxConsecutiveAttempts: 100}))
			for range 3 {
				c.startExecutor()
			}
			var jobs []func() bool
			for i, r := range c.lineage()[2:] {
				jobs = append(jobs, c.startJob(r, i == 2))
			}
			c.run(time.Hour)
			for i, ended := range jobs {
				if !ended() {
					t.Errorf("job %d hangs", i)
				}
			}
			if c.running > 0 {
				t.Errorf("%d tasks still run", c.running)
			}
		})
	}
}
