package backend_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/backend"
	dag "github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/executor/task"
)

// The ranks of lines, roughly from cause to effect.
const (
	aboutExecutors = iota
	aboutStages
	aboutSets
	aboutLaunches
	toManager
	toExecutor
	byCaller = toExecutor + 100
)

func when(condition bool, format string, args ...any) string {
	if !condition {
		return ""
	}
	return fmt.Sprintf(format, args...)
}

func (s *schedulerScript) show(on bool) func(arguments) {
	return func(a arguments) {
		for _, kind := range a.words {
			a.require(slices.Contains([]string{"launches", "results", "events", "sets", "plans"}, kind), "%s cannot be shown", kind)
			s.shown[kind] = on
		}
	}
}

func (s *schedulerScript) sayIf(kind string, rank int, format string, args ...any) {
	if s.shown[kind] {
		s.say(rank, format, args...)
	}
}

func (s *schedulerScript) onEvent(event any) {
	switch e := event.(type) {
	case backend.ExecutorAdded:
		s.sayIf("events", aboutExecutors, "e%d is added: slots=%d", e.Executor, e.Slots)
	case backend.ExecutorRemoved:
		s.say(aboutExecutors, "e%d is %s: %s", e.Executor, map[bool]string{true: "released", false: "removed"}[e.Released], e.Reason)
	case backend.ExecutorDecommissioned:
		s.say(aboutExecutors, "e%d drains", e.Executor)
	case backend.ShuffleServiceRemoved:
		s.say(aboutExecutors, "the store on %s is removed: %s", e.Host, e.Reason)
	case backend.ExecutorExcluded:
		s.say(aboutExecutors, "%s%s is excluded%s%s", e.Worker, when(e.Worker == "", "e%d", e.Executor), when(e.Set != "", " from %s", e.Set),
			when(e.Duration != 0, " for %v", e.Duration))
	case backend.TaskStart:
		t := &scriptedTask{on: s.executors[fmt.Sprint("e", e.Executor)]}
		t.ID, t.Set, t.Partition, t.Attempt = e.Task, task.StageAttempt{Stage: e.Stage, Attempt: e.StageAttempt}, e.Partition, e.Attempt
		s.tasks = append(s.tasks, t)
		s.sayIf("launches", aboutLaunches, "launch %v on e%d%s%s", t, e.Executor,
			when(e.Locality != "none" && !e.Speculative, " (%s)", e.Locality), when(e.Speculative, " as a copy"))
	case dag.JobStart:
		s.sayIf("events", aboutStages, "JobStart %d: stages %v", e.Job, e.Stages)
	case dag.JobEnd:
		s.sayIf("events", aboutStages, "JobEnd %d%s", e.Job, when(e.Error != "", " with an error"))
	case dag.TaskEnd:
		s.sayIf("events", aboutStages, "TaskEnd %v%s%s", s.tasks[e.Task], when(e.Failure != "", " %s", e.Failure), when(e.Updates != nil, " with updates"))
	case dag.StageSubmitted:
		s.say(aboutStages, "stage %d.%d (%s) starts: tasks=%d", e.Stage, e.Attempt, e.Name, e.Tasks)
	case dag.StageCompleted:
		s.say(aboutStages, "stage %d.%d %s%s", e.Stage, e.Attempt, when(e.Error == "", "ends"), when(e.Error != "", "fails: %s", e.Error))
	case dag.OutputsLost:
		s.say(aboutStages, "e%d is written off: outputs=%d%s", e.Executor, e.MapOutputs, when(e.CachedPartitions > 0, " cached=%d", e.CachedPartitions))
	case dag.ShuffleChanged:
		s.say(aboutStages, "partition %d of stage %d has changed", e.Partition, e.Stage)
	}
}

func (s *schedulerScript) onMessage(e actors.Envelope) {
	to, rank := s.executors[e.To.Name], toExecutor
	if to != nil {
		rank += int(to.Executor)
	}
	switch m := e.Message.(type) {
	case dag.SubmitTasks:
		s.onSet(m.Set)
	case backend.ReplaceExecutor:
		s.say(toManager, "the manager is asked to replace e%d", m.Executor)
	case backend.RequestExecutors:
		s.say(toManager, "the manager is asked for a total of %d", m.Total)
	case backend.KillExecutors:
		s.say(toManager, "the manager is asked to kill %v", m.Executors)
	case executor.RegisterExecutorFailed:
		s.say(rank, "%s is refused: %s", e.To.Name, m.Reason)
	case executor.LaunchTask:
		t := s.tasks[m.Task.ID]
		s.sayIf("plans", rank, "%s gets %v %s its plan", e.To.Name, t, map[bool]string{true: "with", false: "without"}[m.Task.Plan != nil])
		if gpus := m.Task.Resources["gpu"]; gpus != nil {
			s.sayIf("launches", rank, "%v has the gpus %v", t, gpus)
		}
	case executor.ForgetTaskSet:
		s.sayIf("plans", rank, "%s forgets the plan of %v", e.To.Name, m.Set)
	case executor.KillTask:
		s.tasks[m.Task].killed = true
		s.say(rank, "kill %v on %s", s.tasks[m.Task], e.To.Name)
	case executor.StopExecutor:
		to.gone = true
		s.sayIf("events", rank, "%s is told to stop", e.To.Name)
	case executor.RemoveBlocks:
		if group := m.Groups[0]; to != nil && group.Kind == blocks.Result {
			s.say(rank, "%s drops the result of %v", e.To.Name, s.tasks[group.Owner])
		} else if to != nil {
			s.say(rank, "%s drops the %s of %s", e.To.Name, group.Kind, s.names[task.RDDID(group.Owner)])
		}
	}
}

func (s *schedulerScript) onSet(set *dag.TaskSet) {
	plan, err := codec.Unmarshal[task.Plan](set.Plan)
	s.must(err)
	s.plans[set.ID] = plan
	text := fmt.Sprintf("set %v: partitions=%v job=%d%s epoch=%d", set.ID, set.Partitions, set.Job, when(set.Pool != "", " pool=%s", set.Pool), set.Epoch)
	for _, input := range plan.Inputs {
		text += ", reads " + s.describeInput(input)
	}
	for i, p := range set.Preferred {
		places := slices.Clone(p.Hosts)
		for _, id := range p.Executors {
			places = append(places, fmt.Sprint("e", id))
		}
		text += when(places != nil, ", %d %s %s", set.Partitions[i], map[bool]string{true: "likes", false: "wants"}[p.Eager], strings.Join(places, "|"))
	}
	s.sayIf("sets", aboutSets, "%s", text)
}

func (s *schedulerScript) describeInput(input task.ShuffleInput) string {
	holders := slices.Repeat([]string{"-"}, len(input.Maps))
	for partition, output := range input.Maps {
		if output.Holder != task.Missing {
			holders[partition] = cmp.Or(input.Holders[output.Holder].Store, fmt.Sprint("e", input.Holders[output.Holder].Executor))
		}
	}
	return fmt.Sprintf("%s from %v", s.names[task.RDDID(input.Shuffle)], holders)
}
