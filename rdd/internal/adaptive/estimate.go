package adaptive

import "github.com/vonk/vonk/rdd/internal/lineage"

const (
	// unknownPartition is the guess for a partition of a source that cannot tell its size.
	unknownPartition = 4 << 20
	// maxEstimate keeps the guesses of a long loop finite.
	maxEstimate = 1 << 60
	// change is the factor by which a step is taken to shrink or grow its input.
	change = 8
)

// growth has the steps that usually give fewer records than they read, or more. It has 1 for those that may do either.
var growth = map[string]float64{
	"Filter": 1.0 / change, "TryFilter": 1.0 / change, "Sample": 1.0 / change, "RandomSplit": 1.0 / change,
	"FlatMap": change, "FlatMapSeq": change, "TryFlatMap": change, "FlatMapValues": change, "Cartesian": change,
	"MapPartitions": 1, "MapGroups": 1, "Pipe": 1, "Join": 1, "BroadcastJoin": 1, "Subtract": 1, "SubtractByKey": 1, "Intersection": 1,
}

// Estimate guesses the size of a dataset whose layout does not have a measured size.
func Estimate(d *lineage.Dataset, layout lineage.Layout) lineage.Estimate {
	e := layout.Estimate
	if e.Most == 0 && len(d.Parents) == 0 {
		e = lineage.Exactly(int64(layout.Partitions) * unknownPartition)
	} else if e.Most == 0 {
		for _, parent := range d.Parents {
			e.Likely, e.Most = e.Likely+parent.Layout().Estimate.Likely, e.Most+parent.Layout().Estimate.Most
		}
		if factor, changes := growth[d.Op]; changes {
			// A step that may drop records always leaves Likely below Most.
			e.Likely, e.Most = min(0.99*e.Likely*factor, maxEstimate/2), e.Most*max(factor, 1)
		}
		e.Likely, e.Most = min(e.Likely, maxEstimate), min(e.Most, maxEstimate)
	}
	e.FromKeyed = layout.Partitioner == lineage.ByHash
	for _, parent := range d.Parents {
		from := parent.Layout()
		e.FromKeyed = e.FromKeyed || !layout.Shuffled && from.Estimate.FromKeyed && from.Partitions == layout.Partitions
	}
	return e
}
