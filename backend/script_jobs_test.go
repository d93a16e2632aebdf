package backend_test

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vonk/vonk/actors"
	dag "github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
)

// define makes a chain of datasets, each of which reads a shuffle of the one
// before. It returns the last, to which the options apply.
func (s *schedulerScript) define(a arguments) (last *dag.RDD) {
	for _, word := range a.words {
		name, size, isNew := strings.Cut(word, ":")
		if !isNew {
			last = find(a, s.datasets, name)
			continue
		}
		a.require(s.datasets[name] == nil, "%s is defined twice", name)
		r := &dag.RDD{ID: task.RDDID(len(s.datasets) + 1), Name: name, Partitions: a.toNumber(size)}
		if last != nil {
			r.Shuffles = append(r.Shuffles, s.shuffle(last, r.Partitions))
		}
		s.datasets[name], s.names[r.ID], last = r, name, r
	}
	for _, name := range a.list("shuffles") {
		last.Shuffles = append(last.Shuffles, s.shuffle(find(a, s.datasets, name), last.Partitions))
	}
	for _, name := range a.list("narrow") {
		last.Narrow = append(last.Narrow, dag.NarrowDependency{Parent: find(a, s.datasets, name)})
	}
	for _, host := range a.list("hosts") {
		last.Hosts = append(last.Hosts, slices.DeleteFunc([]string{host}, func(h string) bool { return h == "-" }))
	}
	if a.flag("persist") {
		s.post(actors.Ref{}, scheduler, dag.StorageChanged{RDD: last.ID, Storage: task.Storage{Memory: true}})
	}
	return last
}

func (s *schedulerScript) shuffle(parent *dag.RDD, reducers int) *dag.ShuffleDependency {
	if s.shuffles[parent.Name] == nil {
		s.shuffles[parent.Name] = &dag.ShuffleDependency{ID: task.ShuffleID(parent.ID), Name: parent.Name, Parent: parent, Reducers: reducers}
	}
	return s.shuffles[parent.Name]
}

func (s *schedulerScript) submit(a arguments) {
	r, name := s.define(a), fmt.Sprint(len(s.callers))
	properties := dag.Properties{Name: r.Name, Pool: a.text("pool", "")}
	if a.flag("mapSide") {
		s.post(s.addCaller(name, 0), scheduler, dag.MapStageSubmitted{Properties: properties, Shuffle: s.shuffle(r, 1)})
		return
	}
	job := dag.JobSubmitted{Properties: properties, RDD: r, Partitions: numbers(r.Partitions), HasEffects: a.flag("effects")}
	job.Action = make([]byte, a.number("actionSize", 1))
	if only := a.list("partitions"); only != nil {
		job.Partitions = nil
		for _, partition := range slices.DeleteFunc(only, func(p string) bool { return p == "none" }) {
			job.Partitions = append(job.Partitions, a.toNumber(partition))
		}
	}
	s.post(s.addCaller(name, len(job.Partitions)), scheduler, job)
}

// addCaller stands in for a JobWaiter. It fails the script if a job succeeds
// without each result once.
func (s *schedulerScript) addCaller(name string, results int) actors.Ref {
	rank := byCaller + len(s.callers)
	var got []int
	s.callers[name] = s.spawn("job-"+name, actors.Func(func(_ actors.Context, msg any) {
		switch m := msg.(type) {
		case dag.PartitionDone:
			if got = append(got, m.Index); s.shown["results"] {
				s.say(rank, "job %s gets result %d%s", name, m.Index, when(len(m.Value) > 0, " of %d bytes", len(m.Value)))
			}
		case dag.ResultsDiscarded:
			got = nil
			s.say(rank, "job %s discards its results", name)
		case dag.JobDone:
			if m.Err != nil {
				s.say(rank, "job %s fails: %v", name, m.Err)
				return
			}
			if slices.Sort(got); !slices.Equal(got, numbers(results)) {
				s.Errorf("job %s succeeds with the results %v", name, got)
			}
			s.say(rank, "job %s succeeds%s%s", name, when(m.Version > 0, " with version %d", m.Version), when(m.Outputs.Maps != nil, ": %s", s.describeInput(m.Outputs)))
		}
	}))
	return s.callers[name]
}

func (s *schedulerScript) cancel(a arguments) {
	s.post(find(a, s.callers, a.words[0]), scheduler, dag.JobCancelled{Reason: "unwanted"})
}

func (s *schedulerScript) unpersist(a arguments) {
	s.post(actors.Ref{}, scheduler, dag.StorageChanged{RDD: s.define(a).ID})
}

func (s *schedulerScript) release(a arguments) {
	r := s.define(a)
	s.post(actors.Ref{}, scheduler, dag.RDDReleased{RDD: r.ID, Shuffle: r.Shuffles[0].ID})
}
