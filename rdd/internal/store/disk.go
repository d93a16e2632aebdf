package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"syscall"

	"github.com/zeebo/xxh3"
)

type disk struct{}

// thisHost is the same for all machines that have no name.
var thisHost = sync.OnceValue(func() uint64 { return xxh3.HashString(HostName()) })

func describe(name string, info fs.FileInfo) File {
	f := File{Path: Path{Name: name}, Size: info.Size(), Modified: info.ModTime().UnixNano(), Host: thisHost()}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		f.Inode = stat.Ino
	}
	return f
}

// isMissing also accepts a name that is too long, since that may be a comma-separated list of paths.
func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG)
}

// hashTail reads the last bytes of a file, as far as it was listed.
func hashTail(f File) (uint64, error) {
	file, err := os.Open(f.Path.Name)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	tail := make([]byte, min(f.Size, 1<<10))
	_, err = io.ReadFull(diskReader{file, f}.From(f.Size-int64(len(tail))), tail)
	return xxh3.Hash(tail), err
}

func (disk) Stat(_ context.Context, p Path) (File, error) {
	info, err := os.Stat(p.Name)
	if err != nil {
		return File{}, err
	}
	return describe(p.Name, info), nil
}

func (disk) Open(_ context.Context, f File, _ Access) (Reader, error) {
	file, err := os.Open(f.Path.Name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: it is gone, or an executor does not see the input at the driver's path", err)
	} else if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && !f.isUnchanged(describe(f.Path.Name, info)) {
		err = fmt.Errorf("%s %w", f.Path, ErrChanged)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return diskReader{file, f}, nil
}

// isUnchanged reports whether a file is still the file that was listed. It allows a log to have grown, and
// each machine to have a copy of its own.
func (f File) isUnchanged(now File) bool {
	if now.Inode == f.Inode && now.Size > f.Size {
		tail, err := hashTail(f)
		return err == nil && tail == f.Tail
	}
	return now.Size == f.Size && (now.Host != f.Host || now.Modified == f.Modified)
}

type diskReader struct {
	file   *os.File
	listed File
}

func (r diskReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := io.NewSectionReader(r.file, 0, r.listed.Size).ReadAt(p, offset)
	if errors.Is(err, io.EOF) && offset >= 0 && offset+int64(n) < r.listed.Size {
		err = fmt.Errorf("%s %w", r.listed.Path, ErrChanged)
	}
	return n, err
}

func (r diskReader) From(offset int64) io.Reader {
	return io.NewSectionReader(r, offset, max(r.listed.Size-offset, 0))
}

func (r diskReader) Close() { _ = r.file.Close() }
