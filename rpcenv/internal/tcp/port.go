// Package tcp is the real network: gRPC streams over mutual TLS.
package tcp

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/vonk/vonk/actors"
	"github.com/vonk/vonk/rpcenv/internal/secret"
	"github.com/vonk/vonk/rpcenv/internal/wire"
)

const (
	connectWithin = 5 * time.Second
	// maxGRPCMessage leaves room for a frame's header beside its body.
	maxGRPCMessage = wire.MaxPiece + 64<<10
	// streamWindow is how far a sender may run ahead of a reader. A static window turns off
	// gRPC's automatic growth, and so bounds the memory of a fetch.
	streamWindow = 1 << 20
	connWindow   = 16 * streamWindow
	ioBuffer     = 128 << 10
	// maxTrailer bounds the text of a service's error. gRPC plans to lower its default to 8
	// KiB, and a longer error would then look like a broken connection.
	maxTrailer = 16 << 20
)

// Network implements wire.Network.
type Network struct{ wire.Socket }

// New returns the network.
func New() Network { return Network{wire.NewSocket(attach)} }

// World returns nil, which stands for the real world.
func (Network) World() actors.World { return nil }

type port struct {
	node    wire.Node
	address string
	// tls loads the configuration on first use, so that a node that never connects needs no secret.
	tls    func() (*tls.Config, error)
	server *grpc.Server
	life   context.Context
	end    context.CancelFunc

	mu   sync.Mutex
	bulk map[string]*bulkConn
	// maxBulk bounds the connections that stay open without a stream.
	maxBulk int
}

func attach(node wire.Node) (wire.Port, error) {
	p := &port{node: node, bulk: map[string]*bulkConn{}, maxBulk: bulkLimit()}
	p.tls = sync.OnceValues(p.loadTLS)
	if node.Bind != "" {
		if err := p.listen(); err != nil {
			return nil, err
		}
	}
	p.life, p.end = context.WithCancel(context.Background())
	return p, nil
}

func (p *port) loadTLS() (*tls.Config, error) {
	key, err := secret.Check(p.node.Secret, "the configuration")
	if p.node.Secret == "" {
		key, err = secret.Load()
	}
	if err != nil {
		return nil, err
	}
	return secret.TLS(key)
}

func (p *port) Address() string { return p.address }

// IsDistant goes by names alone: another name for this machine only costs some needless work.
func (p *port) IsDistant(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	own, _, _ := net.SplitHostPort(p.address)
	return host != own && host != "localhost" && !net.ParseIP(host).IsLoopback()
}

func (p *port) Close() {
	p.end()
	if p.server != nil {
		p.server.Stop()
	}
}

// connect makes one connection, which ends with ctx. It dials and does the TLS handshake
// itself, because gRPC would reduce the reason for a failure to text, and would reconnect
// without telling the caller.
func (p *port) connect(ctx context.Context, address string) (*grpc.ClientConn, error) {
	config, err := p.tls()
	if err != nil {
		return nil, err
	}
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: connectWithin}, Config: config}
	socket, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, explainDial(err)
	}
	unused := make(chan net.Conn, 1)
	unused <- socket
	client, err := grpc.NewClient("passthrough:///vonk",
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
			select {
			case socket := <-unused:
				return socket, nil
			default:
				return nil, net.ErrClosed
			}
		}),
		grpc.WithTransportCredentials(insecure.NewCredentials()), // the socket is already TLS
		grpc.WithIdleTimeout(0), grpc.WithMaxHeaderListSize(maxTrailer),
		grpc.WithStaticStreamWindowSize(streamWindow), grpc.WithStaticConnWindowSize(connWindow),
		grpc.WithReadBufferSize(0), grpc.WithWriteBufferSize(ioBuffer),
		grpc.WithDefaultCallOptions(grpc.ForceCodecV2(codec{}), grpc.MaxCallRecvMsgSize(maxGRPCMessage)))
	if err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	context.AfterFunc(ctx, func() {
		_ = client.Close()
		_ = socket.Close()
	})
	return client, nil
}

func explainDial(err error) error {
	var timeout net.Error
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return wire.ErrRefused
	case errors.Is(err, wire.ErrWrongSecret):
		return wire.ErrWrongSecret
	case errors.As(err, &tls.RecordHeaderError{}):
		return errors.New("what listens there is not a Vonk node")
	case errors.Is(err, io.EOF): // a caller would take that for the end of its stream
		return errors.New("what listens there closed the connection at once")
	case errors.As(err, &timeout) && timeout.Timeout():
		return fmt.Errorf("%w for %v", wire.ErrSilent, connectWithin)
	}
	return err
}
