package filesource

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/batches"
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/pathcolumn"
	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/results"
	"github.com/vonk/vonk/rdd/internal/textfile"
)

// finding is what a prescan says of one split. Each kind of prescan sets its own fields.
type finding struct {
	Path   string
	Survey textfile.Survey
	Damage string
	// Found has the columns that the search found. If it did not find all, Others has some
	// columns that it saw instead.
	Found, Others []string
}

// prescan is a job that the driver runs over some of a source's splits, before any split is read for its records.
type prescan struct {
	dataset *lineage.Dataset
	// partitions has the numbers of the partitions that have a wanted split.
	partitions []int
}

// newPrescan has tasks call examine for each wanted split. A task stops early if examine says so.
func (s *Source) newPrescan(name, purpose string, wanted func(textfile.Split) bool, examine func(Split, *finding) (more bool, err error)) *prescan {
	d := s.context.NewSource(name+" of "+s.Dataset.Op, records.TypeOf[finding]()).Dataset()
	d.Purpose = purpose
	scan := &prescan{dataset: d}
	(&Source{Dataset: d, Options: s.Options}).ReadWith(func(split Split, out records.Consumer) error {
		f := finding{Path: split.Path()}
		more, err := examine(split, &f)
		split.Step.Stopped = err != nil || !records.Typed[finding](out)(f) || !more
		return err
	})
	d.ComputeLayout = func(lineage.Planner) (lineage.Layout, error) {
		chosen := make([][]textfile.Split, len(s.partitions))
		scan.partitions = []int{}
		for i, splits := range s.partitions {
			if chosen[i] = slices.DeleteFunc(slices.Clone(splits), func(split textfile.Split) bool { return !wanted(split) }); len(chosen[i]) > 0 {
				scan.partitions = append(scan.partitions, i)
			}
		}
		return putSplits(d, chosen)
	}
	return scan
}

func (scan *prescan) runAll(p lineage.Planner) ([]finding, error) {
	if err := p.Plan(scan.dataset); err != nil {
		return nil, err
	}
	return scan.run(p, scan.partitions)
}

func (scan *prescan) run(p lineage.Planner, partitions []int) ([]finding, error) {
	findings, err := results.CollectFrom(p, scan.dataset, partitions)
	return records.Values[finding](findings), err
}

// UseFormat is ReadWith for a format. It also looks at what else the format can do, and adds the
// prescans that the format needs.
func (s *Source) UseFormat(reader interface{ Check() error }, read func(Split, records.Consumer) error) {
	if s.Dataset.Require(reader != nil, "the format is nil"); reader == nil {
		return
	}
	s.Dataset.Check(reader.Check())
	if readBatches := batches.Find(reader, s.Dataset.Type.Reflect); readBatches != nil {
		read = func(split Split, out records.Consumer) error {
			return split.emitBatches(readBatches, s.Dataset.Type, out)
		}
	}
	s.ReadWith(func(split Split, out records.Consumer) error {
		if split.Idle() {
			return nil
		}
		return read(split, out)
	})
	if filterer, ok := reader.(format.Filterer); ok {
		s.filters = true
		for _, c := range s.Options.Conditions {
			s.Dataset.Check(filterer.CheckCondition(c))
		}
	}
	if surveyor, ok := reader.(format.Surveyor); ok {
		s.surveyFirst(surveyor)
	}
	s.FindDamageFirst(func(split Split) error {
		// The records are dropped, and so do not count as the task's input.
		metrics := &split.Step.Task.Metrics
		defer func(before int64) { metrics.InputRecords = before }(metrics.InputRecords)
		return read(split, records.ByAddress(func(records.Pointer) bool { return true }))
	})
	if finder, ok := reader.(format.ColumnFinder); ok && len(s.Options.Conditions) > 0 {
		s.findColumnsFirst(finder)
	}
}

