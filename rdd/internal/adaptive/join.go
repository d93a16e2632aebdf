package adaptive

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rdd/internal/lineage"
)

const (
	left, right = 0, 1
	// A small side has at most a smallFactor-th of the other side's bytes.
	smallFactor = 4
	// cheapSide is a size that every task can read, however many tasks there are.
	cheapSide = 256 << 10
	// tasksForEachSpan leaves room to even out the tasks around heavy reducers.
	tasksForEachSpan = 4
)

// Join lays out the two exchanges that bring the keys of a join together.
type Join struct {
	// Sides has the exchange of the left input, and that of the right.
	Sides [2]*lineage.Dataset
	// Divisible says that the records of one key on a side may be in several tasks, if each of those tasks has
	// all of the key's records on the other side.
	Divisible [2]bool
	// Wanted is the number of partitions, or zero to leave that open.
	Wanted int
}

// Layout returns the layout of one side. The decision depends only on the inputs' layouts and on sizes that
// are measured once, so both sides come to the same.
func (j Join) Layout(side int) (lineage.Layout, error) {
	p := joinPlanner{Join: j, rules: rulesOf(j.Sides[left])}
	p.usual = lineage.CommonPartitioning(j.Wanted, j.Sides[left].Parents[0], j.Sides[right].Parents[0])
	for i, d := range j.Sides {
		p.inputs[i] = d.Parents[0].Layout()
		p.isPlaced[i] = p.usual.SamePartitioning(p.inputs[i])
		p.input.Most += p.inputs[i].Estimate.Most
		p.input.FromKeyed = p.input.FromKeyed || p.inputs[i].Estimate.FromKeyed && p.inputs[i].Partitions == p.usual.Partitions
	}
	p.written = cmp.Or(j.Wanted, p.reducers(p.usual.Partitions, p.input))
	layouts, err := p.plan()
	if l := &layouts[left]; len(l.Decisions) > 0 && l.Partitioner != lineage.ByHash {
		l.KeysMovedBy = fmt.Sprintf("%s (step %d in Lineage)", j.Sides[left].Name(), j.Sides[left].ID)
	}
	return layouts[side], err
}

// joinPlanner makes one decision. It notes the decision in the layout of the left side.
type joinPlanner struct {
	Join
	rules
	// usual is the layout without adapting, and isPlaced says which inputs have that layout already.
	usual    lineage.Layout
	inputs   [2]lineage.Layout
	isPlaced [2]bool
	// input is the estimate of both inputs together.
	input lineage.Estimate
	// written is how many reducers each shuffled side writes.
	written int
}

func (p joinPlanner) plan() (layouts [2]lineage.Layout, _ error) {
	if p.isPlaced[left] && p.isPlaced[right] {
		return [2]lineage.Layout{p.usual, p.usual}, nil
	}
	if side, found := p.likelySmallSide(); found {
		measured, err := measure(p.written, p.Sides[side])
		if err != nil {
			return layouts, err
		}
		if large := p.inputs[1-side]; p.isSmall(measured[0].total, large.Estimate, large.Partitions) {
			return p.withSmallSide(side, measured[0], large.Partitioning(), "is not shuffled"), nil
		}
		p.isPlaced[side] = false
	}
	if placed := slices.Index(p.isPlaced[:], true); placed >= 0 {
		measured, err := measure(p.written, p.Sides[1-placed])
		if err != nil {
			return layouts, err
		}
		if p.staysPlaced(placed, measured[0]) {
			return p.withPlacedSide(placed, measured[0]), nil
		}
	}
	measured, err := measure(p.written, p.Sides[:]...)
	if err != nil {
		return layouts, err
	}
	return p.withBothShuffled([2]*sizes(measured)), nil
}

// mayKeepPartitions reports whether a side may give the join its partitions, with the other side read whole.
func (p joinPlanner) mayKeepPartitions(side int) bool {
	partitions := p.inputs[side].Partitions
	return p.MaxBroadcast > 0 && p.Divisible[side] && partitions > 0 && cmp.Or(p.Wanted, partitions) == partitions
}

