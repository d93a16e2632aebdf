package appfiles

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/rpcenv"
)

// UnreachableError says that a worker could not connect to the driver to fetch a file.
type UnreachableError struct{ error }

// Cache keeps the files that a worker has fetched, named by hash, up to a size limit. Executors use
// hard links and copies, so eviction never harms a running executor.
type Cache struct {
	env   *rpcenv.Env
	dir   string
	limit int64

	mu sync.Mutex
	// busy holds the hashes being fetched. Each channel is closed when its fetch ends.
	busy map[string]chan struct{}
}

// NewCache returns a cache in dir that keeps up to limit bytes, and fetches through env.
func NewCache(env *rpcenv.Env, dir string, limit int64) *Cache {
	return &Cache{env: env, dir: dir, limit: limit, busy: map[string]chan struct{}{}}
}

// Provide puts a verified copy of a file at path, which must be on the cache's file system. With link,
// the copy is a hard link. That suits the binary, but not a file that an executor might write to.
func (c *Cache) Provide(ctx context.Context, driver string, f standalone.File, path string, link bool) error {
	return c.provide(ctx, f, path, link, func(draft string) error { return download(ctx, c.env, "the driver at ", driver, f, draft) })
}

// provide calls fetch, unless the cache has the file.
func (c *Cache) provide(ctx context.Context, f standalone.File, path string, link bool, fetch func(draft string) error) error {
	if !filepath.IsLocal(f.Hash) {
		return fmt.Errorf("%s has the bad hash %q", f.Name, f.Hash)
	}
	unlock, err := c.lock(ctx, f.Hash)
	if err != nil {
		return err
	}
	defer unlock()
	cached := filepath.Join(c.dir, f.Hash)
	if place(cached, path, link) == nil && verify(path, f.Hash) == nil {
		return os.Chtimes(cached, time.Time{}, time.Now())
	}
	_, _ = os.Remove(path), os.Remove(cached)

	draft := path + ".fetching"
	defer os.Remove(draft)
	if err := fetch(draft); err != nil {
		return err
	}
	if err := errors.Join(place(draft, path, link), os.MkdirAll(c.dir, 0o700), os.Rename(draft, cached)); err != nil {
		return err
	}
	c.evict()
	return nil
}

func (c *Cache) lock(ctx context.Context, hash string) (unlock func(), _ error) {
	for {
		c.mu.Lock()
		done, taken := c.busy[hash]
		if !taken {
			done = make(chan struct{})
			c.busy[hash] = done
		}
		c.mu.Unlock()
		if !taken {
			return func() {
				c.mu.Lock()
				defer c.mu.Unlock()
				delete(c.busy, hash)
				close(done)
			}, nil
		}
		select {
		case <-done:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// download fetches and verifies a file. Errors put role before the address.
func download(ctx context.Context, env *rpcenv.Env, role, address string, f standalone.File, path string) error {
	stream, err := env.Open(ctx, address, fileService, []byte(f.Hash))
	if err != nil {
		return UnreachableError{fmt.Errorf("cannot reach %s%s: %w", role, address, err)}
	}
	defer stream.Close()
	if err = write(path, rpcenv.NewReader(stream)); err == nil {
		err = verify(path, f.Hash)
	}
	if err != nil {
		return fmt.Errorf("fetching %s from %s%s: %w", f.Name, role, address, err)
	}
	return nil
}

func place(from, to string, link bool) error {
	if link {
		return os.Link(from, to)
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	return write(to, source)
}

func write(path string, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

func verify(path, want string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	got, err := hashOf(file)
	if err == nil && got != want {
		return errors.New("its content changed after the application started")
	}
	return err
}

// evict removes the files least recently used until the rest fit.
func (c *Cache) evict() {
	var size int64
	for _, info := range NewestFirst(c.dir) {
		if size += info.Size(); size > c.limit {
			_ = os.Remove(filepath.Join(c.dir, info.Name())) // another worker may share the folder
		}
	}
}

// NewestFirst lists a folder by time of modification. It skips what it cannot read.
func NewestFirst(dir string) (infos []fs.FileInfo) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			infos = append(infos, info)
		}
	}
	slices.SortFunc(infos, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	return infos
}
