package rdd

import (
	"fmt"
	"iter"
	"slices"

	"github.com/vonk/vonk/executor"
	"github.com/vonk/vonk/rdd/format"
	"github.com/vonk/vonk/rdd/internal/store"
	"github.com/vonk/vonk/rdd/internal/textfile"
)

// fileSource is what all datasets that read files share: the driver lists and divides
// the files, and each task gets its splits.
type fileSource struct {
	dataset *dataset
	paths   []string
	layout  textfile.Layout
	options textfile.Options
	skipped Counter
	// prepare has the jobs that the driver runs over the splits before it ships them.
	prepare []func(*action) error
	// partitions is kept until it is shipped, so that those jobs see the same splits even if
	// the first action fails between them.
	partitions [][]textfile.Split
}

func newFileSource[T any](sc *Context, op, path string, opts []ReadOption) (RDD[T], *fileSource) {
	r := newSource[T](sc, op)
	s := &fileSource{dataset: &r.node.dataset, paths: []string{path}}
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(s)
		}
	}
	s.dataset.lay = s.plan
	return r, s
}

func (s *fileSource) plan(a *action) (l layout, err error) {
	if s.partitions == nil {
		s.partitions, err = s.divide(a)
	}
	for i := 0; err == nil && i < len(s.prepare); i++ {
		err = s.prepare[i](a)
	}
	if err == nil {
		l, err = shipSplits(s.dataset, s.partitions)
	}
	if err == nil {
		s.partitions = nil
	}
	return l, err
}

func (s *fileSource) divide(a *action) (partitions [][]textfile.Split, err error) {
	wanted := s.layout
	wanted.Parallelism, wanted.MaxBytes = a.app.settings.Parallelism, a.app.settings.MaxPartition
	wanted.Whole = wanted.Whole || s.options.Encoding != nil
	files, err := store.List(a.ctx, s.paths...)
	if err == nil {
		partitions, err = textfile.Divide(files, wanted, maxPartitions)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.dataset.name(), err)
	}
	return partitions, nil
}

func shipSplits(d *dataset, partitions [][]textfile.Split) (layout, error) {
	return layout{partitions: len(partitions)}, ship(d, len(partitions), func(i int) []textfile.Split { return partitions[i] })
}

// surveyFirst has the first action run a job over the files that are divided, from
// which each of their splits gets its hint.
func (s *fileSource) surveyFirst(sc *Context, surveyor format.Surveyor) {
	surveys := newSource[textfile.Survey](sc, "the survey of "+s.dataset.op)
	surveying := &fileSource{dataset: &surveys.node.dataset, options: s.options}
	surveys.node.compute = func(t *executor.Task, partition int) iter.Seq[textfile.Survey] {
		return func(yield func(textfile.Survey) bool) {
			surveying.read(t, partition, func(split *textfile.Opened) (bool, error) {
				survey, err := split.Survey(surveyor)
				split.Skipped = 0 // they are counted when they are read
				return err == nil && yield(survey), err
			})
		}
	}

	var divided []int
	surveys.node.lay = func(*action) (layout, error) {
		partial := make([][]textfile.Split, len(s.partitions))
		divided = []int{}
		for i, splits := range s.partitions {
			if partial[i] = slices.DeleteFunc(slices.Clone(splits), func(s textfile.Split) bool { return !s.Partial() }); len(partial[i]) > 0 {
				divided = append(divided, i)
			}
		}
		return shipSplits(surveying.dataset, partial)
	}
	s.prepare = append(s.prepare, func(a *action) error {
		if err := a.fix(surveying.dataset); err != nil {
			return err
		}
		found, err := gather(a, surveys, divided, -1)
		if err != nil {
			return err
		}
		_, err = onDriverSafely(a, func() (none struct{}, err error) {
			if err = textfile.AddHints(s.partitions, found, surveyor); err != nil {
				err = fmt.Errorf("%s: %w", s.dataset.name(), err)
			}
			return none, err
		})
		return err
	})
}

// splitReader reads one split, and reports whether the task wants more records.
type splitReader func(*textfile.Opened) (more bool, err error)

// read is for a step that has no TaskContext of its own.
func (s *fileSource) read(t *executor.Task, partition int, read splitReader) {
	tc := &TaskContext{Context: t.Context, task: t, dataset: s.dataset, partition: partition}
	if s.readIn(tc, read); s.skipped.sum.cell != nil {
		tc.flushUpdates()
	}
}

func (s *fileSource) readIn(tc *TaskContext, read splitReader) {
	splits, options := shippedList[textfile.Split](tc.task, s.dataset, tc.partition), s.options
	options.MaxLine, options.Prefetcher = s.dataset.app.settings.MaxLine, options.Prefetch(tc.task, splits)
	defer options.Prefetcher.Close()
	for _, split := range splits {
		if !s.readSplit(tc, split, options, read) {
			tc.stopped = true
			return
		}
	}
}

func (s *fileSource) readSplit(tc *TaskContext, split textfile.Split, options textfile.Options, read splitReader) (more bool) {
	t := tc.task
	check := func(err error) {
		t.CheckKilled() // a kill also breaks requests to a bucket
		t.Check(err)
	}
	opened, err := split.Open(t, options)
	check(err)
	defer opened.Close()
	more, err = read(opened)
	t.CheckFailed()
	check(opened.Outcome(err))
	if t.Metrics.InputBytes += opened.TakeRead(); opened.Skipped > 0 {
		s.skipped.Add(tc, opened.Skipped)
	}
	return more
}

// countInput comes before each record.
func countInput(t *executor.Task, split *textfile.Opened) {
	t.Poll()
	t.Metrics.InputRecords++
	if read := split.TakeRead(); read > 0 {
		t.Buffered += read
		t.Metrics.InputBytes += read
	}
}
