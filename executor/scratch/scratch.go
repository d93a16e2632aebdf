// Package scratch gives a process a temporary folder that does not outlive it
// for long, even if the process is killed. It is part of the engine.
//
// The owner and each process that shares the folder hold a lock on it, which the kernel drops when that process
// dies. Whoever next makes a folder in the same place, on the same machine, removes the unlocked folders.
//
//	dir, err := scratch.Make(scratch.NewPath(""))
//	...
//	defer dir.Remove()
//	err = os.WriteFile(filepath.Join(dir.Path(), "block"), data, 0o600)
package scratch

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const prefix = "vonk-scratch-"

// foreignLifetime is how long another machine's folder must be unchanged before it counts as abandoned.
// The owner of a folder touches it every touchEvery.
const (
	foreignLifetime = 7 * 24 * time.Hour
	touchEvery      = time.Hour
)

// Dir is a scratch folder.
type Dir struct {
	path string
	lock *os.File
}

// NewPath returns an unused path in parent for Make. An empty parent means the
// system's temporary folder.
func NewPath(parent string) string {
	if parent == "" {
		parent = os.TempDir()
	}
	return filepath.Join(parent, thisMachine().folderName(rand.Text()[:12]))
}

// Make creates and locks the folder at a path from NewPath.
func Make(path string) (*Dir, error) {
	parent := filepath.Dir(path)
	if err := os.MkdirAll(parent, 0o755); err != nil {
		return nil, fmt.Errorf("making a scratch folder: %w", err)
	}
	sweep(parent)
	// Another process's sweep may remove the folder before it is locked. If so, try again.
	for {
		if err := os.Mkdir(path, 0o700); err != nil {
			return nil, fmt.Errorf("making a scratch folder: %w", err)
		}
		lock, err := acquire(path, syscall.LOCK_SH)
		if err == nil {
			if _, err = os.Stat(path); err == nil {
				keepTouching(path)
				return &Dir{path, lock}, nil
			}
			lock.Close()
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("locking a scratch folder: %w", errors.Join(err, os.Remove(path)))
		}
	}
}

// keepTouching shows other machines that the folder's owner lives, until the folder is gone.
func keepTouching(path string) {
	time.AfterFunc(touchEvery, func() {
		if err := os.Chtimes(path, time.Time{}, time.Now()); !errors.Is(err, fs.ErrNotExist) {
			keepTouching(path)
		}
	})
}

// Path returns where the folder is.
func (d *Dir) Path() string { return d.path }

// Bequeath passes the folder's lock on to the program that replaces this process by exec.
func (d *Dir) Bequeath() error {
	_, err := syscall.Dup(int(d.lock.Fd())) // a duplicate is not closed on exec
	return err
}

// Remove deletes the folder and all that is in it.
func (d *Dir) Remove() error { return errors.Join(os.RemoveAll(d.path), d.lock.Close()) }

// Share keeps a folder that another process has made on this machine from being swept, even if its owner dies.
// The last process to leave such a folder removes it. Share does nothing for a folder that it cannot lock.
func Share(path string) (leave func()) {
	lock, err := acquire(path, syscall.LOCK_SH|syscall.LOCK_NB) // an owner of the first release shares with nobody
	if err != nil {
		return func() {}
	}
	return func() {
		lock.Close()
		removeIfAbandoned(path)
	}
}

// sweep removes the folders in parent that no process holds. It ignores errors, because a
// folder that it cannot remove belongs to another user.
func sweep(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		if !thisMachine().seesLockOf(entry.Name()) {
			if info, err := entry.Info(); err != nil || time.Since(info.ModTime()) < foreignLifetime {
				continue
			}
		}
		removeIfAbandoned(filepath.Join(parent, entry.Name()))
	}
}

// removeIfAbandoned removes a folder that Make has made on this machine, if no process holds its lock.
func removeIfAbandoned(path string) {
	if lock, err := acquire(path, syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
		_ = (&Dir{path, lock}).Remove()
	}
}

func acquire(path string, how int) (*os.File, error) {
	lock, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), how); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}
