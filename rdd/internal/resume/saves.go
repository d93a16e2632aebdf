package resume

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/vonk/vonk/rdd/internal/output"
	"github.com/vonk/vonk/rdd/internal/store"
)

// A Save commits in its output folder, and its entry lies in another folder, so no single step can do both. The run
// therefore announces the publish first, with the names of the new files. If it dies before it has stored the
// outcome, the next run takes the output's lock, undoes any publish that is half done, and looks for those files.
// If the publish replaced the whole folder, the next run looks for the job's name in _SUCCESS instead. The undo moves
// the parts back to their staging folders, so that no task need run again.

type saving struct {
	// saves has the finished saves of earlier runs, oldest first.
	saves []*entry
	// publishing has the announced publishes whose outcome is not stored, by key.
	publishing map[Digest]*entry
	// parts has the entries with the parts of unfinished saves, by key and oldest first.
	parts map[Digest][]*entry
	// staged has the output folders in which some run has left parts.
	staged map[store.Path]bool
	// written has the folders to which this run has published, and kept those whose output it has reused.
	written, kept map[store.Path]bool
	// owed has the saves of earlier runs that have changed an output after a save that this run has reused. The
	// output is right only if this run comes to them too.
	owed map[*entry]bool

	earlierListings map[Digest][]store.File
	// outdatedSources has the sources that have got an earlier listing.
	outdatedSources map[Digest]bool
	// listings has this run's listings that are not stored.
	listings   []listing
	filesBySum map[Digest][]store.File
}

func newSaving() saving {
	return saving{
		publishing: map[Digest]*entry{}, parts: map[Digest][]*entry{}, staged: map[store.Path]bool{}, written: map[store.Path]bool{},
		kept: map[store.Path]bool{}, owed: map[*entry]bool{}, earlierListings: map[Digest][]store.File{}, outdatedSources: map[Digest]bool{},
		filesBySum: map[Digest][]store.File{},
	}
}

func (j *Journal) indexSave(e *entry) {
	if e.Kind == partsEntry {
		j.staged[e.Save.Folder] = true
	}
	if j.unusable[e] != "" {
		return
	}
	switch e.Kind {
	case partsEntry:
		j.parts[e.Key] = append(j.parts[e.Key], e)
	case publishingEntry:
		j.publishing[e.Key] = e
	case savedEntry:
		j.saves = append(j.saves, e)
		delete(j.publishing, e.Key)
		delete(j.parts, e.Key)
	default:
		delete(j.publishing, e.Key)
	}
}

// Rerun returns what a job must know that writes to an absolute folder.
func (j *Journal) Rerun(folder store.Path) *output.Rerun {
	j.mu.Lock()
	defer j.mu.Unlock()
	kept := map[string]bool{}
	for _, entries := range j.parts {
		for _, e := range entries {
			if e.Save.Folder == folder {
				kept[e.Save.Job] = true
			}
		}
	}
	hasSaved := j.written[folder] || slices.ContainsFunc(j.saves, func(e *entry) bool { return e.Save.Folder == folder })
	return &output.Rerun{Check: j.Check, Kept: slices.Sorted(maps.Keys(kept)), HasSaved: hasSaved}
}

func (j *Journal) settle(ctx context.Context, folder store.Path, rerun *output.Rerun) error {
	return output.Settle(ctx, output.Options{Path: folder, Mode: output.Append, Rerun: rerun, Waiting: func() {
		j.config.Log.Warn().Msgf("resume: %s is locked: waiting up to half a minute to learn whether its job is still running", folder)
	}})
}

func (j *Journal) settlePublishes(ctx context.Context) error {
	for _, announced := range slices.SortedFunc(maps.Values(j.publishing), func(a, b *entry) int { return a.stamp.compare(b.stamp) }) {
		outcome, err := j.storeOutcome(ctx, announced, false)
		if err != nil {
			return fmt.Errorf("the last run ended while %s published to %s: %w", announced.Name, announced.Save.Folder, err)
		}
		if outcome.stamp, outcome.run = announced.stamp, announced.run; outcome.Kind == savedEntry {
			j.addFinished(outcome)
		}
		j.indexSave(outcome)
	}
	return nil
}

func (s *storedSave) announced() *output.Announced {
	return &output.Announced{Job: s.Job, Added: s.Added}
}

