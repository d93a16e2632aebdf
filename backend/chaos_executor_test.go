package backend_test

import (
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend"
	dag "github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

// Instead of records, chaos computes which map outputs they would have come from.
type (
	mapID struct {
		shuffle   task.ShuffleID
		partition int
	}
	source struct {
		mapID
		fingerprint uint64
	}
	sources map[source]struct{}
	product struct {
		mapID
		sources sources
	}
)

type chaosExecutor struct {
	*chaos
	offer   executor.RegisterExecutor
	plans   map[task.StageAttempt]task.Plan
	running map[task.ID]*chaosTask
	cache   map[task.CacheChange]sources
	// replaced says that its successor has been started.
	dead, replaced bool
}

type chaosTask struct {
	task.Description
	plan    task.Plan
	effects task.Effects
	killed  bool
}

func (c *chaos) startExecutor() {
	id := len(c.executors)
	host := pick(c.random, id, id, id/2)
	e := &chaosExecutor{
		chaos: c, plans: map[task.StageAttempt]task.Plan{}, running: map[task.ID]*chaosTask{}, cache: map[task.CacheChange]sources{},
		offer: executor.RegisterExecutor{
			Location: task.Location{Executor: task.ExecutorID(id), Address: fmt.Sprintf("h%d:%d", host, id)},
			Host:     fmt.Sprint("h", host), Rack: pick(c.random, "", fmt.Sprint("r", host%2)),
			Cores: pick(c.random, 2, 3, 4), Resources: task.Resources{"gpu": {"a", "b", "c", "d", "e"}},
		},
	}
	c.executors = append(c.executors, e)
	c.addExecutor(fmt.Sprint("e", id), e.offer, e.receive)
}

func (e *chaosExecutor) receive(ctx actors.Context, msg any) {
	switch m := msg.(type) {
	case executor.LaunchTask:
		e.launch(ctx, m.Task)
	case executor.KillTask:
		if t := e.running[m.Task]; t != nil {
			t.killed = true
		}
	case executor.ForgetTaskSet:
		delete(e.plans, m.Set)
	case executor.RemoveBlocks:
		maps.DeleteFunc(e.cache, func(kept task.CacheChange, _ sources) bool { return int64(kept.RDD) == m.Groups[0].Owner })
	case executor.StopExecutor, executor.RegisterExecutorFailed:
		e.dead = true
		e.replace()
	case *chaosTask:
		e.end(ctx, m)
	case backend.RemoveExecutor, rpcenv.Disconnected:
		ctx.Send(backend.Endpoint, m)
	}
}

func (e *chaosExecutor) replace() {
	if e.replaced {
		return
	}
	if e.replaced = true; e.total == nil {
		e.sim.AfterFunc(pick(e.random, 0, time.Second), e.startExecutor)
		return
	}
	e.wanted--
	e.fill()
}

func (e *chaosExecutor) launch(ctx actors.Context, d task.Description) {
	if d.Plan != nil {
		plan, err := codec.Unmarshal[task.Plan](d.Plan)
		if e.plans[d.Set] = plan; err != nil {
			e.Error(err)
		}
	}
	plan, known := e.plans[d.Set]
	if !known {
		e.Errorf("task %d has no plan", d.ID)
	}
	t := &chaosTask{Description: d, plan: plan}
	e.running[d.ID] = t
	var gpus []string
	for _, other := range e.running {
		gpus = append(gpus, other.Resources["gpu"]...)
	}
	slices.Sort(gpus)
	if n := len(e.running); n*e.config.TaskCores > e.offer.Cores || len(slices.Compact(gpus)) != n*e.config.TaskResources["gpu"] {
		e.Errorf("executor %d runs %d tasks on %d cores and the gpus %q", e.offer.Executor, n, e.offer.Cores, gpus)
	}
	// Few distinct times make messages cross, and long ones make stragglers.
	ctx.After(pick[time.Duration](e.random, 0, 200, 200, 1000, 3000)*time.Millisecond, t)
}

func (e *chaosExecutor) end(ctx actors.Context, t *chaosTask) {
	delete(e.running, t.ID)
	switch id := e.offer.Executor; {
	case e.dead:
		return
	case e.strikes(16):
		e.dead = true
		news := pick[any](e.random, backend.RemoveExecutor{Executor: id, AppsFault: e.oneIn(2)}, rpcenv.Disconnected{Peer: ctx.Self(), Err: io.EOF})
		ctx.After(pick(e.random, 0, 200*time.Millisecond), news)
	case e.strikes(32):
		ctx.Send(backend.Endpoint, backend.DecommissionExecutor{Executor: id})
		e.replace()
	case e.strikes(32):
		clear(e.cache)
	}
	status := executor.StatusUpdate{Task: t.ID, Set: t.Set, Partition: t.Partition}
	from, failure := e.compute(t, e.datasets[t.plan.RDD])
	switch status.Effects = t.effects; {
	case t.killed:
		status.Failure = &task.Failure{Kind: task.Killed}
	case failure != nil:
		status.Failure = failure
	case e.strikes(12):
		status.Failure = &task.Failure{Kind: task.Errored}
	default:
		status.Result = e.write(t, from)
	}
	ctx.Send(backend.Endpoint, status)
}

func (e *chaosExecutor) write(t *chaosTask, from sources) task.Result {
	own := source{mapID: mapID{t.plan.Shuffle, t.Partition}}
	e.made[t.ID] = product{own.mapID, from}
	if t.plan.Action != nil {
		value := fmt.Append(nil, t.ID)
		return task.Result{Value: value, Size: int64(len(value))}
	}
	var input uint64
	for s := range from {
		input += s.fingerprint
	}
	if e.unsteady[own.shuffle] {
		input += e.random.Uint64N(2)
	}
	own.fingerprint = rand.NewPCG(input, uint64(int(own.shuffle)*chaosPartitions+own.partition)).Uint64()
	from[own] = struct{}{}
	result := task.Result{Fingerprint: own.fingerprint}
	if t.plan.WantSizes {
		result.Sizes = slices.Repeat([]byte{task.SizeClass(pick[int64](e.random, 1, 1<<30))}, chaosPartitions)
	}
	return result
}

// compute goes about a partition as the data plane does: from this executor's
// cache, from another's, or from the parents.
func (e *chaosExecutor) compute(t *chaosTask, r *dag.RDD) (sources, *task.Failure) {
	dataset := t.plan.Datasets[slices.IndexFunc(t.plan.Datasets, func(d task.Dataset) bool { return d.ID == r.ID })]
	key := task.CacheChange{RDD: r.ID, Version: dataset.Version, Partition: t.Partition, Cached: true}
	if kept := e.cache[key]; kept != nil {
		return maps.Clone(kept), nil
	}
	if at, cached := dataset.Holder(t.Partition); cached {
		if holder := e.executors[at.Executor]; !holder.dead && holder.cache[key] != nil {
			return maps.Clone(holder.cache[key]), nil
		}
		t.effects.Misses = append(t.effects.Misses, task.CacheMiss{RDD: r.ID, Partition: t.Partition, Executor: at.Executor})
	}
	all := sources{}
	for _, dep := range r.Narrow {
		from, failure := e.compute(t, dep.Parent)
		if failure != nil {
			return nil, failure
		}
		maps.Copy(all, from)
	}
	for _, dep := range r.Shuffles {
		input := t.plan.Inputs[slices.IndexFunc(t.plan.Inputs, func(in task.ShuffleInput) bool { return in.Shuffle == dep.ID })]
		if failure := e.fetch(t, input, all); failure != nil {
			return nil, failure
		}
	}
	if dataset.Storage.Memory {
		e.cache[key], t.effects.Cache = maps.Clone(all), append(t.effects.Cache, key)
	}
	return all, nil
}

func (e *chaosExecutor) fetch(t *chaosTask, input task.ShuffleInput, into sources) *task.Failure {
	cachedWhole := func(d task.Dataset) bool { return d.CachedAt != nil && !slices.Contains(d.CachedAt, task.Missing) }
	for partition, output := range input.Maps {
		missing, made := output.Holder == task.Missing, e.made[output.Task]
		if missing && !slices.ContainsFunc(t.plan.Datasets, cachedWhole) || !missing && made.mapID != (mapID{input.Shuffle, partition}) {
			e.Errorf("set %v is sent to %+v for map %d of shuffle %d", t.Set, output, partition, input.Shuffle)
		}
		if missing || e.executors[input.Holders[output.Holder].Executor].dead || e.strikes(64) {
			return fetchFailure(input, partition)
		}
		maps.Copy(into, made.sources)
	}
	return nil
}
