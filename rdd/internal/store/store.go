// Package store finds, reads and writes files, wherever they are. The disk is
// built in, and package objects adds buckets.
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
)

// ErrChanged is wrapped by the error for a file that has changed since it was listed.
var ErrChanged = errors.New("has been cut or replaced since the driver listed it")

// ErrNoFolder is wrapped by the error for a path that is a file, where a folder is needed.
var ErrNoFolder = errors.New("it is a file, not a folder")

// File is a file as the driver found it.
type File struct {
	Path Path
	Size int64
	// Modified is in Unix nanoseconds.
	Modified int64
	// Inode and Host, a hash of the machine's name, are known on a disk.
	Inode, Host uint64
	// ETag names the version of an object, where the bucket tells that.
	ETag string
	// IsFolder is set only by Store.Contents, on a disk.
	IsFolder bool
	// Tail is a hash of the last bytes of an input on a disk. It distinguishes a file that has grown from a
	// file that was rewritten.
	Tail uint64
	// RootLength is the length of the part of Path.Name that is its Root, with a final slash.
	RootLength int
}

// Store is a disk or a bucket. Its methods report a missing file with fs.ErrNotExist.
type Store interface {
	// Find returns the file at p, or else the files in the folder p, or else the files that the glob p
	// matches. Hidden names are left out unless p asks for them.
	Find(ctx context.Context, p Path, search *Search) ([]File, error)
	Stat(ctx context.Context, p Path) (File, error)
	Open(ctx context.Context, f File, access Access) (Reader, error)
	// Create makes a new file. On a disk, its folder must exist.
	Create(ctx context.Context, p Path) (Writer, error)

	// Claim makes a folder, or fails with fs.ErrExist or ErrNoFolder. It also makes _temporary in the folder,
	// so that readers and the next writer do not mistake it for an empty output. undo removes the folders that
	// Claim made, if they are empty.
	Claim(ctx context.Context, folder Path) (undo func(), err error)
	// Lock fails with ErrLocked if a live job holds the folder. It calls waiting if it must wait
	// to find that out. It takes the lock from an earlier attempt of the context's Session, alive or not.
	Lock(ctx context.Context, folder Path, waiting func()) (Lock, error)
	MakeFolder(folder Path) error
	// Sync makes the names in a folder, which need not exist, survive a power cut.
	Sync(folder Path) error
	// Contents returns what must be moved to empty a folder, hidden names included.
	Contents(ctx context.Context, folder Path) ([]File, error)
	// Subfolders returns the folders in a folder whose names start with a prefix.
	Subfolders(ctx context.Context, folder Path, prefix string) ([]Path, error)
	Move(ctx context.Context, f File, to Path) error
	// Remove removes a file, which need not exist.
	Remove(ctx context.Context, p Path) error
	// RemoveIfEmpty removes a folder, if it can.
	RemoveIfEmpty(folder Path)
	// RemoveAll removes a folder, which need not exist.
	RemoveAll(ctx context.Context, folder Path) error
}

// SmallObject is the size up to which an object in a bucket is fetched whole, in one request.
const SmallObject = 1 << 20

// Access says how a file will be read, so that a bucket is asked for the right ranges.
type Access struct {
	// LikelyEnd is the offset at which a stream will probably stop.
	LikelyEnd int64
	// Sparse makes ReadAt fetch only the range that it is asked for, even of a small object.
	Sparse bool
}

// Reader reads a file up to the size that was listed. ReadAt is safe for concurrent use.
type Reader interface {
	io.ReaderAt
	// From streams the file from an offset, until the Reader is closed.
	From(offset int64) io.Reader
	Close()
}

// UploadMemory is the size of the buffers that a Writer to S3 holds.
const UploadMemory = 10 << 20

// Writer writes a new file. After Close, its contents survive a power cut.
type Writer interface {
	io.WriteCloser
	// Abort leaves no file, even after Close.
	Abort()
}

// OpenBucket is set by the init function of package objects, if that is linked.
var OpenBucket func(ctx context.Context, p Path) (Store, error)

// For returns the store that holds a path.
func For(ctx context.Context, p Path) (s Store, err error) {
	switch {
	case p.Bucket == "":
		s = disk{}
	case OpenBucket == nil:
		err = NoDriver(p)
	default:
		s, err = OpenBucket(ctx, p)
	}
	if err != nil {
		return nil, err
	}
	if guard := SessionOf(ctx).Guard; guard != nil {
		s = guarded{s, guard}
	}
	return withFaultsOf(ctx, s), nil
}

// NoDriver is the error for a URL whose scheme this program does not know.
func NoDriver(p Path) error {
	const module = "github.com/vonk/vonk/rdd/"
	if scheme := p.Scheme(); scheme != "s3" && scheme != "s3a" {
		return fmt.Errorf("this program cannot reach %s://: it must import %q and a gocloud.dev/blob driver for that scheme", scheme, module+"blobstore")
	}
	return fmt.Errorf("this program cannot reach S3: add import _ %q", module+"s3")
}

// Open opens a file in whichever store holds it.
func Open(ctx context.Context, f File, access Access) (Reader, error) {
	s, err := For(ctx, f.Path)
	if err != nil {
		return nil, err
	}
	return s.Open(ctx, f, access)
}