// storeOutcome finds out whether an announced publish has been committed. KeepsParts is for a publish of this run,
// whose staging folder no entry of an earlier run protects.
func (j *Journal) storeOutcome(ctx context.Context, announced *entry, keepsParts bool) (*entry, error) {
	save := announced.Save
	rerun := j.Rerun(save.Folder)
	if rerun.Announced = save.announced(); keepsParts {
		rerun.Kept = append(rerun.Kept, save.Job)
	}
	if err := j.settle(ctx, save.Folder, rerun); err != nil {
		return nil, err
	}
	found, _, err := output.Find(ctx, save.Folder, save.Added)
	if err != nil {
		return nil, err
	}
	outcome := &entry{Kind: unpublishedEntry, Key: announced.Key, Dataset: announced.Dataset, Name: announced.Name, Origin: announced.Origin, Basis: announced.Basis}
	outcome.Save = &storedSave{Folder: save.Folder, Mode: save.Mode, Added: save.Added, Files: sumOfFiles(found)}
	isCommitted := len(found) > 0 // no other job uses the names that are added to a table
	if !save.Mode.Adds() {
		if isCommitted, err = output.WasPublishedBy(ctx, save.Folder, save.Job); err != nil {
			return nil, err
		}
	}
	if isCommitted {
		outcome.Kind = savedEntry
	}
	return outcome, j.append(ctx, outcome, nil)
}

func hasAll(found []store.File, added []output.Added) bool {
	return slices.EqualFunc(found, added, func(f store.File, a output.Added) bool { return f.Size == a.Size })
}

// standing is what has become of the output of a finished save.
type standing int

const (
	gone standing = iota
	intact
	// superseded says that a later save of the same program has replaced the output.
	superseded
	// rearranged says that files of an append are missing from a table that another job has changed.
	rearranged
)

func (j *Journal) standingOf(ctx context.Context, e *entry) (standing, error) {
	save := e.Save
	found, hasSuccess, err := output.Find(ctx, save.Folder, save.Added)
	if err != nil {
		return gone, err
	} else if isIntact(save, found, hasSuccess) {
		return intact, nil
	}
	j.mu.Lock()
	later := slices.DeleteFunc(j.savesAfter(e), func(e *entry) bool { return e.Save.Mode == output.Append })
	isRewritten := slices.ContainsFunc(slices.Collect(maps.Keys(j.written)), func(folder store.Path) bool { return overlap(folder, save.Folder) })
	j.mu.Unlock()
	if len(later) > 0 {
		last := later[len(later)-1].Save
		if found, hasSuccess, err := output.Find(ctx, last.Folder, last.Added); err != nil || isIntact(last, found, hasSuccess) {
			return superseded, err
		}
	}
	switch {
	case !save.Mode.Adds():
	case hasSuccess && !isRewritten:
		return rearranged, nil
	case save.Mode == output.Append && len(found) > 0:
		return gone, fmt.Errorf("%s has only %d of the %d files that %s appended in an earlier run, such as %s: remove those to have them all appended again",
			save.Folder, len(found), len(save.Added), e.Name, found[0].Path)
	}
	return gone, nil
}

func isIntact(save *storedSave, found []store.File, hasSuccess bool) bool {
	return hasSuccess && hasAll(found, save.Added) && (save.Mode.Adds() || sumOfFiles(found) == save.Files)
}

// savesAfter returns the later saves of earlier runs to the same place, which this run has not come to. It needs mu.
func (j *Journal) savesAfter(e *entry) []*entry {
	return slices.DeleteFunc(slices.Clone(j.saves), func(other *entry) bool {
		return other.isClaimed || other.stamp.compare(e.stamp) <= 0 || !overlap(other.Save.Folder, e.Save.Folder)
	})
}

// HasSavedTo reports whether an earlier run has finished a save to an absolute folder that this run has not come to.
func (j *Journal) HasSavedTo(folder store.Path) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.ContainsFunc(j.saves, func(e *entry) bool { return !e.isClaimed && e.Save.Folder == folder })
}

// ReuseSave reports whether an earlier run has finished the step, which is a Save.
func (s *Step) ReuseSave(ctx context.Context) (isReused bool, _ error) {
	if s == nil {
		return false, nil
	}
	if err := s.checkRepeat(ctx); err != nil {
		return false, err
	}
	j := s.journal
	j.mu.Lock()
	e := s.claim()
	delete(j.owed, e)
	j.mu.Unlock()
	if e == nil {
		return false, nil
	}
	state, err := j.standingOf(ctx, e)
	j.mu.Lock()
	defer j.mu.Unlock()
	folder, isWhole := e.Save.Folder, !e.Save.Mode.Adds()
	canRepeat := isWhole && e.run.Layout == j.own.Layout || !e.isEffect() && s.node.whyReadAgain != ""
	switch {
	case err != nil:
		return false, fmt.Errorf("%s: %w", s.name, err)
	case state == gone:
		j.logRefused(s.name, fmt.Sprintf("its files in %s have been removed or changed", folder))
		return false, nil
	case canRepeat && !s.node.hasOutdatedInput && (state == intact && !s.fits(e) || s.node.whyReadAgain != ""):
		j.logRefused(s.name, s.whyUnfit())
		return false, nil
	case state == rearranged:
		s.reuse(e, false, fmt.Sprintf("what was added to %s, although another job has since removed or rewritten those files", folder))
	default:
		s.reuse(e, isWhole && state == intact, "the output in "+folder.String())
	}
	if j.kept[folder] = true; isWhole {
		j.forgive(folder)
	}
	for _, later := range j.savesAfter(e) {
		if isWhole || state == superseded {
			j.owed[later] = true
		}
	}
	return true, nil
}

