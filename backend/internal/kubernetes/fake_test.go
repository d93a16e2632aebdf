package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/actors/sim"
	"github.com/vonk/vonk/backend/internal/kubernetes/pods"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/executor/task"
)

var errDown = errors.New("the API server is down")

// fakeCluster is Kubernetes in the simulator.
type fakeCluster struct {
	t     *testing.T
	world *sim.Sim
	rand  *rand.Rand
	// fate is what each new pod goes through, a second apart.
	fate []podState
	// unreliability is the share of calls that fail, before or after they take effect.
	unreliability float64

	secret  bool
	pods    map[task.ExecutorID]podState
	changes []podState
}

func (c *fakeCluster) call(ctx context.Context, effect func()) error {
	actors.Spend(ctx, time.Duration(1+c.rand.IntN(20))*time.Millisecond)
	luck := c.rand.Float64()
	if luck >= c.unreliability || luck < c.unreliability/2 && c.unreliability < 1 {
		effect()
	}
	if luck < c.unreliability {
		return errDown
	}
	return nil
}

func (c *fakeCluster) set(id task.ExecutorID, s podState) {
	if _, exists := c.pods[id]; exists {
		s.executor = id
		if c.pods[id], c.changes = s, append(c.changes, s); s.deleting && !s.terminating {
			delete(c.pods, id)
		}
	}
}

func (c *fakeCluster) remove(id task.ExecutorID) {
	c.set(id, podState{phase: removed, reason: deletedReason, deleting: true})
}

func (c *fakeCluster) ids() []task.ExecutorID { return slices.Sorted(maps.Keys(c.pods)) }

func (c *fakeCluster) createSecret(ctx context.Context, _ standalone.ApplicationDescription) error {
	return c.call(ctx, func() { c.secret = true })
}

func (c *fakeCluster) createPod(ctx context.Context, id task.ExecutorID) error {
	return c.call(ctx, func() {
		if !c.secret {
			c.t.Errorf("pod %d was created with no Secret", id)
		}
		if _, exists := c.pods[id]; exists {
			return
		}
		c.pods[id] = podState{executor: id}
		for i, s := range c.fate {
			c.world.AfterFunc(time.Duration(i+1)*time.Second, func() {
				if c.pods[id].phase <= running {
					c.set(id, s)
				}
			})
		}
	})
}

func (c *fakeCluster) deletePod(ctx context.Context, id task.ExecutorID) error {
	return c.call(ctx, func() { c.remove(id) })
}

func (c *fakeCluster) list(ctx context.Context) (states []podState, _ error) {
	err := c.call(ctx, func() {
		for _, id := range c.ids() {
			states = append(states, c.pods[id])
		}
		c.changes = nil
	})
	return states, err
}

// next cannot block in a simulation. With no change, it speaks of a pod long gone.
func (c *fakeCluster) next(ctx context.Context) (s podState, _ error) {
	err := c.call(ctx, func() {
		if len(c.changes) > 0 {
			s, c.changes = c.changes[0], c.changes[1:]
			return
		}
		actors.Spend(ctx, 200*time.Millisecond)
		s = podState{executor: -1, phase: removed, deleting: true}
	})
	return s, err
}

func (c *fakeCluster) clear(ctx context.Context) error {
	return c.call(ctx, func() {
		c.secret = false
		clear(c.pods)
	})
}

// scene is a Master with one application, whose driver notes what it hears.
type scene struct {
	*fakeCluster
	system         *actors.System
	master, driver actors.Ref

	// live holds the executors that were added and have not ended.
	live     []task.ExecutorID
	added    []time.Duration
	ended    []standalone.ExecutorUpdated
	warnings []string
	failure  string
	released bool
	// settings are those that the driver registers with.
	settings map[string]string
}

type say struct{ msg any }

func newScene(t *testing.T, seed uint64, instances int, fate ...podState) *scene {
	world := sim.New(sim.Config{Seed: seed})
	s := &scene{
		fakeCluster: &fakeCluster{t: t, world: world, rand: rand.New(rand.NewPCG(seed, 0)), fate: fate, pods: map[task.ExecutorID]podState{}},
		system:      actors.NewSystem(actors.Config{World: world}),
	}
	var errs [2]error
	s.master, errs[0] = s.system.Spawn("master", &Master{connect: func(context.Context, string, pods.Prepare) (cluster, error) { return s.fakeCluster, nil }})
	s.driver, errs[1] = s.system.Spawn("driver", s)
	if err := errors.Join(errs[:]...); err != nil {
		t.Fatal(err)
	}
	s.say(pods.Prepare{Application: testApplication, Settings: pods.Settings{Instances: instances, Timeout: 5 * time.Minute}})
	return s
}

var testApplication = standalone.ApplicationDescription{Name: "test", Platform: "linux/arm64", ExecutorCores: 1, ExecutorMemory: 1 << 30}

func (s *scene) say(msg any) { s.system.Send(s.driver, say{msg}) }

func (s *scene) pass(d time.Duration) {
	s.t.Helper()
	if err := s.world.Run(d); err != nil {
		s.t.Fatal(err)
	}
}

func (s *scene) Receive(ctx actors.Context, msg any) {
	switch m := msg.(type) {
	case say:
		ctx.Send(s.master, m.msg)
	case pods.Prepared:
		app := testApplication
		app.Settings = s.settings
		ctx.Reply(standalone.RegisterApplication{Application: app})
	case standalone.ExecutorAdded:
		s.live, s.added = append(s.live, m.Executor), append(s.added, s.world.Elapsed())
	case standalone.ExecutorUpdated:
		if !slices.Contains(s.live, m.Executor) {
			s.t.Errorf("executor %d ended twice", m.Executor)
		}
		s.live, s.ended = slices.DeleteFunc(s.live, func(id task.ExecutorID) bool { return id == m.Executor }), append(s.ended, m)
	case standalone.ApplicationWaiting:
		s.warnings = append(s.warnings, m.Reason)
	case standalone.ApplicationRemoved:
		s.failure = m.Reason
	case pods.Released:
		s.released = true
	}
}

// agreesOn checks that the driver and Kubernetes have the same executors.
func (s *scene) agreesOn(count int) {
	s.t.Helper()
	if s.failure != "" || len(s.live) != count || !slices.Equal(s.live, s.ids()) {
		s.t.Fatalf("the driver has %v and Kubernetes %v, want the same %d; failure: %q", s.live, s.ids(), count, s.failure)
	}
}

func (s *scene) leavesNothing() {
	s.t.Helper()
	if s.secret || len(s.pods) > 0 {
		s.t.Errorf("left are the pods %v, and the Secret: %v", s.ids(), s.secret)
	}
}

func (s *scene) failedWith(parts ...string) {
	s.t.Helper()
	wantError(s.t, fmt.Errorf("failure %q", s.failure), parts...)
	s.leavesNothing()
}
