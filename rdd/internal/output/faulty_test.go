package output_test

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/vonk/vonk/rdd/internal/store"
)

var errFault = errors.New("the planned fault")

type fault int

const (
	// killed stops the nth change and all that follow.
	killed fault = iota
	// refused stops only the nth change.
	refused
	// unanswered lets the nth change happen and reports a failure, as when a response is lost.
	unanswered
)

// change is one step that a driver took in a store.
type change struct {
	verb     string
	path, to store.Path
}

// faulty is a store whose nth change goes wrong.
type faulty struct {
	store.Store
	fault fault
	nth   int
	// look, if set, is called after each change.
	look func()

	mu      sync.Mutex
	changes []change
	struck  bool
	locks   []store.Lock
}

func (f *faulty) change(c change, do func() error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.look != nil {
		defer f.look()
	}
	if f.nth--; f.nth == 0 {
		f.struck = true
	}
	switch {
	case f.struck && f.fault == killed, f.nth == 0 && f.fault == refused:
		return errFault
	case f.nth == 0:
		return errors.Join(errFault, do())
	}
	f.changes = append(f.changes, c)
	return do()
}

// die drops the locks, as the end of the process does.
func (f *faulty) die() {
	for _, lock := range f.locks {
		lock.Close()
	}
}

func (f *faulty) Claim(ctx context.Context, folder store.Path) (func(), error) {
	undo, err := f.Store.Claim(ctx, folder)
	if err != nil {
		return nil, err
	}
	return func() {
		if !f.struck || f.fault != killed {
			undo()
		}
	}, nil
}

func (f *faulty) MakeFolder(folder store.Path) error {
	return f.change(change{verb: "make", path: folder}, func() error { return f.Store.MakeFolder(folder) })
}

// Sync changes nothing that the next job could see, so it is no step at which to be killed.
func (f *faulty) Sync(folder store.Path) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.changes = append(f.changes, change{verb: "sync", path: folder})
	return nil
}

// Move takes two steps in a bucket.
func (f *faulty) Move(ctx context.Context, file store.File, to store.Path) error {
	if to.Bucket == "" {
		return f.change(change{"move", file.Path, to}, func() error { return f.Store.Move(ctx, file, to) })
	}
	if err := f.change(change{"copy", file.Path, to}, func() error {
		source, target := must(f.Open(ctx, file, store.Access{})), must(f.Store.Create(ctx, to))
		_, err := io.Copy(target, source.From(0))
		return errors.Join(err, target.Close())
	}); err != nil {
		return err
	}
	return f.Remove(ctx, file.Path)
}

func (f *faulty) Remove(ctx context.Context, p store.Path) error {
	return f.change(change{verb: "remove", path: p}, func() error { return f.Store.Remove(ctx, p) })
}

func (f *faulty) RemoveIfEmpty(folder store.Path) {
	if !f.struck || f.fault != killed {
		f.Store.RemoveIfEmpty(folder)
	}
}

func (f *faulty) RemoveAll(ctx context.Context, folder store.Path) error {
	contents, _ := f.Contents(ctx, folder) // it need not exist
	for _, file := range contents {
		if err := f.change(change{verb: "delete", path: file.Path}, func() error {
			if file.IsFolder {
				return f.Store.RemoveAll(ctx, file.Path)
			}
			return f.Store.Remove(ctx, file.Path)
		}); err != nil {
			return err
		}
	}
	return f.change(change{verb: "delete", path: folder}, func() error { return f.Store.RemoveAll(ctx, folder) })
}

func (f *faulty) Create(ctx context.Context, p store.Path) (store.Writer, error) {
	return &faultyWriter{ctx: ctx, store: f, path: p}, nil
}

type faultyWriter struct {
	ctx   context.Context
	store *faulty
	path  store.Path
	data  []byte
}

func (w *faultyWriter) Write(data []byte) (int, error) {
	w.data = append(w.data, data...)
	return len(data), nil
}

func (w *faultyWriter) Abort() {}

func (w *faultyWriter) Close() error {
	return w.store.change(change{verb: "create", path: w.path}, func() error {
		file, err := w.store.Store.Create(w.ctx, w.path)
		if err != nil {
			return err
		}
		_, err = file.Write(w.data)
		return errors.Join(err, file.Close())
	})
}

func (f *faulty) Lock(ctx context.Context, folder store.Path, waiting func()) (store.Lock, error) {
	var lock store.Lock
	if f.nth == 1 && f.fault == unanswered && folder.Bucket == "" {
		f.fault = refused // a system call loses no answer
	}
	err := f.change(change{verb: "lock", path: folder}, func() (err error) {
		if lock, err = f.Store.Lock(ctx, folder, waiting); err == nil {
			f.locks = append(f.locks, lock)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return faultyLock{lock, f, folder}, nil
}

type faultyLock struct {
	store.Lock
	store  *faulty
	folder store.Path
}

func (l faultyLock) Mark(ctx context.Context, record []byte, scratch store.Path) error {
	return l.store.change(change{verb: "create", path: l.folder.Join(store.Unfinished)}, func() error { return l.Lock.Mark(ctx, record, scratch) })
}

func (l faultyLock) Release(ctx context.Context) error {
	return l.store.change(change{verb: "release", path: l.folder}, func() error { return l.Lock.Release(ctx) })
}