// likelySmallSide returns the side to measure first, by itself, in the hope that the other needs no shuffle.
func (p joinPlanner) likelySmallSide() (side int, found bool) {
	order := []int{right, left}
	if p.inputs[right].Estimate.Likely > 2*p.inputs[left].Estimate.Likely {
		order = []int{left, right}
	}
	for _, side := range order {
		own, other := p.inputs[side].Estimate, p.inputs[1-side].Estimate
		mayBeSmall := own.Likely < own.Most || own.Most <= float64(headroom*p.MaxBroadcast)
		if p.isPlaced[side] { // measuring it costs a shuffle
			mayBeSmall = own.Likely <= float64(p.MaxBroadcast) && smallFactor*own.Likely <= other.Likely
		}
		if mayBeSmall && !p.isPlaced[1-side] && p.mayKeepPartitions(1-side) {
			return side, true
		}
	}
	return 0, false
}

// isSmall reports whether it costs less to read that many bytes in each task than to shuffle the other side.
func (p joinPlanner) isSmall(bytes int64, other lineage.Estimate, tasks int) bool {
	return bytes <= p.MaxBroadcast && float64(smallFactor*bytes) <= other.Most &&
		(bytes <= cheapSide || float64(bytes)*float64(tasks) <= (other.Likely+other.Most)/2)
}

// withSmallSide has each partition of the large side meet all of the small side. The tasks read the small side
// from its shuffle and not from the driver, so a rollback reaches them.
func (p joinPlanner) withSmallSide(side int, small *sizes, large lineage.Layout, fateOfLarge string) (layouts [2]lineage.Layout) {
	layouts[side] = small.sliced(slices.Repeat([]task.Slice{small.ofAllMaps(0, small.reducers)}, large.Partitions), large.Partitioner)
	layouts[1-side] = large
	names := [2]string{"left", "right"}
	note(&layouts[left], kindSmallSide, small.total, nil,
		fmt.Sprintf("the %s side has only %s, so every task reads all of it, and the %s side %s", names[side], byteCount(small.total), names[1-side], fateOfLarge))
	return layouts
}

// staysPlaced reports whether the partitions of an input that needs no shuffle also suit the other side.
func (p joinPlanner) staysPlaced(placed int, other *sizes) bool {
	partitions, own := p.usual.Partitions, p.inputs[placed].Estimate.Likely
	byReducer, total := sumByReducer(other)
	if p.Divisible[1-placed] && p.isSkewed(slices.Max(byReducer), total+own, partitions) {
		return false
	}
	// Shuffling the placed side too is cheap if that is the smaller side, and then worth doing to use more cores.
	ideal := p.ideal(int64(total+own), partitions)
	return p.Wanted > 0 || tolerance*partitions >= ideal && (own >= total || partitions >= min(ideal, p.parallelism))
}

func (p joinPlanner) withPlacedSide(placed int, other *sizes) (layouts [2]lineage.Layout) {
	layouts[placed], layouts[1-placed] = p.usual, other.hashed(p.usual.Partitions)
	// The placed side is taken to be even.
	even := &sizes{reducers: other.reducers, total: int64(p.inputs[placed].Estimate.Likely)}
	even.maps = []summary{{Bytes: even.total}}
	p.warnOfSkew(&layouts[left], other, even)
	return layouts
}

func (p joinPlanner) withBothShuffled(sides [2]*sizes) (layouts [2]lineage.Layout) {
	total := sides[left].total + sides[right].total
	partitions := cmp.Or(p.Wanted, p.hashPartitions(total, p.written, p.usual.Partitions, p.input.FromKeyed))
	for _, side := range []int{right, left} {
		large := sides[1-side]
		// The maps must be about as many as the partitions would be.
		if maps := len(large.maps); p.mayKeepPartitions(1-side) && 2*maps > partitions && large.total/int64(maps) >= p.MinSize &&
			p.isSmall(sides[side].total, lineage.Exactly(large.total), maps) {
			return p.withSmallSide(side, sides[side], large.mapByMap(), "is read map by map")
		}
	}
	if shared, found := p.shareSkew(sides, partitions); found {
		return shared
	}
	layouts = [2]lineage.Layout{sides[left].hashed(partitions), sides[right].hashed(partitions)}
	if p.Wanted == 0 {
		NotePartitions(&layouts[left], total, p.usual.Partitions)
	}
	p.warnOfSkew(&layouts[left], sides[:]...)
	return layouts
}

