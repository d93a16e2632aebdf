package rpcenv

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/vonk/vonk/rpcenv/internal/wire"
)

// Stream is bytes in chunks. Next returns a chunk that the caller may keep, or
// io.EOF. The network may cut a chunk into several.
type Stream = wire.Stream

// ServiceError is how the caller sees an error that a Service or its Stream returned. Any
// other error of a stream comes from the network, and may be temporary.
type ServiceError = wire.ServiceError

// Service answers a request with a stream. It runs outside any actor, may block,
// and is called concurrently.
type Service func(request []byte) (Stream, error)

// Serve offers a service to peers under a name. A nil service withdraws the offer.
func (e *Env) Serve(name string, service Service) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.services[name] = service; service == nil {
		delete(e.services, name)
	}
}

// Open calls a service at address, where "" is this node. It blocks, so actors call it through
// Context.Go. The request is limited to 256 KiB. The service sends only as fast as the caller
// reads. If the peer is silent for Config.Timeout, the stream fails.
func (e *Env) Open(ctx context.Context, address, service string, request []byte) (Stream, error) {
	if len(request) > wire.MaxPiece {
		return nil, &ServiceError{Message: fmt.Sprintf("a request of %d bytes is over the limit of %d", len(request), wire.MaxPiece)}
	}
	if e.isLocal(address) {
		return e.openLocal(service, request)
	}
	return e.gated(ctx, service, func() (Stream, error) { return e.port.Open(ctx, address, service, request) })
}

// IsDistant reports whether streams from address cross a network of limited bandwidth, so that
// sending fewer bytes is worth some work. That is not so within one machine.
func (e *Env) IsDistant(address string) bool { return !e.isLocal(address) && e.port.IsDistant(address) }

func (e *Env) serveRemote(service string, request []byte) (Stream, error) {
	return e.gated(context.Background(), service, func() (Stream, error) { return e.openLocal(service, request) })
}

func (e *Env) openLocal(name string, request []byte) (Stream, error) {
	e.mu.Lock()
	service := e.services[name]
	e.mu.Unlock()
	if service == nil {
		return nil, &ServiceError{Message: fmt.Sprintf("no service named %q runs there", name)}
	}
	stream, err := service(request)
	if err != nil {
		return nil, &ServiceError{Message: err.Error()}
	}
	return servedStream{stream}, nil
}

type servedStream struct{ Stream }

func (s servedStream) Next() ([]byte, error) {
	chunk, err := s.Stream.Next()
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, &ServiceError{Message: err.Error()}
	}
	return chunk, err
}

// NewReader reads a stream as plain bytes.
func NewReader(s Stream) io.Reader { return &streamReader{stream: s} }

type streamReader struct {
	stream Stream
	rest   []byte
}

func (r *streamReader) Read(p []byte) (n int, err error) {
	for len(r.rest) == 0 {
		if r.rest, err = r.stream.Next(); err != nil {
			return 0, err
		}
	}
	n = copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}
