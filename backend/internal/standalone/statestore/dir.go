package statestore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"
)

const (
	entrySuffix = ".json"
	// draftFolder holds each file until it is completely written.
	draftFolder = ".vonk-drafts"
)

// Dir is a Store with a file for each entry. A file lock takes the place of an election, and the
// kernel releases the lock when the master dies.
type Dir struct {
	dir  string
	lock *os.File
}

// OpenDir makes the folder if need be, and locks it until Close.
func OpenDir(dir string) (*Dir, error) {
	drafts := filepath.Join(dir, draftFolder)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(filepath.Join(dir, "lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		err = fmt.Errorf("another master is using %s", dir)
	} else if err == nil {
		err = errors.Join(os.RemoveAll(drafts), os.Mkdir(drafts, 0o700))
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return &Dir{dir, lock}, nil
}

// Close lets another master have the folder.
func (s *Dir) Close() error { return s.lock.Close() }

// Locate implements Store.
func (s *Dir) Locate(key string) string { return filepath.Join(s.dir, key+entrySuffix) }

// Load implements Store.
func (s *Dir) Load(context.Context) (election int64, entries []Entry, _ error) {
	files, err := os.ReadDir(s.dir)
	if err != nil {
		return 0, nil, err
	}
	for _, file := range files {
		if key, ours := strings.CutSuffix(file.Name(), entrySuffix); ours {
			value, err := os.ReadFile(s.Locate(key))
			if err != nil {
				return 0, nil, err
			}
			entries = append(entries, Entry{key, value})
		}
	}
	return 0, entries, nil
}

// Write implements Store.
func (s *Dir) Write(_ context.Context, _ int64, entries []Entry) error {
	for _, entry := range entries {
		if err := s.write(s.Locate(entry.Key), entry.Value); err != nil {
			return err
		}
	}
	// renameio syncs a file's content, but not its name.
	dir, err := os.Open(s.dir)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func (s *Dir) write(path string, value []byte) error {
	if value != nil {
		return renameio.WriteFile(path, value, 0o600, renameio.WithTempDir(filepath.Join(s.dir, draftFolder)))
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
