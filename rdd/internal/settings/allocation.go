package settings

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/vonk/vonk/backend"
)

// allocation holds the settings of dynamic allocation, which end up in Endpoint.
type allocation struct {
	allocate, trackShuffles, shuffleService bool
	dynamic                                 backend.Allocation
}

const dynamicPrefix = "dynamicAllocation."

var allocationEntries = []Entry{
	{dynamicPrefix + "enabled", "false", "Whether executors [come and go with the work](scheduling.md#dynamic-allocation).",
		boolean(func(s *Settings) *bool { return &s.allocate })},
	{dynamicPrefix + "minExecutors", "0", "The fewest executors that the application asks for.",
		count(0, math.MaxInt32, func(s *Settings) *int { return &s.dynamic.Min })},
	{dynamicPrefix + "maxExecutors", "", "The most executors that the application asks for. By default, as many as its tasks can use.",
		count(1, math.MaxInt32, func(s *Settings) *int { return &s.dynamic.Max })},
	{dynamicPrefix + "initialExecutors", "", "How many executors the application starts with. By default `dynamicAllocation.minExecutors`.",
		count(0, math.MaxInt32, func(s *Settings) *int { return &s.dynamic.Initial })},
	{dynamicPrefix + "executorAllocationRatio", "1", "The share of the running and waiting tasks that the application asks for slots for.",
		ratio(0.001, 1, func(s *Settings) *float64 { return &s.dynamic.Ratio })},
	{dynamicPrefix + "schedulerBacklogTimeout", "1s", "How long tasks wait for a slot before the application asks for another executor.",
		duration(time.Millisecond, func(s *Settings) *time.Duration { return &s.dynamic.BacklogTimeout })},
	{dynamicPrefix + "sustainedSchedulerBacklogTimeout", "", "The time between further requests for executors. By default `dynamicAllocation.schedulerBacklogTimeout`.",
		duration(time.Millisecond, func(s *Settings) *time.Duration { return &s.dynamic.SustainedTimeout })},
	{dynamicPrefix + "executorIdleTimeout", "60s", "How long an executor that holds nothing may be idle before it is released.",
		duration(time.Millisecond, func(s *Settings) *time.Duration { return &s.dynamic.IdleTimeout })},
	{dynamicPrefix + "cachedExecutorIdleTimeout", "", "The idle time-out of an executor with cached partitions. By default, for ever.",
		duration(time.Millisecond, func(s *Settings) *time.Duration { return &s.dynamic.CachedTimeout })},
	{dynamicPrefix + "shuffleTracking.timeout", "", "The idle time-out of an executor with shuffle output that a later job could use. By default, for ever.",
		duration(time.Millisecond, func(s *Settings) *time.Duration { return &s.dynamic.ShuffleTimeout })},
	{dynamicPrefix + "shuffleTracking.enabled", "true", "Accepted from Spark's configurations. It may be false only with `shuffle.service.enabled`, and changes nothing.",
		boolean(func(s *Settings) *bool { return &s.trackShuffles })},
}

func (s *Settings) deriveAllocation() error {
	if !s.allocate {
		return nil
	}
	a, e := &s.dynamic, &s.Endpoint
	if _, given := s.Given[dynamicPrefix+"initialExecutors"]; !given {
		a.Initial = a.Min
	}
	a.Max, a.SustainedTimeout = cmp.Or(a.Max, math.MaxInt32), cmp.Or(a.SustainedTimeout, a.BacklogTimeout)
	if err := s.checkAllocation(); err != nil || s.Master.Kind == Local {
		return err
	}
	cores := cmp.Or(s.ExecutorCores, s.Master.Cores, e.TaskCores)
	a.Slots, e.Allocation = cores/e.TaskCores, a
	// The first tasks must not wait for executors that nobody has asked for.
	initial := int(math.Ceil(s.minRegistered * float64(a.Initial) * float64(cores)))
	e.MinCores = min(initial, cmp.Or(e.MinCores, initial))
	return nil
}

func (s *Settings) checkAllocation() error {
	a, m := &s.dynamic, s.Master
	more := func(key string, value any, other string, limit any) error {
		return fmt.Errorf("%[1]s%[2]s (%[3]v) is more than %[1]s%[4]s (%[5]v)", dynamicPrefix, key, value, other, limit)
	}
	smallest := cmp.Or(s.ExecutorCores, s.Endpoint.TaskCores)
	switch {
	case a.Min > a.Max:
		return more("minExecutors", a.Min, "maxExecutors", a.Max)
	case a.Min > a.Initial:
		return more("minExecutors", a.Min, "initialExecutors", a.Initial)
	case a.Initial > a.Max:
		return more("initialExecutors", a.Initial, "maxExecutors", a.Max)
	case a.CachedTimeout > 0 && a.IdleTimeout > a.CachedTimeout:
		return more("executorIdleTimeout", a.IdleTimeout, "cachedExecutorIdleTimeout", a.CachedTimeout)
	case a.ShuffleTimeout > 0 && a.IdleTimeout > a.ShuffleTimeout:
		return more("executorIdleTimeout", a.IdleTimeout, "shuffleTracking.timeout", a.ShuffleTimeout)
	case !s.trackShuffles && !s.shuffleService:
		return errors.New(dynamicPrefix + "shuffleTracking.enabled must be true, or else shuffle.service.enabled: with no shuffle service, an executor has to stay while its output is needed")
	case s.MaxCores > 0 && a.Min > s.MaxCores/smallest:
		return fmt.Errorf("%sminExecutors (%d) is more than fit in cores.max (%d)", dynamicPrefix, a.Min, s.MaxCores)
	case (m.Kind == LocalCluster || m.Kind == Sim) && a.Min > m.Workers*(m.Cores/cmp.Or(s.ExecutorCores, m.Cores)):
		return fmt.Errorf("%sminExecutors (%d) is more than fit on the workers of %s", dynamicPrefix, a.Min, m.URL)
	}
	return nil
}
