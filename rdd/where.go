package rdd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/textfile"
	"github.com/vonk/vonk/rdd/internal/where"
)

// Where makes ReadFiles keep only the records in which a column compares so with a value. The
// result is that of Filter, but on Parquet the row groups and pages that cannot match are not
// fetched. With several, a record must meet them all.
//
// The operator is one of = != < <= > >= in. The value is a string, bool, number, time.Time or
// []byte, and for "in" a slice of such. The column need not be a field of the record, and a
// dot reaches into a group, as in "device.os". A null matches nothing, and NaN only "!=".
//
// An unknown column, or a value of another type than the column's, fails the job.
func Where(column, op string, value any) ReadOption {
	condition, err := where.Parse(column, op, value)
	return ReadOption{func(s *fileSource) {
		if err != nil {
			s.dataset.check(fmt.Errorf("Where(%q, %q, ...): %w", column, op, err))
			return
		}
		s.options.Conditions = append(s.options.Conditions, condition)
	}}
}

// checkConditions takes the source's format, which is nil for plain text.
func (s *fileSource) checkConditions(filterer format.Filterer) {
	for _, c := range s.options.Conditions {
		if filterer == nil {
			s.dataset.require(false, "Where needs a format with columns, such as CSV, JSON Lines or Parquet: use Filter")
			return
		}
		s.dataset.check(filterer.CheckCondition(c))
	}
}

// columnSearch is what one partition has of the columns that the conditions name.
type columnSearch struct {
	Found, Others []string
}

// mostColumnsShown limits the columns that an error lists in place of an unknown column.
const mostColumnsShown = 30

func (c *columnSearch) add(found, others []string) {
	c.Found = slices.Compact(slices.Sorted(slices.Values(append(c.Found, found...))))
	c.Others = slices.Compact(slices.Sorted(slices.Values(append(c.Others, others...))))
	c.Others = c.Others[:min(len(c.Others), mostColumnsShown)]
}

// findColumnsFirst has the first action search the input for the conditions' columns. As Take
// does, the search tries one partition, and then four times as many each time.
func (s *fileSource) findColumnsFirst(sc *Context, finder format.ColumnFinder) {
	searches := newSource[columnSearch](sc, "the search for the columns of "+s.dataset.op)
	searching := &fileSource{dataset: &searches.node.dataset, options: s.options}
	searches.node.compute = withContext(searching.dataset, func(tc *TaskContext, emit func(columnSearch) bool) error {
		var search columnSearch
		searching.readIn(tc, func(split *textfile.Opened) (bool, error) {
			if split.Idle() {
				return true, nil
			}
			for _, column := range s.missingColumns(search) {
				found, others, err := finder.FindColumn(split, column)
				if err != nil {
					return false, err
				} else if search.add(nil, others); found {
					search.add([]string{column}, nil)
				}
			}
			split.Skipped = 0 // they are counted when they are read
			return len(s.missingColumns(search)) > 0, nil
		})
		tc.stopped = false
		emit(search)
		return nil
	})

	searches.node.lay = func(*action) (layout, error) { return shipSplits(searching.dataset, s.partitions) }
	s.prepare = append(s.prepare, func(a *action) error {
		var all columnSearch
		for from := 0; from < len(s.partitions) && len(s.missingColumns(all)) > 0; from = max(4*from, 1) {
			results, err := gather(a, searches, span(from, min(max(4*from, 1), len(s.partitions))), -1)
			if err != nil {
				return err
			}
			for _, result := range results {
				all.add(result.Found, result.Others)
			}
		}
		if missing := s.missingColumns(all); len(missing) > 0 && len(all.Others) > 0 {
			return fmt.Errorf("%s: no record has the column %q that a condition names, among: %.500s", s.dataset.name(), missing[0], strings.Join(all.Others, ", "))
		}
		return nil
	})
}

func (s *fileSource) missingColumns(search columnSearch) (missing []string) {
	for _, c := range s.options.Conditions {
		if !slices.Contains(search.Found, c.Column) {
			missing = append(missing, c.Column)
		}
	}
	return missing
}
