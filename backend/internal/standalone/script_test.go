package standalone_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/backend/internal/standalone/internal/rig"
	"github.com/vonk/vonk/backend/internal/standalone/master"
	"github.com/vonk/vonk/backend/internal/standalone/statestore"
	"github.com/vonk/vonk/backend/internal/standalone/worker"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/task"
)

// TestScripts runs testdata/scripts, each under several seeds. With -rewrite it
// records what happens instead, which is then to be read against the comments.
//
// A block starts with one of these words, and goes on with the actions of script.act:
//
//	new                start again with an empty world, and print nothing
//	do                 print nothing
//	watch [MESSAGE...] print the messages and events, or only those of these types
//	status [MASTER]    print what the master then knows, and what the workers run
//	losses             print the workers that the master m has lost
func TestScripts(t *testing.T) {
	datadriven.Walk(t, "testdata/scripts", func(t *testing.T, path string) {
		for seed := range uint64(5) {
			var s *script
			datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
				if d.Cmd == "new" {
					s = &script{Rig: rig.New(t, seed), resume: map[string]func(){}}
					s.Observe = s.note
				}
				return s.block(d)
			})
		}
	})
}

type script struct {
	*rig.Rig
	transcript
	resume map[string]func()
}

func (s *script) note(from, to string, msg any) { s.add(s.World.Elapsed(), from, to, msg) }

func (s *script) block(d *datadriven.TestData) string {
	s.begin(s.World.Elapsed())
	for line := range strings.Lines(d.Input) {
		words := strings.Fields(line)
		s.act(words[0], parseWords(s.Rig, words[1:]))
		s.Run(rig.Moment)
	}
	var names []string
	for _, arg := range d.CmdArgs {
		names = append(names, arg.Key)
	}
	switch d.Cmd {
	case "new", "do":
		return ""
	case "watch":
		return s.print(names)
	case "status":
		return s.rename(s.status(append(names, "m")[0]))
	case "losses":
		return s.losses()
	}
	return "unknown block " + d.Cmd
}

// act does one line. Every application is named for its driver's node.
func (s *script) act(action string, a words) {
	name := a.plain[0]
	switch action {
	case "wait": // DURATION
		s.Run(a.duration(name) - rig.Moment)
	case "url": // MASTER...
		s.URL = nil
		for _, node := range a.plain[:len(a.plain)-1] {
			s.URL = append(s.URL, node+":1")
		}
	case "master": // NAME [store] [standby] [pack] [default-cores=N]
		config := master.Config{Standby: a.has("standby"), Pack: a.has("pack"), DefaultCores: a.number("default-cores")}
		if a.has("store") {
			config.Store = &s.Store
		}
		s.StartMaster(name, config)
	case "elect": // MASTER
		s.Send(name, standalone.MasterName, master.ElectedLeader{Store: &s.Store})
	case "revoke": // MASTER
		s.Send(name, standalone.MasterName, master.RevokedLeadership{Err: statestore.ErrDeposed})
	case "store": // [delay=DURATION] [broken]
		if s.Store.Delay, s.Store.Broken = a.duration(a.values["delay"]), nil; a.has("broken") {
			s.Store.Broken = errors.New("disk full")
		}
	case "worker": // NAME cores=N [id=ID] [rack=NAME] [gpu=ADDRESS,...] [first-release] [as for machine]
		offer := standalone.WorkerDescription{ID: a.values["id"], Cores: a.number("cores"), Rack: a.values["rack"]}
		if a.has("gpu") {
			offer.Resources = task.Resources{"gpu": strings.Split(a.values["gpu"], ",")}
		}
		s.FirstRelease = a.has("first-release")
		s.AddWorker(name, offer)
		fallthrough
	case "machine": // WORKER [hang] [crash=CODE] [linger=DURATION] [refuse-drivers]
		m := s.Machines[name]
		m.RefuseDrivers = a.has("refuse-drivers")
		if m.Hang, m.Linger, m.Crash = a.has("hang"), a.duration(a.values["linger"]), nil; a.has("crash") {
			m.Crash = &executor.Exit{Code: a.number("crash"), Reason: "exit " + a.values["crash"]}
		}
	case "exit": // WORKER code=CODE, for its oldest process
		m := s.Machines[name]
		m.Exit(rig.KeyOf(m.Alive[0]), executor.Exit{Code: a.number("code"), Reason: "exit " + a.values["code"]})
	case "drain": // WORKER
		s.Send(name, executor.WorkerEndpointName, worker.Drain{Timeout: worker.DefaultDrainTimeout})
	case "submit": // NAME [cap=N] [size=N] [task=N] [gib=N] [gpu=N] [platform=OS/CPU] [limit=N]
		app := standalone.ApplicationDescription{
			MaxCores: a.number("cap"), ExecutorCores: a.number("size"), TaskCores: a.number("task"),
			ExecutorMemory: int64(a.number("gib")) * rig.GiB, Platform: a.values["platform"],
		}
		if a.has("gpu") {
			app.ExecutorResources = map[string]int{"gpu": a.number("gpu")}
		}
		if a.has("limit") {
			app.ExecutorLimit = new(a.number("limit"))
		}
		s.Submit(name, app)
	case "hand-over": // NAME [to=MASTER] [attempts=N] [cores=N] [gib=N] [size=N] [platform=OS/CPU]
		s.HandOver(cmp.Or(a.values["to"], "m"), name, standalone.DriverDescription{
			MaxAttempts: a.number("attempts"), Cores: a.number("cores"), Memory: int64(a.number("gib")) * rig.GiB, ExecutorCores: a.number("size"), Platform: a.values["platform"],
		})
	case "driver-exits": // NODE code=CODE
		s.attempt(name).End(standalone.DriverExit{Code: a.number("code"), Reason: "exit " + a.values["code"]})
	case "vonk-kill-submitted": // NODE
		s.Tell(s.URL[0], standalone.MasterName, standalone.KillApplication{App: s.attempt(name).App})
	case "request": // APPLICATION total=N [release=N]
		if s.Send(name, standalone.ClientName, backend.RequestExecutors{Total: a.number("total")}); a.has("release") {
			s.Send(name, standalone.ClientName, backend.KillExecutors{Executors: []task.ExecutorID{task.ExecutorID(a.number("release"))}})
		}
	case "replace": // APPLICATION executor=N
		s.Send(name, standalone.ClientName, backend.ReplaceExecutor{Executor: task.ExecutorID(a.number("executor"))})
	case "stop": // APPLICATION
		s.Check(s.Nodes[name].System().Stop(s.T.Context(), actors.Ref{Name: standalone.ClientName}))
	case "vonk-kill": // APPLICATION
		s.Tell(s.URL[0], standalone.MasterName, standalone.KillApplication{App: s.Drivers[name].Client.App()})
	case "stranger": // WORKER, which gets a launch and a kill from a node that is not its master
		s.Tell(name+":1", executor.WorkerEndpointName, standalone.LaunchExecutor{Cores: 1}, standalone.KillExecutor{ExecutorKey: rig.KeyOf(s.Machines[name].Alive[0])})
	case "kill": // NODE
		s.Kill(name)
	case "pause": // NODE
		s.resume[name] = s.Nodes[name].System().Pause()
	case "resume": // NODE
		s.resume[name]()
	case "cut": // NODE [NODE]
		s.Cuts = append(s.Cuts, [2]string(a.plain))
	case "heal":
		s.Heal()
	default:
		s.T.Fatalf("unknown action %q", action)
	}
}

