package settings

import "cmp"

// Adaptive says how plans follow the measured sizes of shuffles. Sizes are in encoded bytes.
type Adaptive struct {
	Enabled                     bool
	AdvisorySize, MinSize       int64
	SkewFactor                  float64
	SkewThreshold, MaxBroadcast int64
	// KnowsCores says that Settings.Parallelism is no mere guess.
	KnowsCores bool
}

const maxBroadcastKey = "adaptive.autoBroadcastJoinThreshold"

var adaptiveEntries = []Entry{
	{"adaptive.enabled", "false", "Whether partitions and joins [follow the measured sizes](guide.md#adapting-to-the-data) of shuffles.",
		boolean(func(s *Settings) *bool { return &s.Adaptive.Enabled })},
	{"adaptive.advisoryPartitionSizeInBytes", "", "The most shuffled bytes that a partition should have. By default a 32nd of `executor.memory`, up to 64MiB.",
		size(1, 1, func(s *Settings) *int64 { return &s.Adaptive.AdvisorySize })},
	{"adaptive.coalescePartitions.minPartitionSize", "32KiB", "The fewest shuffled bytes that a partition should have, even if cores then stay idle.",
		size(1, 1, func(s *Settings) *int64 { return &s.Adaptive.MinSize })},
	{"adaptive.skewJoin.skewedPartitionFactor", "2", "A partition of a join is skewed if it is this many times as large as the mean of the other partitions.",
		ratio(2, 1e9, func(s *Settings) *float64 { return &s.Adaptive.SkewFactor })},
	{"adaptive.skewJoin.skewedPartitionThresholdInBytes", "128KiB", "A smaller partition is never taken for skewed.",
		size(1, 0, func(s *Settings) *int64 { return &s.Adaptive.SkewThreshold })},
	{maxBroadcastKey, "", "The largest side of a join that every task reads whole. By default a 100th of `executor.memory`, up to 10MiB. 0 means none.",
		size(1, 0, func(s *Settings) *int64 { return &s.Adaptive.MaxBroadcast })},
}

// deriveAdaptive must run before Parallelism gets its default.
func (s *Settings) deriveAdaptive() {
	a := &s.Adaptive
	a.KnowsCores = cmp.Or(s.Parallelism, s.Master.Workers*s.Master.Cores, s.MaxCores) > 0
	a.AdvisorySize = cmp.Or(a.AdvisorySize, max(min(s.ExecutorMemory/32, 64*mib), a.MinSize))
	if s.Given[maxBroadcastKey] == "" {
		a.MaxBroadcast = min(s.ExecutorMemory/100, 10*mib)
	}
}
