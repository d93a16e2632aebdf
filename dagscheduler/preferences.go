package dagscheduler

import (
	"maps"
	"slices"

	"github.com/vonk/vonk/executor/task"
)

const (
	// Reducers get preferred hosts only if the shuffle has fewer maps, and fewer reducers,
	// than maxLocalityPartitions. The driver needs a byte for each pair of a map and a
	// reducer.
	maxLocalityPartitions = 1000
	// A reducer prefers the hosts that hold at least this share of its input.
	preferredShare = 0.2
	// minAwaitedInput is the smallest input for which a reducer waits for a preferred host. A
	// smaller input crosses the network in a fraction of the wait.
	minAwaitedInput = 16 << 20
)

func (d *DAGScheduler) usesReducerLocality(shuffle *ShuffleDependency) bool {
	return d.config.ReducerLocality && shuffle.Parent.Partitions < maxLocalityPartitions && shuffle.Reducers < maxLocalityPartitions
}

// preferences returns the preferred locations of each partition, or nil if no dataset of the
// stage has any.
func (d *DAGScheduler) preferences(root *RDD, partitions []int) []Preference {
	matters := false
	walkNarrow(root, func(r *RDD) bool {
		cached := d.persisted[r.ID]
		matters = matters || r.Hosts != nil || cached != nil && len(cached.locations) > 0 || slices.ContainsFunc(r.Shuffles, d.usesReducerLocality)
		return !matters
	})
	if !matters {
		return nil
	}
	preferred := make([]Preference, len(partitions))
	for i, partition := range partitions {
		preferred[i] = d.preference(root, partition)
	}
	return preferred
}

// preference returns the partition's own preferred locations. If it has none, it searches the
// narrow parents depth first, and returns the first preference that it finds.
func (d *DAGScheduler) preference(root *RDD, partition int) Preference {
	type place struct {
		rdd       *RDD
		partition int
	}
	seen := map[place]bool{}
	for stack := []place{{root, partition}}; len(stack) > 0; {
		p := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; seen[p] {
			continue
		}
		seen[p] = true
		if own := d.ownPreference(p.rdd, p.partition); len(own.Executors)+len(own.Hosts) > 0 {
			return own
		}
		for _, dep := range slices.Backward(p.rdd.Narrow) {
			from, to := p.partition, p.partition+1
			if dep.Needs != nil {
				from, to = dep.Needs(p.partition)
			}
			for i := to - 1; i >= from; i-- {
				stack = append(stack, place{dep.Parent, i})
			}
		}
	}
	return Preference{}
}

func (d *DAGScheduler) ownPreference(r *RDD, partition int) (p Preference) {
	switch cached := d.persisted[r.ID]; {
	case cached != nil && cached.locations[partition] != nil:
		for _, at := range cached.locations[partition] {
			p.Executors = append(p.Executors, at.Executor)
		}
	case r.Hosts != nil:
		p.Hosts = r.Hosts[partition]
	case r.Slices != nil:
		p = d.tracker.outputs(r.Shuffles[0]).slicePreference(r.Slices[partition])
	case len(r.Shuffles) > 0:
		p = d.tracker.outputs(r.Shuffles[0]).preference(task.Slice{FromReducer: partition, ToReducer: partition + 1, ToMap: r.Shuffles[0].Parent.Partitions})
	}
	return p
}

// slicePreference has none for a slice that is the whole shuffle, so the other side of a join decides.
func (o *shuffleOutputs) slicePreference(s task.Slice) Preference {
	if s.ToReducer-s.FromReducer == o.reducers && s.ToMap-s.FromMap == len(o.maps) {
		return Preference{}
	}
	return o.preference(s)
}

func (o *shuffleOutputs) preference(s task.Slice) (p Preference) {
	total, byHost := 0.0, map[string]float64{}
	for partition := s.FromMap; partition < min(s.ToMap, len(o.sizes)); partition++ {
		if h, sizes := o.maps[partition].holder, o.sizes[partition]; h != nil && s.ToReducer <= len(sizes) {
			var size float64
			for _, class := range sizes[s.FromReducer:s.ToReducer] {
				size += task.ClassSize(class)
			}
			total += size
			byHost[h.host] += size
		}
	}
	for _, host := range slices.Sorted(maps.Keys(byHost)) {
		if total > 0 && byHost[host] >= preferredShare*total {
			p.Hosts = append(p.Hosts, host)
		}
	}
	p.Eager = total < minAwaitedInput
	return p
}
