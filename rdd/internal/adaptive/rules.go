package adaptive

import (
	"fmt"
	"slices"

	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/settings"
)

const (
	// Map tasks write at least minReducers. They write more for many cores or much data, but each reducer
	// costs every map task a buffer and an entry in its index.
	minReducers         = 64
	maxReducers         = 1 << 14
	reducersForEachCore = 4
	// headroom is how many times its estimate a shuffle may turn out to be, and still get enough partitions.
	headroom = 4
	// A partition with a fairShare-th of the advisory size is of a fair size.
	fairShare = 8
	// tolerance is how many times too large or too small a partition may be, if that saves a shuffle.
	tolerance = 4
)

// rules turns sizes into numbers of partitions.
type rules struct {
	settings.Adaptive
	parallelism int
}

func rulesOf(d *lineage.Dataset) rules {
	return rules{d.Graph.Settings.Adaptive, d.Graph.Settings.Parallelism}
}

// reducers returns how many reducers the map tasks of a shuffle write. The shuffle can then have any
// number of partitions that divides the result. If the input is FromKeyed, usual is such a number.
func (r rules) reducers(usual int, input lineage.Estimate) int {
	reducers := min(r.parallelism, maxReducers)
	if input.FromKeyed {
		if reducers = leastCommonMultiple(usual, reducers); reducers > max(usual, r.parallelism)*minReducers || reducers > maxReducers {
			reducers = usual
		}
	}
	enough := max(minReducers, float64(usual), float64(reducersForEachCore*r.parallelism), headroom*input.Most/float64(r.AdvisorySize))
	for float64(reducers) < enough && (2*reducers <= maxReducers || reducers < usual && 2*reducers <= lineage.MaxPartitions) {
		reducers *= 2
	}
	return reducers
}

func leastCommonMultiple(a, b int) int {
	divisor := a
	for rest := b; rest > 0; {
		divisor, rest = rest, divisor%rest
	}
	return a / divisor * b
}

// ideal returns enough partitions to keep each under the advisory size, and to give each core a partition
// that is worth a task. It does not merge partitions of a fair size, which would only make their tables slower.
func (r rules) ideal(bytes int64, usual int) int {
	cores := r.parallelism
	if !r.KnowsCores {
		cores = max(cores, usual)
	}
	partitions := int(min(max(1, (bytes+r.AdvisorySize-1)/r.AdvisorySize, min(int64(cores), bytes/r.MinSize), min(int64(usual), bytes/max(r.AdvisorySize/fairShare, r.MinSize))), lineage.MaxPartitions))
	if partitions > cores { // so that the last wave of tasks is full
		partitions += (r.parallelism - partitions%r.parallelism) % r.parallelism
	}
	return min(partitions, lineage.MaxPartitions)
}

// RangePartitions returns the number of partitions for a sort of that many bytes.
func RangePartitions(d *lineage.Dataset, bytes int64, usual int) int {
	return rulesOf(d).ideal(bytes, usual)
}

// hashPartitions returns a divisor of reducers. A loop often joins a shuffle's result with a keyed
// ancestor, which takes no further shuffle if both have the usual number. So for an input that is
// fromKeyed, that number stays unless it is far off.
func (r rules) hashPartitions(bytes int64, reducers, usual int, fromKeyed bool) int {
	ideal := r.ideal(bytes, usual)
	if fromKeyed && tolerance*bytes/int64(usual) >= r.MinSize && usual >= min(ideal, r.parallelism) && tolerance*usual >= ideal {
		return usual
	}
	for partitions := ideal; partitions < reducers; partitions++ {
		if reducers%partitions == 0 && (partitions <= r.parallelism || partitions%r.parallelism == 0 || reducers%r.parallelism != 0) {
			return partitions
		}
	}
	return reducers
}

// isSkewed reports whether a part of the total is too much for one of so many tasks.
func (r rules) isSkewed(part, total float64, tasks int) bool {
	return tasks > 1 && part > float64(r.SkewThreshold) && part*float64(tasks-1) > r.SkewFactor*(total-part)
}

// IsSkewed is the test of a key in a sort, by bytes.
func IsSkewed(d *lineage.Dataset, part, total float64, partitions int) bool {
	return rulesOf(d).isSkewed(part, total, partitions)
}

// warnOfSkew adds a warning to a layout by hash, if its largest partition is skewed.
func (r rules) warnOfSkew(layout *lineage.Layout, sides ...*sizes) {
	byReducer, total := sumByReducer(sides...)
	byPartition, width := sumByPartition(byReducer, layout.Partitions)
	isHeavy := func(reducer int) bool { return r.isSkewed(byPartition[reducer/width], total, layout.Partitions) }
	if largest := slices.Max(byPartition); r.isSkewed(largest, total, layout.Partitions) {
		noteSkew(layout, largest, total, heaviestKeys(isHeavy, sides...))
	}
}

// sumByPartition gives each partition width reducers.
func sumByPartition(byReducer []float64, partitions int) (byPartition []float64, width int) {
	byPartition, width = make([]float64, partitions), len(byReducer)/partitions
	for reducer, bytes := range byReducer {
		byPartition[reducer/width] += bytes
	}
	return byPartition, width
}

// noteSkew says nothing if no key stands out, since the sizes of such partitions are mere estimates.
func noteSkew(layout *lineage.Layout, largest, total float64, keys []string) {
	if len(keys) == 0 {
		return
	}
	note(layout, kindSkew, int64(largest), keys,
		fmt.Sprintf("one of %d partitions has %s of %s, and tasks cannot share it", layout.Partitions, byteCount(int64(largest)), byteCount(int64(total))))
}
