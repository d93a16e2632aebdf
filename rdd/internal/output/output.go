// Package output publishes a job's files whole or not at all.
//
// Each task attempt writes under _temporary, with a name of its own. The driver
// takes the attempt that it accepted for each partition, renames those, and
// writes _SUCCESS last. So no two attempts ever compete for a file.
package output

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/vonk/vonk/executor/task"
)

const (
	temporary = "_temporary"
	success   = "_SUCCESS"
)

// ErrNotShared is in the error when driver and executor see different folders.
var ErrNotShared = errors.New("the driver and all executors must share the output folder, at the same path")

// Folder is an output that the driver has made and not yet published.
type Folder struct {
	// Path is absolute.
	Path string
	// made lists the parents that were made for it, innermost first.
	made []string
}

// Part is what an attempt wrote.
type Part struct {
	Task task.ID
	Size int64
}

func exists(path string) error {
	return fmt.Errorf("output %s already exists: remove it, or name another folder", path)
}

// CheckFree fails if something is at path. Create decides; this only saves work.
func CheckFree(path string) error {
	if path == "" {
		return errors.New("the output path is empty")
	}
	if _, err := os.Lstat(filepath.Clean(path)); err == nil {
		return exists(path)
	}
	return nil
}

// Create makes the folder, which must not exist. Follow it with Publish or Discard.
func Create(path string) (*Folder, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	f := &Folder{Path: absolute}
	for parent := filepath.Dir(absolute); ; parent = filepath.Dir(parent) {
		if _, err := os.Lstat(parent); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		f.made = append(f.made, parent)
	}
	if err = os.MkdirAll(filepath.Dir(absolute), 0o777); err == nil {
		err = os.Mkdir(absolute, 0o777)
	}
	if errors.Is(err, fs.ErrExist) {
		return nil, exists(path)
	} else if err != nil {
		f.removeParents()
		return nil, fmt.Errorf("output %s: %w", path, err)
	}
	if err := os.Mkdir(filepath.Join(absolute, temporary), 0o777); err != nil {
		return nil, errors.Join(err, f.Discard())
	}
	return f, nil
}

// PartName returns the name of a partition's file.
func PartName(partition, partitions int) string {
	// Names sort in partition order, however many there are.
	return fmt.Sprintf("part-%0*d", max(5, len(fmt.Sprint(partitions-1))), partition)
}

func attemptPath(folder string, attempt task.ID) string {
	return filepath.Join(folder, temporary, fmt.Sprint("task-", attempt))
}

// CreatePart opens an attempt's file. It never makes the folder, so a task that
// outlives its job leaves nothing behind.
func CreatePart(folder string, attempt task.ID) (*os.File, error) {
	file, err := os.OpenFile(attemptPath(folder, attempt), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("an executor cannot see %s: %w", folder, ErrNotShared)
	}
	return file, err
}

// Publish takes one part for each partition, in order.
func (f *Folder) Publish(parts []Part) error {
	for partition, part := range parts {
		from := attemptPath(f.Path, part.Task)
		if info, err := os.Stat(from); err != nil || info.Size() != part.Size {
			return fmt.Errorf("the driver cannot see what partition %d wrote in %s: %w", partition, f.Path, ErrNotShared)
		}
		if err := os.Rename(from, filepath.Join(f.Path, PartName(partition, len(parts)))); err != nil {
			return err
		}
	}
	if err := removeAll(filepath.Join(f.Path, temporary)); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(f.Path, success), nil, 0o666)
}

// Discard removes all that Create made.
func (f *Folder) Discard() error {
	defer f.removeParents()
	return removeAll(f.Path)
}

func (f *Folder) removeParents() {
	for _, parent := range f.made {
		_ = os.Remove(parent) // stays if something else is in it by now
	}
}

// removeAll outlasts the tasks that were launched just before the job ended, each
// of which can still create one file.
func removeAll(path string) (err error) {
	for range 100 {
		if err = os.RemoveAll(path); !errors.Is(err, syscall.ENOTEMPTY) {
			break
		}
	}
	return err
}
