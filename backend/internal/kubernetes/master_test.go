package kubernetes

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/vonk/vonk/backend/internal/kubernetes/pods"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rpcenv"
)

var runs = podState{phase: running}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want %q in it", err, part)
		}
	}
}

func TestTheDriverAndKubernetesAgreeAfterAnyTrouble(t *testing.T) {
	for seed := range uint64(200) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			s, total := newScene(t, seed, 3, runs), 3
			s.unreliability = s.rand.Float64() / 2
			for range 30 {
				s.pass(time.Duration(s.rand.IntN(2000)) * time.Millisecond)
				victim := task.ExecutorID(max(0, len(s.added)-1-s.rand.IntN(4)))
				switch s.rand.IntN(4) {
				case 0:
					total = s.rand.IntN(6)
					s.say(standalone.RequestExecutors{Total: total})
				case 1:
					s.say(standalone.KillExecutors{Executors: []task.ExecutorID{victim}})
				case 2:
					s.remove(victim)
				case 3:
					s.set(victim, podState{phase: removed, reason: "evicted"})
				}
			}
			s.unreliability = 0
			if seed%2 == 0 { // the others end with calls under way
				s.say(standalone.KillExecutors{Executors: slices.Clone(s.live[min(total, len(s.live)):])})
				s.pass(30 * time.Second)
				s.agreesOn(total)
			}
			s.say(pods.Release{})
			if s.pass(time.Minute); !s.released {
				t.Error("the driver was never released")
			}
			s.leavesNothing()
		})
	}
}

func TestEveryEndOfAnApplicationClearsItAtAnyMoment(t *testing.T) {
	for ms := range 120 {
		for name, end := range map[string]func(*scene){
			"unregistered": func(s *scene) { s.say(standalone.UnregisterApplication{}) },
			"disconnected": func(s *scene) { s.say(rpcenv.Disconnected{Peer: s.driver}) },
			"shut down":    func(s *scene) { s.say(Shutdown{}) },
		} {
			s := newScene(t, uint64(ms), 5, runs)
			s.pass(time.Duration(ms) * time.Millisecond)
			end(s)
			s.pass(time.Minute)
			if s.leavesNothing(); t.Failed() {
				t.Fatalf("when it was %s after %d ms", name, ms)
			}
		}
	}
}

func TestADriverIsReleasedThoughKubernetesIsDown(t *testing.T) {
	s := newScene(t, 1, 2, runs)
	s.pass(5 * time.Second)
	s.unreliability = 1
	s.pass(time.Hour)
	s.agreesOn(2)
	s.say(pods.Release{})
	if s.pass(5 * time.Second); !s.released || !slices.Equal(s.warnings, []string{errDown.Error()}) {
		t.Errorf("released: %v, with the warnings %q", s.released, s.warnings)
	}
}

func TestAPodThatGoesBetweenTwoWatchesIsReplaced(t *testing.T) {
	s := newScene(t, 1, 2, runs)
	s.pass(5 * time.Second)
	s.unreliability = 1
	s.pass(time.Second)
	s.remove(0)
	s.unreliability = 0
	s.pass(5 * time.Second)
	if s.agreesOn(2); !slices.Equal(s.ended, []standalone.ExecutorUpdated{{Executor: 0, Reason: deletedReason}}) {
		t.Errorf("the driver heard %+v", s.ended)
	}
}

func TestAPodWithFallbackStorageIsReplacedAtOnceAndKeptUntilItEnds(t *testing.T) {
	s := newScene(t, 1, 2, runs)
	s.settings = withFallback
	s.pass(5 * time.Second)
	s.set(0, podState{phase: removed, reason: deletedReason, deleting: true, terminating: true})
	s.pass(5 * time.Second)
	s.agreesOn(3)
	s.remove(0)
	s.pass(5 * time.Second)
	if s.agreesOn(2); len(s.added) != 3 || !slices.Equal(s.ended, []standalone.ExecutorUpdated{{Executor: 0, Reason: deletedReason}}) {
		t.Errorf("the driver heard of %d executors, and %+v", len(s.added), s.ended)
	}
}

func TestAnObstacleIsToldOnceAndEndsTheApplicationInTime(t *testing.T) {
	s := newScene(t, 1, 20, podState{phase: stuck, reason: "no room"})
	if s.pass(5*time.Minute - time.Second); s.failure != "" || !slices.Equal(s.warnings, []string{"no room"}) {
		t.Errorf("it failed with %q, and warned of %q", s.failure, s.warnings)
	}
	s.pass(2 * time.Second)
	s.failedWith("no pod has started within 5m0s", "no room")
}

