package results

import (
	"errors"
	"fmt"
	"maps"

	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/rdd/internal/lineage"
	"github.com/vonk/vonk/rdd/internal/output"
	"github.com/vonk/vonk/rdd/internal/planner"
	"github.com/vonk/vonk/rdd/internal/resume"
	"github.com/vonk/vonk/rdd/internal/store"
)

// rememberValue is planner.Action.Remember for an action whose result is one small value.
func rememberValue[R any](a *planner.Action, d *lineage.Dataset, compute func() (R, error)) (value R, _ error) {
	results, _, err := a.Remember(d, nil, func() ([][]byte, error) {
		computed, err := compute()
		if err != nil {
			return nil, err
		}
		encoded, err := codec.Marshal(computed)
		return [][]byte{encoded}, err
	})
	if err != nil {
		return value, err
	}
	return codec.Unmarshal[R](results[0])
}

// resumableSave is a Save with resume.dir.
type resumableSave struct {
	*planner.Action
	dataset *lineage.Dataset
	options output.Options
	what    resultTask
	// step is nil until hasBegun, and stays nil if the dataset has no key.
	step     *resume.Step
	hasBegun bool
}

func (s *resumableSave) run(journal *resume.Journal) error {
	ctx := s.Context()
	path, err := s.options.Path.Absolute()
	if err != nil {
		return fmt.Errorf("output %s: %w", s.options.Path, err)
	}
	defer func() { s.step.End() }()
	// As in any Save, the inputs are listed after the output has been locked, unless the output may be finished.
	if journal.HasSavedTo(path) {
		if isReused, err := s.begin(path.String()); isReused || err != nil {
			return err
		}
		if err := s.replaceOutdated(journal, path); err != nil {
			return err
		}
	}
	s.options.Rerun = journal.Rerun(path)
	folder, err := prepare(ctx, s.dataset, s.options)
	if err != nil {
		return err
	}
	if !s.hasBegun {
		var isReused bool
		if isReused, err = s.begin(path.String()); isReused { // a step's key leaves out the options of a bucket's URL
			err = fmt.Errorf("output %s: an earlier run has finished this Save with other options in the URL, which may mean another server: "+
				"give the URL as it was, or empty resume.dir to save again", path)
		}
	}
	hasAllParts := s.step.HasAllParts()
	if err == nil && !hasAllParts { // planning may run jobs, such as the sample of a sort
		err = s.StartStep(s.step, s.dataset)
	}
	if err != nil {
		_ = folder.Discard(ctx) // at worst this leaves a lock, which the next job takes over
		return err
	}
	if s.step == nil {
		return writeAndPublish(s, s.dataset, folder, s.what)
	}
	if err := folder.Start(ctx); err != nil {
		return err
	}
	encoding, err := codec.Marshal(s.what.Encoding) // by now with the columns of the table
	if err != nil {
		return errors.Join(err, folder.Discard(ctx))
	}
	s.what.Staging = folder.Staging
	tracked := s.step.TrackParts(folder, s.options.Mode, resume.Hash(encoding).Sum())
	write := s.writeMissing
	if hasAllParts {
		write = s.reuseAllOrWrite
	}
	parts, err := write(tracked)
	if err != nil {
		err = folder.Explain(ctx, err)
	}
	switch s.options.Rerun.KeepsParts = tracked.Stop(ctx); {
	case err == nil:
		return s.step.Publish(ctx, folder, s.options, parts)
	case s.options.Rerun.KeepsParts:
		folder.Suspend(ctx)
		return err
	}
	return errors.Join(err, folder.Discard(ctx))
}

func (s *resumableSave) begin(folder string) (isReused bool, err error) {
	e := s.what.Encoding
	args := resume.Hash{}.Text(folder, e.Format.Type, e.Compression).Bytes(e.Format.Options).Text(e.PartitionBy...)
	if s.step, err = s.BeginStep(s.dataset, "Save", args.Number(int64(s.options.Mode)).Number(int64(s.options.Table.ReplaceDepth))); err != nil {
		return false, err
	}
	s.hasBegun = true
	return s.step.ReuseSave(s.Context())
}

// replaceOutdated keeps the Save from refusing a folder that only an earlier run has made.
func (s *resumableSave) replaceOutdated(journal *resume.Journal, folder store.Path) error {
	if s.options.Mode != output.New {
		return nil
	}
	isOutdated, err := journal.HoldsOutdated(s.Context(), folder)
	if err != nil {
		return fmt.Errorf("output %s: %w", s.options.Path, err)
	} else if isOutdated {
		s.options.Mode = output.Overwrite
	}
	return nil
}

// reuseAllOrWrite is writeMissing for a dataset that is not planned, and need not be if all its parts are still there.
func (s *resumableSave) reuseAllOrWrite(tracked *resume.Parts) ([][]output.Part, error) {
	if parts, err := tracked.ReuseAll(s.Context()); parts != nil || err != nil {
		return parts, err
	}
	if err := s.StartStep(s.step, s.dataset); err != nil {
		return nil, err
	}
	return s.writeMissing(tracked)
}

// writeMissing returns the parts of each partition. It computes those that no earlier run has left, and then the
// others too if they do not fit with the new parts.
func (s *resumableSave) writeMissing(tracked *resume.Parts) ([][]output.Part, error) {
	kept, err := tracked.Kept(s.Context())
	if err != nil {
		return nil, err
	}
	parts, keptBasis := make([][]output.Part, s.dataset.Layout().Partitions), tracked.Basis()
	maps.DeleteFunc(kept, func(partition int, _ []output.Part) bool { return partition < 0 || partition >= len(parts) })
	missing, others := []int{}, []int{}
	for partition := range parts {
		var isKept bool
		if parts[partition], isKept = kept[partition]; isKept {
			others = append(others, partition)
		} else {
			missing = append(missing, partition)
		}
	}
	if len(missing) > 0 || len(others) == 0 {
		if err := s.write(tracked, missing, parts); err != nil || len(others) == 0 {
			return parts, err
		}
	}
	if tracked.Basis() == keptBasis {
		tracked.Reuse(len(others), len(parts))
		return parts, nil
	}
	tracked.Refuse("")
	if tracked.Basis() != (resume.Digest{}) {
		if err := s.write(tracked, others, parts); err != nil || tracked.Basis() != (resume.Digest{}) {
			return parts, err
		}
	}
	// After a rollback, only the results of a single job are sure to fit together.
	return parts, s.write(tracked, planner.PartitionRange(0, len(parts)), parts)
}

func (s *resumableSave) write(tracked *resume.Parts, partitions []int, parts [][]output.Part) error {
	s.OnResult = func(index int, result []byte) {
		if written, err := codec.Unmarshal[[]output.Part](result); err == nil { // the job's results are decoded again
			tracked.Finished(s.Context(), partitions[index], written)
		}
	}
	written, err := decodeEach[[]output.Part](runJob(s, s.dataset, partitions, s.what))
	for i := 0; err == nil && i < len(partitions); i++ {
		parts[partitions[i]] = written[i]
	}
	return err
}
