// Package adaptive lays out shuffles by their measured sizes, for the setting adaptive.enabled.
//
// Map tasks write more reducers than the shuffle is likely to need, and each returns a summary of
// bounded size (summary.go). The planner runs those tasks when a layout asks for their summaries
// (sizes.go). Each partition then gets a slice of the shuffle: a range of reducers, and a range of maps.
// A layout never changes afterwards, so a partition that is computed again is the same as before.
//
// A reducer is a range of hashes. So if each of n partitions takes equally many reducers, each key is
// where a shuffle into n partitions would have put it, and the dataset keeps its hash partitioner. With
// any other slices, the dataset has no partitioner.
package adaptive

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/vonk/vonk/dagscheduler"
	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rdd/internal/lineage"
)

// The kinds of dagscheduler.PlanAdapted.
const (
	kindPartitions = "partitions"
	kindShared     = "shared"
	kindSmallSide  = "small side"
	kindSkew       = "skew"
)

// Enabled reports whether a dataset adapts. A failed dataset has no graph, and does not.
func Enabled(d *lineage.Dataset) bool { return d.Graph != nil && d.Graph.Settings.Adaptive.Enabled }

// ByKey lays out a dataset that needs all values of each key of its parent together. Wanted is the number
// of partitions, or zero to leave that open.
func ByKey(d *lineage.Dataset, wanted int) (lineage.Layout, error) {
	r, input := rulesOf(d), d.Parents[0].Layout()
	usual := lineage.CommonPartitioning(wanted, d.Parents[0]).ReachedFrom(d.Parents[0])
	if !usual.Shuffled {
		return usual, nil
	}
	reducers := cmp.Or(wanted, r.reducers(usual.Partitions, input.Estimate))
	measured, err := measure(reducers, d)
	if err != nil {
		return lineage.Layout{}, err
	}
	s := measured[0]
	layout := s.hashed(cmp.Or(wanted, r.hashPartitions(s.total, reducers, usual.Partitions, input.Estimate.FromKeyed)))
	if wanted == 0 {
		NotePartitions(&layout, s.total, usual.Partitions)
	}
	r.warnOfSkew(&layout, s)
	return layout, nil
}

// hashed returns the layout whose partitions take equally many reducers.
func (s *sizes) hashed(partitions int) lineage.Layout {
	if partitions == s.reducers {
		return lineage.Layout{Partitions: partitions, Partitioner: lineage.ByHash, Shuffled: true, Estimate: lineage.Exactly(s.total)}
	}
	slices, width := make([]task.Slice, partitions), s.reducers/partitions
	for i := range slices {
		slices[i] = s.ofAllMaps(i*width, (i+1)*width)
	}
	return s.sliced(slices, lineage.ByHash)
}

func (s *sizes) sliced(slices []task.Slice, partitioner string) lineage.Layout {
	return lineage.Layout{
		Partitions: len(slices), Partitioner: partitioner, Shuffled: true, Reducers: s.reducers, Slices: slices, Estimate: lineage.Exactly(s.total),
	}
}

func (s *sizes) ofAllMaps(fromReducer, toReducer int) task.Slice {
	return task.Slice{FromReducer: fromReducer, ToReducer: toReducer, ToMap: len(s.maps), ToByte: task.LastByte}
}

func note(layout *lineage.Layout, kind string, bytes int64, keys []string, text string) {
	if len(keys) > 0 {
		text += "; the heaviest " + english.PluralWord(len(keys), "key is", "keys are") + " " + strings.Join(keys, ", ")
	}
	layout.Decisions = append(layout.Decisions, dagscheduler.PlanAdapted{Kind: kind, Partitions: layout.Partitions, Bytes: bytes, Keys: keys, Text: text})
}

func byteCount(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

// NotePartitions records that a layout has its number of partitions from a measured size. Usual is the
// number that the layout would otherwise have.
func NotePartitions(layout *lineage.Layout, bytes int64, usual int) {
	text := fmt.Sprintf("%s go into %s", byteCount(bytes), english.Plural(layout.Partitions, "partition", ""))
	if layout.Partitions != usual {
		text += fmt.Sprint(" instead of ", usual)
	}
	note(layout, kindPartitions, bytes, nil, text)
}

// NoteShared records that some of a layout's tasks share the bytes of keys that are too heavy for one task.
func NoteShared(layout *lineage.Layout, tasks int, bytes int64, keys []string) {
	note(layout, kindShared, bytes, keys, fmt.Sprintf("%d tasks share %s of skewed data", tasks, byteCount(bytes)))
}

// Announce publishes the decisions of a dataset's layout, and logs the warnings among them. Skew is worth a
// warning only in a partition over the advisory size, since a task finishes a smaller partition quickly.
func Announce(d *lineage.Dataset, layout lineage.Layout) {
	for _, event := range layout.Decisions {
		event.RDD, event.Name = d.ID, d.Name()
		if event.Warning = event.Kind == kindSkew && event.Bytes > rulesOf(d).AdvisorySize; event.Warning {
			d.Graph.Log.Warn().Msgf("%s: %s", event.Name, event.Text)
		}
		d.Graph.Driver.Announce(event)
	}
}
