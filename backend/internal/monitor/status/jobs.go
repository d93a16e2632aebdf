package status

import (
	"cmp"
	"slices"
	"time"

	"github.com/vonk/vonk/backend/internal/taskscheduler"
	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

// Job is one job, with the sums over its stages.
type Job struct {
	ID                       task.JobID
	Name, Pool, Group, Error string
	// Purpose is set if the job only prepares a step of its action.
	Purpose string
	State   State
	Span
	Stages []task.StageID
	// StageCounts counts each stage by its latest attempt.
	StageCounts   Counts
	SkippedStages int
	Tasks         Counts
	// Partitions is how many partitions the job has to compute, and Done how many of them are finished.
	Partitions, Done, SkippedPartitions int
	Metrics                             task.Metrics
	Work                                Work
	Warnings                            []Warning
	// These count the stages and partitions that never ran, because the job failed first.
	NotRunStages, NotRunPartitions int
}

// job is a Job as it is stored. The sums over its stages are left zero, and viewJob computes them.
type job Job

// Jobs returns the retained jobs, the newest first.
func (s *Store) Jobs() []Job {
	defer s.beginRead()()
	jobs := make([]Job, 0, len(s.jobs))
	for _, j := range slices.Backward(s.jobs) {
		jobs = append(jobs, s.viewJob(j))
	}
	return jobs
}

// Job returns false if the job is unknown or no longer retained.
func (s *Store) Job(id task.JobID) (Job, bool) {
	defer s.beginRead()()
	if i, known := s.findJob(id); known {
		return s.viewJob(s.jobs[i]), true
	}
	return Job{}, false
}

func (s *Store) findJob(id task.JobID) (int, bool) {
	return slices.BinarySearchFunc(s.jobs, id, func(j *job, id task.JobID) int { return cmp.Compare(j.ID, id) })
}

func (s *Store) viewJob(j *job) Job {
	v := Job(*j)
	v.Span, v.Stages = j.at(s.now), slices.Clone(j.Stages)
	for _, id := range j.Stages {
		st := s.stages[id]
		if st.state == Skipped {
			v.SkippedStages++
			v.SkippedPartitions += st.Partitions
			continue
		}
		if st.state == NotRun {
			v.NotRunStages++
			v.NotRunPartitions += st.Partitions
		}
		v.StageCounts.add(st.state, 1)
		v.Partitions += st.Partitions
		v.Done += st.done()
		for _, a := range st.attempts {
			v.Tasks.merge(a.Tasks)
			addMetrics(&v.Metrics, &a.Metrics)
			v.Work.add(new(s.workOf(a)))
			v.Warnings = append(v.Warnings, s.warnings(a)...)
		}
	}
	return v
}

func (s *Store) onJobStart(at time.Time, e dagscheduler.JobStart) {
	i, known := s.findJob(e.Job)
	if known {
		return
	}
	j := &job{ID: e.Job, Name: e.Name, Purpose: e.Purpose, Pool: taskscheduler.DefaultPool, Group: e.Group, State: Running, Span: Span{Start: at}}
	if s.app.Fair && e.Pool != "" {
		j.Pool = e.Pool
	}
	s.jobs = slices.Insert(s.jobs, i, j)
	s.app.Jobs.Running++
	for _, id := range e.Stages {
		s.addStage(j, id)
	}
	s.addGraph(j, e.Graph)
	s.forgetJobs()
}

func (s *Store) onJobExtended(e dagscheduler.JobExtended) {
	if i, known := s.findJob(e.Job); known {
		s.addGraph(s.jobs[i], e.Graph)
	}
}

func (s *Store) addGraph(j *job, graph []dagscheduler.StageInfo) {
	for _, info := range graph {
		st := s.addStage(j, info.Stage)
		if st.StageInfo = info; info.Skipped && st.state == Pending {
			st.state = Skipped
		}
		s.addDatasets(info.Steps)
	}
}

// addStage adds a stage to a job, and creates the stage if no other job has it.
func (s *Store) addStage(j *job, id task.StageID) *stage {
	st := s.stages[id]
	if st == nil {
		st = &stage{StageInfo: dagscheduler.StageInfo{Stage: id}, pool: j.Pool, state: Pending}
		s.stages[id] = st
	}
	if i, listed := slices.BinarySearch(j.Stages, id); !listed {
		j.Stages, st.jobs = slices.Insert(j.Stages, i, id), append(st.jobs, j)
	}
	return st
}

func (s *Store) onJobEnd(at time.Time, e dagscheduler.JobEnd) {
	i, known := s.findJob(e.Job)
	if !known || s.jobs[i].State != Running {
		return
	}
	j := s.jobs[i]
	j.State, j.End, j.Error = outcome(e.Error), at, truncateError(e.Error)
	s.app.Jobs.end(j.State)
	for _, id := range j.Stages {
		st := s.stages[id]
		if st.state != Pending || slices.ContainsFunc(st.jobs, func(other *job) bool { return other.State == Running }) {
			continue
		}
		if st.state = Skipped; j.State == Failed {
			st.state = NotRun
		}
	}
	s.forgetJobs()
}
