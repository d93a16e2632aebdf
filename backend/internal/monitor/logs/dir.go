package logs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/vonk/vonk/executor/task"
)

const (
	fileName   = "executor-%d.log"
	driverStem = "driver-%d"
)

// ErrNoLog is returned for a log that never existed, or was deleted to make room for newer logs.
var ErrNoLog = errors.New("there is no such log here, or no longer")

// Dir is a worker's folder of logs, with a subfolder for each application. No read can escape the folder,
// through either a name or a symbolic link.
type Dir string

// In returns the Dir of a worker's work folder.
func In(workDir string) Dir { return Dir(filepath.Join(workDir, "logs")) }

// Path returns where an executor's log is written.
func (d Dir) Path(app string, executor task.ExecutorID) string {
	return filepath.Join(string(d), filepath.Base(app), fmt.Sprintf(fileName, executor))
}

// DriverPath returns where an attempt of a launched driver has its log, with the suffix ".log". Its other
// files have other suffixes.
func (d Dir) DriverPath(app string, attempt int, suffix string) string {
	return filepath.Join(string(d), filepath.Base(app), fmt.Sprintf(driverStem, attempt)+suffix)
}

func (d Dir) open(app, name string) (*os.File, fs.FileInfo, error) {
	root, err := os.OpenRoot(string(d))
	if err != nil {
		return nil, nil, asErrNoLog(err)
	}
	defer root.Close()
	// Opening a named pipe would otherwise wait for its writer.
	file, err := root.OpenFile(filepath.Join(app, name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, asErrNoLog(err)
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil, nil, errors.Join(cmp.Or(err, ErrNoLog), file.Close())
	}
	return file, info, nil
}

func asErrNoLog(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return ErrNoLog
	}
	return fmt.Errorf("%w: %w", ErrNoLog, err) // such as a name that leads outside
}

// Page returns a piece of an executor's log.
func (d Dir) Page(app string, executor task.ExecutorID, at Place) (Page, error) {
	return d.page(app, fmt.Sprintf(fileName, executor), at)
}

// DriverPage returns a piece of a launched driver's log.
func (d Dir) DriverPage(app string, attempt int, at Place) (Page, error) {
	return d.page(app, fmt.Sprintf(driverStem, attempt)+".log", at)
}

func (d Dir) page(app, name string, at Place) (Page, error) {
	file, info, err := d.open(app, name)
	if err != nil {
		return Page{}, err
	}
	defer file.Close()
	return readPage(file, 0, info.Size(), at)
}

// File describes a log in a Dir.
type File struct {
	App      string
	Executor task.ExecutorID
	Size     int64
	Changed  time.Time
}

// List returns the logs, with the most recently changed first.
func (d Dir) List() (files []File, _ error) {
	root, err := os.OpenRoot(string(d))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer root.Close()
	names, err := fs.Glob(root.FS(), "*/executor-*.log")
	for _, name := range names {
		f := File{App: path.Dir(name)}
		if _, err := fmt.Sscanf(path.Base(name), fileName, &f.Executor); err != nil {
			continue
		}
		if info, err := root.Stat(name); err == nil && info.Mode().IsRegular() {
			f.Size, f.Changed = info.Size(), info.ModTime()
			files = append(files, f)
		}
	}
	slices.SortStableFunc(files, func(a, b File) int { return b.Changed.Compare(a.Changed) })
	return files, err
}
