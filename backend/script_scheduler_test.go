package backend_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/internal/taskscheduler"
	dag "github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

// schedulerScript plays the callers, the executors and the cluster manager around
// the real DAGScheduler and DriverEndpoint.
type schedulerScript struct {
	script
	manager actors.Ref
	pools   map[string]taskscheduler.Pool
	shown   map[string]bool

	datasets map[string]*dag.RDD
	// shuffles is keyed by the dataset that is shuffled, and shares its id.
	shuffles  map[string]*dag.ShuffleDependency
	names     map[task.RDDID]string
	callers   map[string]actors.Ref
	executors map[string]*standIn
	stores    map[string]*storeStandIn
	plans     map[task.StageAttempt]task.Plan
	// tasks is indexed by id.
	tasks []*scriptedTask
	// stalled holds what the DAGScheduler has yet to hear. It is nil if that keeps up.
	stalled []any
}

type standIn struct {
	task.Location
	ref  actors.Ref
	gone bool
}

var ignore = actors.Func(func(actors.Context, any) {})

func newSchedulerScript(t *testing.T, seed uint64) *schedulerScript {
	s := &schedulerScript{
		pools: map[string]taskscheduler.Pool{}, shown: map[string]bool{"launches": true},
		datasets: map[string]*dag.RDD{}, shuffles: map[string]*dag.ShuffleDependency{}, names: map[task.RDDID]string{},
		callers: map[string]actors.Ref{}, executors: map[string]*standIn{}, stores: map[string]*storeStandIn{}, plans: map[task.StageAttempt]task.Plan{},
	}
	s.script = script{newWorld(t, seed, func(n rpcenv.Network) rpcenv.Network { return unshuffled{n} }), &transcript{}, 100 * time.Millisecond, map[string]func(arguments){
		"pool": s.definePool, "start": s.start, "show": s.show(true), "hide": s.show(false),
		"add": s.add, "ready": s.ready, "lose": s.lose, "disconnect": s.disconnect, "drain": s.drain, "move": s.move, "store": s.actAsStore, "manager": s.actAsManager,
		"dataset": func(a arguments) { s.define(a) }, "job": s.submit, "cancel": s.cancel, "unpersist": s.unpersist, "release": s.release,
		"ok": s.succeed, "fail": s.fail, "fetch-fail": s.failToFetch, "finish": s.finish, "tables": s.printTables,
		"stall": func(arguments) { s.stalled = []any{} }, "resume": s.resume,
	}}
	s.driver.System().Subscribe(func(e actors.Event) { s.onEvent(e.Value) })
	s.driver.System().Tap(s.onMessage)
	return s
}

func (s *schedulerScript) definePool(a arguments) {
	s.pools[a.words[0]] = taskscheduler.Pool{MinShare: a.number("minShare", 0), Weight: a.number("weight", 0), Fair: a.flag("fair")}
}

func (s *schedulerScript) start(a arguments) {
	wait := a.duration("locality.wait", "3s")
	tasks := backend.EndpointConfig{MinCores: a.number("minCores", 0), MaxWarmUp: 30 * time.Second, Config: taskscheduler.Config{
		MaxFailures: a.number("task.maxFailures", 4), TaskCores: a.number("task.cpus", 1),
		MaxResultSize: int64(a.number("driver.maxResultSize", 0)), MaxTaskSize: a.number("rpc.message.maxSize", 128<<20),
		Fair: a.flag("fair"), Pools: s.pools, LocalityWait: taskscheduler.LocalityWait{Process: wait, Node: wait, Rack: wait},
	}}
	if gpus := a.number("task.gpus", 0); gpus > 0 {
		tasks.TaskResources = map[string]int{"gpu": gpus}
	}
	if a.flag("speculation") {
		tasks.Speculation = &taskscheduler.Speculation{
			Interval: 100 * time.Millisecond, Quantile: 0.5, Multiplier: 3,
			MinRuntime: a.duration("minTaskRuntime", "100ms"), Threshold: a.duration("threshold", "0s"),
		}
	}
	if a.flag("exclusion") {
		tasks.Exclusion = &taskscheduler.Exclusion{Timeout: time.Hour, UnschedulableTimeout: 2 * time.Minute}
	}
	if a.flag("allocation") {
		least := a.number("min", 0)
		tasks.Allocation = &backend.Allocation{
			Min: least, Initial: a.number("initial", max(least, len(a.words))), Max: a.number("max", 100), Slots: a.number("slots", 1),
			Ratio: float64(a.number("percent", 100)) / 100, BacklogTimeout: time.Second, SustainedTimeout: a.duration("sustained", "1s"),
			IdleTimeout: time.Minute, CachedTimeout: a.duration("cachedTimeout", "0s"), ShuffleTimeout: a.duration("shuffleTimeout", "0s"),
		}
	}
	s.startSchedulers(tasks, s.stallable(dag.New(dag.Config{
		MaxConsecutiveAttempts: a.number("stage.maxConsecutiveAttempts", 4), MaxAttempts: a.number("stage.maxAttempts", 0),
		MaxAttemptsWithoutProgress: a.number("task.maxAttemptsWithoutProgress", 0), ReducerLocality: a.flag("reduceLocality"), Driver: backend.Endpoint,
	})))
	s.manager = s.spawn("manager", ignore)
	s.post(s.manager, backend.Endpoint, backend.ManagerAttached{})
	s.add(a)
}

