package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// writeBackBytes is how much is written before the kernel is asked to start storing it. The disk then
// works while the task computes, and leaves little for the sync at the end to wait for.
const writeBackBytes = 8 << 20

type diskWriter struct {
	file *os.File
	// size counts the bytes written, of which the first storing are on their way to the disk.
	size, storing int64
}

func (w *diskWriter) Write(data []byte) (int, error) {
	n, err := w.file.Write(data)
	if w.size += int64(n); w.size-w.storing >= writeBackBytes {
		startWriteBack(w.file, w.storing, w.size-w.storing)
		w.storing = w.size
	}
	return n, err
}

func (w *diskWriter) Close() error { return errors.Join(syncFile(w.file), w.file.Close()) }

func (w *diskWriter) Abort() { _, _ = w.file.Close(), os.Remove(w.file.Name()) }

// syncFile allows for file systems that cannot sync, as some cannot for folders.
func syncFile(file *os.File) error {
	if err := file.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

func (disk) Sync(folder Path) error {
	file, err := os.Open(folder.Name)
	if isMissing(err) || errors.Is(err, fs.ErrPermission) { // a drop box can be written to but not opened
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	return syncFile(file)
}

func (disk) Create(_ context.Context, p Path) (Writer, error) {
	file, err := os.OpenFile(p.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	return &diskWriter{file: file}, nil
}

func (d disk) Claim(_ context.Context, folder Path) (undo func(), err error) {
	var made []string // innermost first
	for path := folder.Name; ; path = filepath.Dir(path) {
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		made = append(made, path)
	}
	undo = func() {
		d.RemoveIfEmpty(folder.Join(Temporary))
		for _, path := range made {
			_ = os.Remove(path) // stays if something else is in it by now
		}
	}
	if err = os.MkdirAll(filepath.Dir(folder.Name), 0o777); err == nil {
		err = os.Mkdir(folder.Name, 0o777)
	}
	if err == nil {
		err = d.MakeFolder(folder.Join(Temporary))
	}
	for i := 0; err == nil && i < len(made); i++ {
		err = d.Sync(Path{Name: filepath.Dir(made[i])})
	}
	if !errors.Is(err, fs.ErrExist) {
		if err != nil {
			undo()
		}
		return undo, err
	}
	if info, err := os.Stat(folder.Name); err != nil || !info.IsDir() {
		return nil, ErrNoFolder
	}
	return nil, err
}

func (disk) MakeFolder(folder Path) error { return os.MkdirAll(folder.Name, 0o777) }

func (disk) Contents(_ context.Context, folder Path) (files []File, err error) {
	entries, err := os.ReadDir(folder.Name)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			f := describe(folder.Join(entry.Name()).Name, info)
			if f.IsFolder = info.IsDir(); info.Mode()&fs.ModeSymlink != 0 {
				target, err := os.Stat(f.Path.Name)
				f.IsFolder = err == nil && target.IsDir()
			}
			files = append(files, f)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return files, err
}

func (disk) Subfolders(_ context.Context, folder Path, prefix string) (folders []Path, _ error) {
	entries, err := os.ReadDir(folder.Name)
	for _, entry := range entries {
		if entry.IsDir() && strings.HasPrefix(entry.Name(), prefix) {
			folders = append(folders, folder.Join(entry.Name()))
		}
	}
	return folders, err
}

func (disk) Move(_ context.Context, f File, to Path) error { return os.Rename(f.Path.Name, to.Name) }

func (disk) Remove(_ context.Context, p Path) error {
	if err := os.Remove(p.Name); !isMissing(err) {
		return err
	}
	return nil
}

// RemoveIfEmpty leaves a symbolic link alone, which os.Remove would not.
func (disk) RemoveIfEmpty(folder Path) { _ = syscall.Rmdir(folder.Name) }

// RemoveAll retries, because tasks that were launched just before the job ended can each still create a file.
func (disk) RemoveAll(_ context.Context, folder Path) (err error) {
	for range 100 {
		if err = os.RemoveAll(folder.Name); !errors.Is(err, syscall.ENOTEMPTY) {
			break
		}
	}
	return err
}
