package backend_test

import (
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
	"github.com/vonk/vonk/rpcenv/simnet"
)

// executorScript plays the driver, the worker and the user's code around the real
// executor.Backend.
type executorScript struct {
	script
	nodes map[string]*rpcenv.Env
	store *blocks.Manager
	// link leads from the driver to the executor.
	link     actors.Ref
	programs map[task.ID]program
	// deaf is how long the outcome of a task is held back.
	deaf time.Duration
}

// program is what one task does.
type program struct {
	steps []func(*executor.Task)
	size  int
}

// roundTrips is time enough for the messages that one command causes.
const roundTrips = 20 * time.Millisecond

func newExecutorScript(t *testing.T, seed uint64) *executorScript {
	s := &executorScript{programs: map[task.ID]program{}}
	s.script = script{newWorld(t, seed, nil), &transcript{}, time.Second, map[string]func(arguments){
		"start": s.start, "launch": s.launch, "crash": s.crash, "cut": s.cut, "blocks": s.printBlocks,
		"accept": func(arguments) { s.send(executor.RegisteredExecutor{}) },
		"refuse": func(arguments) { s.send(executor.RegisterExecutorFailed{Reason: "unwanted"}) },
		"stop":   func(arguments) { s.send(executor.StopExecutor{}) },
		"kill":   func(a arguments) { s.send(executor.KillTask{Task: taskID(a), Reason: "unwanted"}) },
		"drop":   func(a arguments) { s.send(executor.RemoveBlocks{Groups: executor.ResultBlocks(taskID(a))}) },
	}}
	s.nodes = map[string]*rpcenv.Env{"driver": s.driver, "worker": s.node("worker:1")}
	s.spawn(executor.DriverEndpointName, actors.Func(s.hearAsDriver))
	_, err := s.nodes["worker"].Spawn(executor.WorkerEndpointName, ignore)
	s.must(err)
	return s
}

func taskID(a arguments) task.ID { return task.ID(a.toNumber(a.words[0])) }

func (s *executorScript) start(a arguments) {
	node, config := s.driver, executor.Config{
		Identity: executor.Identity{Cores: 1, Memory: 1 << 30}, Program: s,
		Limits: executor.Limits{MaxDirectResult: 100, MaxResult: 1000, KillTimeout: a.duration("killTimeout", "0s")},
	}
	if !a.flag("inDriver") {
		node, config.Driver, config.Worker = s.node("executor:1"), "driver:1", "worker:1"
	}
	s.store = blocks.NewManager(node, blocks.Config{})
	config.Blocks, s.deaf = s.store, a.duration("deafFor", "0s")
	_, err := node.Spawn("executor", s.deafened(executor.NewBackend(config, func(exit executor.Exit) {
		s.say(0, "exit %d%s: %s", exit.Code, when(!exit.AppsFault(), ", blameless"), exit.Reason)
	})))
	s.must(err)
	s.run(roundTrips)
}

// deafened delays the outcomes of tasks. Simulated work ends the moment that it is
// cancelled, so no Program could ignore a kill by itself.
func (s *executorScript) deafened(backend actors.Actor) actors.Func {
	type late struct{ outcome any }
	return func(ctx actors.Context, msg any) {
		if m, ok := msg.(late); ok {
			backend.Receive(ctx, m.outcome)
		} else if s.deaf > 0 && reflect.TypeOf(msg).Name() == "taskFinished" {
			ctx.After(s.deaf, late{msg})
		} else {
			backend.Receive(ctx, msg)
		}
	}
}

func (s *executorScript) hearAsDriver(ctx actors.Context, msg any) {
	switch m := msg.(type) {
	case executor.RegisterExecutor:
		s.link = ctx.Sender()
		s.say(0, "the executor registers")
	case executor.LaunchedExecutor:
		s.say(0, "the executor is ready")
	case executor.StatusUpdate:
		if f := m.Failure; f != nil {
			s.say(0, "task %d is %s: %s", m.Task, f.Kind, f.Message)
		} else {
			s.say(0, "task %d succeeds: size=%d sent=%d", m.Task, m.Result.Size, len(m.Result.Value))
		}
	case order:
		ctx.Send(s.link, m.message)
	}
}

// order has the driver's endpoint send a message on its link.
type order struct{ message any }

func (s *executorScript) send(msg any) {
	s.post(actors.Ref{}, actors.Ref{Name: executor.DriverEndpointName}, order{msg})
	s.run(roundTrips)
}

func (s *executorScript) launch(a arguments) {
	p := program{size: a.number("size", 0)}
	for _, step := range a.words[1:] {
		p.steps = append(p.steps, find(a, s.steps(), step))
	}
	plan, err := codec.Marshal(task.Plan{Action: []byte("action")})
	s.must(err)
	s.programs[taskID(a)] = p
	s.send(executor.LaunchTask{Task: task.Description{ID: taskID(a), Plan: plan}})
}

func (s *executorScript) steps() map[string]func(*executor.Task) {
	fetch := func(t *executor.Task) { t.Abort(&task.Failure{Kind: task.FetchFailed, Message: "cannot fetch"}) }
	return map[string]func(*executor.Task){
		"work":     func(t *executor.Task) { actors.Spend(t, time.Minute) },
		"error":    func(t *executor.Task) { t.Check(errors.New("boom")) },
		"hopeless": func(t *executor.Task) { t.Check(executor.Hopeless(errors.New("boom"))) },
		"panic":    func(*executor.Task) { panic("boom") },
		"goexit":   func(*executor.Task) { runtime.Goexit() },
		"fetch":    fetch,
		"swallowed-fetch": func(t *executor.Task) {
			defer func() { _ = recover() }()
			fetch(t)
		},
		"hold": func(t *executor.Task) {
			t.Check(t.Blocks.Put(t.NewSpill(), []byte("spill")))
			fits := t.Memory.Reserve().Fit(t.Memory.Share() * 3 / 4)
			s.say(0, "task %d spills, and takes most of the memory: %t", t.ID, fits)
			t.Defer(func() { s.say(0, "task %d cleans up", t.ID) })
		},
	}
}

// Run implements executor.Program.
func (s *executorScript) Run(t *executor.Task) []byte {
	for _, step := range s.programs[t.ID].steps {
		step(t)
	}
	return make([]byte, s.programs[t.ID].size)
}

// Forget implements executor.Program.
func (*executorScript) Forget(blocks.Group) {}

func (s *executorScript) crash(a arguments) {
	find(a, s.nodes, a.words[0]).Kill(actors.ErrStopped)
}

func (s *executorScript) cut(arguments) {
	s.network.(*simnet.Network).Intercept(func(t simnet.Transmission) simnet.Fate {
		return simnet.Fate{Drop: t.From == "driver:1" || t.To == "driver:1"}
	})
}

func (s *executorScript) printBlocks(arguments) {
	var held []string
	for _, kind := range []blocks.Kind{blocks.Result, blocks.Spill} {
		for id := range int64(len(s.programs)) {
			group := blocks.Group{Kind: kind, Owner: id}
			if s.store.Has(blocks.ID{Group: group}) || s.store.Has(blocks.ID{Group: group, Part: 1}) {
				held = append(held, fmt.Sprintf("%s of task %d", kind, id))
			}
		}
	}
	s.note("blocks: [" + strings.Join(held, ", ") + "]")
}
