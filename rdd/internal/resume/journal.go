package resume

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/dustin/go-humanize/english"
	"github.com/rs/zerolog"

	"github.com/vonk/vonk/executor/task"
	"github.com/vonk/vonk/rdd/internal/accumulators"
	"github.com/vonk/vonk/rdd/internal/output"
	"github.com/vonk/vonk/rdd/internal/store"
)

// Config describes the run that opens a Journal.
type Config struct {
	// Folder is absolute.
	Folder  store.Path
	Session store.Session
	Log     zerolog.Logger
	// IsSimulated says that real time must decide nothing.
	IsSimulated bool

	App         string
	Definitions []string
	Binary      Digest
	// AnyBinary allows the reuse of what another binary has stored.
	AnyBinary bool
	// AnyCommandLine allows the reuse of what was stored under another command line.
	AnyCommandLine bool
	// AnySource allows the reuse of what was made from a source whose changes cannot be seen.
	AnySource bool
	// Environment covers the side files and the executors' variables, and CommandLine the program's arguments.
	Environment, CommandLine Digest
	// Layout covers the settings that decide how datasets are divided, apart from Parallelism.
	Layout      Digest
	Parallelism int
	// ChoseParallelism says that the user has set Parallelism. If not, the earlier run's is kept.
	ChoseParallelism bool

	Accumulators *accumulators.Totals
	// Abort fails all running and later actions.
	Abort func(error)
}

// Journal is a driver's resume folder, with what earlier runs have left in it. It is safe for concurrent use.
type Journal struct {
	config Config
	own    manifest
	folder *folder

	// writing keeps the entries in order. It is locked before mu, which is never held during I/O, because the
	// DAGScheduler needs it.
	writing sync.Mutex
	// withUpdates counts this run's entries that have accumulator updates.
	withUpdates int
	// isClosed and hasEffects are guarded by writing. The latter says that some run has stored a Foreach or an Append.
	isClosed, hasEffects bool

	mu sync.Mutex
	earlier
	graph
	saving
	checkpoints
	// news goes into the next entry.
	news  news
	steps occurrences
	// hasFailed says that some step of this run has failed.
	hasFailed bool
	// misfit is set once this run has found that what it has reused does not fit what it has computed.
	misfit error
	// reused and refused count what the log has been told of.
	reused, refused int
}

// Parallelism returns the default parallelism that this run must use.
func (j *Journal) Parallelism() int { return j.own.Parallelism }

// Check fails once another run has taken over the folder.
func (j *Journal) Check(ctx context.Context) error { return j.folder.check(ctx) }

// append stores an entry, with the news since the previous entry.
func (j *Journal) append(ctx context.Context, e *entry, results [][]byte) error {
	for _, result := range results {
		e.Sizes = append(e.Sizes, int64(len(result)))
	}
	e.Sum = sumOfResults(results)

	j.writing.Lock()
	defer j.writing.Unlock()
	if j.isClosed {
		return errors.New("the resume.dir is closed")
	}
	if e.News, e.EarlierUpdates = j.takeNews(e.Kind), j.withUpdates; len(e.News.Updates) > 0 {
		j.withUpdates++
	}
	j.hasEffects = j.hasEffects || e.isEffect()
	record, err := encodeRecord(e)
	if err == nil {
		err = j.folder.write(ctx, e.fileKind(), append([][]byte{record}, results...))
	}
	if err != nil {
		j.returnNews(e.News)
		if len(e.News.Updates) > 0 {
			j.withUpdates--
		}
	}
	return err
}

// isEffect reports whether the entry is about a Foreach or an Append, which must not happen twice.
func (e *entry) isEffect() bool {
	return e.Kind == foreachEntry || e.Save != nil && e.Save.Mode == output.Append && e.Kind != partsEntry
}

func (e *entry) fileKind() string {
	if e.isEffect() {
		return effectFile
	}
	return entryFile
}

