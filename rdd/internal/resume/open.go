package resume

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/vonk/vonk/rdd/internal/store"
)

// earlier is what the earlier runs have stored.
type earlier struct {
	// finished has the latest usable entry of each step that has finished.
	finished map[Digest]*entry
	// byShape has the entries of all finished steps, usable or not, to explain why a step finds none.
	byShape map[Digest][]*entry
	// unusable says why an entry is not in finished.
	unusable map[*entry]string
	// ownEffects has each Foreach and Append that an earlier attempt of this submission has finished, by its
	// origin without the input.
	ownEffects map[origin][]*entry
	// runs has the manifests that are whole, by the run's number.
	runs map[int64]*manifest
	// updates has the accumulator updates of each dataset, oldest first.
	updates map[Digest][]earlierUpdate
	// isResuming says that there is something to reuse, and that no step has yet come up that had not finished.
	isResuming bool
}

// Open locks a folder, and learns which runs have used it. Load must follow.
func Open(ctx context.Context, config Config) (_ *Journal, err error) {
	ctx = config.Session.Attach(ctx)
	config.Accumulators.TrackChanges()
	j := &Journal{config: config, folder: &folder{path: config.Folder}, steps: occurrences{}, graph: newGraph(), saving: newSaving(), checkpoints: newCheckpoints()}
	j.earlier = earlier{
		finished: map[Digest]*entry{}, byShape: map[Digest][]*entry{}, unusable: map[*entry]string{}, ownEffects: map[origin][]*entry{},
		runs: map[int64]*manifest{}, updates: map[Digest][]earlierUpdate{},
	}
	if err = j.lock(ctx); err == nil {
		if err = j.readManifests(ctx); err != nil {
			j.folder.close(context.WithoutCancel(ctx))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("resume.dir %s: %w", config.Folder, err)
	}
	return j, nil
}

func (j *Journal) lock(ctx context.Context) (err error) {
	f := j.folder
	if f.path.Bucket != "" && f.path.Name == "" {
		return errors.New("it is a whole bucket: name a folder in it")
	}
	if f.store, err = store.For(ctx, f.path); err != nil {
		return err
	}
	if err := f.store.MakeFolder(f.path); err != nil {
		return err
	}
	if own, foreign, err := f.list(ctx); err != nil {
		return err
	} else if foreign != "" && len(own) == 0 {
		return fmt.Errorf("it holds %q, which no run has stored there: name a folder that is new or empty", foreign)
	}
	f.lock, err = f.store.Lock(ctx, f.path, func() {
		j.config.Log.Warn().Msgf("resume: another run has locked %s: waiting up to half a minute to learn whether it is still running", f.path)
	})
	if errors.Is(err, store.ErrLocked) {
		return fmt.Errorf("another run is using it, and each run needs a folder of its own: %w", err)
	}
	return err
}

func (j *Journal) readManifests(ctx context.Context) error {
	files, err := j.currentFiles(ctx)
	if err != nil {
		return err
	}
	var withEntries []*manifest
	for _, file := range files {
		if file.kind != manifestFile {
			if run := j.runs[file.stamp.run]; run != nil && !slices.Contains(withEntries, run) {
				withEntries = append(withEntries, run)
			}
			continue
		}
		run, own := &manifest{}, j.config.Session.Attempt
		switch _, err := readRecord(ctx, j.folder, file.File, run); {
		case errors.Is(err, errDamaged):
			j.logIgnored(file, err)
		case err != nil:
			return fmt.Errorf("reading %s: %w", file.Path, err)
		case run.Attempt.Supersedes(own):
			return fmt.Errorf("attempt %d of this application has taken over, and this is attempt %d", run.Attempt.Number, own.Number)
		default:
			j.runs[file.stamp.run] = run
		}
	}
	return j.chooseManifest(withEntries)
}

func (j *Journal) logIgnored(file ownFile, reason error) {
	j.logStep(&j.refused, "%s is ignored: %v", file.Path, reason)
}

// Load reads what earlier runs have finished, and adds this run to the folder. It comes before any action, and is
// apart from Open so that it can meet the faults of a plan.
func (j *Journal) Load(ctx context.Context) error {
	if err := j.load(j.config.Session.Attach(ctx)); err != nil {
		return fmt.Errorf("resume.dir %s: %w", j.folder.path, err)
	}
	return nil
}

func (j *Journal) load(ctx context.Context) error {
	entries, err := j.readEntries(ctx)
	if err != nil {
		return err
	}
	record, err := encodeRecord(&j.own)
	if err == nil {
		err = j.folder.write(ctx, manifestFile, [][]byte{record})
	}
	if err != nil {
		return err
	}
	j.index(entries)
	if err := j.settlePublishes(ctx); err != nil {
		return err
	}
	j.findNeeded(entries)
	j.logOpening(entries)
	return nil
}

// currentFiles removes the files that no run may use, names this run, and returns the other files.
func (j *Journal) currentFiles(ctx context.Context) ([]ownFile, error) {
	f := j.folder
	files, _, err := f.list(ctx)
	if err != nil {
		return nil, err
	}
	ended := map[string]bool{}
	for _, file := range files {
		if file.kind != succeededFile {
			continue
		}
		if err := j.checkNotSucceeded(ctx, file); err != nil {
			return nil, err
		}
		ended[file.id] = true
	}
	var current, obsolete []ownFile
	for _, file := range files {
		if ended[file.id] || file.kind == unfinishedFile {
			obsolete = append(obsolete, file)
		} else {
			current = append(current, file)
		}
	}
	f.id, f.next = rand.Text()[:12], stamp{run: 1}
	if i := slices.IndexFunc(current, func(file ownFile) bool { return file.kind == manifestFile }); i >= 0 {
		f.id = current[i].id
	} else if len(current) > 0 {
		f.id = current[0].id
	}
	for _, file := range current {
		if f.next.run = file.stamp.run + 1; file.id != f.id {
			return nil, fmt.Errorf("it holds files of two unrelated runs, such as %s: remove those of one run, or empty the folder to start afresh", file.Path)
		}
	}
	if len(obsolete) == 0 {
		return current, nil
	}
	return current, f.remove(ctx, obsolete)
}

// checkNotSucceeded takes a succeededFile, and refuses to start afresh after another attempt of this submission.
func (j *Journal) checkNotSucceeded(ctx context.Context, file ownFile) error {
	own := j.config.Session.Attempt
	if own.Submission == "" || file.Size == 0 {
		return nil
	}
	var run manifest
	if _, err := readRecord(ctx, j.folder, file.File, &run); err != nil {
		return fmt.Errorf("%s says which run has succeeded, but %w: remove that file to start afresh", file.Path, err)
	}
	if run.Attempt.Submission == own.Submission && run.Attempt != own {
		return fmt.Errorf("attempt %d of this application has already finished all its actions, and attempt %d would repeat a Foreach or an Append", run.Attempt.Number, own.Number)
	}
	return nil
}

// readEntries returns the entries that are whole, oldest first.
func (j *Journal) readEntries(ctx context.Context) (entries []*entry, _ error) {
	files, _, err := j.folder.list(ctx)
	if err != nil {
		return nil, err
	}
	files = slices.DeleteFunc(files, func(file ownFile) bool {
		return file.id != j.folder.id || file.kind != entryFile && file.kind != effectFile
	})
	all, failures := make([]entry, len(files)), make([]error, len(files))
	if err := store.Each(ctx, len(files), func(ctx context.Context, i int) (err error) {
		if all[i].resultsAt, err = readRecord(ctx, j.folder, files[i].File, &all[i]); err == nil && !all[i].isWellFormed() {
			err = errDamaged
		}
		if failures[i] = err; err != nil && !errors.Is(err, errDamaged) {
			return fmt.Errorf("reading %s: %w", files[i].Path, err)
		}
		return nil
	}); err != nil {
		return nil, err
	}
	for i, file := range files {
		run, err := j.runs[file.stamp.run], failures[i]
		if err == nil && run == nil {
			err = errors.New("the first file of its run is damaged or missing")
		}
		switch {
		case err != nil && file.kind == effectFile:
			return nil, fmt.Errorf("%s says that a Foreach or an Append has happened, but %w: remove that file to let it happen again", file.Path, err)
		case err != nil:
			j.logIgnored(file, err)
		default:
			all[i].file, all[i].stamp, all[i].run = file.File, file.stamp, run
			entries = append(entries, &all[i])
		}
	}
	return entries, nil
}

func (e *entry) isWellFormed() bool {
	isSave := slices.Contains([]entryKind{partsEntry, publishingEntry, savedEntry, unpublishedEntry}, e.Kind)
	return isSave == (e.Save != nil) && (e.Kind == checkpointEntry) == (e.Checkpoint != nil) &&
		!slices.ContainsFunc(e.News.Facts, func(f fact) bool { return f.Aspect >= aspects })
}

// chooseManifest describes this run. It refuses the folder of another program, whose entries a success would remove.
func (j *Journal) chooseManifest(earlier []*manifest) error {
	c := j.config
	j.own = manifest{
		App: c.App, Definitions: c.Definitions, Binary: c.Binary, Environment: c.Environment, CommandLine: c.CommandLine,
		Parallelism: c.Parallelism, Attempt: c.Session.Attempt,
	}
	for _, run := range earlier {
		if j.isForeign(run) {
			return fmt.Errorf("it belongs to the unfinished application %q, and this is %q: name another folder, or empty this folder, or set app.name to go on from it", run.App, c.App)
		}
		if j.whyUnusable(run) == "" && !c.ChoseParallelism && run.Parallelism > 0 {
			j.own.Parallelism = run.Parallelism
		}
	}
	j.own.Layout = Hash{}.Digest(c.Layout).Number(int64(j.own.Parallelism)).Sum()
	return nil
}

// isForeign lets a new build of a program have a new name.
func (j *Journal) isForeign(run *manifest) bool {
	if run.App == j.own.App || run.Attempt.Submission != "" && run.Attempt.Submission == j.own.Attempt.Submission {
		return false
	}
	return run.Binary == j.own.Binary || !slices.ContainsFunc(run.Definitions, func(name string) bool { return slices.Contains(j.own.Definitions, name) })
}

// whyUnusable returns "" if this run may reuse the entries of another run.
func (j *Journal) whyUnusable(run *manifest) string {
	switch {
	case run.Binary != j.own.Binary && !j.config.AnyBinary:
		return "another binary has stored it, and resume.anyBinary is not set"
	case run.CommandLine != j.own.CommandLine && !j.config.AnyCommandLine: // a function may read a flag, which no key covers
		return "the command line has changed, and resume.anyCommandLine is not set"
	case run.Environment != j.own.Environment:
		return "a side file or an executorEnv setting has changed"
	}
	return ""
}

func (j *Journal) index(entries []*entry) {
	withUpdates := map[*manifest]int{}
	for _, e := range entries {
		reason := j.whyUnusable(e.run)
		if j.hasEffects = j.hasEffects || e.isEffect(); e.Checkpoint != nil {
			j.places[e.Checkpoint.Folder.Folder()] = true
		}
		if reason == "" {
			j.indexNews(e)
		}
		lacksUpdates := withUpdates[e.run] != e.EarlierUpdates
		if len(e.News.Updates) > 0 {
			withUpdates[e.run]++
		}
		switch {
		case reason != "" || e.Kind == foreachEntry || e.Save != nil && e.Kind != partsEntry: // an effect has happened all the same
		case e.run.Layout != j.own.Layout:
			reason = "default.parallelism, or another setting that decides the partitions, has changed"
		case lacksUpdates:
			reason = "an earlier entry with accumulator updates is damaged or missing"
		}
		if reason != "" {
			j.unusable[e] = reason
		}
		switch e.Kind {
		case resultsEntry, foreachEntry, checkpointEntry, savedEntry:
			j.addFinished(e)
		}
		if e.Save != nil {
			j.indexSave(e)
		}
	}
	for _, e := range entries { // those of another binary stay too, in case the next run sets resume.anyBinary
		if e.Checkpoint != nil && !e.isClaimed && !j.retired[e.Key] {
			j.storedFolders[e.Checkpoint.Folder] = true
		}
	}
}

func (j *Journal) addFinished(e *entry) {
	j.byShape[e.Origin.Shape] = append(j.byShape[e.Origin.Shape], e)
	if j.unusable[e] != "" {
		return
	}
	if replaced := j.finished[e.Key]; replaced != nil {
		replaced.isClaimed = true
	}
	j.finished[e.Key] = e
	if e.isEffect() && j.own.Attempt.Supersedes(e.run.Attempt) {
		asked := origin{Shape: e.Origin.Shape, Args: e.Origin.Args}
		j.ownEffects[asked] = append(j.ownEffects[asked], e)
	}
	delete(j.retired, e.Key)
}

func (j *Journal) indexNews(e *entry) {
	for _, edge := range e.News.Edges {
		j.edges[edge.Dataset] = edge.Inputs
	}
	for _, u := range e.News.Updates {
		j.updates[u.Dataset] = append(j.updates[u.Dataset], earlierUpdate{u, e.stamp, e.run.Layout != j.own.Layout})
	}
	for _, key := range e.News.Retired {
		j.retired[key] = true
	}
	for _, l := range e.News.Listings {
		j.earlierListings[l.Source] = l.Files
	}
	for _, q := range e.News.Quarantined {
		j.indexQuarantined(q)
	}
	if e.run.Layout == j.own.Layout {
		for _, f := range e.News.Facts {
			j.factsOf(f.Dataset).values[f.Aspect] = f.Value
		}
	}
}

func (j *Journal) logOpening(entries []*entry) {
	if len(entries) == 0 {
		return
	}
	log, last := j.config.Log, entries[len(entries)-1].run
	if j.isResuming = len(j.finished)+len(j.parts) > 0; !j.isResuming {
		if reason := j.whyUnusable(last); reason != "" {
			log.Warn().Msgf("resume: nothing in %s is reused, and any Foreach or Append happens again: %s", j.folder.path, reason)
		}
		return
	}
	log.Warn().Msgf("resume: going on from %s, in which earlier runs have left %s", j.folder.path, english.Plural(len(j.finished), "finished step", ""))
	if j.own.Parallelism != j.config.Parallelism {
		log.Warn().Msgf("resume: default.parallelism stays %d, as it was in the earlier run", j.own.Parallelism)
	}
}
