package resume

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/vonk/vonk/rdd/internal/store"
)

// The files of a resume folder are named ID-RUN-NUMBER.KIND. All runs share the ID until one succeeds. RUN counts
// those runs, and NUMBER the files of a run, of which the manifest is number 0.
const (
	manifestFile = "run"
	entryFile    = "entry"
	// effectFile is an entry whose loss would make a Foreach or an Append happen twice. It gets its name only once
	// it is whole, and is an unfinishedFile until then.
	effectFile     = "effect"
	unfinishedFile = "unfinished"
	// succeededFile says that a run has succeeded and begun to empty the folder. If it has the run's manifest, it
	// stays, to keep the other attempts of a submission from repeating a Foreach or an Append.
	succeededFile = "succeeded"
)

var fileName = regexp.MustCompile(`^([A-Z2-7]{12})-(\d{4,9})-(\d{6,15})\.(run|entry|effect|unfinished|succeeded)$`)

// stamp orders the files of all runs.
type stamp struct{ run, number int64 }

func (s stamp) compare(other stamp) int {
	return cmp.Or(cmp.Compare(s.run, other.run), cmp.Compare(s.number, other.number))
}

// ownFile is a file with a name of the form above.
type ownFile struct {
	store.File
	id, kind string
	stamp    stamp
}

// folder is a resume folder, whose lock this run holds.
type folder struct {
	path  store.Path
	store store.Store
	lock  store.Lock
	id    string
	// next is the stamp of the next file.
	next stamp

	// syncing runs the syncs that no action waits for.
	syncing sync.WaitGroup
	mu      sync.Mutex
	syncErr error
}

// list returns the folder's own files in order, and the name of some file that is not its own.
func (f *folder) list(ctx context.Context) (own []ownFile, foreign string, _ error) {
	s, err := f.storeFor(ctx)
	if err != nil {
		return nil, "", err
	}
	files, err := s.Contents(ctx, f.path)
	if errors.Is(err, fs.ErrNotExist) && f.path.Bucket == "" {
		return nil, "", nil
	}
	for _, file := range files {
		name := file.Path.Within(f.path)
		if match := fileName.FindStringSubmatch(name); match != nil && !file.IsFolder {
			run, _ := strconv.ParseInt(match[2], 10, 64) // the pattern allows only numbers that fit
			number, _ := strconv.ParseInt(match[3], 10, 64)
			own = append(own, ownFile{file, match[1], match[4], stamp{run, number}})
		} else if foreign == "" && name != store.Locked && name != "lost+found" && !strings.HasPrefix(name, ".") && !f.isEmptyFolder(ctx, file) {
			foreign = name
		}
	}
	slices.SortFunc(own, func(a, b ownFile) int { return a.stamp.compare(b.stamp) })
	return own, foreign, err
}

func (f *folder) isEmptyFolder(ctx context.Context, file store.File) bool {
	if !file.IsFolder {
		return false
	}
	inside, err := f.store.Contents(ctx, file.Path)
	return err == nil && len(inside) == 0
}

// check fails once another run has the folder.
func (f *folder) check(ctx context.Context) error {
	err := f.lock.Check(ctx)
	if errors.Is(err, store.ErrLockLost) {
		return fmt.Errorf("another run has taken over the resume.dir %s, so this run may neither store nor publish: %w", f.path, err)
	} else if err != nil {
		return fmt.Errorf("resume.dir %s: %w", f.path, err)
	}
	return nil
}

// storeFor returns the folder's store with the faults, if any, that a plan has for the context.
func (f *folder) storeFor(ctx context.Context) (store.Store, error) {
	return store.For(store.Using(ctx, store.ForResume), f.path)
}

func (f *folder) pathOf(kind string) store.Path {
	return f.path.Join(fmt.Sprintf("%s-%04d-%06d.%s", f.id, f.next.run, f.next.number, kind))
}

// write adds a file, and is not safe for concurrent use. An effectFile is safe from a power cut when write
// returns, with all earlier files. Another file is by then safe only from the death of the process.
func (f *folder) write(ctx context.Context, kind string, pieces [][]byte) error {
	ctx = context.WithoutCancel(ctx)
	if err := f.check(ctx); err != nil {
		return err
	}
	defer func() { f.next.number++ }()
	path := f.pathOf(kind)
	var err error
	if (kind == effectFile || kind == succeededFile) && f.path.Bucket == "" {
		err = f.writeWhole(ctx, path, pieces)
	} else {
		err = f.writeInPlace(ctx, path, pieces, f.path.Bucket != "" || store.SessionOf(ctx).Guard != nil)
	}
	// The process may have been paused since the first check.
	if lost := f.check(ctx); errors.Is(lost, store.ErrLockLost) {
		_ = f.store.Remove(ctx, path) // a file that remains is true, and only unwanted
		return lost
	}
	if err != nil {
		return fmt.Errorf("writing to the resume.dir %s: %w", f.path, err)
	}
	return nil
}

