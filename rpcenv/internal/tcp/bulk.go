package tcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/status"

	"github.com/vonk/vonk/rpcenv/internal/wire"
)

// bulkIdle is how long a connection without streams stays open. Otherwise a long-lived node
// would keep a connection to every peer that it has ever had.
const bulkIdle = 30 * time.Second

// bulkLimit gives a quarter of the process's open files to the connections that it keeps. Its peers
// then keep about as many to this process.
func bulkLimit() int {
	files := syscall.Rlimit{Cur: 1024}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) // on failure, the usual limit stands
	return int(min(files.Cur, 1<<20) / 4)
}

type bulkRequest struct {
	Service string
	Request []byte
}

// bulkConn is the connection that all streams to one peer share.
type bulkConn struct {
	// dialed is closed once client and err are set.
	dialed chan struct{}
	client *grpc.ClientConn
	err    error
	end    context.CancelFunc
	// These are guarded by the port's lock.
	streams int
	idle    *time.Timer
}

func (p *port) acquireBulk(address string) *bulkConn {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := p.bulk[address]
	if c == nil {
		life, end := context.WithCancel(p.life)
		c = &bulkConn{end: end, dialed: make(chan struct{})}
		go func() {
			defer close(c.dialed)
			if c.client, c.err = p.connect(life, address); c.err != nil {
				p.updateBulk(address, c, 0, true)
			}
		}()
		c.idle = time.AfterFunc(bulkIdle, func() { p.updateBulk(address, c, 0, true) })
		p.bulk[address] = c
	}
	c.streams++
	c.idle.Stop()
	return c
}

// await waits for the connection. Other streams may want it too, so the end of ctx does not stop the dial.
func (c *bulkConn) await(ctx context.Context) (*grpc.ClientConn, error) {
	select {
	case <-c.dialed:
		return c.client, c.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// updateBulk adds streams to a connection's count of streams, and may retire the connection. A
// retired connection gets no new streams, and closes when its last stream has ended.
//
// Over the limit, the connection that was used last is retired. Reducers visit their holders in
// turn, so that connection is the last to be needed again.
func (p *port) updateBulk(address string, c *bulkConn, streams int, retire bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c.streams += streams
	if p.bulk[address] == c && (retire || c.streams == 0 && len(p.bulk) > p.maxBulk) {
		delete(p.bulk, address)
	}
	switch {
	case c.streams > 0:
	case p.bulk[address] == c:
		c.idle.Reset(bulkIdle)
	default:
		c.end()
	}
}

func (p *port) Open(ctx context.Context, address, service string, request []byte) (wire.Stream, error) {
	s, stale, err := p.open(ctx, address, bulkRequest{service, request})
	if stale {
		s, _, err = p.open(ctx, address, bulkRequest{service, request})
	}
	return s, err
}

// open tries once to open a stream. It reports stale if the shared connection had died while
// it was idle, in which case a second try makes a new connection.
func (p *port) open(ctx context.Context, address string, request bulkRequest) (_ wire.Stream, stale bool, err error) {
	c := p.acquireBulk(address)
	s := &bulkStream{timeout: p.node.Timeout}
	s.life, s.end = context.WithCancelCause(ctx)
	s.watchdog = time.AfterFunc(s.timeout, func() { s.end(fmt.Errorf("%w for %v", wire.ErrSilent, s.timeout)) })
	s.release = sync.OnceFunc(func() { p.updateBulk(address, c, -1, s.broken) })
	client, err := c.await(s.life)
	if err == nil {
		if s.stream, err = client.NewStream(s.life, &bulkMethod, fullName(bulkMethod)); err == nil {
			err = s.stream.SendMsg(request)
		}
		if stale = err != nil && s.life.Err() == nil && client.GetState() != connectivity.Ready; err != nil {
			err = s.explain(err)
		}
	}
	if err != nil {
		s.broken = true
		return nil, stale, errors.Join(err, s.Close())
	}
	s.watchdog.Stop()
	return s, false, nil
}

type bulkStream struct {
	stream   grpc.ClientStream
	life     context.Context
	end      context.CancelCauseFunc
	timeout  time.Duration
	watchdog *time.Timer
	broken   bool
	release  func()
}

func (s *bulkStream) Next() ([]byte, error) {
	s.watchdog.Reset(s.timeout)
	defer s.watchdog.Stop()
	var chunk []byte
	switch err := s.stream.RecvMsg(&chunk); {
	case err == nil:
		return chunk, nil
	case errors.Is(err, io.EOF):
		return nil, io.EOF
	default:
		return nil, s.explain(err)
	}
}

func (s *bulkStream) explain(err error) error {
	if status.Code(err) == codes.Aborted {
		return &wire.ServiceError{Message: status.Convert(err).Message()}
	}
	cause := context.Cause(s.life)
	if cause == nil {
		cause = errDropped
	}
	s.broken = !errors.Is(cause, context.Canceled)
	return cause
}

func (s *bulkStream) Close() error {
	s.watchdog.Stop()
	s.end(nil)
	s.release()
	return nil
}

func (p *port) serveBulk(out grpc.ServerStream) error {
	var request bulkRequest
	if err := out.RecvMsg(&request); err != nil {
		return err
	}
	source, err := p.node.Serve(request.Service, request.Request)
	if err != nil {
		return status.Error(codes.Aborted, err.Error())
	}
	defer source.Close()
	for {
		chunk, err := source.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return status.Error(codes.Aborted, err.Error())
		}
		for len(chunk) > 0 {
			piece := chunk[:min(len(chunk), wire.MaxPiece)]
			if err := out.SendMsg(piece); err != nil {
				return err
			}
			chunk = chunk[len(piece):]
		}
	}
}
