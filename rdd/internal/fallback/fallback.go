// Package fallback is the folder, on a disk or in a bucket, to which an application's draining
// executors move their map output.
package fallback

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/rs/zerolog"

	"github.com/vonk/vonk/executor/blocks"
	"github.com/vonk/vonk/rdd/internal/owned"
	"github.com/vonk/vonk/rdd/internal/store"
)

// Storage is one application's folder. It implements blocks.FallbackStorage.
type Storage struct {
	Folder store.Path
	// held is set on the driver.
	held *owned.Folder
}

const folderPrefix = "vonk-fallback-"

// Create makes a folder with a new name below root, and locks it, which also shows that it takes files. It removes
// the folders that dead drivers have left there.
func Create(ctx context.Context, root store.Path, log zerolog.Logger) (s Storage, err error) {
	if root, err = root.Absolute(); err != nil {
		return s, err
	}
	s.Folder = root.Join(folderPrefix + strings.ToLower(rand.Text()))
	files, err := store.For(ctx, s.Folder)
	if err != nil {
		return s, err
	}
	if err := files.MakeFolder(s.Folder); err != nil {
		return s, err
	}
	lock, err := files.Lock(ctx, s.Folder, func() {})
	if err != nil {
		files.RemoveIfEmpty(s.Folder)
		return s, err
	}
	s.held = owned.Hold(s.Folder, lock)
	owned.Clear(ctx, root, folderPrefix, log, func(folder store.Path) bool { return owned.IsAbandoned(ctx, folder) })
	return s, nil
}

// Close removes the driver's folder with all that is in it.
func (s Storage) Close() error {
	if err := s.held.Remove(context.Background()); err != nil {
		return fmt.Errorf("cannot remove %s from fallback storage: %w", s.Folder, err)
	}
	return nil
}

// RemoveAll implements blocks.FallbackStorage.
func (s Storage) RemoveAll(ctx context.Context, folder string) error {
	files, err := store.For(ctx, s.Folder)
	if err != nil {
		return err
	}
	return files.RemoveAll(ctx, s.Folder.Join(folder))
}

// Write implements blocks.FallbackStorage.
func (s Storage) Write(ctx context.Context, name string, fill func(io.Writer) error) error {
	path := s.Folder.Join(name)
	files, err := store.For(ctx, path)
	if err != nil {
		return err
	}
	if path.Bucket == "" { // a folder that only this machine sees would take files that no reducer can read
		if _, err := files.Stat(ctx, s.Folder); err != nil {
			return fmt.Errorf("%w: every machine must see the driver's folder at this path", err)
		}
	}
	if err := files.MakeFolder(path.Folder()); err != nil {
		return err
	}
	w, err := files.Create(ctx, path)
	if err != nil {
		return err
	}
	if err = fill(w); err == nil {
		err = w.Close()
	}
	if err != nil {
		w.Abort()
	}
	return err
}

// Open implements blocks.FallbackStorage.
func (s Storage) Open(ctx context.Context, name string) (int64, blocks.RangeReader, error) {
	files, err := store.For(store.Using(ctx, store.Unfaulted), s.Folder) // the context is a task's
	if err != nil {
		return 0, nil, err
	}
	f, err := files.Stat(ctx, s.Folder.Join(name))
	return f.Size, func(ctx context.Context, offset, length int64) (io.ReadCloser, error) {
		r, err := files.Open(ctx, f, store.Access{LikelyEnd: offset + length, Sparse: true})
		if err != nil {
			return nil, err
		} else if length > store.SmallObject {
			return stream{io.LimitReader(r.From(offset), length), r}, nil
		}
		// A stream would ask a bucket for much more than a short range.
		defer r.Close()
		data := make([]byte, length)
		n, err := r.ReadAt(data, offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		return io.NopCloser(bytes.NewReader(data[:n])), nil
	}, err
}

type stream struct {
	io.Reader
	file store.Reader
}

func (s stream) Close() error {
	s.file.Close()
	return nil
}
