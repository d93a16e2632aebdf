package rdd

import (
	"fmt"
	"slices"

	"github.com/vonk/vonk/rdd/internal/pathcolumn"
	"github.com/vonk/vonk/rdd/internal/quarantine"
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
	// nameColumn is the column that has each file's name, if there is one.
	nameColumn string
	// filters says that the format can apply conditions to its records.
	filters bool

	// skipped counts bad records, and damaged the files that are left out. Either may be unset.
	skipped, damaged Counter
	// quarantineDir is as the user gave it.
	quarantineDir string

	// passes are the jobs that the driver runs over the splits before it ships them.
	passes []func(*action) error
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

func (s *fileSource) plan(a *action) (layout, error) {
	folder, err := s.quarantineFolder()
	if err == nil && s.partitions == nil {
		s.partitions, err = s.divide(a, folder)
	}
	if err != nil {
		return layout{}, fmt.Errorf("%s: %w", s.dataset.name(), err)
	}
	for ; len(s.passes) > 0; s.passes = s.passes[1:] {
		if err := s.passes[0](a); err != nil {
			return layout{}, err
		}
	}
	if folder != nil {
		if err := folder.Prepare(a.ctx, s.partitions); err != nil {
			return layout{}, fmt.Errorf("%s: %w", s.dataset.name(), err)
		}
		for _, splits := range s.partitions {
			for i := range splits {
				splits[i].Quarantine = folder.Path
			}
		}
	}
	l, err := shipSplits(s.dataset, s.partitions)
	if err == nil {
		s.partitions = nil
	}
	return l, err
}

// quarantineFolder returns nil if there is none. It runs on the driver, where a relative path has its meaning.
func (s *fileSource) quarantineFolder() (*quarantine.Folder, error) {
	if s.quarantineDir == "" {
		return nil, nil
	}
	path, err := store.Parse(s.quarantineDir)
	if err == nil {
		path, err = path.Absolute()
	}
	if err != nil {
		return nil, fmt.Errorf("the quarantine folder: %w", err)
	}
	return s.quarantineAt(path), nil
}

func (s *fileSource) quarantineAt(path store.Path) *quarantine.Folder {
	return &quarantine.Folder{Path: path, Reading: fmt.Sprint(s.dataset.typed.recordType(), s.options.Conditions)}
}

// divide lists the files that may have matching records, and cuts them into partitions.
func (s *fileSource) divide(a *action, setAside *quarantine.Folder) ([][]textfile.Split, error) {
	listed, err := store.ListWhere(a.ctx, pathcolumn.Pruner(s.options.Conditions), s.paths...)
	if err != nil {
		return nil, err
	}
	if setAside != nil {
		listed = slices.DeleteFunc(listed, func(f store.File) bool { return setAside.Holds(f.Path) })
	}
	files, columns, err := s.matchPaths(listed)
	if err != nil {
		return nil, err
	}
	wanted := s.layout
	wanted.Parallelism, wanted.MaxBytes = a.app.settings.Parallelism, a.app.settings.MaxPartition
	wanted.Whole = wanted.Whole || s.options.Encoding != nil
	partitions, err := textfile.Divide(files, wanted, maxPartitions)
	file := -1
	for _, splits := range partitions {
		for i := range splits {
			if splits[i].Start == 0 {
				file++
			}
			splits[i].Columns = columns[file]
		}
	}
	return partitions, err
}

// matchPaths returns the files whose paths meet the conditions, and the columns in each of those paths.
func (s *fileSource) matchPaths(listed []store.File) (files []store.File, columns [][]pathcolumn.Column, err error) {
	for _, f := range listed {
		own := pathcolumn.OfFile(f, s.nameColumn)
		matches, err := pathcolumn.Meet(own, s.options.Conditions)
		if left := pathcolumn.Undecided(own, s.options.Conditions); matches && len(left) > 0 && !s.filters {
			err = fmt.Errorf("its path has no column %q, and this format takes no other conditions: use Filter", left[0].Column)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", f.Path, err)
		} else if matches {
			files, columns = append(files, f), append(columns, own)
		}
	}
	pathcolumn.SetKinds(columns)
	return files, columns, nil
}

func shipSplits(d *dataset, partitions [][]textfile.Split) (layout, error) {
	return layout{partitions: len(partitions)}, ship(d, len(partitions), func(i int) []textfile.Split { return partitions[i] })
}
