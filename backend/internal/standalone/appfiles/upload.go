package appfiles

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/rpcenv"
)

// A stream only carries bytes towards whoever opened it, and nothing can reach a submitter. So an upload
// is many small requests.
const (
	pieceService   = "upload-piece"
	lackingService = "upload-lacking"
	pieceSize      = 192 << 10
	piecesAtOnce   = 8
	// maxUpload is the size of the largest file that can be handed over.
	maxUpload = 2 << 30
)

type piece struct {
	Token, Hash string
	Offset      int64
	Data        []byte
}

// fileName names a file in a Depot.
type fileName struct{ Token, Hash string }

// AcceptUploads lets submitters put files in the depot.
func (d *Depot) AcceptUploads() {
	d.env.Serve(pieceService, rpcenv.Answer(d.receive))
	d.env.Serve(lackingService, rpcenv.Answer(d.lacks))
}

const uploadSuffix = ".uploading"

func (d *Depot) receive(p piece) (bool, error) {
	if p.Offset < 0 || p.Offset > maxUpload {
		return false, errors.New("the file is too large")
	} else if err := checkName(p.Hash); err != nil {
		return false, err
	}
	f, err := d.open(p.Token)
	if err != nil {
		return false, err
	}
	file, err := os.OpenFile(filepath.Join(f.path, p.Hash+uploadSuffix), os.O_WRONLY|os.O_CREATE, 0o700)
	if err != nil {
		return false, err
	}
	_, err = file.WriteAt(p.Data, p.Offset)
	return true, errors.Join(err, file.Close())
}

// lacks ends the file's upload, if there is one, and reports whether the file is missing or damaged.
func (d *Depot) lacks(name fileName) (bool, error) {
	if err := checkName(name.Hash); err != nil {
		return false, err
	}
	f, err := d.open(name.Token)
	if err != nil {
		return false, err
	}
	f.changing.Lock()
	defer f.changing.Unlock()
	if d.has(f, name.Hash) {
		return false, nil
	}
	path := filepath.Join(f.path, name.Hash)
	_ = os.Rename(path+uploadSuffix, path) // there may be none
	return !d.has(f, name.Hash), nil
}

// Hash fills in the hashes of the files to hand over.
func Hash(files []standalone.DriverFile) error {
	for i := range files {
		if info, err := os.Stat(files[i].Path); err != nil {
			return err
		} else if !info.Mode().IsRegular() {
			return fmt.Errorf("%s is not a plain file", files[i].Path)
		} else if info.Size() > maxUpload {
			return fmt.Errorf("%s is over the %d GiB that can be handed over: put it where the workers can read it", files[i].Path, maxUpload>>30)
		}
		file, err := os.Open(files[i].Path)
		if err != nil {
			return err
		}
		files[i].Hash, err = hashOf(file)
		if err = errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// Upload sends a master those of a driver's files that it lacks. A failure that is not the network's is an
// *rpcenv.ServiceError, an *fs.PathError or ErrChanged.
func Upload(ctx context.Context, env *rpcenv.Env, master string, driver standalone.DriverDescription) error {
	for _, f := range driver.Files {
		name := fileName{driver.Token, f.Hash}
		lacking, err := rpcenv.Call[bool](ctx, env, master, lackingService, name)
		if err == nil && lacking {
			if err = sendPieces(ctx, env, master, name, f.Path); err == nil {
				lacking, err = rpcenv.Call[bool](ctx, env, master, lackingService, name)
			}
		}
		if err == nil && lacking {
			err = ErrChanged
		}
		if err != nil {
			return fmt.Errorf("sending %s to the master at %s: %w", f.Name, master, err)
		}
	}
	return nil
}

// ErrChanged says that a file no longer has the hash that Hash gave it.
var ErrChanged = errors.New("it changed while it was being sent")

func sendPieces(ctx context.Context, env *rpcenv.Env, master string, name fileName, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	group, sending := errgroup.WithContext(ctx)
	group.SetLimit(piecesAtOnce)
	for offset := int64(0); err == nil && sending.Err() == nil; offset += pieceSize {
		data, n := make([]byte, pieceSize), 0
		n, err = file.ReadAt(data, offset)
		group.Go(func() error {
			_, err := rpcenv.Call[bool](sending, env, master, pieceService, piece{name.Token, name.Hash, offset, data[:n]})
			return err
		})
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return errors.Join(err, group.Wait(), ctx.Err())
}
