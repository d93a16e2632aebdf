// Package web is the HTTP server of a driver, a master, a worker or the history server. It controls
// access, allows only reading, and gives every process /healthz, /metrics and /debug/pprof/.
package web

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strconv"
	"syscall"
	"time"
)

// writeTimeout leaves time for the longest profile.
const writeTimeout = maxProfileDuration + 30*time.Second

// Config describes a Server.
type Config struct {
	// Host is where to listen, by default 127.0.0.1.
	Host string
	// Advertise is the name under which others find the host, if that is not Host.
	Advertise string
	// Port is the first port to try, or zero for any free port. Tries is how many consecutive ports may be
	// tried, if more than one.
	Port, Tries int
	// HealthAlone lets a server start without the token that its address requires. The server then answers
	// only /healthz.
	HealthAlone bool

	// Routes gets the requests that are not for the process's diagnostics.
	Routes http.Handler
	// Health, if set, says what is wrong with the process, or returns nil.
	Health func() error
	// Metrics, if set, adds the process's own metrics to each scrape.
	Metrics func(Samples) error
}

// Server is a running HTTP server.
type Server struct {
	http     *http.Server
	watchers *watchers
	url      string
	locked   bool
	done     chan struct{}
}

// Serve starts listening. It takes the token from TokenVariable.
func Serve(config Config) (*Server, error) {
	token, err := loadToken()
	if err != nil {
		return nil, err
	}
	host := cmp.Or(config.Host, "127.0.0.1")
	at, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(host, strconv.Itoa(config.Port)))
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s: %w", host, err)
	}
	g := &guard{token: token, loopback: at.IP.IsLoopback(), name: host}
	if g.locked() && !config.HealthAlone {
		return nil, fmt.Errorf("%s is not a loopback address, so %w", host, ErrNoToken)
	}
	listener, err := listen(at, config.Tries)
	if err != nil {
		return nil, fmt.Errorf("cannot %w", err)
	}
	watchers := newWatchers(routes(config))
	g.next = watchers
	if !g.loopback {
		host = cmp.Or(config.Advertise, host)
	}
	if net.ParseIP(host).IsUnspecified() {
		name, _ := os.Hostname()
		host = cmp.Or(name, host)
	}
	s := &Server{
		url:    "http://" + net.JoinHostPort(host, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)),
		locked: g.locked(), watchers: watchers, done: make(chan struct{}),
		http: &http.Server{
			Handler: g, ReadTimeout: 10 * time.Second, WriteTimeout: writeTimeout, IdleTimeout: time.Minute, MaxHeaderBytes: 64 << 10,
		},
	}
	go func() {
		defer close(s.done)
		_ = s.http.Serve(listener) // ends with Close
	}()
	return s, nil
}

func listen(at *net.TCPAddr, tries int) (*net.TCPListener, error) {
	for ; ; at.Port++ {
		listener, err := net.ListenTCP("tcp", at)
		if tries--; tries < 1 || at.Port == 65535 || !errors.Is(err, syscall.EADDRINUSE) {
			return listener, err
		}
	}
}

// URL returns where the server is, with no slash at the end.
func (s *Server) URL() string { return s.url }

// Locked reports whether the server answers only /healthz, because it has no token.
func (s *Server) Locked() bool { return s.locked }

// Finish waits until each live page that is open in a browser has fetched its last state, which takes
// about a second. It returns at once if no page is open.
func (s *Server) Finish() { s.watchers.finish() }

// Close stops the server, without waiting for responses that are under way.
func (s *Server) Close() error {
	err := s.http.Close()
	<-s.done
	return err
}
