package objects

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"

	"gocloud.dev/blob"

	"github.com/vonk/vonk/rdd/internal/store"
)

// maxCopy is the most that S3 copies in one request. It is a variable for the sake of tests.
var maxCopy int64 = 5 << 30

type writer struct {
	bucket   bucket
	path     store.Path
	watchdog *watchdog
	upload   io.WriteCloser
	closed   bool
}

func (b bucket) Create(ctx context.Context, p store.Path) (_ store.Writer, err error) {
	w := &writer{bucket: b, path: p, watchdog: newWatchdog(ctx)}
	if w.upload, err = b.dialect.Upload(w.watchdog, p.Name); err != nil {
		w.watchdog.cancel(nil)
		return nil, err
	}
	return w, nil
}

func (w *writer) Write(p []byte) (n int, err error) {
	err = w.watchdog.within(longSilenceLimit, func() (err error) {
		n, err = w.upload.Write(p)
		return err
	})
	return n, err
}

func (w *writer) Close() error {
	defer w.watchdog.cancel(nil)
	w.closed = true
	return w.watchdog.within(longSilenceLimit, w.upload.Close)
}

func (w *writer) Abort() {
	if w.watchdog.cancel(nil); w.closed || w.Close() == nil {
		_ = w.bucket.Remove(context.WithoutCancel(w.watchdog), w.path) // the driver tries too
	}
}

// Claim makes nothing, so only Lock keeps out a job that starts at the same moment.
func (b bucket) Claim(ctx context.Context, folder store.Path) (undo func(), err error) {
	var page []*blob.ListObject
	var next []byte
	err = b.request(ctx, silenceLimit, func(ctx context.Context) (err error) {
		page, next, err = b.blobs.ListPage(ctx, blob.FirstPageToken, pageSize, &blob.ListOptions{Prefix: folder.Join("").Name})
		return err
	})
	if err != nil {
		return nil, err
	} else if len(next) > 0 || slices.ContainsFunc(page, func(o *blob.ListObject) bool { return !strings.HasSuffix(o.Key, "/") }) {
		return nil, fs.ErrExist
	}
	if f, err := b.Stat(ctx, folder); err == nil && f.Size > 0 {
		return nil, store.ErrNoFolder
	}
	return func() {}, nil
}

func (bucket) MakeFolder(store.Path) error { return nil }
func (bucket) RemoveIfEmpty(store.Path)    {}
func (bucket) Sync(store.Path) error       { return nil }

func (b bucket) Move(ctx context.Context, f store.File, to store.Path) error {
	err := b.request(ctx, longSilenceLimit, func(ctx context.Context) error {
		if f.Size > maxCopy {
			return b.dialect.CopyLarge(ctx, f.Path.Name, to.Name, f.Size)
		}
		return b.blobs.Copy(ctx, to.Name, f.Path.Name, nil)
	})
	if errors.Is(err, errors.ErrUnsupported) {
		err = b.copyThroughProcess(ctx, f, to)
	}
	if err != nil {
		return err
	}
	return ignoreAbsent(b.request(ctx, silenceLimit, func(ctx context.Context) error { return b.dialect.Delete(ctx, f.Path.Name) }))
}

// copyThroughProcess downloads and uploads an object, for servers that cannot copy it themselves.
func (b bucket) copyThroughProcess(ctx context.Context, f store.File, to store.Path) error {
	source, err := b.Open(ctx, f, store.Access{LikelyEnd: f.Size})
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := b.Create(ctx, to)
	if err != nil {
		return err
	}
	if _, err := io.Copy(target, source.From(0)); err != nil {
		target.Abort()
		return err
	}
	return target.Close()
}

func (b bucket) Remove(ctx context.Context, p store.Path) error {
	return ignoreAbsent(b.request(ctx, silenceLimit, func(ctx context.Context) error { return b.blobs.Delete(ctx, p.Name) }))
}

func ignoreAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (b bucket) RemoveAll(ctx context.Context, folder store.Path) error {
	files, err := b.Contents(ctx, folder)
	if err != nil {
		return err
	}
	return store.Each(ctx, len(files), func(ctx context.Context, i int) error { return b.Remove(ctx, files[i].Path) })
}
