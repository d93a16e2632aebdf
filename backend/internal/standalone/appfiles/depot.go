package appfiles

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/executor/scratch"
	"github.com/vonk/vonk/rpcenv"
)

// claimWithin is how long files stay that no Keep has claimed, such as those of a broken upload.
const claimWithin = 10 * time.Minute

// DepotConfig describes a Depot.
type DepotConfig struct {
	// Dir gets a folder for each submission.
	Dir string
	// Durable says that Dir is the depot's alone, and that the files must outlast the process. Otherwise
	// they are in scratch folders.
	Durable bool
	// Cache, if set, is on the same file system, and spares fetching what an earlier application had.
	Cache *Cache
}

// Depot is the standalone.FileKeeper of a master or a worker.
type Depot struct {
	env    *rpcenv.Env
	config DepotConfig

	mu sync.Mutex
	// folders is by token, and nil after Close.
	folders map[string]*folder
}

// folder holds one submission's files, named by hash.
type folder struct {
	path string
	// scratch is nil in a durable depot.
	scratch *scratch.Dir
	// changing is held while files are checked, fetched or removed.
	changing sync.Mutex
	// intact holds the hashes that have been checked. Depot.mu guards it, and expiry.
	intact map[string]bool
	// expiry is nil once Keep has claimed the folder.
	expiry *time.Timer
}

// NewDepot returns a depot that serves its files on env.
func NewDepot(env *rpcenv.Env, config DepotConfig) *Depot {
	d := &Depot{env: env, config: config, folders: map[string]*folder{}}
	if config.Durable {
		for _, left := range NewestFirst(config.Dir) {
			_, _ = d.open(left.Name()) // so that it expires, unless its submission is still live
		}
	}
	env.Serve(fileService, d.serve)
	return d
}

func checkName(name string) error {
	if _, err := hex.DecodeString(name); err != nil || name == "" || len(name) > 64 {
		return fmt.Errorf("%q is not a hash or a token", name)
	}
	return nil
}

// open makes a submission's folder if need be, and puts off its expiry.
func (d *Depot) open(token string) (_ *folder, err error) {
	if err := checkName(token); err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if f := d.folders[token]; f != nil {
		if f.expiry != nil {
			f.expiry.Reset(claimWithin)
		}
		return f, nil
	} else if d.folders == nil {
		return nil, errors.New("the process is ending")
	}
	f := &folder{intact: map[string]bool{}}
	if d.config.Durable {
		f.path = filepath.Join(d.config.Dir, token)
		err = os.MkdirAll(f.path, 0o700)
	} else {
		f.path = scratch.NewPath(d.config.Dir)
		f.scratch, err = scratch.Make(f.path)
	}
	if err != nil {
		return nil, err
	}
	d.folders[token], f.expiry = f, time.AfterFunc(claimWithin, func() { d.Release(token) })
	return f, nil
}

// has reports whether the folder has an intact file with that hash, and removes a damaged file. The caller
// holds f.changing.
func (d *Depot) has(f *folder, hash string) bool {
	d.mu.Lock()
	intact := f.intact[hash]
	d.mu.Unlock()
	path := filepath.Join(f.path, hash)
	if intact {
		return true
	} else if verify(path, hash) != nil {
		_ = os.Remove(path) // there may be none
		return false
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	f.intact[hash] = true
	return true
}

// Keep implements standalone.FileKeeper.
func (d *Depot) Keep(ctx context.Context, driver standalone.DriverDescription, sources []string) error {
	f, err := d.open(driver.Token)
	if err != nil {
		return err
	}
	f.changing.Lock()
	defer f.changing.Unlock()
	for _, file := range driver.Files {
		if err = checkName(file.Hash); err == nil && !d.has(f, file.Hash) {
			err = d.fetch(ctx, f, standalone.File{Name: file.Name, Hash: file.Hash}, sources)
		}
		if err == nil && d.config.Durable {
			err = syncAll(filepath.Join(f.path, file.Hash), f.path, d.config.Dir, filepath.Dir(d.config.Dir))
		}
		if err != nil {
			return err
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if ctx.Err() == nil && f.expiry != nil { // a Release may have overtaken a Keep that it cancelled
		f.expiry.Stop()
		f.expiry = nil
	}
	return ctx.Err()
}

func syncAll(paths ...string) error {
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		if err := errors.Join(file.Sync(), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (d *Depot) fetch(ctx context.Context, into *folder, f standalone.File, sources []string) (err error) {
	fromAnySource := func(path string) error {
		err := fmt.Errorf("no node has %s", f.Name)
		for _, source := range sources {
			if source == d.env.Address() {
				continue
			}
			if err = download(ctx, d.env, "", source, f, path); err == nil {
				break
			}
			_ = os.Remove(path) // there may be none
		}
		return err
	}
	if path := filepath.Join(into.path, f.Hash); d.config.Cache == nil {
		err = fromAnySource(path)
	} else {
		err = d.config.Cache.provide(ctx, f, path, true, fromAnySource)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	into.intact[f.Hash] = err == nil
	return err
}

// Place puts a file that Keep has kept at path. The program is a hard link, and any other file a copy.
func (d *Depot) Place(token string, file standalone.DriverFile, path string) error {
	f, err := d.open(token)
	if err != nil {
		return err
	}
	return place(filepath.Join(f.path, file.Hash), path, file.Setting == "")
}

// Release implements standalone.FileKeeper.
func (d *Depot) Release(token string) {
	d.mu.Lock()
	f := d.folders[token]
	if delete(d.folders, token); f != nil && f.expiry != nil {
		f.expiry.Stop()
	}
	d.mu.Unlock()
	if f == nil {
		return
	}
	f.changing.Lock()
	defer f.changing.Unlock()
	// What cannot be removed now is found again by the next process.
	if f.scratch != nil {
		_ = f.scratch.Remove()
	} else {
		_ = os.RemoveAll(f.path)
	}
}

// Close removes the files, unless the depot is durable. Closing a nil Depot does nothing.
func (d *Depot) Close() {
	if d == nil {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, f := range d.folders {
		if f.expiry != nil {
			f.expiry.Stop()
		}
		if f.scratch != nil {
			_ = f.scratch.Remove() // the next scratch folder that is made beside it clears what is left
		}
	}
	d.folders = nil
}

func (d *Depot) serve(hash []byte) (rpcenv.Stream, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, f := range d.folders {
		if f.intact[string(hash)] {
			file, err := os.Open(filepath.Join(f.path, string(hash)))
			if err != nil {
				return nil, err
			}
			return fileStream{file}, nil
		}
	}
	return nil, errors.New("it has no such file")
}
