package tcp

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"google.golang.org/grpc"

	"github.com/vonk/vonk/rpcenv/internal/wire"
)

const serviceName = "vonk.Node"

var (
	linkMethod = grpc.StreamDesc{StreamName: "Link", ClientStreams: true, ServerStreams: true}
	bulkMethod = grpc.StreamDesc{StreamName: "Stream", ServerStreams: true}
)

func fullName(method grpc.StreamDesc) string { return "/" + serviceName + "/" + method.StreamName }

func (p *port) listen() error {
	config, err := p.tls()
	if err != nil {
		return err
	}
	host, number, err := net.SplitHostPort(p.node.Bind)
	if err != nil {
		return fmt.Errorf("cannot listen: %w", err)
	}
	host = cmp.Or(host, "127.0.0.1")
	listener, err := net.Listen("tcp", net.JoinHostPort(host, number))
	if err != nil {
		return fmt.Errorf("cannot %w", err) // "cannot listen tcp ...: address already in use"
	}
	if p.address, err = advertised(p.node.Advertise, host, listener.Addr().(*net.TCPAddr)); err != nil {
		return errors.Join(err, listener.Close())
	}

	p.server = grpc.NewServer(
		grpc.ForceServerCodecV2(codec{}), grpc.MaxRecvMsgSize(maxGRPCMessage),
		grpc.ConnectionTimeout(connectWithin),
		grpc.StaticStreamWindowSize(streamWindow), grpc.StaticConnWindowSize(connWindow),
		grpc.ReadBufferSize(0), grpc.WriteBufferSize(ioBuffer))
	links, bulk := linkMethod, bulkMethod
	links.Handler = func(_ any, stream grpc.ServerStream) error { return p.serveLink(stream) }
	bulk.Handler = func(_ any, stream grpc.ServerStream) error { return p.serveBulk(stream) }
	p.server.RegisterService(&grpc.ServiceDesc{ServiceName: serviceName, Streams: []grpc.StreamDesc{links, bulk}}, nil)
	go func() {
		err := p.server.Serve(loggingListener{tls.NewListener(listener, config), p})
		if err != nil && !errors.Is(err, grpc.ErrServerStopped) {
			p.node.Log.Error().Err(err).Msg("no longer accepting connections")
		}
	}()
	return nil
}

// advertised fills in what the user left out of the address that peers dial.
func advertised(wanted, boundHost string, bound *net.TCPAddr) (string, error) {
	if _, _, err := net.SplitHostPort(wanted); err == nil {
		return wanted, nil
	}
	host := cmp.Or(strings.Trim(wanted, "[]"), boundHost)
	if net.ParseIP(host).IsUnspecified() {
		var err error
		if host, err = os.Hostname(); err != nil {
			return "", fmt.Errorf("no address to advertise: %w", err)
		}
	}
	return net.JoinHostPort(host, fmt.Sprint(bound.Port)), nil
}

// loggingListener logs the peers that fail the TLS handshake, which gRPC would drop silently.
type loggingListener struct {
	net.Listener
	port *port
}

func (l loggingListener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return loggingConn{socket.(*tls.Conn), l.port}, nil
}

type loggingConn struct {
	*tls.Conn
	port *port
}

func (c loggingConn) Close() error {
	err := c.Conn.Close()
	var alert *net.OpError
	if failure := c.Handshake(); errors.Is(failure, wire.ErrWrongSecret) || errors.As(failure, &alert) && alert.Op == "remote error" {
		c.port.node.Log.Warn().Msgf("refused %s: it does not have this cluster secret", c.RemoteAddr())
	}
	return err
}
