package blocks

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/vonk/vonk/rpcenv"
)

// FolderVersion rises when the files of a Folder or the requests for them change. A worker serves
// a folder that executors of another build write, so the two must compare versions.
const FolderVersion = 2

// folderMark separates the name of a folder from the address of the node that serves the folder.
const folderMark = "#"

// Folder holds map outputs that outlive the executors which wrote them. Each output is the file
// SHUFFLE/TASK, so the processes that share a folder tell each other nothing, and a request
// names a file by two numbers alone. A Folder is safe for concurrent use.
type Folder struct {
	path string
	// memory stands in for the files if there is no path.
	memory *Store
}

// NewFolder returns the folder at a path, which must exist. If path is empty, the outputs stay
// in memory, and their writers must have no Config.Dir.
func NewFolder(path string) *Folder {
	if path == "" {
		return &Folder{memory: newStore(Config{})}
	}
	return &Folder{path: path}
}

// Path returns what NewFolder was given.
func (f *Folder) Path() string { return f.path }

// FolderAddress returns the address for fetching from a folder that a node serves under a name.
func FolderAddress(node, name string) string { return node + folderMark + name }

// route returns the node in an address, and the name that a service has there.
func (m *Manager) route(address, service string) (node, name string) {
	if node, folder, found := strings.Cut(address, folderMark); found {
		return node, service + folderMark + folder
	} else if address == m.config.Driver {
		return address, service
	}
	return address, m.amongExecutors(service)
}

// Serve lets a node's peers fetch from the folder, until stop is called.
func (f *Folder) Serve(env *rpcenv.Env, name string) (stop func()) {
	m := &Manager{Store: newStore(Config{}), env: env}
	m.folder = f
	blocks, sizes := serviceName+folderMark+name, sizesService+folderMark+name
	env.Serve(blocks, m.serve)
	env.Serve(sizes, m.serveSizes)
	return func() {
		env.Serve(blocks, nil)
		env.Serve(sizes, nil)
	}
}

// UseFolder makes the node write all its map outputs to a folder, which peers reach at address.
// The node itself reads the folder directly. Call UseFolder before any block is stored.
func (m *Manager) UseFolder(f *Folder, address string) { m.folder, m.folderAddress = f, address }

// isLocal reports whether the blocks at an address can be read without a stream.
func (m *Manager) isLocal(address string) bool {
	return address == m.Address() || m.folder != nil && address == m.folderAddress
}

// inFolder reports whether a block belongs in the store's folder.
func (s *Store) inFolder(id ID) bool { return s.folder != nil && id.Kind == Shuffle }

// inFolderFile reports whether a block must be a file of the store's folder, however small it is.
func (s *Store) inFolderFile(id ID) bool { return s.inFolder(id) && s.folder.memory == nil }

// mirror returns the store that stands in for the block's file in the folder, or nil.
func (s *Store) mirror(id ID) *Store {
	if !s.inFolder(id) {
		return nil
	}
	return s.folder.memory
}

func fileName(id ID) string { return fmt.Sprintf("%d/%d", id.Owner, id.Part) }

func (f *Folder) create(id ID) (*os.File, error) {
	path := filepath.Join(f.path, fileName(id))
	// Mkdir fails if the folder has been removed, where MkdirAll would bring the folder back.
	if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

func (f *Folder) open(id ID, segment int) (*Segment, error) {
	if f.memory != nil {
		return f.memory.Open(id, segment)
	}
	file, size, err := f.openFile(id)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("block %s is not there", id)
	} else if err != nil {
		return nil, fmt.Errorf("block %s cannot be read: %w", id, err)
	}
	r, err := openSegment(file, size, id, segment)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	r.file = file
	return r, nil
}

// openFile follows no symbolic link out of the folder.
func (f *Folder) openFile(id ID) (_ *os.File, size int64, _ error) {
	file, err := os.OpenInRoot(f.path, fileName(id))
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, info.Size(), nil
}

// RemoveShuffle removes all outputs of a shuffle, and what killed tasks had begun to write.
func (f *Folder) RemoveShuffle(shuffle int64) {
	if f.memory != nil {
		f.memory.RemoveGroup(Group{Shuffle, shuffle})
		return
	}
	_ = os.RemoveAll(filepath.Join(f.path, strconv.FormatInt(shuffle, 10))) // a file that stays is removed with the folder
}