// surveyFirst adds a prescan over the files that are divided, from which each of their splits gets its hint.
func (s *Source) surveyFirst(surveyor format.Surveyor) {
	scan := s.newPrescan("the survey", "a first pass finds where the records start in each part of a large file", textfile.Split.Partial, func(split Split, f *finding) (_ bool, err error) {
		f.Survey, err = split.Survey(surveyor)
		return true, err
	})
	s.prescans = append(s.prescans, func(p lineage.Planner) error {
		findings, err := scan.runAll(p)
		if err != nil {
			return err
		}
		surveys := make([]textfile.Survey, len(findings))
		for i, f := range findings {
			surveys[i] = f.Survey
		}
		return p.CallUser(func() error {
			if err := textfile.AddHints(s.partitions, surveys, surveyor); err != nil {
				return fmt.Errorf("%s: %w", s.Dataset.Name(), err)
			}
			return nil
		})
	})
}

// FindDamageFirst adds a prescan that reads every file to its end, if damaged files are to be skipped.
// Only then can a file be left out whole, when its damage comes after some good records.
func (s *Source) FindDamageFirst(readAll func(Split) error) {
	if s.CountDamaged == nil {
		return
	}
	all := func(textfile.Split) bool { return true }
	scan := s.newPrescan("the check", "a first pass looks for damaged files", all, func(split Split, f *finding) (bool, error) {
		if split.IgnoreBadRecords(); split.Idle() {
			return true, nil
		}
		err := readAll(split)
		if f.Damage = split.Damage(err); f.Damage != "" {
			err = nil
		}
		return true, err
	})
	s.prescans = append(s.prescans, func(p lineage.Planner) error {
		findings, err := scan.runAll(p)
		damage := map[string]string{}
		for _, f := range slices.Backward(findings) {
			if f.Damage != "" {
				damage[f.Path] = f.Damage
			}
		}
		for i, splits := range s.partitions {
			s.partitions[i] = textfile.CollapseDamaged(splits, damage)
		}
		for _, path := range slices.Sorted(maps.Keys(damage)) {
			s.Dataset.Graph.Log.Warn().Str("file", path).Str("reason", damage[path]).Msg("skipping a damaged file")
		}
		return err
	})
}

// mostColumnsShown limits the columns that an error lists in place of an unknown column.
const mostColumnsShown = 30

// findColumnsFirst adds a prescan that searches the input for the conditions' columns. As Take does,
// it tries one partition, and then four times as many each time.
func (s *Source) findColumnsFirst(finder format.ColumnFinder) {
	readable := func(split textfile.Split) bool { return split.Damage == "" }
	scan := s.newPrescan("the search for the columns", "a first pass looks for the columns that the conditions name", readable, func(split Split, f *finding) (more bool, _ error) {
		if split.Idle() {
			return true, nil
		}
		for _, c := range split.Conditions() {
			found, others, err := finder.FindColumn(split.Opened, c.Column)
			if err != nil {
				return false, err
			} else if found {
				f.Found = append(f.Found, c.Column)
			}
			f.Others, more = append(f.Others, others[:min(len(others), mostColumnsShown)]...), more || !found
		}
		return more, nil
	})
	s.prescans = append(s.prescans, func(p lineage.Planner) error {
		missing, others := s.Options.Conditions, []string{}
		for _, split := range slices.Concat(s.partitions...) {
			missing = pathcolumn.Undecided(split.Columns, missing)
		}
		err := p.Plan(scan.dataset)
		for from := 0; err == nil && len(missing) > 0 && from < len(scan.partitions); from = max(4*from, 1) {
			var findings []finding
			findings, err = scan.run(p, scan.partitions[from:min(max(4*from, 1), len(scan.partitions))])
			for _, f := range findings {
				missing = slices.DeleteFunc(slices.Clone(missing), func(c format.Condition) bool { return slices.Contains(f.Found, c.Column) })
				others = slices.Compact(slices.Sorted(slices.Values(append(others, f.Others...))))
				others = others[:min(len(others), mostColumnsShown)]
			}
		}
		if err == nil && len(missing) > 0 && len(others) > 0 {
			err = fmt.Errorf("%s: no record has the column %q that a condition names, among: %.500s", s.Dataset.Name(), missing[0].Column, strings.Join(others, ", "))
		}
		return err
	})
}
