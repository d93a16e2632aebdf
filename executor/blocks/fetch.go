package blocks

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"time"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/executor/codec"
	"github.com/vonk/vonk/rpcenv"
)

const (
	// retries is how many times in a row a broken stream is resumed.
	retries   = 3
	retryWait = 100 * time.Millisecond
	// MaxParts is the most blocks that one request asks for. A Fetch of more makes further requests.
	MaxParts = 4096
)

// Manager is a node's Store, together with the means to serve it to other nodes and to fetch
// from theirs.
type Manager struct {
	*Store
	env      *rpcenv.Env
	fallback fallback
	shares   shares
	// folderAddress is where peers fetch from the store's folder.
	folderAddress string
}

// NewManager makes a store and serves it to the node's peers.
func NewManager(env *rpcenv.Env, config Config) *Manager {
	m := &Manager{Store: newStore(config), env: env}
	env.Serve(joinService, rpcenv.Answer(m.serveJoin))
	for name, service := range map[string]rpcenv.Service{serviceName: m.serve, relayService: m.serveRelay, sizesService: m.serveSizes} {
		env.Serve(name, service)
		env.Serve(m.amongExecutors(name), service)
	}
	return m
}

// amongExecutors returns the name by which the executors of one driver know each other's service. A
// plan may name a dead executor, whose port another application's executor has taken since. That
// executor can have blocks with the same ids.
func (m *Manager) amongExecutors(service string) string {
	if m.config.Driver == "" {
		return service
	}
	return service + " of the driver at " + m.config.Driver
}

// Address returns where peers fetch this node's blocks.
func (m *Manager) Address() string { return m.env.Address() }

// Env returns the node that the manager serves on.
func (m *Manager) Env() *rpcenv.Env { return m.env }

// Get fetches one whole segment of a block from the node at address.
func (m *Manager) Get(ctx context.Context, address string, id ID, segment int) (data []byte, _ error) {
	f := m.Fetch(ctx, address, id.Group, []int64{id.Part}, segment)
	defer f.Close()
	for {
		frame, err := f.Next()
		if errors.Is(err, io.EOF) {
			return data, nil
		} else if err != nil {
			return nil, err
		}
		data = append(data, frame...)
	}
}

// Fetch reads one segment of each of several blocks from one node.
type Fetch struct {
	ctx     context.Context
	manager *Manager
	address string
	// local is set if the blocks are on this node, and reads them without copying.
	local *response
	// moved is set if the blocks are in fallback storage.
	moved *bundleFetch

	// remaining describes the frames not yet delivered, so it is also the request that resumes
	// a broken stream.
	remaining request
	stream    rpcenv.Stream
	// asked is how many of the remaining blocks the stream will bring.
	asked int
	rest  []byte
	// failure is the error of the latest attempt to open the stream.
	failure error
	waited  time.Duration
}

// Fetch starts reading, and the caller must close the result. The sending node runs ahead by a
// bounded amount, so several fetches can be started before the first is read.
func (m *Manager) Fetch(ctx context.Context, address string, group Group, parts []int64, segment int) *Fetch {
	return m.fetch(ctx, address, request{Group: group, Parts: parts, Segment: segment})
}

// FetchRange is Fetch for a range of each block's segments, which includes from and excludes to. Fallback
// storage is ordered by segment, and gives only the first. So next is the first segment that is left to fetch.
func (m *Manager) FetchRange(ctx context.Context, address string, group Group, parts []int64, from, to int) (_ *Fetch, next int) {
	if isFallback(address) {
		to = from + 1
	}
	return m.fetch(ctx, address, request{Group: group, Parts: parts, Segment: from, Further: to - from - 1}), to
}

func (m *Manager) fetch(ctx context.Context, address string, r request) *Fetch {
	f := &Fetch{ctx: ctx, manager: m, address: address, remaining: r}
	if m.isLocal(address) {
		f.local = &response{store: m.Store, request: f.remaining}
	} else if isFallback(address) {
		f.moved = m.fallback.fetch(ctx, address, f.remaining)
	} else {
		node, _ := m.route(address, serviceName)
		f.remaining.Compress = r.Group.Kind == Shuffle && m.env.IsDistant(node)
		defer f.addWaitSince(actors.Elapsed(ctx))
		f.failure = f.open()
	}
	return f
}

// Waited returns how long the fetch has kept its caller waiting for another node.
func (f *Fetch) Waited() time.Duration { return f.waited }

func (f *Fetch) addWaitSince(start time.Duration) { f.waited += actors.Elapsed(f.ctx) - start }

