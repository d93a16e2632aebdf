package status

import (
	"slices"
	"strings"
	"unsafe"
)

// The defaults of Config.
const (
	DefaultJobs   = 1000
	DefaultStages = 1000
	DefaultTasks  = 200_000
)

const (
	// Failed tasks have room of their own, so that no number of successes hides one.
	failureBytes        = 16 << 20
	errorBytes          = 32 << 10
	maxRemovedExecutors = 1000
	maxAccumulators     = 1000
	maxFaults           = 1000
)

// budget is the room for one kind of ended task.
type budget struct{ used, limit int }

// shorten keeps both ends of a long error, since the stack comes last.
func shorten(text string) string {
	if len(text) <= errorBytes {
		return text
	}
	gap := "\n… " + size(int64(len(text)-errorBytes)) + " left out …\n"
	return strings.ToValidUTF8(text[:errorBytes/2]+gap+text[len(text)-errorBytes/2:], "")
}

func latest[T any](items []T, most int) []T { return items[max(len(items)-most, 0):] }

func (s *Store) cost(a *attempt, r *record) (*budget, int) {
	if r.failed {
		return &s.failures, int(unsafe.Sizeof(*r)) + len(a.errors[r.id].Message)
	}
	return &s.successes, 1
}

// charge makes room by forgetting the oldest tasks of the same kind. It takes a
// quarter of them at once, so that it has to look only rarely.
func (s *Store) charge(a *attempt, r *record) {
	full, cost := s.cost(a, r)
	if full.used += cost; full.used <= full.limit {
		return
	}
	for _, a := range s.attempts() {
		kept := a.tasks[:0]
		for i := range a.tasks {
			r := &a.tasks[i]
			if b, cost := s.cost(a, r); r.running || b != full || b.used <= b.limit-b.limit/4 {
				kept = append(kept, *r)
			} else {
				b.used -= cost
				a.Forgotten++
				delete(a.errors, r.id)
			}
		}
		if a.tasks = kept; a.State != Running && len(kept) < cap(kept)/2 {
			a.tasks = append([]record{}, kept...)
		}
	}
}

// forgetJobs drops the oldest ended jobs with their stages, so every job that is
// kept is whole. The newest stays, however many stages it has.
func (s *Store) forgetJobs() {
	for i := 0; i < len(s.jobs)-1 && (len(s.jobs) > s.config.Jobs || len(s.stages) > s.config.Stages); {
		j := s.jobs[i]
		if j.State == Running {
			i++
			continue
		}
		s.jobs = slices.Delete(s.jobs, i, i+1)
		s.app.ForgottenJobs++
		for _, id := range j.Stages {
			st := s.stages[id]
			if st.jobs = slices.DeleteFunc(st.jobs, func(other *job) bool { return other == j }); len(st.jobs) == 0 {
				s.forgetStage(st)
			}
		}
	}
}

func (s *Store) forgetStage(st *stage) {
	delete(s.stages, st.Stage)
	if st.shuffle != nil && s.writers[*st.shuffle] == st {
		delete(s.writers, *st.shuffle)
	}
	for _, a := range st.attempts {
		for i := range a.tasks {
			r := &a.tasks[i]
			if r.running { // its job has ended, so it was told to stop
				s.app.Tasks.end(Killed)
				s.executor(r.executor).Tasks.end(Killed)
				continue
			}
			b, cost := s.cost(a, r)
			b.used -= cost
		}
	}
}
