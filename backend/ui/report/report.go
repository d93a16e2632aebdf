package report

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/vonk/vonk/actors/fault"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

// version is the version of the JSON format.
const version = 1

// maxListed bounds each list that could grow with the run.
const maxListed = 100

// Report is a finished report.
type Report struct {
	summary summary
	run     *run
}

// summary is the content of the JSON report. Its times count from the first JobStart, as a fault plan's
// do.
type summary struct {
	Report  string  `json:"report"`
	Version int     `json:"version"`
	App     string  `json:"app"`
	Master  string  `json:"master"`
	Seed    *uint64 `json:"seed,omitempty"`

	Jobs     int          `json:"jobs"`
	Failures []jobFailure `json:"failures,omitempty"`
	// Error is that of an application which failed although no job did.
	Error   string        `json:"error,omitempty"`
	Elapsed time.Duration `json:"elapsedNanos"`
	// FaultFree and Delay are nil without a baseline, and Delay also if the runs cannot be compared.
	FaultFree *time.Duration `json:"faultFreeNanos,omitempty"`
	Delay     *time.Duration `json:"delayNanos,omitempty"`
	Tasks     int            `json:"tasks"`
	TaskTime  time.Duration  `json:"taskTimeNanos"`
	Forgotten int            `json:"forgottenTasks,omitempty"`

	Total        cost       `json:"total"`
	Faults       []*account `json:"faults"`
	Unattributed cost       `json:"unattributed"`
}

type jobFailure struct {
	Job   task.JobID `json:"job"`
	Name  string     `json:"name"`
	Error string     `json:"error"`
	Rule  *int       `json:"rule,omitempty"`
}

func (r *run) report(plan fault.Plan, baselines []time.Duration) *Report {
	r.account(causeOf(len(plan) - 1))
	r.endUnfinished()
	s := summary{
		Report: "recovery", Version: version, App: sanitize(r.config.App), Master: r.config.Master, Seed: r.config.Seed,
		Jobs: r.jobCount, Failures: r.failures, Elapsed: r.jobs.To - r.jobs.From, Tasks: r.tasks, TaskTime: r.taskTime, Forgotten: r.forgotten,
		Total: r.total(), Faults: r.accounts[1:], Unattributed: r.accounts[unknown].cost,
	}
	for i, a := range s.Faults {
		if a.finish(r.jobs.From); i < len(plan) {
			a.Text, a.Fault = sanitize(plan[i].String()), plan[i].Do
		}
	}
	if s.Total.JobsFailed == 0 {
		s.Error = r.failure
	}
	s.computeDelays(baselines)
	return &Report{s, r}
}

// endUnfinished fails the jobs of a driver that died before it could end them, and kills the tasks that
// were still running after the last job.
func (r *run) endUnfinished() {
	why, at := unknown, r.now
	if i := slices.IndexFunc(r.faultsByNode[driver], func(m *faultSpan) bool { return m.kind == fault.Kill }); i >= 0 {
		why, at = r.faultsByNode[driver][i].cause, r.faultsByNode[driver][i].From
	}
	for _, id := range slices.Sorted(maps.Keys(r.runningJobs)) {
		r.jobs.To = max(r.jobs.To, at)
		r.failJob(id, "the driver ended first", why)
	}
	for _, id := range slices.Sorted(maps.Keys(r.running)) {
		a := r.running[id]
		r.now, a.stage.endedBy = max(r.jobs.To, a.From), cmp.Or(a.stage.endedBy, why)
		r.onTaskEnd(dagscheduler.TaskEnd{TaskInfo: dagscheduler.TaskInfo{Task: id}, Failure: task.Killed})
	}
}

// total sums the costs of all accounts. It counts a stage attempt once, even if the attempt recomputed the
// losses of several faults.
func (r *run) total() (sum cost) {
	stages := map[*stageAttempt]bool{}
	for _, a := range r.accounts {
		sum.Lost.Executors = append(sum.Lost.Executors, a.Lost.Executors...)
		sum.Lost.MapOutputs += a.Lost.MapOutputs
		sum.Lost.CachedPartitions += a.Lost.CachedPartitions
		sum.Lost.Tasks += a.Lost.Tasks
		sum.Lost.Exclusions += a.Lost.Exclusions
		sum.Again.Tasks += a.Again.Tasks
		sum.Again.Copies += a.Again.Copies
		sum.Again.Rollbacks += a.Again.Rollbacks
		sum.Wasted += a.Wasted
		sum.JobsFailed += a.JobsFailed
		for s := range a.Again.byStage {
			if s.resubmitted {
				stages[s] = true
			}
		}
	}
	slices.Sort(sum.Lost.Executors)
	sum.Again.Stages = len(stages)
	return sum
}

func (s summary) hasFailed() bool { return s.Total.JobsFailed > 0 || s.Error != "" }

// waitedOutsideJobs reports whether slow storage held the driver up before the first job or after the last.
// Elapsed leaves that time out.
func (s summary) waitedOutsideJobs() bool {
	return slices.ContainsFunc(s.Faults, func(a *account) bool {
		return a.Fault == fault.SlowIO && slices.ContainsFunc(a.Landings, func(l landing) bool { return l.At < 0 || l.At >= s.Elapsed })
	})
}

// computeDelays compares the run with the baselines. A run that failed gets no delay, since it did not do
// the same work.
func (s *summary) computeDelays(baselines []time.Duration) {
	if len(baselines) == 0 {
		return
	}
	if s.FaultFree = new(baselines[0]); s.hasFailed() || s.waitedOutsideJobs() {
		return
	}
	if s.Delay = new(s.Elapsed - baselines[0]); len(baselines) < len(s.Faults) {
		return
	}
	times := append(slices.Clone(baselines[:len(s.Faults)]), s.Elapsed)
	for i, a := range s.Faults {
		a.Delay = new(times[i+1] - times[i])
	}
}
