package store

import "context"

// Guard lets a test stop a driver at any step. It is called before each change that the driver makes to a
// store, and before each check of a lock. If it returns an error, the step does not happen.
type Guard func(isCheck bool) error

// guarded is a store behind a Guard. No test cuts the power, so it does not sync folders.
type guarded struct {
	Store
	guard Guard
}

func (g Guard) change(do func() error) error {
	if err := g(false); err != nil {
		return err
	}
	return do()
}

func (g guarded) Create(ctx context.Context, p Path) (Writer, error) {
	if err := g.guard(false); err != nil {
		return nil, err
	}
	file, err := g.Store.Create(ctx, p)
	if err != nil {
		return nil, err
	}
	return guardedWriter{file, g.guard}, nil
}

func (g guarded) Claim(ctx context.Context, folder Path) (func(), error) {
	if err := g.guard(false); err != nil {
		return nil, err
	}
	undo, err := g.Store.Claim(ctx, folder)
	if err != nil {
		return nil, err
	}
	return func() {
		if g.guard(false) == nil {
			undo()
		}
	}, nil
}

func (g guarded) Lock(ctx context.Context, folder Path, waiting func()) (Lock, error) {
	if err := g.guard(false); err != nil {
		return nil, err
	}
	lock, err := g.Store.Lock(ctx, folder, waiting)
	if err != nil {
		return nil, err
	}
	return guardedLock{lock, g.guard}, nil
}

func (g guarded) MakeFolder(folder Path) error {
	return g.guard.change(func() error { return g.Store.MakeFolder(folder) })
}

func (guarded) Sync(Path) error { return nil }

func (g guarded) Move(ctx context.Context, f File, to Path) error {
	return g.guard.change(func() error { return g.Store.Move(ctx, f, to) })
}

func (g guarded) Remove(ctx context.Context, p Path) error {
	return g.guard.change(func() error { return g.Store.Remove(ctx, p) })
}

func (g guarded) RemoveIfEmpty(folder Path) {
	if g.guard(false) == nil {
		g.Store.RemoveIfEmpty(folder)
	}
}

func (g guarded) RemoveAll(ctx context.Context, folder Path) error {
	return g.guard.change(func() error { return g.Store.RemoveAll(ctx, folder) })
}

type guardedWriter struct {
	Writer
	guard Guard
}

func (w guardedWriter) Write(data []byte) (int, error) {
	if err := w.guard(false); err != nil {
		return 0, err
	}
	return w.Writer.Write(data)
}

// Abort leaves what a dead driver had written.
func (w guardedWriter) Abort() {
	if w.guard(false) == nil {
		w.Writer.Abort()
	} else {
		_ = w.Close() // only to free the descriptor
	}
}

type guardedLock struct {
	Lock
	guard Guard
}

func (l guardedLock) Check(ctx context.Context) error {
	if err := l.guard(true); err != nil {
		return err
	}
	return l.Lock.Check(ctx)
}

func (l guardedLock) Mark(ctx context.Context, record []byte, scratch Path) error {
	return l.guard.change(func() error { return l.Lock.Mark(ctx, record, scratch) })
}

func (l guardedLock) Release(ctx context.Context) error {
	return l.guard.change(func() error { return l.Lock.Release(ctx) })
}
