package rdd

import "github.com/vonk/vonk/rdd/internal/steps"

// ShuffleOption adjusts a transformation that moves records between partitions.
type ShuffleOption struct{ apply func(*steps.ShuffleOptions) }

// Partitions sets the number of partitions of the result. By default, the result has as many
// as an input that is already partitioned by key, or else as the input with the most.
// With adaptive.enabled, the default follows the size of the data.
func Partitions(n int) ShuffleOption {
	return ShuffleOption{func(o *steps.ShuffleOptions) { o.Partitions, o.HasPartitions = n, true }}
}

// Descending reverses the order of a sort. Other transformations refuse it.
func Descending() ShuffleOption {
	return ShuffleOption{func(o *steps.ShuffleOptions) { o.Descending = true }}
}

//go:noinline
func shuffleOptions(opts []ShuffleOption) (o steps.ShuffleOptions) {
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(&o)
		}
	}
	return o
}
