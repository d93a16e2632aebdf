package settings

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/vonk/vonk/backend"
	"github.com/vonk/vonk/dagscheduler"
)

// scheduling is the part of Settings that configures the schedulers.
type scheduling struct {
	// Endpoint lacks the pools of PoolFile: see ReadPools.
	Endpoint          backend.EndpointConfig
	Stages            dagscheduler.Config
	PoolFile          string
	ExecutorResources map[string]int
	KillTimeout       time.Duration

	// These end up in Endpoint.
	minRegistered      float64
	localityWait       time.Duration
	speculate, exclude bool
	speculation        backend.Speculation
	exclusion          backend.Exclusion
}

func newScheduling() (s scheduling) {
	s.Endpoint.Pools, s.Endpoint.TaskResources, s.ExecutorResources = map[string]backend.Pool{}, map[string]int{}, map[string]int{}
	return s
}

func (s *Settings) deriveScheduling() error {
	e, m := &s.Endpoint, s.Master
	local := m.Kind == Local
	e.MaxFailures = cmp.Or(m.MaxFailures, e.MaxFailures, map[bool]int{true: 1, false: 4}[local])
	e.MaxResultSize, e.MaxTaskSize = s.MaxResult, int(s.MaxMessage)
	for key, wait := range map[string]*time.Duration{"process": &e.LocalityWait.Process, "node": &e.LocalityWait.Node, "rack": &e.LocalityWait.Rack} {
		if _, given := s.Given["locality.wait."+key]; !given {
			*wait = s.localityWait
		}
	}
	if s.Stages.MaxAttempts > 0 {
		s.Stages.MaxAttempts = max(s.Stages.MaxAttempts, s.Stages.MaxConsecutiveAttempts)
	}
	// Locality, speculation and exclusion are off on a local master, which has only one executor.
	if s.Stages.ReducerLocality = s.Stages.ReducerLocality && !local; !local {
		e.ShuffleService = s.shuffleService
		e.MinCores = int(math.Ceil(s.minRegistered * float64(cmp.Or(s.MaxCores, m.Workers*m.Cores))))
		if s.speculate {
			e.Speculation = &s.speculation
		}
		if s.exclude {
			e.Exclusion = &s.exclusion
		}
	}
	return s.checkTaskFits()
}

func (s *Settings) checkTaskFits() error {
	e := &s.Endpoint
	for _, limit := range []struct {
		what  string
		cores int
	}{{"executor.cores", s.ExecutorCores}, {"cores.max", s.MaxCores}, {"the executors of " + s.Master.URL, s.Master.Cores}} {
		if limit.cores > 0 && e.TaskCores > limit.cores {
			return fmt.Errorf("task.cpus (%d) is more than %s (%d), so no task could run", e.TaskCores, limit.what, limit.cores)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.TaskResources)) {
		wanted := e.TaskResources[name]
		if s.ExecutorResources[name] = cmp.Or(s.ExecutorResources[name], wanted); wanted > s.ExecutorResources[name] {
			return fmt.Errorf("task.resource.%[1]s.amount (%d) is more than executor.resource.%[1]s.amount (%[3]d), so no task could run",
				name, wanted, s.ExecutorResources[name])
		}
	}
	return nil
}