func TestAPodThatIsSlowForNoStatedReasonIsMentioned(t *testing.T) {
	s := newScene(t, 1, 3, podState{reason: "ContainerCreating"})
	if s.pass(time.Minute); len(s.warnings) != 1 || !strings.Contains(s.warnings[0], "still ContainerCreating after 15s; kubectl describe pods -l vonk-app=vonk-test-") {
		t.Errorf("it warned of %q", s.warnings)
	}
}

func TestOneRunningPodOrNoneWantedIsNoStarvation(t *testing.T) {
	s := newScene(t, 1, 3, podState{phase: stuck, reason: "no room"})
	s.pass(time.Minute)
	s.set(1, runs)
	s.pass(10 * time.Minute)
	s.agreesOn(3)

	s.say(standalone.RequestExecutors{Total: 0})
	s.pass(time.Second)
	s.agreesOn(1) // only the driver knows what a running executor holds
	s.say(standalone.KillExecutors{Executors: []task.ExecutorID{1}})
	s.pass(10 * time.Minute)
	s.agreesOn(0)
}

func TestAnExecutorInUseIsNotTakenBackThoughItsPodSeemsPending(t *testing.T) {
	s := newScene(t, 1, 3)
	s.pass(5 * time.Second)
	s.say(standalone.RequestExecutors{Total: 1, Live: []task.ExecutorID{1}})
	s.pass(time.Second)
	if s.agreesOn(1); s.live[0] != 1 {
		t.Errorf("it kept %v", s.live)
	}
}

func TestALargeRequestDoesNotFloodAFullCluster(t *testing.T) {
	s := newScene(t, 1, 250)
	s.pass(time.Minute)
	s.agreesOn(maxPending)
	s.fate = []podState{runs}
	for _, id := range s.ids() {
		s.set(id, runs)
	}
	s.pass(time.Minute)
	s.agreesOn(250)
}

func TestExecutorsThatCannotStartEndTheApplication(t *testing.T) {
	for _, instances := range []int{1, 30} {
		s := newScene(t, 1, instances, runs, podState{phase: failedToStart, reason: "no such file"})
		s.pass(time.Minute)
		s.failedWith("its executors cannot start: no such file")
	}
}

func TestExecutorsThatKeepCrashingAreReplacedMoreSlowlyAndThenNot(t *testing.T) {
	s := newScene(t, 1, 1, runs, podState{phase: crashed, reason: "OOMKilled", appsFault: true})
	s.pass(5 * time.Minute)
	s.failedWith("crashed 10 times in a row: OOMKilled")
	if len(s.added) != maxCrashes || s.added[1]-s.added[0] > 3*time.Second || s.added[9]-s.added[8] < longestPause || !s.ended[0].AppsFault {
		t.Errorf("executors came at %v, and the first went with %+v", s.added, s.ended[0])
	}
}

func TestPodsThatAreTakenAwayOrHaveLastedAreReplacedForEver(t *testing.T) {
	for _, fate := range [][]podState{
		{runs, {phase: removed, reason: "preempted"}},
		append(slices.Repeat([]podState{runs}, 12), podState{phase: crashed}),
	} {
		s := newScene(t, 1, 1, fate...)
		if s.pass(10 * time.Minute); s.failure != "" || len(s.ended) < 3*maxCrashes {
			t.Errorf("after %d ends, it failed with %q", len(s.ended), s.failure)
		}
	}
}

func TestABadNodeDoesNotEndAnApplicationThatHasAGoodPod(t *testing.T) {
	s := newScene(t, 1, 2, runs)
	s.pass(5 * time.Second)
	s.fate = []podState{{phase: failedToStart}}
	s.remove(1)
	if s.pass(10 * time.Minute); s.failure != "" || s.live[0] != 0 || len(s.ended) < 3*maxCrashes {
		t.Errorf("after %d ends it has %v, and failed with %q", len(s.ended), s.live, s.failure)
	}
}

func TestAnApplicationThatLostItsLinkCannotRegisterAgain(t *testing.T) {
	s := newScene(t, 1, 2, runs)
	s.pass(5 * time.Second)
	s.say(rpcenv.Disconnected{Peer: s.driver})
	s.say(standalone.RegisterApplication{Application: testApplication})
	s.pass(5 * time.Second)
	s.failedWith("its pods were deleted")
}
