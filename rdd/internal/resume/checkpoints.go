package resume

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/vonk/vonk/rdd/internal/checkpoint"
	"github.com/vonk/vonk/rdd/internal/owned"
	"github.com/vonk/vonk/rdd/internal/store"
)

// A checkpoint stays in the folder that the program chose, where executors can reach it. The folder's name ends in
// the ID of the runs, and it outlives a driver that fails. Its file _RESUME leads other programs to the resume
// folder, so that they can tell when no run will come back for the checkpoint.
const (
	ownerFile   = "_RESUME"
	ownerFormat = "vonk-resume 1 %q %q %q\n"
)

// diskView is the same for processes in which a path means the same file. A container may have its host's name, and
// other mounts.
func diskView() string {
	mounts, _ := os.Readlink("/proc/self/ns/mnt") // a system without the link has no such containers
	return store.HostName() + " " + mounts
}

type checkpoints struct {
	// places has the folders that hold checkpoints of these runs.
	places map[store.Path]bool
	// retired has the keys of the checkpoints that a run has removed on purpose. Their facts still stand.
	retired map[Digest]bool
	// storedFolders has the folders of the checkpoints that earlier runs have stored and not retired.
	storedFolders map[store.Path]bool
	// inUse has the folders of the checkpoints that this run has written or restored.
	inUse map[store.Path]bool
	// unreachable has the checkpoints that the program has let go of since the last finished step.
	unreachable []Checkpoint
}

func newCheckpoints() checkpoints {
	return checkpoints{places: map[store.Path]bool{}, retired: map[Digest]bool{}, storedFolders: map[store.Path]bool{}, inUse: map[store.Path]bool{}}
}

// Checkpoint is a checkpoint that a rerun can go on from.
type Checkpoint struct {
	Folder      store.Path
	Partitions  int
	Partitioner string
	// LikelyBytes and MostBytes are the dataset's estimate, so that a rerun adapts as the first run would have.
	LikelyBytes, MostBytes float64

	key Digest
}

// BeginCheckpoint starts the step that writes the checkpoint of a dataset with a key. End must follow.
func (j *Journal) BeginCheckpoint(n *Node) *Step {
	j.mu.Lock()
	defer j.mu.Unlock()
	s := j.checkpointStep(n)
	if n.isCheckpoint = false; j.finished[n.key] == nil {
		s.claim()
	} else if j.retired[n.key] {
		j.logRefused(n.name, "the earlier run had no more need of it, and has removed it")
	}
	return s
}

func (j *Journal) checkpointStep(n *Node) *Step {
	return &Step{journal: j, node: n, name: n.name, origin: n.origin, key: n.key, rollbacks: j.rollbacks}
}

// NewCheckpointFolder names a new folder in an absolute place.
func (s *Step) NewCheckpointFolder(place store.Path) store.Path {
	j := s.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	folder := checkpoint.NewFolder(place, s.node.id, j.folder.id)
	j.places[place], j.inUse[folder] = true, true
	return folder
}

// MarkCheckpointFolder says in a new folder which runs it belongs to.
func (s *Step) MarkCheckpointFolder(ctx context.Context, folder store.Path) error {
	files, err := store.For(store.Using(ctx, store.ForCheckpoint), folder)
	if err != nil {
		return err
	}
	own := s.journal.folder.path
	return store.WriteFile(ctx, files, folder.Join(ownerFile), fmt.Appendf(nil, ownerFormat, diskView(), own.Bucket, own.Name))
}

// StoreCheckpoint keeps a checkpoint that has been published. Records covers its records.
func (s *Step) StoreCheckpoint(ctx context.Context, c *Checkpoint, records Digest) error {
	j := s.journal
	files, err := sumOfParts(ctx, c.Folder)
	if err != nil {
		return err
	}
	j.Planned(s.node, c.Partitions)
	j.Found(s.node, content, records)
	j.mu.Lock()
	s.node.isCheckpoint, c.key = true, s.key
	j.mu.Unlock()
	e := s.newEntry(checkpointEntry)
	e.Checkpoint = &storedCheckpoint{*c, files, records}
	return s.finish(ctx, e, nil)
}

// AbandonCheckpoint removes the folder of a checkpoint that has failed, unless it was stored all the same.
func (s *Step) AbandonCheckpoint(ctx context.Context, folder store.Path) {
	if ctx = context.WithoutCancel(ctx); !s.isFinished {
		_ = owned.Remove(ctx, folder) // the end of the run tries again, and reports
	}
}

func listParts(ctx context.Context, folder store.Path) ([]store.File, error) {
	files, err := store.For(store.Using(ctx, store.ForCheckpoint), folder)
	if err != nil {
		return nil, err
	}
	parts, err := files.Contents(ctx, folder)
	return slices.DeleteFunc(parts, func(f store.File) bool { return !strings.HasPrefix(f.Path.Within(folder), "part-") }), err
}

func sumOfParts(ctx context.Context, folder store.Path) (Digest, error) {
	parts, err := listParts(ctx, folder)
	return sumOfFiles(parts), err
}

// RestoreCheckpoint returns the checkpoint that an earlier run has left for a dataset, or nil.
func (j *Journal) RestoreCheckpoint(ctx context.Context, n *Node) (*Checkpoint, error) {
	if !n.HasKey() {
		return nil, nil
	}
	j.mu.Lock()
	e := j.finished[n.key]
	isGone := e == nil || j.retired[n.key]
	if e != nil {
		n.isCheckpoint, e.isClaimed = true, true
	}
	j.mu.Unlock()
	if isGone {
		return nil, nil
	}
	c := e.Checkpoint
	damage, err := findDamage(ctx, c)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", n.name, err)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	switch s := j.checkpointStep(n); {
	case damage != nil: // whatever was made from the checkpoint must wait for its new records
		j.replaceFact(n, content, Digest{})
		j.logRefused(n.name, damage.Error())
	case !s.fits(e):
		j.logRefused(n.name, s.whyUnfit())
	default:
		s.reuse(e, true, "the checkpoint "+c.Folder.String())
		j.inUse[c.Folder] = true
		restored := c.Checkpoint
		restored.key = n.key
		return &restored, nil
	}
	return nil, nil
}

