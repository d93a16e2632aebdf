package rdd

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/pathcolumn"
	"github.com/vonk/vonk/rdd/internal/textfile"
)

// finding is what a pass says of one split.
type finding struct {
	Path string
	// Each pass sets one of these. The columns are those that the search found and, if it did not
	// find all, some that it saw instead.
	Survey        textfile.Survey
	Damage        string
	Found, Others []string
}

// pass is a job that the driver runs over some of a source's splits, before any is read for its records.
type pass struct {
	RDD[finding]
	// partitions has the numbers of those that have a wanted split.
	partitions []int
}

// newPass has examine called in tasks, for each split that is wanted. A task stops early if examine says so.
func (s *fileSource) newPass(sc *Context, name string, wanted func(textfile.Split) bool,
	examine func(*textfile.Opened, *finding) (more bool, err error),
) *pass {
	p := &pass{RDD: newSource[finding](sc, name+" of "+s.dataset.op)}
	passing := &fileSource{dataset: &p.node.dataset, options: s.options}
	p.node.compute = func(t *executor.Task, partition int) iter.Seq[finding] {
		return func(yield func(finding) bool) {
			passing.read(t, partition, func(split *textfile.Opened) (bool, error) {
				f := finding{Path: split.Path()}
				more, err := examine(split, &f)
				return err == nil && yield(f) && more, err
			})
		}
	}
	p.node.lay = func(*action) (layout, error) {
		chosen := make([][]textfile.Split, len(s.partitions))
		p.partitions = []int{}
		for i, splits := range s.partitions {
			if chosen[i] = slices.DeleteFunc(slices.Clone(splits), func(split textfile.Split) bool { return !wanted(split) }); len(chosen[i]) > 0 {
				p.partitions = append(p.partitions, i)
			}
		}
		return shipSplits(passing.dataset, chosen)
	}
	return p
}

func (p *pass) runAll(a *action) ([]finding, error) {
	if err := a.fix(&p.node.dataset); err != nil {
		return nil, err
	}
	return gather(a, p.RDD, p.partitions, -1)
}

// surveyFirst adds a pass over the files that are divided, from which each of their splits gets its hint.
func (s *fileSource) surveyFirst(sc *Context, surveyor format.Surveyor) {
	p := s.newPass(sc, "the survey", textfile.Split.Partial, func(split *textfile.Opened, f *finding) (_ bool, err error) {
		f.Survey, err = split.Survey(surveyor)
		return true, err
	})
	s.passes = append(s.passes, func(a *action) error {
		findings, err := p.runAll(a)
		if err != nil {
			return err
		}
		surveys := make([]textfile.Survey, len(findings))
		for i, f := range findings {
			surveys[i] = f.Survey
		}
		_, err = onDriverSafely(a, func() (none struct{}, err error) {
			if err = textfile.AddHints(s.partitions, surveys, surveyor); err != nil {
				err = fmt.Errorf("%s: %w", s.dataset.name(), err)
			}
			return none, err
		})
		return err
	})
}

// findDamageFirst adds a pass that reads every file to its end, if damaged files are to be skipped.
// Only so can a file be left out whole, when its damage comes after some good records.
func (s *fileSource) findDamageFirst(sc *Context, readAll func(*textfile.Opened) error) {
	if !s.damaged.isSet() {
		return
	}
	all := func(textfile.Split) bool { return true }
	p := s.newPass(sc, "the check", all, func(split *textfile.Opened, f *finding) (bool, error) {
		if split.IgnoreBadRecords(); split.Idle() {
			return true, nil
		}
		err := readAll(split)
		if f.Damage = split.Damage(err); f.Damage != "" {
			err = nil
		}
		return true, err
	})
	s.passes = append(s.passes, func(a *action) error {
		findings, err := p.runAll(a)
		damage := map[string]string{}
		for _, f := range slices.Backward(findings) {
			if f.Damage != "" {
				damage[f.Path] = f.Damage
			}
		}
		for i, splits := range s.partitions {
			s.partitions[i] = textfile.SetAside(splits, damage)
		}
		for _, path := range slices.Sorted(maps.Keys(damage)) {
			a.app.log.Warn().Str("file", path).Str("reason", damage[path]).Msg("skipping a damaged file")
		}
		return err
	})
}

// mostColumnsShown limits the columns that an error lists in place of an unknown column.
const mostColumnsShown = 30

// findColumnsFirst adds a pass that searches the input for the conditions' columns. As Take does,
// it tries one partition, and then four times as many each time.
func (s *fileSource) findColumnsFirst(sc *Context, finder format.ColumnFinder) {
	readable := func(split textfile.Split) bool { return split.Damage == "" }
	p := s.newPass(sc, "the search for the columns", readable, func(split *textfile.Opened, f *finding) (more bool, _ error) {
		if split.Idle() {
			return true, nil
		}
		for _, c := range split.Conditions() {
			found, others, err := finder.FindColumn(split, c.Column)
			if err != nil {
				return false, err
			} else if found {
				f.Found = append(f.Found, c.Column)
			}
			f.Others, more = append(f.Others, others[:min(len(others), mostColumnsShown)]...), more || !found
		}
		return more, nil
	})
	s.passes = append(s.passes, func(a *action) error {
		missing, others := s.options.Conditions, []string{}
		for _, split := range slices.Concat(s.partitions...) {
			missing = pathcolumn.Undecided(split.Columns, missing)
		}
		err := a.fix(&p.node.dataset)
		for from := 0; err == nil && len(missing) > 0 && from < len(p.partitions); from = max(4*from, 1) {
			var findings []finding
			findings, err = gather(a, p.RDD, p.partitions[from:min(max(4*from, 1), len(p.partitions))], -1)
			for _, f := range findings {
				missing = slices.DeleteFunc(slices.Clone(missing), func(c format.Condition) bool { return slices.Contains(f.Found, c.Column) })
				others = slices.Compact(slices.Sorted(slices.Values(append(others, f.Others...))))
				others = others[:min(len(others), mostColumnsShown)]
			}
		}
		if err == nil && len(missing) > 0 && len(others) > 0 {
			err = fmt.Errorf("%s: no record has the column %q that a condition names, among: %.500s", s.dataset.name(), missing[0].Column, strings.Join(others, ", "))
		}
		return err
	})
}