// takeNews leaves the updates for a later entry if this entry's step has not finished anything, since
// nothing would make up for them if the entry were damaged.
func (j *Journal) takeNews(kind entryKind) (taken news) {
	var changed []task.Update
	if kind != begunEntry {
		changed = j.config.Accumulators.TakeChanged()
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	taken, j.news = j.news, news{}
	taken.Updates = append(taken.Updates, j.storedUpdates(changed)...)
	return taken
}

func (j *Journal) returnNews(old news) {
	j.mu.Lock()
	defer j.mu.Unlock()
	next := j.news
	j.news = news{
		Edges: slices.Concat(old.Edges, next.Edges), Facts: slices.Concat(old.Facts, next.Facts), Updates: slices.Concat(old.Updates, next.Updates),
		Retired: slices.Concat(old.Retired, next.Retired), Listings: slices.Concat(old.Listings, next.Listings),
		Quarantined: slices.Concat(old.Quarantined, next.Quarantined),
	}
}

// loggedAsWarnings is how many steps are named at the default log level, of those reused and of those not reused.
const loggedAsWarnings = 20

// logStep needs mu.
func (j *Journal) logStep(count *int, format string, args ...any) {
	level := zerolog.InfoLevel
	if *count++; *count <= loggedAsWarnings {
		level = zerolog.WarnLevel
	} else if *count == loggedAsWarnings+1 && j.config.Log.GetLevel() > level {
		j.config.Log.Warn().Msg("resume: more such lines follow with log.level=info")
	}
	if j.config.Log.GetLevel() <= level {
		j.config.Log.WithLevel(level).Msgf("resume: "+format, args...)
	}
}

func (j *Journal) logReused(name, what string) { j.logStep(&j.reused, "%s: reused %s", name, what) }

func (j *Journal) logRefused(name, reason string) {
	j.logStep(&j.refused, "%s is computed again: %s", name, reason)
}

// Close ends the run, once no action is running. After a success it empties the folder, and removes the checkpoints
// and parts that the runs have left elsewhere. After a failure it leaves all that for a rerun.
func (j *Journal) Close(hasSucceeded bool) (err error) {
	ctx := j.config.Session.Attach(context.Background())
	j.mu.Lock()
	misfit, unrepeated, reused := j.misfit, j.unrepeatedSave(), j.reused
	j.mu.Unlock()
	if misfit != nil { // the new facts keep the next run from reusing the same entries
		err = j.append(ctx, &entry{Kind: newsEntry}, nil)
	}
	j.writing.Lock()
	defer j.writing.Unlock()
	j.isClosed = true
	defer j.folder.close(ctx)
	if reused > loggedAsWarnings {
		j.config.Log.Warn().Msgf("resume: reused %s in all", english.Plural(reused, "step", ""))
	}
	if !hasSucceeded {
		return errors.Join(err, j.folder.waitForSyncs())
	} else if misfit != nil {
		return errors.Join(misfit, err, j.folder.waitForSyncs())
	}
	if err := j.Check(ctx); err != nil {
		return err
	}
	if err = cmp.Or(j.removeCheckpoints(ctx), j.removeUnusedParts(ctx)); err != nil {
		j.config.Log.Warn().Msgf("resume: some files of earlier runs remain: %v", err)
	}
	if err := j.empty(ctx); err != nil {
		return fmt.Errorf("the run has succeeded, but its resume.dir %s could not be emptied, and a later run would reuse what is in it: %w", j.folder.path, err)
	}
	return unrepeated
}

// empty leaves a record if a cluster may yet restart the driver, as it does if the process now fails or is killed.
func (j *Journal) empty(ctx context.Context) (err error) {
	var record []byte
	if j.hasEffects && j.own.Attempt.Submission != "" {
		if record, err = encodeRecord(&j.own); err != nil {
			return err
		}
	}
	return j.folder.empty(ctx, record)
}
