package backend_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/sim"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/taskscheduler"
	dag "github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
	"github.com/vonk/vonk/rpcenv/simnet"
)

// world is a simulated system with a DriverEndpoint in it.
type world struct {
	*testing.T
	sim    *sim.Sim
	system *actors.System
}

func newWorld(t *testing.T, seed uint64, maxFailures int) world {
	w := world{T: t, sim: sim.New(sim.Config{Seed: seed})}
	env, err := rpcenv.New(rpcenv.Config{Name: "driver", Network: simnet.New(w.sim)})
	if err != nil {
		t.Fatal(err)
	}
	w.system = env.System()
	t.Cleanup(func() { env.Kill(actors.ErrStopped) })
	config := backend.EndpointConfig{Config: taskscheduler.Config{MaxFailures: maxFailures, MaxResultSize: 1024, MaxTaskSize: 4096, LocalityWait: taskscheduler.LocalityWait{Process: 3 * time.Second, Node: 3 * time.Second}}}
	w.spawn(backend.Endpoint.Name, backend.NewDriverEndpoint(config, nil))
	return w
}

func (w world) spawn(name string, actor actors.Actor) actors.Ref {
	ref, err := w.system.Spawn(name, actor)
	if err != nil {
		w.Fatal(err)
	}
	return ref
}

func (w world) run(d time.Duration) {
	if err := w.sim.Run(d); err != nil {
		w.Fatal(err)
	}
}

// addExecutor registers a stand-in, which passes every message on to handle.
func (w world) addExecutor(name string, id task.ExecutorID, cores int, handle actors.Func) actors.Ref {
	return w.spawn(name, actors.Func(func(ctx actors.Context, msg any) {
		switch msg.(type) {
		case actors.Started:
			ctx.Send(backend.Endpoint, executor.RegisterExecutor{Location: task.Location{Executor: id, Address: name + ":1"}, Host: name, Cores: cores})
		case executor.RegisteredExecutor:
			ctx.Reply(executor.LaunchedExecutor{})
		}
		handle(ctx, msg)
	}))
}

// script plays the DAGScheduler and the executors by hand.
type script struct {
	world
	launches []launch
	// heard is what the stand-ins were told, apart from launches and completions.
	heard []string
}

type launch struct {
	task.Description
	on actors.Ref
}

func newScript(t *testing.T, cores ...int) *script {
	s := &script{world: newWorld(t, 1, 2)}
	s.spawn(dag.Name, actors.Func(s.record))
	for id, n := range cores {
		s.addExecutor(fmt.Sprint("e", id), task.ExecutorID(id), n, s.record)
	}
	s.run(time.Millisecond)
	return s
}

func (s *script) record(ctx actors.Context, msg any) {
	switch m := msg.(type) {
	case executor.LaunchTask:
		s.launches = append(s.launches, launch{m.Task, ctx.Self()})
	case executor.KillTask:
		s.heard = append(s.heard, fmt.Sprint("kill ", m.Task))
	case executor.RegisterExecutorFailed:
		s.heard = append(s.heard, m.Reason)
	case dag.TaskSetFailed:
		s.heard = append(s.heard, m.Err.Error())
	case dag.Resubmitted:
		s.heard = append(s.heard, fmt.Sprint("redo ", m.Partition))
	}
}

func (s *script) post(from actors.Ref, msg any) {
	s.system.Post(actors.Envelope{From: from, To: backend.Endpoint, Message: msg})
	s.run(time.Millisecond)
}

func (s *script) send(msg any) { s.post(actors.Ref{Name: dag.Name}, msg) }

// submit starts a map stage, which belongs to the job of the same number.
func (s *script) submit(stage, attempt int, partitions ...int) {
	id := task.StageAttempt{Stage: task.StageID(stage), Attempt: attempt}
	s.send(dag.SubmitTasks{Set: &dag.TaskSet{ID: id, Job: task.JobID(stage), WritesShuffle: true, Partitions: partitions, Plan: []byte("plan")}})
}

// end ends the nth launch, with success if kind is empty.
func (s *script) end(n int, kind task.FailureKind) {
	l := s.launches[n]
	update := executor.StatusUpdate{Task: l.ID, Set: l.Set, Partition: l.Partition}
	if kind != "" {
		update.Failure = &task.Failure{Kind: kind, Message: "boom"}
	}
	s.post(l.on, update)
}

// expect checks all launches so far, each as "set/partition", and all that was heard.
func (s *script) expect(launches string, heard ...string) {
	s.Helper()
	var got []string
	for _, l := range s.launches {
		got = append(got, fmt.Sprintf("%v/%d", l.Set, l.Partition))
	}
	if fmt.Sprint(got) != "["+launches+"]" || fmt.Sprint(s.heard) != fmt.Sprint(heard) {
		s.Fatalf("launched %v and heard %q, want [%s] and %q", got, s.heard, launches, heard)
	}
}