func (s *schedulerScript) stallable(stages actors.Actor) actors.Func {
	return func(ctx actors.Context, msg any) {
		if s.stalled != nil && ctx.Sender() == backend.Endpoint {
			s.stalled = append(s.stalled, msg)
		} else {
			stages.Receive(ctx, msg)
		}
	}
}

func (s *schedulerScript) resume(arguments) {
	for _, msg := range s.stalled {
		s.post(backend.Endpoint, scheduler, msg)
	}
	s.stalled = nil
}

// add registers executors from the last to the first, which gets the first offer.
func (s *schedulerScript) add(a arguments) {
	host, rack, cores, gpus, ready := a.text("host", ""), a.text("rack", ""), a.number("cores", 1), a.list("gpus"), a.text("ready", "yes")
	served := a.flag("service")
	for i := range a.words {
		name := a.words[len(a.words)-1-i]
		id := a.toNumber(strings.TrimPrefix(name, "e"))
		offer := executor.RegisterExecutor{Host: host, Rack: rack, Cores: cores, Resources: task.Resources{"gpu": gpus}}
		if host == "" {
			offer.Host = fmt.Sprint("h", id)
		}
		offer.Location = task.Location{Executor: task.ExecutorID(id), Address: fmt.Sprint(offer.Host, ":", 7000+id)}
		if served {
			s.offerStore(&offer)
		}
		for s.executors[name] != nil {
			name += "'"
		}
		e := &standIn{Location: offer.Location, ref: s.spawn(name, ignore)}
		s.executors[name] = e
		if s.post(e.ref, backend.Endpoint, offer); ready == "yes" {
			s.post(e.ref, backend.Endpoint, executor.LaunchedExecutor{})
		}
	}
}

func (s *schedulerScript) executor(a arguments) *standIn { return find(a, s.executors, a.words[0]) }

func (s *schedulerScript) ready(a arguments) {
	s.post(s.executor(a).ref, backend.Endpoint, executor.LaunchedExecutor{})
}

func (s *schedulerScript) lose(a arguments) {
	loss := backend.RemoveExecutor{Executor: s.executor(a).Executor, Reason: "crashed", AppsFault: true}
	if a.flag("blameless") {
		loss.Reason, loss.AppsFault = "its worker left", false
	}
	s.post(s.manager, backend.Endpoint, loss)
}

func (s *schedulerScript) disconnect(a arguments) {
	cause := io.EOF
	if a.flag("silent") {
		cause = rpcenv.ErrSilent
	}
	s.post(actors.Ref{}, backend.Endpoint, rpcenv.Disconnected{Peer: s.executor(a).ref, Err: cause})
}

func (s *schedulerScript) drain(a arguments) {
	id := task.ExecutorID(a.toNumber(strings.TrimPrefix(a.words[0], "e")))
	s.post(s.manager, backend.Endpoint, backend.DecommissionExecutor{Executor: id})
}

func (s *schedulerScript) actAsManager(a arguments) {
	s.post(s.manager, backend.Endpoint, find(a, map[string]any{
		"attaches": backend.ManagerAttached{}, "vanishes": backend.ManagerUnreachable{Err: errors.New("the manager is away")},
		"ends-application": backend.ApplicationDead{Err: errors.New("the manager has removed the application")},
	}, a.words[0]))
}