func (f *folder) writeInPlace(ctx context.Context, path store.Path, pieces [][]byte, waits bool) error {
	files, err := f.storeFor(ctx)
	if err != nil {
		return err
	}
	file, err := files.Create(ctx, path)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	for _, piece := range pieces {
		_, _ = buffered.Write(piece) // Flush reports the error
	}
	if err := buffered.Flush(); err != nil {
		file.Abort()
		return err
	}
	if waits {
		return file.Close()
	}
	f.syncing.Go(func() {
		err := cmp.Or(file.Close(), f.store.Sync(f.path))
		f.mu.Lock()
		defer f.mu.Unlock()
		f.syncErr = cmp.Or(f.syncErr, err)
	})
	return nil
}

func (f *folder) writeWhole(ctx context.Context, path store.Path, pieces [][]byte) error {
	unfinished := f.pathOf(unfinishedFile)
	if err := cmp.Or(f.writeInPlace(ctx, unfinished, pieces, true), f.waitForSyncs()); err != nil {
		return err
	}
	files, err := f.storeFor(ctx)
	if err != nil {
		return err
	}
	if err := files.Move(ctx, store.File{Path: unfinished}, path); err != nil {
		return err
	}
	return f.store.Sync(f.path)
}

// waitForSyncs must not run together with write.
func (f *folder) waitForSyncs() error {
	f.syncing.Wait()
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.syncErr
}

// read calls use with the content of a file.
func (f *folder) read(ctx context.Context, file store.File, from, likelyEnd int64, use func(io.Reader) error) error {
	opened, err := store.Open(store.Using(ctx, store.ForResume), file, store.Access{LikelyEnd: min(likelyEnd, file.Size)})
	if err != nil {
		return err
	}
	defer opened.Close()
	return use(opened.From(from))
}

// likelyRecordSize is how much of a file is asked for at first, when only its record is needed.
const likelyRecordSize = 256 << 10

func readRecord[R manifest | entry](ctx context.Context, f *folder, file store.File, record *R) (end int64, err error) {
	if file.Size == 0 {
		return 0, errDamaged
	}
	err = f.read(ctx, file, 0, likelyRecordSize, func(r io.Reader) (err error) {
		end, err = decodeRecord(r, file.Size, record)
		return err
	})
	return end, err
}

// readResults returns what follows the record of an entry.
func (f *folder) readResults(ctx context.Context, e *entry) (results [][]byte, _ error) {
	all := make([]byte, e.file.Size-e.resultsAt)
	if len(all) > 0 {
		if err := f.read(ctx, e.file, e.resultsAt, e.file.Size, func(r io.Reader) error {
			_, err := io.ReadFull(r, all)
			return err
		}); err != nil {
			return nil, err
		}
	}
	for _, size := range e.Sizes {
		if size < 0 || size > int64(len(all)) {
			return nil, errDamaged
		}
		results, all = append(results, all[:size:size]), all[size:]
	}
	if sumOfResults(results) != e.Sum {
		return nil, errDamaged
	}
	return results, nil
}

// remove removes files of the folder. A succeededFile goes last, so that no part of a run is ever taken for the whole.
func (f *folder) remove(ctx context.Context, files []ownFile) error {
	for _, last := range []bool{false, true} {
		if err := f.check(ctx); err != nil {
			return err
		}
		chosen := slices.DeleteFunc(slices.Clone(files), func(file ownFile) bool { return (file.kind == succeededFile) != last })
		if len(chosen) == 0 {
			continue
		}
		if err := store.Each(ctx, len(chosen), func(ctx context.Context, i int) error { return f.store.Remove(ctx, chosen[i].Path) }); err != nil {
			return err
		}
		if !last {
			if err := f.store.Sync(f.path); err != nil {
				return err
			}
		}
	}
	return nil
}

// empty removes all that the runs have stored. If a record is given, that stays.
func (f *folder) empty(ctx context.Context, record []byte) error {
	if err := f.markSucceeded(ctx, record); err != nil {
		return err
	}
	files, _, err := f.list(ctx)
	if err != nil {
		return err
	}
	return f.remove(ctx, slices.DeleteFunc(files, func(file ownFile) bool { return file.id != f.id || record != nil && file.kind == succeededFile }))
}

func (f *folder) markSucceeded(ctx context.Context, record []byte) error {
	if record != nil {
		return f.write(ctx, succeededFile, [][]byte{record})
	}
	if err := f.check(ctx); err != nil {
		return err
	}
	return cmp.Or(store.WriteFile(ctx, f.store, f.pathOf(succeededFile), nil), f.store.Sync(f.path))
}

// close releases the lock. The next run takes over a lock that remains.
func (f *folder) close(ctx context.Context) {
	f.syncing.Wait()
	_ = f.lock.Release(ctx)
	f.lock.Close()
}
