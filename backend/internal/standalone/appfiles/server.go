// Package appfiles brings an application's binary and side files from the driver's [Server]
// to a worker's [Cache]. In cluster deploy mode, they first go from the submitter to the [Depot] of the
// master, and from there to the depots of some workers.
package appfiles

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"github.com/vonk/vonk/backend/internal/standalone"
	"github.com/vonk/vonk/rpcenv"
)

const (
	fileService = "files"
	fileChunk   = 256 << 10
)

// Server serves an application's files by hash. It keeps them open, so
// rebuilding or deleting the binary does not harm a running application.
type Server struct{ byHash map[string]*os.File }

// Serve offers the application's binary and side files on env, and fills in their hashes.
func Serve(env *rpcenv.Env, app *standalone.ApplicationDescription) (*Server, error) {
	s := &Server{byHash: map[string]*os.File{}}
	app.Files = slices.Clone(app.Files)
	err := s.add(&app.Program)
	for i := 0; err == nil && i < len(app.Files); i++ {
		err = s.add(&app.Files[i])
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	env.Serve(fileService, s.serve)
	return s, nil
}

func (s *Server) add(f *standalone.File) error {
	file, err := os.Open(f.Path)
	if err != nil {
		return err
	}
	if f.Hash, err = hashOf(file); err != nil || s.byHash[f.Hash] != nil {
		return errors.Join(err, file.Close())
	}
	s.byHash[f.Hash] = file
	return nil
}

func hashOf(content io.Reader) (string, error) {
	hash := sha256.New()
	_, err := io.Copy(hash, content)
	return hex.EncodeToString(hash.Sum(nil)), err
}

func (s *Server) serve(hash []byte) (rpcenv.Stream, error) {
	file := s.byHash[string(hash)]
	if file == nil {
		return nil, fmt.Errorf("the driver has no file with the hash %q", hash)
	}
	return fileStream{io.NopCloser(io.NewSectionReader(file, 0, math.MaxInt64))}, nil
}

// Close closes the files.
func (s *Server) Close() {
	for _, file := range s.byHash {
		_ = file.Close()
	}
}

type fileStream struct{ content io.ReadCloser }

func (s fileStream) Close() error { return s.content.Close() }

func (s fileStream) Next() ([]byte, error) {
	chunk := make([]byte, fileChunk)
	n, err := s.content.Read(chunk)
	if n > 0 {
		return chunk[:n], nil
	}
	return nil, err
}
