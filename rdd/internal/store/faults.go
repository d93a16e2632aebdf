package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
)

// Faults is called before each access, and returns the error that the access must end with, or nil. If
// isCut, part of the access happens first. It is an executor.StorageFaults.
type Faults = func(ctx context.Context, access, of, file string) (isCut bool, err error)

// Use is what a file is for, as a fault plan names it.
type Use string

// The uses.
const (
	ForInput      Use = "input"
	ForOutput     Use = "output"
	ForCheckpoint Use = "checkpoint"
	ForResume     Use = "resume"
	// Unfaulted keeps a file out of a fault plan's reach.
	Unfaulted Use = ""
)

type faultsKey struct{}

type contextFaults struct {
	ask Faults
	use Use
}

// WithFaults returns a context whose stores meet the faults, unless those are nil. Its files count as input.
func WithFaults(ctx context.Context, faults Faults) context.Context {
	if faults == nil {
		return ctx
	}
	return context.WithValue(ctx, faultsKey{}, contextFaults{faults, ForInput})
}

// Using returns a context that says what its files are for, unless the given context has said so already.
func Using(ctx context.Context, use Use) context.Context {
	if faults, ok := ctx.Value(faultsKey{}).(contextFaults); ok && faults.use == ForInput {
		return context.WithValue(ctx, faultsKey{}, contextFaults{faults.ask, use})
	}
	return ctx
}

func hasFaults(ctx context.Context) bool { return ctx.Value(faultsKey{}) != nil }

// withFaultsOf returns a store that meets the faults of a context.
func withFaultsOf(ctx context.Context, s Store) Store {
	if faults, ok := ctx.Value(faultsKey{}).(contextFaults); ok && faults.use != Unfaulted {
		return faulty{s, faults}
	}
	return s
}

// faulty decides the fate of a file when the file is opened or created. Later reads and writes may
// happen on other goroutines, in an order that a simulation could not repeat.
type faulty struct {
	Store
	faults contextFaults
}

func (s faulty) before(ctx context.Context, access string, p Path) (isCut bool, err error) {
	if isCut, err = s.faults.ask(ctx, access, string(s.faults.use), path.Base(p.Name)); err != nil {
		err = fmt.Errorf("%s %s: %w", access, p, err)
	}
	return isCut, err
}

func (s faulty) list(ctx context.Context, p Path, list func() ([]File, error)) ([]File, error) {
	isCut, injected := s.before(ctx, "list", p)
	switch {
	case injected == nil:
		return list()
	case isCut:
		files, _ := list() // the injected error comes first
		return files[:len(files)/2], injected
	}
	return nil, injected
}

func (s faulty) Find(ctx context.Context, p Path, search *Search) ([]File, error) {
	return s.list(ctx, p, func() ([]File, error) { return s.Store.Find(ctx, p, search) })
}

func (s faulty) Contents(ctx context.Context, folder Path) ([]File, error) {
	return s.list(ctx, folder, func() ([]File, error) { return s.Store.Contents(ctx, folder) })
}

// Move is cut short by losing the answer: the file moves, and the caller gets an error.
func (s faulty) Move(ctx context.Context, f File, to Path) error {
	isCut, injected := s.before(ctx, "rename", to)
	if injected != nil && !isCut {
		return injected
	}
	return errors.Join(injected, s.Store.Move(ctx, f, to))
}

func (s faulty) Open(ctx context.Context, f File, access Access) (Reader, error) {
	isCut, injected := s.before(ctx, "read", f.Path)
	if injected != nil && !isCut {
		return nil, injected
	}
	r, err := s.Store.Open(ctx, f, access)
	if err != nil || injected == nil {
		return r, err
	}
	end := f.Size
	if access.LikelyEnd > 0 {
		end = min(access.LikelyEnd, end)
	}
	return cutReader{r, end, injected}, nil
}

// cutReader gives half of what it is asked for, and then fails.
type cutReader struct {
	Reader
	// end is where a stream would probably have stopped.
	end int64
	err error
}

// peekBytes is the longest read that is not cut, so that a reader gets past a file's magic number.
const peekBytes = 8

func (r cutReader) ReadAt(p []byte, offset int64) (int, error) {
	if len(p) <= peekBytes {
		return r.Reader.ReadAt(p, offset)
	}
	n, _ := r.Reader.ReadAt(p, offset) // the injected error comes first
	return n / 2, r.err
}

func (r cutReader) From(offset int64) io.Reader {
	return io.MultiReader(io.LimitReader(r.Reader.From(offset), (r.end-offset)/2), failingReader{r.err})
}

type failingReader struct{ err error }

func (r failingReader) Read([]byte) (int, error) { return 0, r.err }

func (s faulty) Create(ctx context.Context, p Path) (Writer, error) {
	isCut, injected := s.before(ctx, "write", p)
	if injected != nil && !isCut {
		return nil, injected
	}
	w, err := s.Store.Create(ctx, p)
	if err != nil || injected == nil {
		return w, err
	}
	return &cutWriter{Writer: w, err: injected}, nil
}

// cutWriter stores half of the first write, and fails from then on. The file stays until it is aborted.
type cutWriter struct {
	Writer
	err   error
	isCut bool
}

func (w *cutWriter) Write(data []byte) (n int, err error) {
	if !w.isCut {
		w.isCut = true
		n, err = w.Writer.Write(data[:len(data)/2])
	}
	return n, errors.Join(w.err, err)
}

func (w *cutWriter) Close() error { return errors.Join(w.err, w.Writer.Close()) }
