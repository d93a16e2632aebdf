package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// diskLock holds flock(2) on its files, which the system drops when the process dies. It locks
// files and not the folder, because NFS passes only those locks on to its server.
type diskLock struct {
	folder     Path
	file, mark *os.File
	released   bool
}

func (disk) Lock(ctx context.Context, folder Path, _ func()) (Lock, error) {
	file, err := lockFile(folder.Join(Locked).Name)
	if err != nil {
		return nil, err
	}
	l := &diskLock{folder: folder, file: file}
	// A job that is about to commit has removed _LOCK, but still holds a lock on _UNFINISHED.
	if mark, err := os.OpenFile(folder.Join(Unfinished).Name, os.O_RDWR, 0); err == nil {
		defer mark.Close()
		if errors.Is(flock(mark), ErrLocked) {
			defer l.Close()
			return nil, errors.Join(ErrLocked, l.Release(ctx))
		}
	}
	return l, nil
}

func lockFile(name string) (*os.File, error) {
	for {
		file, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
		existed := errors.Is(err, fs.ErrExist)
		if existed {
			if file, err = os.OpenFile(name, os.O_RDWR|syscall.O_NOFOLLOW, 0); errors.Is(err, fs.ErrNotExist) {
				continue
			}
		}
		if err != nil {
			return nil, err
		}
		switch err := flock(file); {
		case errors.Is(err, ErrLocked):
			return nil, errors.Join(err, file.Close())
		case err != nil && existed:
			return nil, errors.Join(fmt.Errorf("%w, or was killed, which a file system without locks cannot tell (%w): if none is running, remove %s", ErrLocked, err, name), file.Close())
		case isAt(file, name):
			return file, nil
		}
		_ = file.Close() // the previous holder removed the file after it was opened here, so try again
	}
}

func flock(file *os.File) error {
	err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return ErrLocked
	}
	return err
}

func isAt(file *os.File, name string) bool {
	opened, openedErr := file.Stat()
	named, namedErr := os.Stat(name)
	return openedErr == nil && namedErr == nil && os.SameFile(opened, named)
}

func (l *diskLock) Check(context.Context) error {
	if !l.released && !isAt(l.file, l.file.Name()) {
		return ErrLockLost
	}
	return nil
}

func (l *diskLock) Mark(_ context.Context, record []byte, scratch Path) (err error) {
	name := l.folder.Join(Unfinished).Name
	if _, err := os.Lstat(name); err == nil {
		return fs.ErrExist
	}
	if l.mark, err = os.OpenFile(scratch.Name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666); err != nil {
		return err
	}
	_ = flock(l.mark) // nobody else knows the file, so only a file system without locks refuses
	if _, err = l.mark.Write(record); err != nil {
		return err
	}
	if err = syncFile(l.mark); err != nil {
		return err
	}
	return os.Rename(scratch.Name, name)
}

func (l *diskLock) Release(ctx context.Context) (err error) {
	if l.released {
		return nil
	}
	if err = l.Check(ctx); err == nil {
		err = os.Remove(l.file.Name())
	}
	l.released = err == nil
	return err
}

func (l *diskLock) Close() {
	if _ = l.file.Close(); l.mark != nil {
		_ = l.mark.Close()
	}
}
