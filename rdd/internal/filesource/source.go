// Package filesource is what all datasets that read files share. The driver lists the files, cuts them
// into splits and runs any prescans. Each task then fetches the splits of its partition, and opens them.
package filesource

import (
	"fmt"
	"slices"

	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/pathcolumn"
	"github.com/vonk/vonk/rdd/internal/quarantine"
	"github.com/vonk/vonk/rdd/internal/records"
	"github.com/vonk/vonk/rdd/internal/replay"
	"github.com/vonk/vonk/rdd/internal/resume"
	"github.com/vonk/vonk/rdd/internal/steps"
	"github.com/vonk/vonk/rdd/internal/store"
	"github.com/vonk/vonk/rdd/internal/textfile"
)

// Source is one dataset that reads files. The read options set its exported fields.
type Source struct {
	Dataset *lineage.Dataset
	Paths   []string
	Layout  textfile.Layout
	Options textfile.Options
	// NameColumn, if set, is the column that has each file's name.
	NameColumn string
	// CountSkipped, if set, counts bad records. CountDamaged, if set, counts the damaged files that are left out.
	CountSkipped, CountDamaged func(*steps.Context, int64)
	// QuarantineDir is as the user gave it.
	QuarantineDir string

	context replay.Context
	// filters says that the format can apply conditions to its records.
	filters bool
	// prescans are the jobs that the driver runs over the splits before tasks may read records.
	prescans []func(lineage.Planner) error
	// partitions is kept until the prescans are done, so that all of them see the same splits even if
	// the first action fails between two.
	partitions [][]textfile.Split
	// listed is not nil if the files were listed ahead of planning, for resume.dir.
	listed []store.File
}

// New starts a lineage. The caller applies the read options, and then calls ReadWith.
func New(c replay.Context, op string, recordType *records.Type, path string) (replay.Handle, *Source) {
	h := c.NewSource(op, recordType)
	s := &Source{Dataset: h.Dataset(), Paths: []string{path}, context: c}
	s.Dataset.ComputeLayout, s.Dataset.ListInput = s.plan, s.listAhead
	return h, s
}

func (s *Source) plan(p lineage.Planner) (lineage.Layout, error) {
	folder, err := s.quarantineFolder()
	if err == nil && s.partitions == nil {
		s.partitions, err = s.divide(p, folder)
	}
	if err != nil {
		return lineage.Layout{}, fmt.Errorf("%s: %w", s.Dataset.Name(), err)
	}
	for ; len(s.prescans) > 0; s.prescans = s.prescans[1:] {
		if err := s.prescans[0](p); err != nil {
			return lineage.Layout{}, err
		}
	}
	if folder != nil {
		if err := folder.Prepare(p.Context(), s.partitions); err != nil {
			return lineage.Layout{}, fmt.Errorf("%s: %w", s.Dataset.Name(), err)
		}
		for _, splits := range s.partitions {
			for i := range splits {
				splits[i].Quarantine = folder.Path
			}
		}
	}
	l, err := putSplits(s.Dataset, s.partitions)
	if err == nil {
		s.partitions, s.listed = nil, nil
	}
	return l, err
}

// quarantineFolder returns nil if there is no quarantine. It runs on the driver, where a relative path has its meaning.
func (s *Source) quarantineFolder() (*quarantine.Folder, error) {
	if s.QuarantineDir == "" {
		return nil, nil
	}
	path, err := store.Parse(s.QuarantineDir)
	if err == nil {
		path, err = path.Absolute()
	}
	if err != nil {
		return nil, fmt.Errorf("the quarantine folder: %w", err)
	}
	return s.quarantineAt(path), nil
}

func (s *Source) quarantineAt(path store.Path) *quarantine.Folder {
	return &quarantine.Folder{Path: path, Reading: fmt.Sprint(s.Dataset.Type.Reflect, s.Options.Conditions)}
}

// list returns the files that may have matching records.
func (s *Source) list(p lineage.Planner, quarantined *quarantine.Folder) ([]store.File, error) {
	if s.listed != nil {
		return s.listed, nil
	}
	listed, err := store.ListWhere(p.Context(), pathcolumn.Pruner(s.Options.Conditions), s.Paths...)
	if quarantined != nil {
		listed = slices.DeleteFunc(listed, func(f store.File) bool { return quarantined.Holds(f.Path) })
	}
	return listed, err
}

// listAhead is the dataset's ListInput.
func (s *Source) listAhead(p lineage.Planner, source resume.Digest) (sum resume.Digest, _ error) {
	var files []store.File
	folder, err := s.quarantineFolder()
	if err == nil {
		files, err = s.list(p, folder)
	}
	if err == nil {
		files, sum, err = s.Dataset.Graph.Journal().Listed(p.Context(), source, files)
	}
	if err != nil {
		return sum, fmt.Errorf("%s: %w", s.Dataset.Name(), err)
	}
	if s.listed = append([]store.File{}, files...); folder != nil {
		s.Dataset.Graph.Journal().WatchQuarantine(source, folder.Path.String(), folder.Lister(files))
	}
	return sum, nil
}

// divide cuts the listed files into partitions.
func (s *Source) divide(p lineage.Planner, quarantined *quarantine.Folder) ([][]textfile.Split, error) {
	listed, err := s.list(p, quarantined)
	if err != nil {
		return nil, err
	}
	files, columns, err := s.matchPaths(listed)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 && len(s.Options.Conditions) > 0 { // such as a day whose files have not arrived
		s.Dataset.Graph.Log.Warn().Msgf("%s reads no file: the input has none whose path meets the conditions of Where", s.Dataset.Name())
	}
	wanted := s.Layout
	wanted.Parallelism, wanted.MaxBytes = s.Dataset.Graph.Settings.Parallelism, s.Dataset.Graph.Settings.MaxPartition
	wanted.Whole = wanted.Whole || s.Options.Encoding != nil
	partitions, err := textfile.Divide(files, wanted, lineage.MaxPartitions)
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
func (s *Source) matchPaths(listed []store.File) (files []store.File, columns [][]pathcolumn.Column, err error) {
	for _, f := range listed {
		own := pathcolumn.OfFile(f, s.NameColumn)
		matches, err := pathcolumn.Matches(own, s.Options.Conditions)
		if left := pathcolumn.Undecided(own, s.Options.Conditions); matches && len(left) > 0 && !s.filters {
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

func putSplits(d *lineage.Dataset, partitions [][]textfile.Split) (lineage.Layout, error) {
	var bytes int64
	for _, splits := range partitions {
		for _, split := range splits {
			bytes += split.End - split.Start
		}
	}
	return lineage.Layout{Partitions: len(partitions), Estimate: lineage.Exactly(bytes)}, lineage.PutTypedLists(d, len(partitions), func(i int) []textfile.Split { return partitions[i] })
}