// mapByMap returns the layout in which each partition is one map's whole output, which a task can read in place.
func (s *sizes) mapByMap() lineage.Layout {
	slices := make([]task.Slice, len(s.maps))
	for i := range slices {
		slices[i] = task.Slice{ToReducer: s.reducers, FromMap: i, ToMap: i + 1, ToByte: task.LastByte}
	}
	return s.sliced(slices, "")
}

// shareSkew divides the larger side of each skewed reducer among tasks, which all read the reducer's other side.
// The other reducers are packed into the remaining tasks.
func (p joinPlanner) shareSkew(sides [2]*sizes, tasks int) (layouts [2]lineage.Layout, found bool) {
	byReducer, total := sumByReducer(sides[:]...)
	onLeft, _ := sumByReducer(sides[left])
	byPartition, width := sumByPartition(byReducer, tasks)
	isSkewed := func(reducer int) bool {
		return p.isSkewed(byPartition[reducer/width], total, tasks) && 2*byReducer[reducer]*float64(tasks) > total
	}
	divided := func(reducer int) (side int) { // or -1, if dividing would leave each task most of the reducer
		shares := [2]float64{onLeft[reducer], byReducer[reducer] - onLeft[reducer]}
		if shares[right] > shares[left] {
			side = right
		}
		if !p.Divisible[side] {
			side = 1 - side
		}
		if !p.Divisible[side] || 3*shares[side] < byReducer[reducer] {
			return -1
		}
		return side
	}
	isShared := func(reducer int) bool { return isSkewed(reducer) && divided(reducer) >= 0 }
	spans, least := spansOf(byReducer, isShared), 0
	for i := range spans {
		if spans[i].isHeavy {
			spans[i].tasks = 2
		}
		least += spans[i].tasks
	}
	count := tasks
	for p.Wanted == 0 && count < tasksForEachSpan*len(spans) {
		count *= 2
	}
	if least == len(spans) || least > count {
		return layouts, false
	}
	allot(spans, count)

	var reads [2][]task.Slice
	sharing, sharedBytes, largest := 0, 0.0, 0.0
	for _, s := range spans {
		if s.isHeavy {
			side := divided(s.from)
			reads[side] = append(reads[side], sides[side].share(s.from, s.tasks)...)
			reads[1-side] = append(reads[1-side], slices.Repeat([]task.Slice{sides[1-side].ofAllMaps(s.from, s.to)}, s.tasks)...)
			sharing, sharedBytes = sharing+s.tasks, sharedBytes+s.bytes
			continue
		}
		largest = max(largest, slices.Max(byReducer[s.from:s.to]))
		s.cut(byReducer, func(from, to int) {
			reads[left], reads[right] = append(reads[left], sides[left].ofAllMaps(from, to)), append(reads[right], sides[right].ofAllMaps(from, to))
		})
	}
	layouts = [2]lineage.Layout{sides[left].sliced(reads[left], ""), sides[right].sliced(reads[right], "")}
	if p.Wanted == 0 {
		NotePartitions(&layouts[left], int64(total), p.usual.Partitions)
	}
	NoteShared(&layouts[left], sharing, int64(sharedBytes), heaviestKeys(isShared, sides[:]...))
	if p.isSkewed(largest, total, tasks) {
		noteSkew(&layouts[left], largest, total, heaviestKeys(func(reducer int) bool { return isSkewed(reducer) && !isShared(reducer) }, sides[:]...))
	}
	return layouts, true
}