// Next returns the next frame of the current block. At the end of each block it returns io.EOF
// once, and moves on to the next block.
func (f *Fetch) Next() ([]byte, error) {
	frame, err := f.nextFrame()
	if err == nil && len(frame) == 0 {
		return nil, io.EOF
	} else if errors.Is(err, io.EOF) {
		err = errors.New(err.Error()) // no failure may pass for the end of a block
	}
	if err != nil && f.local == nil && f.moved == nil {
		err = markUnreachable(err)
	}
	return frame, err
}

// ErrUnreachable is in the error of a fetch that got no answer from the other node.
var ErrUnreachable = errors.New("the node cannot be reached")

type unreachableError struct{ error }

func (e unreachableError) Unwrap() []error { return []error{e.error, ErrUnreachable} }

// markUnreachable takes the error of a stream from another node.
func markUnreachable(err error) error {
	if _, answered := errors.AsType[*rpcenv.ServiceError](err); answered || err == nil {
		return err
	}
	return unreachableError{err}
}

// Err returns the error of opening the stream, if a retry would not help. It lets the caller
// fail early, before it reads from this fetch.
func (f *Fetch) Err() error {
	if f.failure != nil && !isRetryable(f.ctx, f.failure) {
		return markUnreachable(f.failure)
	}
	return nil
}

func (f *Fetch) nextFrame() ([]byte, error) {
	if f.local != nil {
		return f.local.nextFrame()
	}
	defer f.addWaitSince(actors.Elapsed(f.ctx))
	if f.moved != nil {
		return f.moved.nextFrame()
	}
	if f.asked == 0 && len(f.remaining.Parts) > 0 {
		f.Close()
		f.failure = f.open()
	}
	for try := 0; ; try++ {
		frame, err := f.receive()
		switch {
		case err == nil && len(frame) == 0:
			f.remaining.Parts, f.remaining.Skip = f.remaining.Parts[1:], 0
			f.asked--
			return nil, nil
		case err == nil:
			f.remaining.Skip++
			return frame, nil
		case try == retries || !isRetryable(f.ctx, err):
			return nil, err
		}
		f.Close()
		if err := actors.Sleep(f.ctx, retryWait<<try); err != nil {
			return nil, err
		}
		f.failure = f.open()
	}
}

// isRetryable reports whether err may be temporary. ErrSilent is not retried, because it has
// taken a whole time-out already.
func isRetryable(ctx context.Context, err error) bool {
	var reported *rpcenv.ServiceError
	return ctx.Err() == nil && !errors.As(err, &reported) && !errors.Is(err, rpcenv.ErrSilent) && !errors.Is(err, rpcenv.ErrRefused)
}

func (f *Fetch) open() error {
	r := f.remaining
	f.asked = min(len(r.Parts), MaxParts)
	r.Parts = r.Parts[:f.asked]
	encoded, err := codec.Marshal(r)
	if err == nil {
		node, service := f.manager.route(f.address, serviceName)
		f.stream, err = f.manager.env.Open(f.ctx, node, service, encoded)
	}
	if err == nil && r.Compress {
		f.stream = newDecompressor(f.stream)
	}
	return err
}

func (f *Fetch) receive() ([]byte, error) {
	if f.failure != nil {
		return nil, f.failure
	}
	length, err := binary.ReadUvarint(byteSource{f})
	if err != nil {
		return nil, err
	}
	if length > math.MaxInt32 {
		return nil, errChecksum
	}
	if n := int(length); n <= len(f.rest) {
		frame := f.rest[:n:n]
		f.rest = f.rest[n:]
		return frame, nil
	}
	frame := make([]byte, 0, length)
	for len(frame) < cap(frame) {
		if err := f.fill(); err != nil {
			return nil, err
		}
		n := min(len(f.rest), cap(frame)-len(frame))
		frame, f.rest = append(frame, f.rest[:n]...), f.rest[n:]
	}
	return frame, nil
}

// fill makes sure that there is a byte to read. Every block ends with an end marker, so the
// end of the stream is always an error here.
func (f *Fetch) fill() (err error) {
	for len(f.rest) == 0 && err == nil {
		f.rest, err = f.stream.Next()
	}
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

type byteSource struct{ *Fetch }

func (s byteSource) ReadByte() (byte, error) {
	if err := s.fill(); err != nil {
		return 0, err
	}
	b := s.rest[0]
	s.rest = s.rest[1:]
	return b, nil
}

// Close ends the fetch.
func (f *Fetch) Close() {
	if f.local != nil {
		_ = f.local.Close()
	}
	if f.moved != nil {
		_ = f.moved.Close()
	}
	if f.stream != nil {
		_ = f.stream.Close()
	}
	f.stream, f.rest = nil, nil
}