// HoldsOutdated reports whether an absolute folder holds nothing but the unchanged output of earlier runs, none of
// which this run has reused. A Save that refuses existing folders may replace such a folder.
func (j *Journal) HoldsOutdated(ctx context.Context, folder store.Path) (bool, error) {
	j.mu.Lock()
	var whole *storedSave
	sizes := map[string]int64{}
	for _, e := range j.saves {
		if e.Save.Folder != folder || j.written[folder] || j.kept[folder] {
			continue
		}
		if !e.Save.Mode.Adds() {
			whole = e.Save
		}
		for _, added := range e.Save.Added {
			sizes[added.Name] = added.Size
		}
	}
	if j.mu.Unlock(); whole == nil {
		return false, nil
	}
	found, hasSuccess, err := output.Find(ctx, folder, whole.Added)
	if err != nil || !isIntact(whole, found, hasSuccess) {
		return false, err
	}
	return output.HoldsOnly(ctx, folder, sizes)
}

// forgive is for a folder whose whole content is that of the latest save. It needs mu.
func (j *Journal) forgive(folder store.Path) {
	maps.DeleteFunc(j.owed, func(e *entry, _ bool) bool { return contains(folder, e.Save.Folder) })
}

// unrepeatedSave returns an error if an output has what a save of an earlier run wrote, and this run would not. It needs mu.
func (j *Journal) unrepeatedSave() error {
	for _, e := range j.saves {
		if j.owed[e] {
			return fmt.Errorf("%s still holds what %s wrote in an earlier run, which this run has not asked for: run the program again, which now starts afresh", e.Save.Folder, e.Name)
		}
	}
	return nil
}

// Publish publishes the parts of the step, which is a Save, and stores that it has. The folder was prepared with the options.
func (s *Step) Publish(ctx context.Context, folder *output.Folder, options output.Options, parts [][]output.Part) error {
	j, e := s.journal, s.newEntry(publishingEntry)
	save := &storedSave{Folder: folder.Path(), Mode: options.Mode, Job: folder.Job()}
	options.Rerun.Announce = func(ctx context.Context, added []output.Added) error {
		save.Added = added
		if err := j.Misfit(); err != nil {
			return err
		}
		j.noteQuarantines(ctx, s.node)
		j.mu.Lock()
		j.storeListingsOf(save.Folder)
		j.mu.Unlock()
		e.Save, options.Rerun.Announced = save, save.announced()
		return j.append(ctx, e, nil)
	}
	if err := folder.Publish(ctx, parts); err != nil {
		if e.Save != nil {
			_, _ = j.storeOutcome(context.WithoutCancel(ctx), e, options.Rerun.KeepsParts) // if this fails too, the next run finds out
		}
		return err
	}
	j.mu.Lock()
	if j.written[save.Folder] = true; !save.Mode.Adds() {
		j.forgive(save.Folder)
	}
	delete(j.parts, s.key)
	delete(j.staged, save.Folder)
	j.mu.Unlock()
	if !save.Mode.Adds() { // no other job uses the names that are added to a table
		found, _, err := output.Find(context.WithoutCancel(ctx), save.Folder, save.Added)
		if err != nil {
			return fmt.Errorf("%s has finished, but that could not be stored: %w", s.name, err)
		}
		save.Files = sumOfFiles(found)
	}
	return s.finish(ctx, &entry{Kind: savedEntry, Key: e.Key, Dataset: e.Dataset, Name: e.Name, Origin: e.Origin, Basis: e.Basis, Save: save}, nil)
}

// removeUnusedParts clears the output folders of the saves that some run began, and that this run has not finished.
func (j *Journal) removeUnusedParts(ctx context.Context) (err error) {
	for folder := range j.staged {
		if failure := j.settle(ctx, folder, &output.Rerun{Check: j.Check}); !errors.Is(failure, store.ErrLocked) { // the job that has the lock clears the folder
			err = errors.Join(err, failure)
		}
	}
	return err
}