func (s *script) attempt(node string) *rig.Attempt {
	return s.Attempts[slices.IndexFunc(s.Attempts, func(a *rig.Attempt) bool { return a.Node == node })]
}

func (s *script) status(master string) string {
	var out strings.Builder
	state := s.Masters[master].State()
	if state.Recovering {
		out.WriteString("recovering\n")
	}
	for _, w := range state.Workers {
		fmt.Fprintf(&out, "%s: %d of %d cores%s, runs", w.ID, w.CoresUsed, w.Cores, describe(struct {
			Used     task.Resources
			Draining bool
		}{w.ResourcesUsed, w.Draining}))
		var running []string
		for _, a := range s.Machines[strings.TrimSuffix(w.Address, ":1")].Drivers() {
			running = append(running, " the driver "+a.Node)
		}
		for _, p := range s.Machines[strings.TrimSuffix(w.Address, ":1")].Alive {
			running = append(running, fmt.Sprint(describe(rig.KeyOf(p)), describe(executor.Identity{Rack: p.Rack, Resources: p.Resources})))
		}
		fmt.Fprintln(&out, cmp.Or(strings.Join(running, ","), " nothing"))
	}
	for _, a := range state.Applications {
		fmt.Fprintf(&out, "%s: %s%s\n", a.ID, a.State, describe(standalone.ApplicationState{Reason: a.Reason, Executors: a.Executors, Cores: a.Cores}))
	}
	for _, d := range state.Drivers {
		fmt.Fprintf(&out, "attempt %d of %s on %s: %s%s\n", d.Attempt, d.Application, d.Worker, d.State, describe(standalone.DriverState{Reason: d.Reason}))
	}
	for _, node := range slices.Sorted(maps.Keys(s.Files)) {
		if tokens := s.Files[node].Tokens; len(tokens) > 0 {
			fmt.Fprintf(&out, "%s keeps the files of %v\n", node, slices.Sorted(maps.Keys(tokens)))
		}
	}
	return out.String()
}

func (s *script) losses() string {
	var out strings.Builder
	state := s.Masters["m"].State()
	for _, w := range state.LostWorkers {
		fmt.Fprintf(&out, "%s: %s, Executors=%d (%s)\n", w.ID, w.Condition(), w.Executors, w.Reason)
	}
	fmt.Fprintln(&out, state.WorkersLost, "in all")
	return out.String()
}

// words are the arguments of an action. The plain ones end with an empty one.
type words struct {
	rig    *rig.Rig
	plain  []string
	values map[string]string
}

func parseWords(r *rig.Rig, fields []string) words {
	a := words{rig: r, values: map[string]string{}}
	for _, field := range fields {
		key, value, isPair := strings.Cut(field, "=")
		if a.values[key] = value; !isPair {
			a.plain = append(a.plain, key)
		}
	}
	a.plain = append(a.plain, "")
	return a
}

func (a words) has(key string) bool {
	_, given := a.values[key]
	return given
}

func (a words) number(key string) int {
	n, err := strconv.Atoi(cmp.Or(a.values[key], "0"))
	a.rig.Check(err)
	return n
}

func (a words) duration(text string) time.Duration {
	d, err := time.ParseDuration(cmp.Or(text, "0"))
	a.rig.Check(err)
	return d
}
