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
	file, err := lockFile(ctx, folder.Join(Locked).Name)
	if err != nil {
		return nil, err
	}
	l := &diskLock{folder: folder, file: file}
	// On a full disk the lock works without its text, but a later attempt cannot take it from a live driver.
	if file.Truncate(0) == nil {
		_, _ = file.WriteAt([]byte(DescribeHolder(ctx)), 0)
	}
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

// MaxLockSize is more than the text of any lock.
const MaxLockSize = 4 << 10

func lockFile(ctx context.Context, name string) (*os.File, error) {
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
			if err := takeOver(ctx, file); err != nil {
				return nil, errors.Join(err, file.Close())
			}
		case err != nil && existed:
			if takeOver(ctx, file) != nil {
				return nil, errors.Join(fmt.Errorf("%w, or was killed, which a file system without locks cannot tell (%w): if none is running, remove %s", ErrLocked, err, name), file.Close())
			}
		case isAt(file, name):
			return file, nil
		}
		_ = file.Close() // the file has been removed since it was opened here, so try again
	}
}

// takeOver removes the lock file of an earlier attempt, whose next check of the lock then fails. It refuses
// any other holder.
func takeOver(ctx context.Context, file *os.File) error {
	text := make([]byte, MaxLockSize)
	n, _ := file.ReadAt(text, 0) // a lock that cannot be read has an unknown holder
	if holder := ParseHolder(text[:n]); !holder.IsSuperseded(ctx) {
		return holder.Refusal(ctx)
	}
	if !isAt(file, file.Name()) {
		return nil
	}
	return disk{}.Remove(ctx, Path{Name: file.Name()})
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

func (l *diskLock) Mark(ctx context.Context, record []byte, scratch Path) (err error) {
	name := l.folder.Join(Unfinished).Name
	if _, err := os.Lstat(name); err == nil {
		return fs.ErrExist
	}
	if l.mark, err = os.OpenFile(scratch.Name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666); err != nil {
		return err
	}
	// An attempt keeps _LOCK through its commit, and must hold nothing that its successor could not take.
	if SessionOf(ctx).Attempt == (Attempt{}) {
		_ = flock(l.mark) // nobody else knows the file, so only a file system without locks refuses
	}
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
