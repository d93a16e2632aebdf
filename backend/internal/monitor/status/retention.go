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

// MaxRemovedExecutors is how many of the executors that have ended are remembered.
const MaxRemovedExecutors = 1000

const (
	// Failed tasks have their own budget, so that no number of successful tasks evicts a failure.
	failureBytes    = 16 << 20
	errorBytes      = 32 << 10
	maxAccumulators = 1000
	maxFaults       = 1000
	maxLosses       = 100
)

// budget limits the retained tasks of one kind: successful or failed.
type budget struct{ used, limit int }

// truncateError cuts out the middle of a long error. It keeps the end because the stack comes last.
func truncateError(text string) string {
	if len(text) <= errorBytes {
		return text
	}
	gap := "\n… " + size(int64(len(text)-errorBytes)) + " left out …\n"
	return strings.ToValidUTF8(text[:errorBytes/2]+gap+text[len(text)-errorBytes/2:], "")
}

func keepLast[T any](items []T, limit int) []T { return items[max(len(items)-limit, 0):] }

// cost returns the budget that an ended task counts against, and how much of the budget the task uses.
func (s *Store) cost(a *attempt, r *taskRecord) (*budget, int) {
	if r.failed {
		return &s.failures, int(unsafe.Sizeof(*r)) + len(a.errors[r.id].Message)
	}
	return &s.successes, 1
}

// chargeBudget counts an ended task against its budget. If the budget is exceeded, it evicts the oldest
// tasks of the same kind. It frees a quarter of the budget at once, so that the scan is rare.
func (s *Store) chargeBudget(a *attempt, r *taskRecord) {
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
			a.tasks = append([]taskRecord{}, kept...)
		}
	}
}

// forgetJobs evicts the oldest ended jobs together with their stages, so every retained job has all its
// stages. The newest job stays, however many stages it has.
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
