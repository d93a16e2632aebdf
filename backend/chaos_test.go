package backend_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/internal/taskscheduler"
	dag "github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

var chaosSeeds = flag.Uint64("seeds", 200, "how many seeds the chaos test runs")

func TestOverlappingJobsEndWithEachResultOnceWhateverFails(t *testing.T) {
	for seed := range *chaosSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			c := newChaos(t, seed, nil)
			for range 3 {
				c.startExecutor()
			}
			c.runJobs()
		})
	}
}

func (c *chaos) runJobs() {
	for i := range 5 {
		c.startJob(i, c.datasets[1+c.random.IntN(len(c.datasets)-1)])
	}
	c.run(time.Hour)
	if len(c.unfinished) > 0 {
		c.Errorf("jobs %v hang", slices.Sorted(maps.Keys(c.unfinished)))
	}
	if left := c.leftovers(); len(left) > 0 {
		c.Errorf("the tables keep %v", left)
	}
}

// chaos runs both schedulers, with random settings, against executors that fail at
// random for a while.
type chaos struct {
	*world
	random *rand.Rand
	config taskscheduler.Config
	faults int
	// datasets and executors are indexed by id.
	datasets  []*dag.RDD
	executors []*chaosExecutor
	// unsteady holds the shuffles whose maps may come out differently each time.
	unsteady map[task.ShuffleID]bool
	// made holds what each task that succeeded has computed.
	made       map[task.ID]product
	unfinished map[int]bool
	// total is what dynamic allocation has asked for, or nil without that. Wanted counts
	// the executors that have been started, or soon will be, and not given up.
	total  *int
	wanted int
}

const chaosPartitions = 4

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (c *chaos) oneIn(n int) bool { return c.random.IntN(n) == 0 }

func (c *chaos) strikes(oneIn int) bool {
	if c.faults == 0 || !c.oneIn(oneIn) {
		return false
	}
	c.faults--
	return true
}

func newChaos(t *testing.T, seed uint64, allocation *backend.Allocation) *chaos {
	c := &chaos{
		world: newWorld(t, seed, nil), random: rand.New(rand.NewPCG(seed, 0)), faults: 20,
		unsteady: map[task.ShuffleID]bool{}, made: map[task.ID]product{}, unfinished: map[int]bool{},
	}
	wait := pick(c.random, 0, 200*time.Millisecond, 3*time.Second)
	c.config = taskscheduler.Config{
		MaxFailures: 100, MaxTaskSize: 1 << 20, TaskCores: pick(c.random, 1, 2), TaskResources: pick(c.random, nil, map[string]int{"gpu": 2}),
		Fair: c.oneIn(2), Pools: map[string]taskscheduler.Pool{"a": {MinShare: 2}, "b": {Weight: 3, Fair: true}},
		LocalityWait: taskscheduler.LocalityWait{Process: wait, Node: wait, Rack: wait},
		Speculation:  pick(c.random, nil, &taskscheduler.Speculation{Interval: 100 * time.Millisecond, Quantile: 0.25, Multiplier: 1}),
		Exclusion:    pick(c.random, nil, &taskscheduler.Exclusion{Timeout: time.Minute, UnschedulableTimeout: 10 * time.Second}),
	}
	c.startSchedulers(backend.EndpointConfig{Config: c.config, Allocation: allocation}, dag.New(dag.Config{Driver: backend.Endpoint, MaxConsecutiveAttempts: 100, ReducerLocality: c.oneIn(2)}))
	c.drawLineage()
	return c
}

// drawLineage makes datasets that read earlier ones, narrowly or through a shuffle.
func (c *chaos) drawLineage() {
	var shuffles []*dag.ShuffleDependency
	for i := range 6 {
		r := &dag.RDD{ID: task.RDDID(i), Partitions: chaosPartitions}
		for range min(i, 2) {
			if c.oneIn(4) {
				r.Narrow = append(r.Narrow, dag.NarrowDependency{Parent: pick(c.random, c.datasets...)})
			} else {
				r.Shuffles = append(r.Shuffles, pick(c.random, shuffles...))
			}
		}
		if c.oneIn(3) {
			for range r.Partitions {
				r.Hosts = append(r.Hosts, pick(c.random, nil, []string{"h0"}, []string{"h1", "h4"}, []string{"elsewhere"}))
			}
		}
		if c.oneIn(3) {
			c.post(actors.Ref{}, scheduler, dag.StorageChanged{RDD: r.ID, Storage: task.Storage{Memory: true}})
		}
		shuffle := &dag.ShuffleDependency{ID: task.ShuffleID(i + 1), Parent: r, Reducers: chaosPartitions}
		c.datasets, shuffles, c.unsteady[shuffle.ID] = append(c.datasets, r), append(shuffles, shuffle), c.oneIn(3)
	}
}

func (c *chaos) startJob(number int, r *dag.RDD) {
	cancel := c.oneIn(5)
	var results []dag.PartitionDone
	c.unfinished[number] = true
	c.spawn(fmt.Sprint("job", number), actors.Func(func(ctx actors.Context, msg any) {
		switch m := msg.(type) {
		case actors.Started:
			ctx.After(time.Duration(c.random.IntN(40))*200*time.Millisecond, dag.JobSubmitted{
				Properties: dag.Properties{Pool: pick(c.random, "", "a", "b")}, RDD: r, Partitions: numbers(r.Partitions), Action: []byte("action"),
			})
		case dag.JobSubmitted:
			if ctx.Send(scheduler, m); cancel {
				ctx.After(time.Second, dag.JobCancelled{})
			}
		case dag.JobCancelled:
			ctx.Send(scheduler, m)
		case dag.PartitionDone:
			results = append(results, m)
		case dag.ResultsDiscarded:
			results = nil
		case dag.JobDone:
			delete(c.unfinished, number)
			switch {
			case m.Err == nil:
				c.checkResults(number, results)
			case cancel && strings.Contains(m.Err.Error(), "was cancelled"):
			case c.config.Exclusion != nil && strings.Contains(m.Err.Error(), "excluded every executor"):
			default:
				c.Errorf("job %d fails: %v", number, m.Err)
			}
		}
	}))
}

// checkResults is given results that each name the task that made them.
func (c *chaos) checkResults(job int, results []dag.PartitionDone) {
	var indexes []int
	versions := map[mapID]uint64{}
	for _, result := range results {
		indexes = append(indexes, result.Index)
		id, err := strconv.Atoi(string(result.Value))
		made, succeeded := c.made[task.ID(id)]
		if err != nil || !succeeded || made.partition != result.Index {
			c.Errorf("result %d of job %d is that of task %q", result.Index, job, result.Value)
		}
		for from := range made.sources {
			if other, seen := versions[from.mapID]; seen && other != from.fingerprint {
				c.Errorf("job %d mixes two versions of %+v", job, from.mapID)
			}
			versions[from.mapID] = from.fingerprint
		}
	}
	if slices.Sort(indexes); !slices.Equal(indexes, numbers(chaosPartitions)) {
		c.Errorf("job %d succeeds with the results %v", job, indexes)
	}
}