// findDamage reads a checkpoint only if its files have changed since they were written, as they have in a copy.
func findDamage(ctx context.Context, c *storedCheckpoint) (damage, _ error) {
	parts, err := listParts(ctx, c.Folder)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, err
	case len(parts) != c.Partitions:
		return fmt.Errorf("%s has %d of its %d parts", c.Folder, len(parts), c.Partitions), nil
	case sumOfFiles(parts) == c.Files:
		return nil, nil
	}
	records, damage := checkpoint.Verify(ctx, c.Folder, c.Partitions)
	if damage == nil && SumOfCheckpoint(records) != c.Records {
		damage = fmt.Errorf("the parts in %s have been changed", c.Folder)
	}
	return damage, context.Cause(ctx)
}

// SumOfCheckpoint covers the records of a checkpoint, given the sum of each part.
func SumOfCheckpoint(parts []checkpoint.Sum) Digest {
	var h Hash
	for _, sum := range parts {
		h = h.Number(int64(sum))
	}
	return h.Sum()
}

// ActionFailed takes the error of an action. If a task could not read a checkpoint whose files looked unchanged,
// the next run must not go on from that checkpoint. A nil Journal ignores it.
func (j *Journal) ActionFailed(ctx context.Context, failure error) {
	if j == nil {
		return
	}
	j.mu.Lock()
	j.hasFailed = true
	var damaged []store.Path
	for folder := range j.inUse {
		if checkpoint.IsDamageIn(failure, folder) {
			damaged = append(damaged, folder)
		}
	}
	j.mu.Unlock()
	for _, folder := range damaged {
		if ctx := context.WithoutCancel(ctx); j.Check(ctx) == nil && owned.Remove(ctx, folder) == nil {
			j.config.Log.Warn().Msgf("resume: the checkpoint %s is damaged, and the next run will compute it again", folder)
		}
	}
}

// Unreachable says that the program has let go of a checkpoint.
func (j *Journal) Unreachable(c Checkpoint) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.unreachable = append(j.unreachable, c)
}

// retireUnreachable comes before the entry of a finished step, and removeRetired after it. A program that fails lets
// go of its checkpoints too, so they are removed only once it has gone on without them.
func (j *Journal) retireUnreachable() (retiring []Checkpoint) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.hasFailed { // a rerun will repeat the failed step, and may need a checkpoint that is unreachable by now
		j.hasFailed, j.unreachable = false, nil
	}
	retiring, j.unreachable = j.unreachable, nil
	for _, c := range retiring {
		j.news.Retired = append(j.news.Retired, c.key)
		delete(j.inUse, c.Folder)
	}
	return retiring
}

func (j *Journal) removeRetired(ctx context.Context, retiring []Checkpoint) {
	for _, c := range retiring {
		_ = owned.Remove(context.WithoutCancel(ctx), c.Folder) // the end of the run tries again, and reports
	}
}

// IsLeftOver reports whether nothing needs a folder among checkpoints any more. The journal may be nil.
func (j *Journal) IsLeftOver(ctx context.Context, folder store.Path) bool {
	switch id, isCheckpoint := checkpoint.RunOf(folder); {
	case !isCheckpoint:
		return false
	case id == "":
		return owned.IsAbandoned(ctx, folder)
	case j == nil || id != j.folder.id:
		return isOrphan(ctx, folder, id)
	}
	if j.Check(ctx) != nil {
		return false
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	return !j.inUse[folder] && !j.storedFolders[folder]
}

// parseOwner reads the file _RESUME: the diskView of its writer, and the resume folder.
func parseOwner(text []byte) (view string, owner store.Path, err error) {
	_, err = fmt.Sscanf(string(text), ownerFormat, &view, &owner.Bucket, &owner.Name)
	return view, owner, err
}

// isOrphan reports whether the resume folder of a checkpoint has been emptied. In doubt, it reports false.
func isOrphan(ctx context.Context, checkpointFolder store.Path, id string) bool {
	files, err := store.For(ctx, checkpointFolder)
	if err != nil {
		return false
	}
	text, err := store.ReadStart(ctx, files, checkpointFolder.Join(ownerFile), store.MaxLockSize)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(text) == 0 { // the driver had only just made the folder
		return owned.IsAbandoned(ctx, checkpointFolder)
	}
	view, owner, err := parseOwner(text)
	switch {
	case err != nil:
		return false
	case owner.Bucket == "" && view == diskView():
	case owner.Bucket != "" && owner.Bucket == checkpointFolder.Bucket:
		owner.Options = checkpointFolder.Options
	default: // this process may not see that folder
		return false
	}
	f := &folder{path: owner}
	if f.store, err = store.For(ctx, owner); err != nil {
		return false
	}
	own, _, err := f.list(ctx)
	return err == nil && !slices.ContainsFunc(own, func(file ownFile) bool { return file.id == id })
}

// removeCheckpoints removes the checkpoints of all the runs.
func (j *Journal) removeCheckpoints(ctx context.Context) (err error) {
	for place := range j.places {
		_, failure := owned.Sweep(ctx, place, checkpoint.FolderPrefix, func(folder store.Path) bool {
			id, _ := checkpoint.RunOf(folder)
			return id == j.folder.id
		})
		err = errors.Join(err, failure)
	}
	return err
}
